"""The features stay finite and bounded under any rules."""

import random

import numpy as np
import pytest
from helpers import EXTREME_SIZES, features, random_play, random_rules, rngs, seeded
from hypothesis import given
from positions import foreign_positions

import mexitrain_env as mt
from mexitrain_env.engine.options import CHOICES
from mexitrain_env.features.registry import FEATURES


def check_features(game, seat):
    check_state(game._games, seat)


def check_state(games, seat):
    for version in FEATURES:
        for values in features(games, seat, version):
            assert np.all(np.abs(values) <= 100)  # false for NaN, so for an unwritten one


def check_match(rules, rng):
    game = mt.Game(rules, seed=rng.getrandbits(64))
    for _ in random_play(game, rng):
        check_features(game, game.seat)
        check_features(game, rng.randrange(rules.num_players))
    for seat in range(rules.num_players):
        check_features(game, seat)


@seeded(40)
@given(rngs)
def test_any_rules(rng):
    check_match(random_rules(rng), rng)


@pytest.mark.parametrize("doubles", CHOICES["doubles"])
@pytest.mark.parametrize("sizes", EXTREME_SIZES, ids=lambda sizes: str([*sizes.values()]))
def test_extreme_sizes(sizes, doubles):
    rng = random.Random(f"{sizes} {doubles}")
    check_match(random_rules(rng, **sizes, doubles=doubles, double_blank=100, rounds=1), rng)


@seeded(40)
@given(rngs)
def test_positions_of_other_games(rng):
    for position in foreign_positions(rng, most=40):
        view = mt.View.from_position(position)
        check_state(view._known, view.seat)
