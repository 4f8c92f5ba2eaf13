"""`one_array`, `own_rewards` and `mexican_train_v0`: what other people's trainers expect."""

import warnings

import numpy as np
import pytest
from helpers import random_rules, rngs, seeded
from hypothesis import given

import mexitrain_env as mt
from mexitrain_env import mexican_train_v0

with warnings.catch_warnings(action="ignore"):  # it imports a deprecated module of its own
    from pettingzoo.test import api_test


def any_action(env, rng):
    return rng.choice(np.flatnonzero(env.last()[0]["action_mask"]))


def test_pettingzoos_name_for_the_environment():
    assert mexican_train_v0.env(num_players=3).possible_agents[-1] == "player_2"
    assert mexican_train_v0.raw_env is mt.raw_env


@pytest.mark.parametrize("kind", ["flat", "moves", ("moves", "tiles", "history")], ids=str)
def test_one_array_holds_the_observations_arrays(kind):
    env = mt.env(observation=kind, one_array=True, highest_double=6)
    env.reset(seed=0)
    while not env.game.over:
        seen, apart = env.last()[0], mt.observe(env.game.view(env.game.seat), kind)
        assert list(seen) == ["observation", "action_mask"]  # PettingZoo's tutorial unpacks them
        assert seen in env.observation_space(env.agent_selection)
        assert np.array_equal(seen["action_mask"], apart.pop("action_mask"))
        assert np.array_equal(seen["observation"], np.concatenate([*apart.values()], axis=None))
        for name in apart.keys() - {"observation"}:
            part = seen["observation"][env.observation_slices[name]]
            assert np.array_equal(part, apart[name].ravel())
        env.step(seen["action_mask"].argmax())


@seeded(40)
@given(rngs)
def test_own_rewards_add_up_to_each_seats_return(rng):
    options = {
        "rules": random_rules(rng),
        "episode": rng.choice(["round", "match"]),
        "reward": rng.choice(["margin", "score", "win"]),
        "observation": rng.choice(["flat", "moves"]),
        "skip_forced": rng.random() < 0.5,
        "illegal_action": "terminate",
    }
    plain, own, seed = mt.env(**options), mt.env(own_rewards=True, **options), rng.getrandbits(32)
    plain.reset(seed=seed)
    own.reset(seed=seed)
    true, stored, from_last = (dict.fromkeys(own.agents, 0.0) for _ in range(3))
    for agent in own.agent_iter():
        _, reward, terminated, _, _ = own.last()
        from_last[agent] += reward
        if terminated:
            own.step(None)
            continue
        action = any_action(own, rng) if rng.random() < 0.99 else 10**6
        own.step(action)
        stored[agent] += own.rewards[agent]
        assert not any(reward for other, reward in own.rewards.items() if other != agent)
        if not plain.terminations[agent]:
            plain.step(action)
            true = {name: earned + plain.rewards[name] for name, earned in true.items()}
    assert stored == pytest.approx(true) and from_last == pytest.approx(true)


def test_pettingzoos_checker_passes_both_options():
    with warnings.catch_warnings(action="error"):
        api_test(mt.env(observation="moves", one_array=True, own_rewards=True, skip_forced=True))
