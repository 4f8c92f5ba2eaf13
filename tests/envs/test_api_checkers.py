"""The libraries' own checkers, with warnings as errors. CI repeats these at the floor versions."""

import contextlib
import functools
import warnings

import gymnasium as gym
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import mexitrain_env as mt

with warnings.catch_warnings(action="ignore"):  # it imports a deprecated module of its own
    from pettingzoo.test import api_test, render_test, seed_test

TABLES = [
    {"num_players": 2},
    {"num_players": 4},
    {"num_players": 8},
    {"num_players": 12, "highest_double": 15},
]
VARIANTS = [
    {"episode": "match", "rounds": 3, "skip_forced": True, "reward": "win"},
    {"rules": "chickenfoot", "illegal_action": "terminate", "reward": "score"},
    {"highest_double": 3, "hand_size": 2, "episode": "match", "skip_forced": True},
]


@contextlib.contextmanager
def no_warnings_but(*allowed):
    with warnings.catch_warnings(action="error"):
        for message in allowed:
            warnings.filterwarnings("ignore", f".*{message}")
        yield


@pytest.mark.parametrize("options", TABLES + VARIANTS, ids=str)
def test_pettingzoo_api_and_seeding(options):
    with no_warnings_but():
        api_test(mt.env(**options))
        seed_test(functools.partial(mt.env, **options))


@pytest.mark.parametrize("options", TABLES, ids=str)
def test_pettingzoo_rendering(options):
    with no_warnings_but():
        render_test(functools.partial(mt.env, **options))


def test_pettingzoo_with_move_features():
    # It looks at a finished seat's mask only in a dict with no "observation".
    with no_warnings_but("Action mask numpy array is all zeros"):
        api_test(mt.env(observation="moves"))
        seed_test(functools.partial(mt.env, observation="moves"))


def test_pettingzoo_registry():
    env = pettingzoo.make("aec", "mexitrain/mexican_train-v0", num_players=3)
    assert env.possible_agents == ["player_0", "player_1", "player_2"]


@pytest.mark.parametrize("options", [{}, {"seat": "random", "opponents": "random"}], ids=str)
def test_gymnasium_and_sb3(options):
    with no_warnings_but():
        check_env(gym.make("mexitrain_env:MexicanTrain-v0", **options).unwrapped)
        sb3_check_env(gym.make("mexitrain_env:MexicanTrain-v0", **options))


def test_gymnasium_and_sb3_with_move_features():
    env = gym.make("MexicanTrain-v0", observation="moves")
    with no_warnings_but("has an unconventional shape"):  # SB3 expects vectors and images
        check_env(env.unwrapped, skip_render_check=True)
        sb3_check_env(env)


@pytest.mark.parametrize("mode", gym.vector.AutoresetMode)
def test_vector_env_is_native_and_keeps_to_its_spaces(mode):
    with no_warnings_but():
        env = gym.make_vec("mexitrain_env:MexicanTrain-v0", 3, autoreset_mode=mode)
        assert not isinstance(env, gym.vector.SyncVectorEnv)
        assert env.metadata["autoreset_mode"] is mode
        assert env.reset(seed=0)[0] in env.observation_space
        assert env.step(env.action_space.sample())[0] in env.observation_space
        env.close()
