"""The learning itself: advantages, the networks, and that training makes a good player."""

import copy
import itertools

import numpy as np
import pytest
import torch

import mexitrain_env as mt
from mexitrain_agents import evaluate, export, load_agent
from mexitrain_agents.training.parents import fitted_to_parent
from mexitrain_agents.training.ppo import Trainer, advantages, log_softmax
from mexitrain_agents.training.rollout import Rollout
from mexitrain_agents.training.saving import snapshot_of, start_trainer
from mexitrain_agents.training.settings import Settings
from mexitrain_agents.training.soap import Soap


def trained(**table):
    trainer = Trainer(Settings().updated(table))
    while trainer.progress < 1:
        trainer.step()
    return trainer


@pytest.fixture(scope="module")
def briefly_trained():
    return trained(steps=200_000, batch_rounds=256, minibatch=1024, precision="float32")


def rollout_of(players, rewards, earned=0.0):
    unused = dict.fromkeys(("each", "per_move", "counts", "actions", "log_probs"))
    rewards, earned = (np.array(values, np.float32) for values in (rewards, earned))
    return Rollout(**unused, players=np.array(players), earned=earned, rewards=rewards)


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


def collect(rules, opponents=(), rounds=200, score=None, **settings):
    settings |= {"rules": rules, "opponents": opponents, "batch_rounds": rounds, "threads": 1}
    trainer = Trainer(Settings().updated(settings))
    trainer.learner.logits = score or (lambda new: np.zeros(new.counts.sum(), np.float32))
    (batch,), (recorder,) = trainer.batches, trainer.recorders
    return batch.games, trainer.play(batch, recorder, np.random.default_rng(0))


def test_a_rollout_holds_only_choices_and_pays_the_margin():
    games, rollout = collect(mt.Rules())
    assert rollout.counts.min() >= 2
    assert rollout.counts.sum() == len(rollout.per_move["moves"])
    assert rollout.log_probs == pytest.approx(-np.log(rollout.counts), abs=1e-6)
    scores = games["sheet"]["scores"][:, :4]
    margins = (scores.sum(1, keepdims=True) - scores) / 3 - scores
    assert rollout.rewards.reshape(-1, 4) == pytest.approx(margins / 30, abs=1e-5)


def test_moves_are_sampled_in_proportion_to_their_probability():
    def favour_first(new):
        logits, counts = np.zeros(new.counts.sum(), np.float32), new.counts
        logits[np.cumsum(counts) - counts] = np.log(3 * (counts - 1))
        return logits

    _, rollout = collect(mt.Rules(), score=favour_first)
    assert (rollout.actions == 0).mean() == pytest.approx(0.75, abs=0.02)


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
    result = evaluate(briefly_trained.learner.agent(), "greedy", matches=40, seed=1)
    assert result.margin - result.margin_ci > 12


def test_an_exported_policy_has_the_torch_networks_logits(briefly_trained, tmp_path):
    snapshot = tmp_path / "snapshot.safetensors"
    snapshot.write_bytes(snapshot_of(briefly_trained).to_bytes())
    policy = load_agent(export(snapshot, tmp_path / "policy.safetensors"))
    game = mt.Game(mt.Rules(rounds=2), seed=3)
    while not game.over:
        view = game.view(game.seat)
        seen, count = mt.observe(view, "moves"), len(view.legal_moves)
        rollout = rollout_of([0], [0])
        rollout.each, rollout.counts = {"position": seen["position"][None]}, np.array([count])
        rollout.per_move = {"moves": seen["moves"][:count]}
        expected = briefly_trained.learner.logits(rollout)
        assert policy.logits(view) == pytest.approx(expected, abs=1e-4)
        move = policy.act(view)
        assert move == policy.rank(view)[0][0] == view.legal_moves[policy.logits(view).argmax()]
        game.play(move)


@pytest.mark.slow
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
    result = evaluate(trainer.learner.agent(), "greedy", rules, matches=60, seed=1)
    assert result.margin - result.margin_ci > 0


def test_a_run_can_start_from_a_policy_and_hold_it_while_the_critic_warms_up():
    table = {"steps": 1000, "batch_rounds": 32, "start_from": "medium", "opponents": ["medium"]}
    view = mt.Game(seed=0).view(0)
    for warmup, unchanged in (1.0, True), (0.0, False):
        trainer = start_trainer(fitted_to_parent(Settings(critic_warmup=warmup).updated(table)))
        trainer.step()
        logits = trainer.learner.agent().logits(view), load_agent("medium").logits(view)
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


def test_in_a_match_a_decision_is_credited_only_with_the_rewards_after_it():
    # The seat wins 2 in the first round, and loses 3 in the second.
    rollout = rollout_of([0, 0, 0], rewards=[-1.0], earned=[0, 0, 2])
    values = np.array([0.5, 0.25, 1.0], np.float32)
    assert advantages(rollout, values, 1.0) == pytest.approx([-1.5, -1.25, -4.0])
    assert advantages(rollout, values, 0.0) == pytest.approx([-0.25, 2.75, -4.0])


@pytest.mark.parametrize("reward", ["margin", "score", "win"])
def test_matches_pay_the_reward_that_is_asked_for(reward):
    rules = mt.Rules(highest_double=6, rounds=3)
    games, rollout = collect(rules, rounds=60, episode="match", reward=reward)
    totals, paid = games["sheet"]["totals"][:, :4], rollout.rewards.reshape(20, 4)
    assert (games["table"]["round"] == 2).all()
    assert rollout.earned.any() == (reward != "win")
    if reward == "win":
        assert (
            totals[paid > 0] == np.broadcast_to(totals.min(1)[:, None], (20, 4))[paid > 0]
        ).all()
        assert paid.sum(1) == pytest.approx(0, abs=1e-6)
    else:
        others = (totals.sum(1, keepdims=True) - totals) / 3 * (reward == "margin")
        assert paid == pytest.approx((others - totals) / 30, abs=1e-5)


def test_the_optimiser_copes_with_embeddings_norms_convolutions_and_wide_layers():
    torch.manual_seed(0)
    layers = torch.nn.Embedding(3000, 8), torch.nn.LayerNorm(8), torch.nn.Conv1d(2, 2, 1)
    network = torch.nn.Sequential(*layers, torch.nn.Linear(8, 2000), torch.nn.Linear(2000, 1))
    tokens = torch.randint(10, (16, 2))
    targets = tokens[..., None] % 2 * 2.0 - 1
    unseen, optimiser, losses = layers[0].weight[10:].clone(), Soap(network, 2.5), []
    for _ in range(60):
        network.zero_grad()
        losses.append((network(tokens) - targets).square().mean())
        losses[-1].backward()
        optimiser.step(0.01, weight_decay=0)
    assert losses[-1] < losses[0] / 2
    assert torch.equal(layers[0].weight[10:], unseen)
    assert max(tensor.numel() for tensor in optimiser.state.values()) == 3000 * 8


def test_adam_is_torchs_adam():
    torch.manual_seed(0)
    inputs, ours = torch.randn(32, 5), torch.nn.Linear(5, 3)
    theirs = copy.deepcopy(ours)
    adam, reference = (
        Soap(ours, 2.5, rotate=False),
        torch.optim.Adam(theirs.parameters(), 0.01, (0.9, 0.99)),
    )
    for _ in range(20):
        for layer in ours, theirs:
            layer.zero_grad()
            layer(inputs).square().mean().backward()
        adam.step(0.01, weight_decay=0)
        reference.step()
    torch.testing.assert_close(ours.weight, theirs.weight)


def test_every_thread_that_learns_flushes_denormals():
    learner, tiny = Trainer(Settings(threads=2)).learner, torch.tensor([1e-39] * 100_000)
    assert learner.threads.map(lambda _: bool((tiny * 1.5).any()), range(2)) == [False, False]
    assert (tiny * 1.5).all()
