"""What users have stored must always load, and what they trained on must never change.

A failure here calls for a new version beside the old, never for new expected values.
"""

import collections
import functools
import hashlib
import json
import random
import runpy
import shutil

import numpy as np
import pytest
from helpers import DATA, HOUSE_TRACES, TRACES, random_play

import mexitrain_env as mt
from mexitrain_agents import load_agent, load_run, train
from mexitrain_agents.cli import main
from mexitrain_agents.formats.runs import latest_snapshot
from mexitrain_agents.players.shipped import shipped_policies
from mexitrain_agents.training.settings import Settings, read_config

POLICY_V1 = DATA / "policy-v1.safetensors"
OWN_RUN, OWN_NETWORK = DATA / "run-own-v1", str(DATA / "own_network.py")
GOLDEN = json.loads((DATA / "golden.json").read_text())


def choices_in(traces):
    found = []
    for trace in traces:
        game = mt.Game(mt.Rules(**trace["rules"]), deals=trace["rounds"])
        steps = (step for played in trace["rounds"] for step in played["steps"])
        for seat, move, legal in steps:
            if " " in legal:
                found.append(game.view(seat))
            game.play(move)
    return found


@functools.cache
def views(source="traces"):
    """Every choice in the traces, which cover all the rule options; or stored positions."""
    if source == "positions":
        lines = (DATA / "positions-v1.jsonl").read_text().splitlines()
        return [mt.View.from_position(json.loads(line)) for line in lines]
    if source == "fast":
        rounds = (mt.Game(mt.Rules.preset("fast", rounds=1), seed=seed) for seed in range(20))
        games = (game for each in rounds for game in random_play(each, random.Random(0)))
        return [game.view(game.seat) for game in games if len(game.legal_moves()) > 1]
    return choices_in({"traces": TRACES, "house rules": HOUSE_TRACES}[source])


def moves_digest(name, source="traces"):
    agent = load_agent(name, seed=0)
    moves = " ".join(str(agent.act(view)) for view in views(source))
    return hashlib.sha256(moves.encode()).hexdigest()


def raw_digests(source):
    """A hash of each array of the observations that hold only integers."""
    digests = collections.defaultdict(hashlib.sha256)
    for view in views(source):
        for kind in ("tiles", "history"):
            for name, array in mt.observe(view, kind).items():
                array = np.asarray(array)
                digests[f"{kind}.{name}"].update(f"{array.dtype}{array.shape}".encode())
                digests[f"{kind}.{name}"].update(array.tobytes())
    return {name: digest.hexdigest()[:16] for name, digest in digests.items()}


def observation_sums():
    """A weighted sum for each feature, and for each slice of the flat observation."""
    described = functools.cache(lambda rules: mt.env(rules=rules).unwrapped)
    sums = {}
    for view in views():
        env, flat, moves = described(view.rules), mt.observe(view), mt.observe(view, "moves")
        parts = {
            f"flat.{name}": flat["observation"][at] for name, at in env.observation_slices.items()
        }
        parts["flat.action_mask"] = flat["action_mask"]
        values = {name: part @ np.arange(1, len(part) + 1) for name, part in parts.items()}
        columns = np.arange(1, len(moves["moves"]) + 1) @ moves["moves"]
        values |= zip([f"move.{name}" for name in env.move_features], columns, strict=True)
        values |= zip(env.position_features, moves["position"], strict=True)
        for name, value in values.items():
            sums[name] = sums.get(name, 0.0) + float(value)
    return sums


def feature_sums(version, source="traces"):
    env = mt.env(features=version).unwrapped
    names = [*(f"move.{name}" for name in env.move_features), *env.position_features]
    sums = np.zeros(len(names))
    for view in views(source):
        seen = mt.observe(view, "moves", version)
        sums += [*np.arange(1, len(seen["moves"]) + 1) @ seen["moves"], *seen["position"]]
    return dict(zip(names, sums.tolist(), strict=True))


def test_features_v2_keep_their_order_and_values():
    sums = feature_sums("v2")
    assert list(sums) == list(GOLDEN["features v2"])
    assert sums == pytest.approx(GOLDEN["features v2"], rel=1e-5, abs=1e-2)


def test_observations_actions_and_features_keep_their_order_and_values():
    sums = observation_sums()
    assert list(sums) == list(GOLDEN["observations"])
    assert sums == pytest.approx(GOLDEN["observations"], rel=1e-5, abs=1e-2)


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name == "graph")) for name in GOLDEN["moves"]],
)
def test_an_agent_keeps_playing_the_same_moves(name):
    assert moves_digest(DATA / name if "." in name else name) == GOLDEN["moves"][name]


@pytest.mark.parametrize("source", ["house rules", "positions"])
def test_features_and_moves_are_kept_under_house_rules_and_from_positions(source):
    pinned = GOLDEN[source]
    for version, sums in pinned["features"].items():
        assert feature_sums(version, source) == pytest.approx(sums, rel=1e-5, abs=1e-2)
    assert {name: moves_digest(name, source) for name in pinned["moves"]} == pinned["moves"]


@pytest.mark.parametrize("source", ["traces", "house rules", "positions"])
def test_the_tiles_and_history_observations_keep_their_values(source):
    assert raw_digests(source) == GOLDEN["tiles and history"][source]


@pytest.mark.parametrize("name", GOLDEN["onnx moves"])
def test_a_version_1_onnx_policy_keeps_playing_the_same_moves(name):
    assert moves_digest(DATA / name, "fast") == GOLDEN["onnx moves"][name]


def test_an_onnx_policy_with_a_checksum_keeps_playing_the_same_moves():
    exported = DATA / "release-1.0/policy.onnx"  # from run-own-v1
    assert moves_digest(exported, "fast") == GOLDEN["onnx moves"]["run-own-v1/policy.onnx"]


def test_every_shipped_policy_is_pinned_and_they_stay_small():
    policies = shipped_policies()
    assert policies.keys() - GOLDEN["moves"].keys() == {"champion"}
    assert sum(path.stat().st_size for path in set(policies.values())) < 5_000_000


def test_a_seed_keeps_its_deals():
    assert mt.Game(mt.Rules(highest_double=6), seed=7).deals == GOLDEN["deals of seed 7"]


def test_a_version_1_snapshot_exports_its_policy(tmp_path):
    assert main(["export", str(DATA / "run-v1"), f"--out={tmp_path / 'out.safetensors'}"]) == 0
    assert moves_digest(tmp_path / "out.safetensors") == GOLDEN["moves"][POLICY_V1.name]


def test_a_version_1_run_resumes(tmp_path):
    run = shutil.copytree(DATA / "run-v1", tmp_path / "run")
    before = load_agent(POLICY_V1).about["provenance"]
    assert main(["train", f"--out={run}", "--resume", f"--steps={before['steps'] + 1}"]) == 0
    after = load_agent(run / "policy.safetensors").about["provenance"]
    assert after["updates"] == before["updates"] + 1


def test_a_version_1_run_of_an_own_network_exports_and_resumes(tmp_path):
    folder, code = shutil.copytree(OWN_RUN, tmp_path / "run"), runpy.run_path(OWN_NETWORK)
    assert main(["export", str(folder), f"--out={tmp_path / 'out.onnx'}"]) == 0
    pinned = GOLDEN["onnx moves"]["run-own-v1/policy.onnx"]
    assert moves_digest(tmp_path / "out.onnx", "fast") == pinned
    before = load_agent(OWN_RUN / "policy.onnx").about["provenance"]
    networks = {"network": code["Tiny"], "critic": code["TinyCritic"]}
    run = train(out=folder, resume=True, steps=before["steps"] + 1, **networks)
    assert run.agent.about["provenance"]["updates"] == before["updates"] + 1


class First:
    def act_batch(self, observation):
        return observation["action_mask"].argmax(1)


@pytest.mark.parametrize("lost", ["nothing", "events.*", "metrics.csv"])
def test_a_run_with_a_league_and_logs_opens_and_resumes_whole(tmp_path, lost):
    folder = shutil.copytree(DATA / "run-league-v1", tmp_path / "run")
    for path in folder.glob(lost):
        path.unlink()
    kept = {path: path.read_bytes() for path in folder.glob("**/[e0]*")}  # events and snapshots
    old = load_run(folder)
    assert [row["steps"] for row in old.metrics] == [141, 238, 359, 486, 561, 653, 753, 862, 978]
    assert old.metrics[-1]["eval/margin"] == pytest.approx(-13.141666)
    assert {row["mine"] for row in old.metrics} == {2.5}
    assert old.settings["opponents"] == {"self": 2, "past": 1, "greedy": 1, "<_OneAtATime 1>": 1}
    past = latest_snapshot(folder).part("past4")

    opponents = {"self": 2, "past": 1, "greedy": 1, First: 1}
    run = train(out=folder, resume=True, steps=1300, opponents=opponents)
    assert run.metrics[:9] == old.metrics and run.metrics == load_run(folder).metrics
    assert past and np.array_equal(
        past["move.weight"], latest_snapshot(folder).part("past4")["move.weight"]
    )
    assert {path: path.read_bytes() for path in kept} == kept
    assert not list(folder.glob("*-1.*"))  # nothing had to be set aside
    best = load_agent(folder / "best.safetensors").about["provenance"]["measured"]["margin"]
    assert best == pytest.approx(max(row.get("eval/margin", -99) for row in run.metrics))


def test_the_settings_that_a_run_saved_are_still_a_config():
    settings = read_config(DATA / "run-league-v1" / "settings.toml", Settings())
    assert (settings.steps, settings.measure_against, settings.critic_warmup) == (900, "planner", 0)
    assert settings.rule_sets == [mt.Rules.preset("fast")]
