"""Every kind of agent, in every place that takes one, plays the moves that it should."""

import contextlib
import functools
import importlib
import io
import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
from helpers import ROOT, random_play

import mexitrain_env as mt
from mexitrain_agents import (
    Policy,
    Search,
    evaluate,
    export,
    judge,
    load_agent,
    load_run,
    play_out,
    read_records,
    tournament,
    train,
)
from mexitrain_agents.cli import main
from mexitrain_agents.formats.policy_file import read_policy
from mexitrain_agents.players.loading import is_code
from mexitrain_agents.players.shipped import shipped_policies

DATA = ROOT / "tests" / "data"
STOCK_RUN, OWN_RUN = DATA / "run-v1", DATA / "run-own-v1"
(STOCK_SNAPSHOT,), (OWN_SNAPSHOT,) = (run.glob("snapshots/*") for run in (STOCK_RUN, OWN_RUN))
RULES = mt.Rules.preset("fast", num_players=2, rounds=2)
TRAINING = {"steps": 300, "batch_rounds": 8, "minibatch": 128, "threads": 1, "measure_rounds": 0}
BOTS = """
class Viewer:
    def act(self, view):
        return view.legal_moves[-1]

class Batcher:
    def act_batch(self, obs):
        return obs["action_mask"].sum(1) - 1
"""
PROGRAM = """
import json, sys
for request in map(json.loads, sys.stdin):
    moves = request.get("view", {}).get("legal_moves", [0])
    print(json.dumps({"protocol": 1, "ok": True, "move": moves[-1]}), flush=True)
"""
COMMAND = f'cmd:"{sys.executable}" -S program.py'


class Viewer:
    def act(self, view):
        return view.legal_moves[-1]


class Batcher:
    def act_batch(self, obs):
        return obs["action_mask"].sum(1) - 1


# Each kind, with a plainer agent that makes the same moves.
NAMED = {
    "name": ("easy", str(shipped_policies()["easy"])),
    "policy file": (str(shipped_policies()["easy"]), "easy"),
    "ONNX file": ("easy.onnx", "easy"),
    "stock run": (str(STOCK_RUN), "stock.safetensors"),
    "stock snapshot": (str(STOCK_SNAPSHOT), "stock.safetensors"),
    "own run": (str(OWN_RUN), str(OWN_RUN / "policy.onnx")),
    "own snapshot": (str(OWN_SNAPSHOT), str(OWN_RUN / "policy.onnx")),
    "file.py:Class with act": ("bots.py:Viewer", "bots.py:Batcher"),
    "file.py:Class with act_batch": ("bots.py:Batcher", COMMAND),
    "cmd:": (COMMAND, "bots.py:Batcher"),
}
KINDS = NAMED | {
    "class with act": (Viewer, "bots.py:Batcher"),
    "class with act_batch": (Batcher, COMMAND),
    "object with act": (Viewer(), "bots.py:Batcher"),
    "object with act_batch": (Batcher(), COMMAND),
    "loaded cmd:": (functools.partial(load_agent, COMMAND), "bots.py:Batcher"),
    "Run": (load_run(STOCK_RUN), "stock.safetensors"),
}


@pytest.fixture(scope="module", autouse=True)
def among_the_agents_files(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("agents"))
        patch.setattr(sys, "path", sys.path.copy())
        Path("bots.py").write_text(BOTS)
        Path("program.py").write_text(PROGRAM)
        Path("rules.json").write_text(json.dumps(RULES.to_dict()))
        export("easy", "easy.onnx")
        export(STOCK_RUN, "stock.safetensors")
        yield


def new_folder():
    return Path(tempfile.mkdtemp(dir="."))


def games():
    return [mt.Game(RULES, seed) for seed in range(6)]


def loaded(agent):
    agent, game = load_agent(agent), games()[0]
    while not game.over:
        game.play(agent.act(game.view(game.seat)))
    return game.histories


def rewards(env):
    seen, total = env.reset(seed=0)[0], []
    for _ in range(30):
        seen, reward, done, *_ = env.step(seen["action_mask"].argmax(-1))
        total.append(np.ravel(reward).tolist())
        seen = env.reset()[0] if done is True else seen
    env.close()
    return total


def weights(run):
    return {k: w.tolist() for k, w in read_policy(run / "policy.safetensors").weights.items()}


def trained_against(agent):
    return weights(train(out=new_folder(), rules=RULES, opponents=[agent], **TRAINING).folder)


def command(*words, typed=""):
    with (
        mock.patch("sys.stdin", io.StringIO(typed)),
        contextlib.redirect_stdout(io.StringIO()) as out,
    ):
        assert main([*map(str, words), "--rules=rules.json"]) == 0
    return out.getvalue()


def play_command(agent):
    saved = new_folder() / "match.jsonl"
    command("play", "--against", agent, "--seed=0", "--save", saved, typed="1\n" * 200)
    return next(read_records(saved)).game.histories


def train_command(agent):
    settings, out = (f"--set={name}={value}" for name, value in TRAINING.items()), new_folder()
    command("train", "--against", agent, "--out", out, *settings)
    return weights(out)


def serve_command(agent):
    views = (game.view(game.seat) for game in random_play(games()[0], random.Random(0)))
    requests = "".join(f'{{"type": "act", "view": {view.to_json()}}}\n' for view in views)
    words = sys.executable, "-m", "mexitrain_agents", "serve", agent
    return subprocess.run(words, input=requests, text=True, capture_output=True, check=True).stdout


def figures(*words):
    result = json.loads(command(*words, "--matches=2", "--workers=1", "--json"))
    return [each["mean_score"] for each in result.get("standings", [result])]


FUNCTIONS = {
    "load_agent": loaded,
    "evaluate": lambda agent: evaluate(agent, "greedy", RULES, 4, workers=1).margins.tolist(),
    "tournament": lambda agent: tournament(["greedy", agent], RULES, 4).head_to_head[0][1],
    "gym.make": lambda agent: rewards(gym.make("MexicanTrain-v0", rules=RULES, opponents=agent)),
    "gym.make_vec": lambda agent: rewards(
        gym.make_vec("MexicanTrain-v0", 2, rules=RULES, opponents=[agent], seat="random")
    ),
    "play_out": lambda agent: play_out(games(), agent).tolist(),
    "play_out by seat": lambda agent: play_out(games(), ["random", agent], seed=0).tolist(),
    "judge": lambda agent: judge(agent, rules=RULES, rounds=4, workers=1).margin,
    "train": trained_against,
}
COMMANDS = {
    "mexitrain evaluate": lambda agent: figures("evaluate", "greedy", "--against", agent),
    "mexitrain tournament": lambda agent: figures("tournament", agent, "greedy"),
    "mexitrain play": play_command,
    "mexitrain train": train_command,
    "mexitrain serve": serve_command,
}


def cell(kind, place):
    is_hosted = kind.endswith("with act") or kind.startswith("file.py") or "cmd:" in kind
    verb = place.removeprefix("mexitrain ")
    is_slow = verb in ("train", "serve", "play", "judge") or (
        is_hosted and verb in ("evaluate", "tournament")
    )
    return pytest.param(kind, place, marks=[pytest.mark.slow] * is_slow)


@functools.cache
def outcome(place, name):
    return (FUNCTIONS | COMMANDS)[place](name)


@pytest.mark.parametrize(
    ("kind", "place"),
    [cell(kind, place) for place in FUNCTIONS for kind in KINDS]
    + [cell(kind, place) for place in COMMANDS for kind in NAMED],
)
def test_every_kind_of_agent_plays_in_every_place(kind, place):
    agent, alike = KINDS[kind]
    if isinstance(agent, str):
        found = outcome(place, agent)
    else:
        found = FUNCTIONS[place](agent() if isinstance(agent, functools.partial) else agent)
    assert found == outcome(place, alike) != outcome(place, "planner")


def test_a_run_is_its_newest_whole_snapshot(tmp_path, capsys):
    run = shutil.copytree(STOCK_RUN, tmp_path / "run")
    (run / "snapshots" / "00000099.safetensors").write_bytes(b"cut short")
    assert load_agent(run).sha256 == load_agent(STOCK_SNAPSHOT).sha256
    assert "using the snapshot before it" in capsys.readouterr().err
    policy = export(run, run / "policy.safetensors")
    assert load_agent(run).sha256 == Policy(policy).sha256 != load_agent(STOCK_SNAPSHOT).sha256
    with pytest.raises(mt.InputError, match="no policy and no snapshots"):
        load_agent(tmp_path)


def test_search_takes_a_run_and_leaves_a_users_module_of_that_name_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STOCK_RUN, "mine")
    assert isinstance(load_agent("search:mine"), Search)
    Path("search.py").write_text(BOTS)
    importlib.invalidate_caches()
    assert not is_code("search:medium") and not is_code("search:./mine")
    assert is_code("search:Viewer")


def test_an_object_is_left_as_it_is_unless_a_seed_is_given():
    bot = load_agent("random", seed=1)
    first = loaded(bot)
    assert load_agent(bot) is bot and loaded(bot) != first
    assert loaded(load_agent(bot, seed=1)) == first


def test_play_out_gives_each_seat_its_own_agent():
    for agents in (["planner", Viewer], ["planner", Batcher], [Viewer, "easy"]):
        expected, seated = [], [load_agent(agent) for agent in agents]
        for game in games():
            while not game.round_scores:
                game.play(seated[game.seat].act(game.view(game.seat)))
            expected += game.round_scores
        assert play_out(games(), agents).tolist() == expected
    with pytest.raises(mt.InputError, match="a list of 2, by seat; not 3"):
        play_out(games(), ["planner"] * 3)


@pytest.mark.parametrize("code", ["trap.py:Bot", "search:trap.py:Bot", "search:9:cmd:touch ran"])
def test_what_must_be_data_runs_no_code(code):
    Path("trap.py").write_text("open('ran', 'w')")
    Path("trap.toml").write_text(f"opponents = [{code!r}]")
    for attempt in (
        lambda: export(code, "out.onnx"),
        lambda: export(code, "out", "js"),
        lambda: export("easy", "out.onnx", chickenfoot=code),
        lambda: load_agent(f"search:{code}"),
        lambda: train(config="trap.toml", out=new_folder(), **TRAINING),
    ):
        with pytest.raises(mt.InputError, match=r"must be a policy|never runs code|is a search"):
            attempt()
    assert not Path("ran").exists()


class Remembering:
    """Insists on one seat of one match between two resets."""

    def reset(self, seed):
        self.last = None

    def act(self, view):
        last, self.last = self.last or view, view
        assert (last.seat, last.rules) == (view.seat, view.rules)
        history = (*view.past_rounds, view.history)[len(last.past_rounds)]
        assert history[: len(last.history)] == last.history
        return view.legal_moves[-1]


def test_a_bot_that_remembers_trains_a_learner_over_matches_under_mixed_rules():
    rules = [RULES, mt.Rules(3, highest_double=6, rounds=4, doubles="chickenfoot")]
    options = TRAINING | {"rules": rules, "episode": "match", "batch_rounds": 32, "steps": 900}
    slow, quick = (
        weights(train(out=new_folder(), opponents=[bot, "greedy"], **options).folder)
        for bot in (Remembering, Batcher)
    )
    assert slow == quick
