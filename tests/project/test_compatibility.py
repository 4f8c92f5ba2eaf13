"""What users have stored must always load, and what they trained on must never change.

A failure here calls for a new version beside the old, never for new expected values.
"""

import functools
import hashlib
import json
import shutil

import numpy as np
import pytest
from helpers import DATA, TRACES

import mexitrain_env as mt
from mexitrain_agents import MatchRecord, load_agent, record_line
from mexitrain_agents._cli import main
from mexitrain_agents._players.shipped import shipped_policies
from mexitrain_agents._training.settings import Settings

POLICY_V1 = DATA / "policy-v1.safetensors"
GOLDEN = json.loads((DATA / "golden.json").read_text())


@functools.cache
def views():
    """Every choice in the traces, which cover all the rule options."""
    found = []
    for trace in TRACES:
        game = mt.Game(mt.Rules(**trace["rules"]), deals=trace["rounds"])
        steps = (step for played in trace["rounds"] for step in played["steps"])
        for seat, move, legal in steps:
            if " " in legal:
                found.append(game.view(seat))
            game.play(move)
    return found


def moves_digest(name):
    agent = load_agent(name, seed=0)
    return hashlib.sha256(" ".join(str(agent.act(view)) for view in views()).encode()).hexdigest()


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


def v2_sums():
    env = mt.env(features="v2").unwrapped
    names = [*(f"move.{name}" for name in env.move_features), *env.position_features]
    sums = np.zeros(len(names))
    for view in views():
        seen = mt.observe(view, "moves", "v2")
        sums += [*np.arange(1, len(seen["moves"]) + 1) @ seen["moves"], *seen["position"]]
    return dict(zip(names, sums.tolist(), strict=True))


def test_features_v2_keep_their_order_and_values():
    sums = v2_sums()
    assert list(sums) == list(GOLDEN["features v2"])
    assert sums == pytest.approx(GOLDEN["features v2"], rel=1e-5, abs=1e-2)


def test_observations_actions_and_features_keep_their_order_and_values():
    sums = observation_sums()
    assert list(sums) == list(GOLDEN["observations"])
    assert sums == pytest.approx(GOLDEN["observations"], rel=1e-5, abs=1e-2)


@pytest.mark.parametrize("name", GOLDEN["moves"])
def test_an_agent_keeps_playing_the_same_moves(name):
    assert moves_digest(DATA / name if "." in name else name) == GOLDEN["moves"][name]


def test_every_shipped_policy_is_pinned_and_they_stay_small():
    policies = shipped_policies()
    assert policies.keys() - GOLDEN["moves"].keys() == {"champion"}
    assert sum(path.stat().st_size for path in set(policies.values())) < 5_000_000


def test_a_seed_keeps_its_deals():
    assert mt.Game(mt.Rules(highest_double=6), seed=7).deals == GOLDEN["deals of seed 7"]


@pytest.mark.parametrize("later", [{}, {"draws": "each_turn"}, {"finish_first_lap": True}])
def test_files_name_a_later_option_only_if_it_is_changed(later):
    rules = mt.Rules(**later)
    game = mt.Game(rules, seed=0)
    first_options = json.loads((DATA / "record-v1.jsonl").read_text().splitlines()[0])["rules"]
    view = json.loads(game.view(0).to_json())
    record = json.loads(record_line(MatchRecord(game, ["a"] * 4)))
    (trained,) = Settings().updated({"rules": rules}).to_dict()["rules"]
    for options in (view["rules"], record["rules"], trained):
        assert options.keys() - {"share"} == {*first_options, *later}
    assert "engine" not in view


def test_a_version_1_snapshot_exports_its_policy(tmp_path):
    assert main(["export", str(DATA / "run-v1"), f"--out={tmp_path / 'out.safetensors'}"]) == 0
    assert moves_digest(tmp_path / "out.safetensors") == GOLDEN["moves"][POLICY_V1.name]


def test_a_version_1_run_resumes(tmp_path):
    run = shutil.copytree(DATA / "run-v1", tmp_path / "run")
    before = load_agent(POLICY_V1).about["provenance"]
    assert main(["train", f"--out={run}", "--resume", f"--steps={before['steps'] + 1}"]) == 0
    after = load_agent(run / "policy.safetensors").about["provenance"]
    assert after["updates"] == before["updates"] + 1
