"""Training on another version of the features, and on positions."""

import numpy as np
import pytest
from small_runs import assert_same_policy, train

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_agents.cli import main
from mexitrain_agents.training.parents import fitted_to_parent
from mexitrain_agents.training.saving import start_trainer
from mexitrain_agents.training.settings import Settings

V2 = "--set=features=v2"


def test_a_v1_policy_starts_a_v2_run_with_its_weights_in_their_places():
    settings = fitted_to_parent(Settings(start_from="medium", features="v2"))
    ours = start_trainer(settings).learner.policy.move.weight.detach().numpy()
    theirs = load_agent("medium")._file.weights["move.weight"]
    old, new = (mt.env(features=version).unwrapped.move_features for version in ("v1", "v2"))
    for column, name in enumerate(new):
        np.testing.assert_equal(ours[:, column], theirs[:, old.index(name)] if name in old else 0)


@pytest.mark.parametrize("second, prefix", [(False, ""), (True, "chickenfoot.")])
def test_a_run_starts_from_either_of_a_policys_networks(second, prefix):
    fields = {"start_from": "champion-v1", "start_chickenfoot": second}
    ours = start_trainer(fitted_to_parent(Settings(**fields))).learner.policy.hidden.weight
    theirs = load_agent("champion-v1")._file.weights[f"{prefix}hidden.weight"]
    np.testing.assert_equal(ours.detach().numpy(), theirs)


@pytest.mark.slow
def test_a_v2_policy_keeps_its_features_as_a_start_an_opponent_and_an_export(tmp_path, capsys):
    first, whole, halves = (tmp_path / name for name in ("first", "whole", "halves"))
    assert train(first, V2, "--steps=1000") == 0
    policy = first / "policy.safetensors"
    assert load_agent(policy).about["features"] == "v2"

    flags = f"--start-from={policy}", f"--against={policy}", "--set=learning_rate=0"
    assert train(whole, *flags, "--steps=1000") == 0
    assert_same_policy(first, whole)
    assert train(halves, *flags, "--steps=500") == 0
    assert main(["export", str(halves), f"--out={tmp_path / 'both.safetensors'}"]) == 0
    assert load_agent(tmp_path / "both.safetensors").features == "v2"
    policy.unlink()
    assert train(halves, "--resume", "--steps=1000") == 0

    mixed = ["export", "medium", f"--chickenfoot={halves / 'policy.safetensors'}"]
    assert main([*mixed, f"--out={tmp_path / 'mixed.safetensors'}"]) == 2
    assert "reads features v2, and the other v1" in capsys.readouterr().err


def test_a_run_that_started_from_a_policy_cannot_change_its_features(tmp_path, capsys):
    assert train(tmp_path, "--start-from=easy", "--steps=500") == 0
    assert train(tmp_path, "--resume", V2, "--steps=1000") == 2
    assert "features differs from what the run began with" in capsys.readouterr().err


@pytest.mark.parametrize("share", [0, 0.25, 1])
def test_a_share_of_the_episodes_is_shown_as_positions(share):
    fields = {"features": "v2", "position_share": share, "batch_rounds": 16, "threads": 1}
    trainer = start_trainer(Settings().updated(fields))
    rollout = trainer.play(trainer.batches[0], trainer.recorders[0], np.random.default_rng(0))
    names = mt.env(features="v2").unwrapped.position_features
    bare = rollout.each["position"][:, names.index("no_history")]
    np.testing.assert_equal(bare, rollout.players // 4 < 16 * share)
    assert not trainer.batches[0].games["history"]["partial"].any()
