"""`BatchEnv`, checked against the PettingZoo environment."""

import pickle

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from helpers import random_rules, rngs, seeded
from hypothesis import given

import mexitrain_env as mt


def random_actions(observation, rng):
    mask = observation["action_mask"]
    return (mask * (1 + rng.random(mask.shape))).argmax(1)


@seeded(25)
@given(rngs)
def test_a_row_plays_as_the_pettingzoo_environment_does(rng):
    options = {
        "rules": random_rules(rng, highest_double=4, num_players=3, hand_size=rng.randint(2, 4)),
        "episode": rng.choice(["round", "match"]),
        "reward": rng.choice(["margin", "score", "win"]),
        "observation": rng.choice(["flat", "moves"]),
        "skip_forced": rng.random() < 0.5,
        "render_mode": "ansi",
    }
    batch, env, chance = mt.BatchEnv(2, **options), mt.env(**options), np.random.default_rng(0)
    observation, _ = batch.reset(seed=rng.getrandbits(64))
    env.reset(seed=int(batch._batch.games["seed"][1]))
    if rng.random() < 0.5:
        whole = mt.Game(env.rules, seed=1)
        while not whole.over:
            whole.play(whole.legal_moves()[0])
        given_deals = {"deals": whole.deals[: 1 if options["episode"] == "round" else None]}
        observation, _ = batch.reset(options=given_deals)
        env.reset(options=given_deals)
    episodes = 0
    while episodes < 3:
        row = {name: rows[1] for name, rows in observation.items()}
        assert row in batch.single_observation_space and row.pop("seat") == env.game.seat
        assert data_equivalence(row, env.last()[0], exact=True)
        assert np.array_equal(batch.state()[1], env.state())
        if rng.random() < 0.1:
            assert batch.render(1) == env.render()
        actions = random_actions(observation, chance)
        observation, rewards, done, info = batch.step(actions)
        env.step(actions[1])
        assert rewards[1] == pytest.approx([*env.rewards.values()], abs=1e-6)
        assert done[1] == env.game.over and info["scores"][1].tolist() == env.game.totals
        if done[1]:
            episodes += 1
            env.reset()


def play(steps=150, seed=0, **options):
    batch, rng = mt.BatchEnv(7, **options), np.random.default_rng(0)
    results = [batch.reset(seed=seed)]
    for _ in range(steps):
        results.append(batch.step(random_actions(results[-1][0], rng)))
    return results


@pytest.mark.parametrize("kind", ["flat", "moves"])
def test_threads_change_nothing(kind):
    one = play(observation=kind, highest_double=6)
    assert sum(done.sum() for _, _, done, _ in one[1:]) > 7
    for threads in (2, 9):
        several = play(observation=kind, highest_double=6, num_threads=threads)
        assert all(data_equivalence(*pair, exact=True) for pair in zip(one, several, strict=True))


def test_no_rows_of_neighbouring_seeds_share_a_deal():
    firsts = np.concatenate([play(0, seed)[0][0]["observation"] for seed in range(3)])
    assert len(np.unique(firsts, axis=0)) == 21


@pytest.mark.parametrize("kind", ["flat", "moves"])
@pytest.mark.parametrize("bad", [-1, 59, 457, 2**40])
def test_one_bad_action_refuses_the_whole_step(kind, bad):
    batch = mt.BatchEnv(4, observation=kind)
    observation, _ = batch.reset(seed=0)
    actions, before = observation["action_mask"].argmax(1), pickle.dumps(batch._batch.arrays)
    observation["action_mask"][:] = 1  # the caller's own copy
    actions[2] = bad
    with pytest.raises(mt.IllegalMoveError, match=f"row 2: action {bad} is not legal .* allowed"):
        batch.step(actions)
    assert pickle.dumps(batch._batch.arrays) == before


@pytest.mark.parametrize("actions", [[0], [0.0, 1.0], [[0], [1]], [0, [1]], None, [True, False]])
def test_actions_of_the_wrong_shape_or_type_are_refused(actions):
    batch = mt.BatchEnv(2)
    with pytest.raises(ResetNeeded):
        batch.step(actions)
    batch.reset()
    with pytest.raises(mt.InputError, match="actions must be"):
        batch.step(actions)


@pytest.mark.parametrize(
    "options",
    [{"num_envs": 0}, {"num_envs": 10**9}, {"num_threads": 0}, {"illegal_action": "terminate"}],
)
def test_bad_options_are_named(options):
    with pytest.raises(mt.InputError, match=f"{next(iter(options))} must be"):
        mt.BatchEnv(**{"num_envs": 2} | options)
