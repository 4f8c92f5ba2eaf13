"""The networks that learn from raw tiles."""

import numpy as np
import pytest
import torch

import mexitrain_env as mt
from mexitrain_agents import export, load_agent, networks, train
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


def best_paths(view, hops=12, worth=lambda low, high: torch.full(low.shape, 0.5)):
    """For each legal move, the tiles of its best message and the number where that ends."""
    obs = batch_of([view])
    hands, moves = networks._list_tiles(obs), networks._list_moves(obs)
    best = networks._pass_messages(obs, hands, moves, worth(hands.low, hands.high), hops)[-1]
    names = [
        f"{high}-{low}" for high, low in zip(hands.high.tolist(), hands.low.tolist(), strict=True)
    ]
    return {
        str(move): (
            {n for n, bit in zip(names, hands.bit, strict=True) if bit & message},
            message & 31,
        )
        for move, message in zip(view.legal_moves, best.tolist(), strict=True)
    }


def test_a_message_travels_one_tile_in_each_hop():
    view = position("12-1", "2-1", "3-2", "4-3")
    assert best_paths(view, hops=0)["12-1@0"] == ({"12-1"}, 1)
    assert best_paths(view, hops=2)["12-1@0"] == ({"12-1", "2-1", "3-2"}, 3)


def test_a_message_goes_round_a_loop_once_and_through_a_double():
    hand = "12-1", "2-1", "3-2", "3-3", "3-1", "4-1"
    assert best_paths(position(*hand, "9-8"))["12-1@0"] == (set(hand), 4)


def test_messages_cross_the_hand_as_the_move_leaves_it():
    paths = best_paths(position("12-1", "2-1", "3-2", "12-5"))
    assert paths["12-5@M"] == ({"12-5", "12-1", "2-1", "3-2"}, 3)
    assert paths["12-1@M"] == ({"12-1", "12-5"}, 5)
    assert paths["12-5@0"] == ({"12-5"}, 5)


def test_messages_start_from_every_end_of_a_branched_train():
    trains = {"0": "12-6 6-6 6-1 6-2 6-3"}
    fields = {
        "seat": 0,
        "engine": 12,
        "hand": "4-1 5-2 7-5",
        "hand_sizes": [3, 5],
        "trains": trains,
    }
    view = mt.View.from_position(fields | {"rules": {"doubles": "chickenfoot"}})
    assert best_paths(view)["1-4@0"] == ({"4-1", "5-2", "7-5"}, 7)


def test_the_best_message_is_the_one_of_most_worth():
    view = position("12-1", "2-1", "3-2", "11-1")
    assert best_paths(view)["12-1@0"][1] == 3
    assert best_paths(view, worth=lambda low, high: (low + high) / 24)["12-1@0"][1] == 11


def test_a_hand_with_more_tiles_than_a_message_has_bits_leaves_the_other_games_alone():
    tiles = [f"{high}-{low}" for high in range(12) for low in range(high + 1)]
    network, small = GraphNetwork(), position("12-1", "2-1")
    together = network(batch_of([position("12-0", "12-7", *tiles[:60]), small]))
    assert together.isfinite().all()
    torch.testing.assert_close(together[1], network(batch_of([small]))[0])


def test_a_policy_file_is_refused_for_other_hops_since_it_would_not_hold_them(tmp_path):
    with pytest.raises(mt.InputError, match="export it as onnx"):
        export(GraphNetwork(hops=30), tmp_path / "far.safetensors")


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
    for view in position("3-3", "4-4"), position("12-1"), *views:  # the first sends no message
        np.testing.assert_allclose(exported.logits(view), original.logits(view), atol=1e-4)


@pytest.mark.slow
def test_the_graph_config_trains_a_policy_that_needs_no_onnx(tmp_path):
    run = train(config="graph", steps=3000, batch_rounds=32, measure_rounds=0, out=tmp_path)
    assert run.policy.name == "policy.safetensors"
    assert load_agent(run.policy).observation == ("tiles", "history")
