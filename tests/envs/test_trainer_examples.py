"""The examples for other people's trainers, and the adapter for Stable-Baselines3."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.env_util import make_vec_env

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_env.sb3 import MexicanTrainVecEnv


def test_the_aec_loop(example):
    returns, totals = example("aec_loop").play_match()
    assert [-30 * earned for earned in returns.values()] == pytest.approx(totals)
    assert totals[0] == min(totals)


def test_flat_maskable_ppo_learns_and_takes_a_seat(example):
    flat, table = example("maskable_ppo"), {"highest_double": 6, "num_players": 2}
    model = flat.train(32_000, **table)
    assert flat.margin(model, "random", **table) > 4  # random play scores 0, give or take 0.6

    # A seated model plays as it does when it is the learner.
    learner = gym.make("MexicanTrain-v0", opponents="planner", seat=0, **table).unwrapped
    (observation, _), terminated = learner.reset(seed=0), False
    while not terminated:
        action, _ = model.predict(observation, None, None, True, learner.action_masks())
        observation, _, terminated, _, _ = learner.step(action)
    seated = flat.Seated(model)
    rival = gym.make("MexicanTrain-v0", opponents=seated, seat=1, **table).unwrapped
    rival.reset(seed=0)
    planner = load_agent("planner")
    while not rival.game.over:
        view = rival.game.view(1)
        rival.step(mt.encode(view, planner.act(view)))
    assert rival.game.histories == learner.game.histories


def test_move_scoring_maskable_ppo_beats_greedy_within_seconds(example):
    moves = example("maskable_ppo_moves")
    assert moves.margin(moves.train(14_000), "greedy", 1000, observation="moves") > 10


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
def test_torchrl_keeps_rewards_only_if_every_step_is_kept(example):
    torchrl = example("torchrl_rollout")
    steps, game = torchrl.roll_out()
    whole, on_own = zip(*(torchrl.returns(steps, f"player_{n}") for n in range(4)), strict=True)
    margins = [(sum(game.totals) - 4 * total) / 3 / 30 for total in game.totals]
    assert game.over and whole == pytest.approx(margins, abs=1e-6)
    assert np.count_nonzero(on_own) == 1


def test_the_vec_env_matches_sb3s_own():
    options = {"highest_double": 6, "opponents": "random"}
    theirs = make_vec_env("mexitrain_env:MexicanTrain-v0", 3, seed=5, env_kwargs=options)
    ours = MexicanTrainVecEnv(3, render_mode="rgb_array", **options)
    ours.seed(5)
    assert data_equivalence(ours.reset(), dict(theirs.reset()))
    ends = 0
    for _ in range(15):
        masks = np.stack(ours.env_method("action_masks"))
        assert np.array_equal(masks, theirs.env_method("action_masks"))
        (seen, *results, infos), expected = ours.step(masks.argmax(1)), theirs.step(masks.argmax(1))
        assert data_equivalence((seen, *results), (dict(expected[0]), *expected[1:3]))
        for row in np.flatnonzero(results[1]):
            info, wanted, ends = infos[row], expected[3][row], ends + 1
            assert data_equivalence(info["terminal_observation"], wanted["terminal_observation"])
            assert info["episode"]["r"] == pytest.approx(wanted["episode"]["r"], abs=1e-5)
            assert info["episode"]["l"] == wanted["episode"]["l"]
    assert ends > 3 and np.array_equal(ours.render(), theirs.render())
