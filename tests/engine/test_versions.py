"""There is room for another version of the features, and for another reward."""

import numpy as np
import pytest
from helpers import position

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_agents.formats.policy_file import PolicyFile, pack_policy, weight_shapes
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import floats
from mexitrain_env.engine.rewards import REWARDS
from mexitrain_env.engine.state import unpack_play
from mexitrain_env.features.registry import FEATURES, Features

# Its one feature of a move is the new open end.
POSITION, MOVE = floats("tiles"), floats("outer")


@jit
def describe_ends(game, seat, codes, position, moves):
    position.tiles = game.table.hand_sizes[seat]
    for index in range(len(codes)):
        moves[index].outer = unpack_play(codes[index])[2]


@pytest.fixture
def ends(monkeypatch):
    monkeypatch.setitem(FEATURES, "ends", Features(POSITION, MOVE, describe_ends))
    return FEATURES["ends"]


def test_an_environment_shows_the_features_that_it_is_asked_for(ends):
    env = mt.env(observation="moves", features="ends", skip_forced=True)
    env.reset(seed=0)
    outers = [move.outer for move in env.game.legal_moves()]
    assert env.move_features == ("outer",)
    assert env.last()[0]["moves"][: len(outers), 0].tolist() == outers


def test_a_policy_file_chooses_its_features_and_the_old_ones_still_load(ends, tmp_path):
    shapes = weight_shapes(1, 1, 1, ends)
    weights = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    file = PolicyFile(weights, {"features": "ends"}, "")
    (tmp_path / "ends.safetensors").write_bytes(pack_policy(file))
    view = position("6-1 6-5 6-3", "1-0 2-0 3-0").view(0)
    assert load_agent(tmp_path / "ends.safetensors").act(view).outer == 5
    assert load_agent("champion").about["features"] == "v1"


def test_a_reward_with_no_rule_is_an_error(monkeypatch):
    monkeypatch.setitem(REWARDS, "fourth", len(REWARDS))
    batch = mt.BatchEnv(4, reward="fourth", highest_double=6)
    observation, _ = batch.reset(seed=0)
    with pytest.raises(NotImplementedError):
        for _ in range(200):
            observation = batch.step(observation["action_mask"].argmax(1))[0]
