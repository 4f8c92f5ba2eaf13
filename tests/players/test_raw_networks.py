"""The networks that learn from raw tiles."""

import numpy as np
import pytest
import torch

import mexitrain_env as mt
from mexitrain_agents import export, load_agent, train
from mexitrain_agents.networks import FlatNetwork, GraphNetwork

TABLES = [
    mt.Rules(),
    mt.Rules(num_players=2),
    mt.Rules(num_players=12, highest_double=18),
    mt.Rules(num_players=2, highest_double=3, hand_size=3),
    mt.Rules.preset("chickenfoot"),
]


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def views_of(rules, seed=0):
    """Every turn of a round of random play."""
    game, rng = mt.Game(rules, seed=seed, only_round=0), np.random.default_rng(seed)
    while not game.over:
        yield (view := game.view(game.seat))
        game.play(view.legal_moves[rng.integers(len(view.legal_moves))])


def batch_of(views, observation=GraphNetwork.observation):
    seen = [mt.observe(view, observation) for view in views]
    return {name: torch.tensor(np.stack([each[name] for each in seen])) for name in seen[0]}


def position(*hand):
    sizes = [len(hand), 5, 5, 5]
    return mt.View.from_position({"seat": 0, "engine": 12, "hand": hand, "hand_sizes": sizes})


@pytest.mark.parametrize("rules", TABLES)
def test_the_graph_network_scores_a_game_alike_in_any_batch_at_any_table(rules):
    network, views = GraphNetwork(), list(views_of(rules))
    together = network(batch_of(views))
    assert together.isfinite().all()
    for index in 0, len(views) // 2, len(views) - 1:
        alone, count = batch_of([views[index]]), len(views[index].legal_moves)
        for name in "action_mask", "legal_moves":
            alone[name] = alone[name][:, :count]
        torch.testing.assert_close(network(alone)[0], together[index, :count])


def test_a_message_travels_one_tile_in_each_hop_and_never_turns_back():
    # The tiles 0-1, 1-2 and so on to 5-6, both ways round.
    low, high = torch.arange(6), torch.arange(1, 7)
    nodes = torch.rand(7, 32, requires_grad=True)
    _, tiles = GraphNetwork(hops=2)._pass_messages(
        nodes, torch.cat([low, high]), torch.cat([high, low])
    )
    (gradient,) = torch.autograd.grad(tiles[2].sum(), nodes)  # of 2-3, laid from the 2
    assert (gradient.abs().sum(1) > 1e-4).nonzero().flatten().tolist() == [2, 3, 4, 5]


def test_the_value_head_gives_a_value_for_each_game():
    views = list(views_of(mt.Rules()))
    logits, values = GraphNetwork(value_head=True)(batch_of(views))
    assert (logits.shape, values.shape) == ((len(views), 60), (len(views), 1))


@pytest.mark.parametrize(("players", "highest"), [(4, 12), (3, 9)])
def test_the_flat_network_is_an_mlp_from_the_flat_observation_to_the_flat_actions(players, highest):
    network = FlatNetwork(players, highest)
    rules = mt.Rules(players, highest)
    views = [view for seed in range(3) for view in views_of(rules, seed)]
    expected = network.layers(batch_of(views, "flat")["observation"])
    found = network(batch_of(views, "tiles"))
    for view, flat, rows in zip(views, expected, found, strict=True):
        actions = [mt.encode(view, move) for move in view.legal_moves]
        torch.testing.assert_close(rows[: len(actions)], flat[actions])


@pytest.mark.slow
def test_one_onnx_file_of_the_graph_network_plays_every_table(tmp_path):
    network = GraphNetwork()
    exported = load_agent(export(network, tmp_path / "graph.onnx"))
    original = load_agent(network)
    views = [view for rules in TABLES for view in views_of(rules)]
    for view in position("3-3", "4-4"), position("12-1"), *views:  # the first has no edges
        np.testing.assert_allclose(exported.logits(view), original.logits(view), atol=1e-4)


@pytest.mark.slow
def test_the_graph_config_trains_a_policy_that_needs_no_onnx(tmp_path):
    run = train(config="graph", steps=3000, batch_rounds=32, measure_rounds=0, out=tmp_path)
    assert run.policy.name == "policy.safetensors"
    assert load_agent(run.policy).observation == ("tiles", "history")
