"""The learning itself: advantages, the networks, and that training makes a good player."""

import itertools

import numpy as np
import pytest
import torch

import mexitrain_env as mt
from mexitrain_agents import evaluate, load_agent
from mexitrain_agents._training.networks import log_softmax
from mexitrain_agents._training.ppo import Trainer
from mexitrain_agents._training.rollout import Rollout, advantages
from mexitrain_agents._training.settings import Settings
from mexitrain_agents._training.soap import Soap
from mexitrain_env._engine.features import describe
from mexitrain_env._engine.features.v1_layout import MOVE, POSITION


def trained(**table):
    trainer = Trainer(Settings().updated(table))
    while trainer.progress < 1:
        trainer.step()
    return trainer


@pytest.fixture(scope="module")
def briefly_trained():
    return trained(steps=200_000, batch_rounds=256, minibatch=1024)


def rollout_of(players, rewards):
    unused = dict.fromkeys(("positions", "secrets", "moves", "counts", "choices", "log_probs"))
    return Rollout(**unused, players=np.array(players), rewards=np.array(rewards, np.float32))


def test_advantages_follow_each_seats_own_decisions():
    # Seat 0 plays a double and moves again. Seat 1 goes out; seat 0 is paid on seat 1's move.
    #   decision   0     1     2     3     4
    #   seat       0     0     1     0     1
    values = np.array([0.2, 0.4, -0.1, 0.1, 0.6], np.float32)
    rollout = rollout_of([0, 0, 1, 0, 1], rewards=[-1.0, 1.0])
    assert advantages(rollout, values, 0.5) == pytest.approx(
        [
            (0.4 - 0.2) + 0.5 * -0.85,
            (0.1 - 0.4) + 0.5 * -1.1,
            (0.6 + 0.1) + 0.5 * 0.4,
            -1.0 - 0.1,
            1.0 - 0.6,
        ]
    )
    assert advantages(rollout, values, 1.0) == pytest.approx([-1.2, -1.4, 1.1, -1.1, 0.4])


def collect(rules, opponents=(), rounds=200, score=None):
    settings = {"rules": rules, "opponents": list(opponents), "batch_rounds": rounds}
    trainer = Trainer(Settings().updated(settings))
    trainer._learner.score = score or (lambda _, moves, counts: np.zeros(len(moves), np.float32))
    return trainer._batch.games, trainer.play(np.random.default_rng(0))


def test_a_rollout_holds_only_choices_and_pays_the_margin():
    games, rollout = collect(mt.Rules())
    assert rollout.counts.min() >= 2
    assert rollout.counts.sum() == len(rollout.moves)
    assert rollout.log_probs == pytest.approx(-np.log(rollout.counts), abs=1e-6)
    scores = games["sheet"]["scores"][:, :4]
    margins = (scores.sum(1, keepdims=True) - scores) / 3 - scores
    assert rollout.rewards.reshape(-1, 4) == pytest.approx(margins / 30, abs=1e-5)


def test_moves_are_sampled_in_proportion_to_their_probability():
    def favour_first(positions, moves, counts):
        logits = np.zeros(len(moves), np.float32)
        logits[np.cumsum(counts) - counts] = np.log(3 * (counts - 1))
        return logits

    _, rollout = collect(mt.Rules(), score=favour_first)
    assert (rollout.choices == 0).mean() == pytest.approx(0.75, abs=0.02)


def test_against_fixed_opponents_only_the_learners_decisions_are_kept():
    _, rollout = collect(mt.Rules(), ["planner"])
    assert set(rollout.players % 4) == {0}


def test_log_softmax_works_within_each_decision():
    logits = torch.tensor([1.0, 2.0, 500.0, 501.0, 499.0])
    result = log_softmax(logits, torch.tensor([0, 0, 1, 1, 1]), 2)
    expected = torch.cat([logits[:2].log_softmax(0), logits[2:].log_softmax(0)])
    torch.testing.assert_close(result, expected)


def test_the_optimiser_fits_correlated_inputs_and_leaves_silent_ones_alone():
    torch.manual_seed(0)
    inputs = torch.randn(256, 1) + 0.02 * torch.randn(256, 6)
    inputs[:, 2] = 0
    targets = 10 * (inputs[:, :2] - inputs[:, 3:5])
    layer = torch.nn.Linear(6, 2)
    silent = layer.weight[:, 2].clone()
    optimiser = Soap(layer, Settings().step_limit)
    for step in range(300):
        layer.zero_grad()
        loss = (layer(inputs) - targets).square().mean()
        loss.backward()
        optimiser.step(0.3 * (1 - step / 300), weight_decay=0)
    assert loss < 0.01 * targets.var()
    assert torch.equal(layer.weight[:, 2], silent)


def test_a_few_seconds_of_training_clearly_beat_greedy(briefly_trained):
    result = evaluate(briefly_trained.policy(), "greedy", matches=40, seed=1)
    assert result.margin - result.margin_ci > 12


def test_an_exported_policy_has_the_torch_networks_logits(briefly_trained, tmp_path):
    briefly_trained.snapshot().export(tmp_path / "policy.safetensors")
    policy = load_agent(tmp_path / "policy.safetensors")
    game = mt.Game(mt.Rules(rounds=2), seed=3)
    while not game.over:
        view = game.view(game.seat)
        codes = np.array([move._code for move in view.legal_moves], np.int16)
        position, moves = np.zeros(1, POSITION), np.zeros(len(codes), MOVE)
        describe(view._known[0], view.seat, codes, position[0], moves)
        rows = (array.view(np.float32).reshape(len(array), -1) for array in (position, moves))
        expected = briefly_trained._learner.score(*rows, np.array([len(codes)]))
        assert policy.logits(view) == pytest.approx(expected, abs=1e-4)
        move = policy.act(view)
        assert move == policy.rank(view)[0][0] == view.legal_moves[policy.logits(view).argmax()]
        game.play(move)


def test_training_works_on_every_option_and_table_size():
    options = itertools.product(
        ["set_aside", "drawn"],
        ["free", "own_train", "whole_train"],
        ["play_again", "cover", "chickenfoot", "no_cover"],
        ["shared", "optional", "none"],
    )
    names = "engine", "first_turn", "doubles", "mexican_train"
    tables = [
        dict(zip(names, values, strict=True), num_players=2 + index % 11, highest_double=15)
        for index, values in enumerate(options)
    ]
    trainer = trained(steps=150_000, batch_rounds=128, minibatch=1024, rules=tables)
    rules = mt.Rules(num_players=5, highest_double=15, doubles="chickenfoot", rounds=4)
    result = evaluate(trainer.policy(), "greedy", rules, matches=60, seed=1)
    assert result.margin - result.margin_ci > 0


def test_a_run_can_start_from_a_policy_and_hold_it_while_the_critic_warms_up():
    table = {"steps": 1000, "batch_rounds": 32, "start_from": "medium", "opponents": ["medium"]}
    view = mt.Game(seed=0).view(0)
    for warmup, unchanged in (1.0, True), (0.0, False):
        trainer = Trainer(Settings().updated(table | {"critic_warmup": warmup}).resolved())
        trainer.step()
        logits = trainer.policy().logits(view), load_agent("medium").logits(view)
        assert np.array_equal(*logits) == unchanged


@pytest.mark.parametrize(("step_limit", "is_bounded"), [(2.5, True), (1e30, False)])
def test_a_change_of_basis_does_not_fling_the_weights(step_limit, is_bounded):
    torch.manual_seed(0)
    layer = torch.nn.Linear(40, 30, bias=False)
    optimiser, longest = Soap(layer, step_limit), 0.0
    for step in range(10):
        before = layer.weight.detach().clone()
        layer.weight.grad = torch.outer(torch.randn(30), torch.randn(40)) * 0.1**step
        optimiser.step(1.0, 0.0)
        longest = max(longest, float((layer.weight.detach() - before).square().mean().sqrt()))
    assert (longest <= 2.5) == is_bounded
