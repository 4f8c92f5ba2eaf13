"""The two rules of seating, for every kind of user's agent in every place that seats one.

No object or process meets a deal twice or from two seats, and a seed fixes the result.
"""

import collections
import os
import random
import runpy
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest

import mexitrain_env as mt
from mexitrain_agents import collect, evaluate, judge, load_agent, play_out, tournament, train
from mexitrain_agents.arena import entrants
from mexitrain_agents.formats.policy_file import read_policy
from mexitrain_env.batch.batch import Batch
from mexitrain_env.game.deals import write_deal

ID = "mexitrain_env:MexicanTrain-v0"
TABLE, LARGE_TABLE = mt.Rules(3, rounds=1), mt.Rules(5, rounds=1)
TWO_DEALS_TWICE = [mt.Game(TABLE, seed) for seed in (0, 1, 0, 1)]
# Each notes who it is and the hand that it was dealt. Its moves depend on every source of chance.
BOTS = """
import os, random, sys, uuid
import numpy as np

class Spy:
    def reset(self, seed):
        self.own = random.Random(seed)

    def note(self, hand):
        me = vars(self).setdefault("me", uuid.uuid4().hex)
        with open("hands", "a") as file:
            print(os.getpid(), me, *hand, file=file)

    def pick(self, count):
        luck = self.own.getrandbits(9) + random.getrandbits(9) + np.random.randint(99)
        if torch := sys.modules.get("torch"):
            luck += int(torch.randint(99, ()))
        return luck % count

class Viewer(Spy):
    def act(self, view):
        if all(seat != view.seat for seat, _ in view.history):
            self.note(view.hand)
        return view.legal_moves[self.pick(len(view.legal_moves))]

class Batcher(Spy):
    observation = "tiles"

    def act_batch(self, obs):
        for tiles, trains in zip(obs["tiles"], obs["trains"]):
            if not trains[0, 2]:  # it has had no turn
                self.note(f"{a}-{b}" for a, b in np.argwhere(np.tril(tiles == 1)))
        return np.array([self.pick(count) for count in obs["action_mask"].sum(1).tolist()])
"""
PROGRAM = """
import json, os, random, sys
for request in map(json.loads, sys.stdin):
    if "seed" in request:
        random.seed(request["seed"])
    move = None
    if view := request.get("view"):
        if all(seat != view["seat"] for seat, _ in view["history"]):
            print(os.getpid(), "-", *view["hand"], file=open("hands", "a"))
        move = random.choice(view["legal_moves"])
    print(json.dumps({"protocol": 1, "ok": True, "move": move}), flush=True)
"""
COMMAND = f'cmd:"{sys.executable}" -S program.py'


def bot_class(name):
    return cloudpickle.loads(cloudpickle.dumps(runpy.run_path("bots.py")[name]))


KINDS = {
    "class with act": lambda: bot_class("Viewer"),
    "object with act": lambda: bot_class("Viewer")(),
    "file with act": lambda: "bots.py:Viewer",
    "class with act_batch": lambda: bot_class("Batcher"),
    "object with act_batch": lambda: bot_class("Batcher")(),
    "file with act_batch": lambda: "bots.py:Batcher",
    "command": lambda: COMMAND,
    "loaded command": lambda: load_agent(COMMAND),
}


def rewards(env, steps, close=True, **options):
    seen, earned = env.reset(seed=0, options=options)[0], []
    for _ in range(steps):
        seen, reward, done, *_ = env.step(seen["action_mask"].argmax(-1))
        earned.append(np.ravel(reward).tolist())
        seen = env.reset()[0] if done is True else seen
    if close:
        env.close()
    return earned


def trained(agent):
    settings = {"steps": 100, "batch_rounds": 4, "threads": 2, "measure_rounds": 0}
    run = train(out=tempfile.mkdtemp(dir="."), rules=TABLE, opponents=[agent], **settings)
    weights = read_policy(run.folder / "policy.safetensors").weights
    return {name: each.tolist() for name, each in weights.items()}


PLACES = {
    "evaluate": lambda agent, workers: evaluate(agent, "greedy", TABLE, 6, 0, workers),
    "against": lambda agent, workers: evaluate("greedy", agent, LARGE_TABLE, 2, 0, workers),
    "itself": lambda agent, workers: evaluate(agent, agent, TABLE, 3, 0, workers),
    "tournament": lambda agent, n: tournament([agent, "easy"], TABLE, 4, 0, n).to_dict(),
    "judge": lambda agent, workers: judge(agent, "greedy", TABLE, 4, 0, workers).margin,
    "play_out": lambda agent, _: play_out(TWO_DEALS_TWICE, agent, 0).tolist(),
    "collect": lambda agent, _: collect(agent, 60, agent, rules=TABLE)["action"].tolist(),
    "gym.make": lambda agent, _: rewards(gym.make(ID, rules=TABLE, opponents=agent), 40),
    "gym.make_vec": lambda agent, workers: rewards(
        gym.make_vec(ID, 3, rules=TABLE, opponents=agent, seat="random", num_threads=workers),
        15,
        deals=mt.Game(TABLE, 0).deals,
    ),
    "train": lambda agent, _: trained(agent),
}


@pytest.fixture(autouse=True)
def among_the_bots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("bots.py").write_text(BOTS)
    Path("program.py").write_text(PROGRAM)


@pytest.fixture
def deals(monkeypatch):
    """The deal of every hand that any batch plays."""
    found, play = {}, Batch.play

    def noting(batch, rows, stop=None):
        for deck in batch.games["deck"].tolist() if batch.slow_players else ():
            for hand in write_deal(batch.rule_sets[0], deck)["hands"]:
                found[frozenset(hand)] = tuple(deck)
        play(batch, rows, stop)

    monkeypatch.setattr(Batch, "play", noting)
    return found


def cell(kind, place):
    in_arena = place in ("evaluate", "against", "itself", "tournament", "judge")
    has_processes = "command" in kind or (in_arena and kind != "class with act_batch")
    is_slow = has_processes or place in ("train", "judge")
    is_sampled = place == "evaluate" and kind in ("file with act", "command")
    return pytest.param(kind, place, marks=[pytest.mark.slow] * (is_slow and not is_sampled))


@pytest.mark.parametrize(("kind", "place"), [cell(k, p) for p in PLACES for k in KINDS])
def test_no_agent_meets_a_deal_twice_and_a_seed_fixes_the_result(kind, place, deals):
    first = PLACES[place](KINDS[kind](), 1)
    meetings = collections.Counter(
        (me if int(pid) == os.getpid() else pid, deals[frozenset(hand)])
        for pid, me, *hand in map(str.split, Path("hands").read_text().splitlines())
        if frozenset(hand) in deals
    )
    assert len(meetings) >= 2 and max(meetings.values()) == 1

    random.seed(1)
    np.random.seed(1)
    assert PLACES[place](KINDS[kind](), 2) == first


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", ["Viewer", "Batcher"])
def test_an_object_that_cannot_be_copied_is_refused(name, place):
    bot = bot_class(name)()
    bot.lock = threading.Lock()
    with pytest.raises(mt.InputError, match=r"cannot be copied.*pass its class"):
        PLACES[place](bot, 1)


def test_an_object_may_ask_to_be_shared():
    class Shared:
        seats = frozenset()

        def __deepcopy__(self, memo):
            return self

        def act_batch(self, obs):
            self.seats |= {*obs["seat"].tolist()}
            return obs["action_mask"].argmax(1)

    evaluate(bot := Shared(), "greedy", TABLE, 4)
    assert bot.seats == {0, 1, 2}


def test_the_programs_own_generators_are_left_as_they_were():
    import torch

    def draws():
        return random.random(), np.random.rand(), torch.rand(()).item()

    def seed():
        random.seed(5)
        np.random.seed(5)
        torch.manual_seed(5)

    seed()
    expected = draws()
    seed()
    PLACES["evaluate"](bot_class("Batcher"), 2)
    PLACES["gym.make"](bot_class("Viewer"), 1)
    assert draws() == expected


@pytest.mark.slow
def test_a_bot_that_imports_torch_as_it_moves_repeats_too():
    Path("late.py").write_text(
        "class Bot:\n"
        "    def act(self, view):\n"
        "        import torch\n"
        "        return view.legal_moves[torch.randint(len(view.legal_moves), ())]\n"
    )
    rules = mt.Rules(2, rounds=2)
    one, two = (evaluate("late.py:Bot", "greedy", rules, 6, workers=n) for n in (1, 2))
    assert one == two


@pytest.mark.slow
def test_only_the_match_that_kills_a_shared_process_is_forfeited(monkeypatch):
    Path("fatal.py").write_text(
        "import os\n"
        "class Bot:\n"
        "    def act(self, view):\n"
        "        if (12, 11) in view.drawn: os._exit(1)\n"
        "        return view.legal_moves[0]\n"
    )
    together = evaluate("fatal.py:Bot", "greedy", TABLE, 40, workers=1, on_error="forfeit")
    monkeypatch.setattr(entrants, "_HOSTED_DEALS", 1)
    assert together == evaluate("fatal.py:Bot", "greedy", TABLE, 40, on_error="forfeit")
    assert 0 < together.forfeits < 20


@pytest.mark.slow
def test_a_generator_of_the_bots_module_repeats_if_reset_seeds_it():
    Path("shared.py").write_text(
        "import random\n"
        "RNG = random.Random()\n"
        "class Bot:\n"
        "    def reset(self, seed): RNG.seed(seed)\n"
        "    def act(self, view): return RNG.choice(view.legal_moves)\n"
    )
    one, three = (evaluate("shared.py:Bot", "greedy", TABLE, 12, workers=n) for n in (1, 3))
    assert one == three


@pytest.mark.slow
@pytest.mark.parametrize("burden", ["threading.Lock()", "bytearray(2**22)"])
def test_a_bot_with_reset_that_is_costly_to_copy_is_made_once_in_a_process(burden):
    Path("heavy.py").write_text(
        "import os, threading\n"
        "class Bot:\n"
        "    def __init__(self):\n"
        f"        self.burden = {burden}\n"
        "        print(os.getpid(), file=open('made', 'a'))\n"
        "    def reset(self, seed): print(os.getpid(), id(self), file=open('played', 'a'))\n"
        "    def act(self, view): return view.legal_moves[0]\n"
    )
    evaluate("heavy.py:Bot", "greedy", TABLE, 12, workers=1)
    assert len(Path("made").read_text().split()) == TABLE.num_players
    assert len(set(Path("played").read_text().splitlines())) == TABLE.num_players


def test_an_environments_seed_fixes_a_bot_that_has_a_memory_and_no_reset():
    class Counting:
        moves = 0

        def act(self, view):
            self.moves += 1
            return view.legal_moves[self.moves % len(view.legal_moves)]

    env = gym.make(ID, opponents=Counting)
    assert rewards(env, 20, close=False) == rewards(env, 20)


def test_a_shared_object_that_no_worker_can_hold_plays_here():
    class Shared:
        lock = threading.Lock()

        def __deepcopy__(self, memo):
            return self

        def act(self, view):
            return view.legal_moves[0]

    assert evaluate(Shared(), Shared(), TABLE, 2).margin == 0


def test_importing_the_package_adds_no_importer():
    script = (
        "import sys, numba, gymnasium, pettingzoo; before = [*sys.meta_path];"
        "import mexitrain_agents; assert sys.meta_path == before"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
