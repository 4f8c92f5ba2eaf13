"""The belief network's trainer."""

import numpy as np
import pytest

import mexitrain_env as mt
from mexitrain_agents._search.belief import forward, gather_features, shipped_belief
from mexitrain_agents._search.hand_features import HAND_FEATURES
from tools.beliefs import styles, train_search


@pytest.mark.slow
def test_a_short_run_learns_much_of_what_the_shipped_network_knows_of_a_stranger():
    seating, rng = np.zeros((100, 4), np.int64), np.random.default_rng(1)
    games, _ = styles.sample_positions([mt.Rules()], [styles.player_of("planner")], seating, rng)
    inputs = gather_features(games)

    def loss(network):
        weights = np.zeros((len(inputs.seats), HAND_FEATURES), np.float32)
        forward(network, inputs, weights)
        return train_search._contrast(games, weights, np.zeros_like(weights))

    counting = loss({name: 0 * weight for name, weight in shipped_belief().items()})
    trained = loss(
        {name: weight.numpy() for name, weight in train_search.train_belief(200).items()}
    )
    shipped = loss(shipped_belief())
    assert shipped < trained < (counting + shipped) / 2
