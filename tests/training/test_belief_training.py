"""The belief network's trainer."""

import numpy as np
import pytest
import safetensors.torch

import mexitrain_env as mt
from mexitrain_agents.players.search.belief import BELIEF_FILE, shipped_belief
from mexitrain_agents.players.search.hidden_hands import SAMPLER, start_sampler
from tools.beliefs import styles, train_search

SHIPPED = safetensors.torch.load_file(BELIEF_FILE)


def among_planners(rounds):
    seating, rng = np.zeros((rounds, 4), np.int64), np.random.default_rng(1)
    return styles.sample_positions([mt.Rules()], [styles.player_of("planner")], seating, rng)[0]


@pytest.mark.slow
def test_the_search_runs_the_network_that_is_trained():
    games, sampler = among_planners(5), np.zeros(1, SAMPLER)[0]
    for row in range(len(games)):
        assert start_sampler(games[row:], 0, shipped_belief(), np.uint64(0), sampler)
        trained = train_search.forward(SHIPPED, train_search.inputs_of(games[[row]])).numpy()
        read = trained != 0  # the trainer leaves out the tiles that a seat cannot hold
        assert read.sum() > 100
        np.testing.assert_allclose(sampler["weights"][:4][read], trained[read], atol=1e-4)


@pytest.mark.slow
def test_a_short_run_learns_much_of_what_the_shipped_network_knows_of_a_stranger():
    games = among_planners(100)
    inputs = train_search.inputs_of(games)

    def loss(network):
        weights = train_search.forward(network, inputs).numpy()
        return train_search._contrast(games, weights, np.zeros_like(weights))

    counting = loss({name: 0 * weight for name, weight in SHIPPED.items()})
    trained, shipped = loss(train_search.train_belief(200)), loss(SHIPPED)
    assert shipped < trained < (counting + shipped) / 2
