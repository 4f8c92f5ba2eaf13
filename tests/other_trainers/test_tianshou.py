"""The Tianshou example. This folder has its own requirements, and its own step in .ci/run."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import mexitrain_env as mt


def test_each_seat_stores_and_learns_from_its_true_return(example):
    _, algorithm, collector = example("tianshou_self_play").make_trainer()
    collector.reset()
    games = [worker.env.env.game for worker in collector.env.workers]
    collector.collect(n_episode=16)
    for game, buffer in zip(games, collector.buffer.buffers, strict=True):
        steps, indices = buffer.sample(0)
        targets = algorithm._preprocess_batch(steps, buffer, indices)
        assert game.over and steps.done.sum() == 1
        for seat, score in enumerate(game.totals):
            agent, true = f"player_{seat}", (sum(game.totals) - 4 * score) / 3 / 30
            assert steps.rew[steps.obs.agent_id == agent, seat].sum() == pytest.approx(true)
            assert np.allclose(targets[agent].returns, true, atol=1e-6)


def test_self_play_learns_to_beat_random_play(example):
    torch.manual_seed(0)
    np.random.seed(0)
    table = {"num_players": 2, "highest_double": 9}
    network = example("tianshou_self_play").train(320, **table)
    env, margins = gym.make("MexicanTrain-v0", opponents="random", **table).unwrapped, []
    for seed in range(200):
        env.reset(seed=seed)
        while not env.game.over:
            view = env.game.view(0)
            env.step(mt.encode(view, network.act(view)))
        margins.append(env.game.totals[1] - env.game.totals[0])
    assert np.mean(margins) > 10  # random play scores 0, give or take 2.5
