"""The belief network, and the guesses at hidden hands that follow it."""

import collections
import itertools
import math
import random

import numpy as np
import pytest
from helpers import position, random_play, random_rules, rngs, seeded, twins
from hypothesis import given

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_agents._search.belief import feature_weights
from mexitrain_agents._search.hand_features import ROLES, SHAPES, tile_index
from mexitrain_agents._search.hidden_hands import GUESS, first_guess, revise_guess
from mexitrain_env._engine.state import unpack_play
from mexitrain_env._game.moves import tiles_in


def guesses(view, weights=None, swaps=20):
    """An endless series of (hands, boneyard) that `view` might hide."""
    weights = feature_weights(view._known) if weights is None else weights
    guess = np.zeros(1, GUESS)[0]
    assert first_guess(view._known[0], weights, np.uint64(0), guess)
    while True:
        revise_guess(guess, weights, swaps)
        game = guess["game"]
        hands = [set(tiles_in(hand)) for hand in game["hands"][: view.rules.num_players].tolist()]
        deck = game["deck"][game["next_draw"] :][: view.boneyard_size].tolist()
        yield hands, [mt.Tile(*unpack_play(code)[1:]) for code in deck]


@seeded(25)
@given(rngs)
def test_guesses_agree_with_all_that_the_seat_knows(rng):
    for game in random_play(mt.Game(random_rules(rng, rounds=1), seed=rng.getrandbits(64)), rng):
        if rng.random() > 0.05:
            continue
        view = game.view(game.seat)
        for hands, boneyard in itertools.islice(guesses(view), 3):
            assert tuple(map(len, hands)) == view.hand_sizes
            assert hands[view.seat] == set(view.hand)
            assert set(boneyard).union(*hands) == {*view.hand, *view.unseen}
            for hand, lacks in zip(hands, view.lacks, strict=True):
                assert not lacks & {number for tile in hand for number in tile}


def test_the_network_reads_no_hidden_tile():
    for seed in range(5):
        for game, twin, seat in twins(random.Random(seed)):
            for other in (twin._games, game.view(seat)._known):
                np.testing.assert_equal(feature_weights(other), feature_weights(game._games))


def test_only_the_tile_drawn_since_may_bear_a_number_that_was_lacking():
    # Seat 1 shows that it has no 6 or 5. It keeps one more tile, and shows that it has no 6 or 4.
    moves = "6-5@M draw pass 5-4@M draw pass"
    game = position("6-5 5-4 3-3 2-2", "1-0 2-1 3-0 3-1", boneyard="0-0 5-1", moves=moves)
    hands = [hands[1] for hands, _ in itertools.islice(guesses(game.view(0)), 500)]
    most = {n: max(sum(n in tile for tile in hand) for hand in hands) for n in (4, 5, 6)}
    assert most == {4: 0, 5: 1, 6: 0}


def test_a_hand_is_guessed_as_often_as_its_weights_say():
    view = mt.Game(mt.Rules(num_players=2, highest_double=6), seed=0).view(0)
    favoured, weights = view.unseen[0], 0 * feature_weights(view._known)
    weights[1, SHAPES + ROLES * tile_index(*favoured) :][:ROLES] = math.log(3)
    samples = itertools.islice(guesses(view, weights, swaps=60), 3000)
    counts = collections.Counter(tile for hands, _ in samples for tile in hands[1])
    # By counting, 5 of the 22 unseen tiles are in the hand: odds of 5 to 17.
    assert counts.pop(favoured) == pytest.approx(3000 * 15 / (15 + 17), rel=0.07)
    assert [*counts.values()] == pytest.approx([counts.total() / 21] * 21, rel=0.15)


def test_it_finds_more_of_a_strangers_tiles_than_counting_does():
    found, planner = np.zeros(2), load_agent("planner")
    for seed in range(40):
        game = mt.Game(mt.Rules(rounds=1), seed=seed)
        while not game.over and min(game.view(0).hand_sizes) > 4:
            game.play(planner.act(game.view(game.seat)))
        view, real = game.view(game.seat), [set(game.view(seat).hand) for seat in range(4)]
        real[game.seat] = set()
        for trust in (0, 1):
            sampled = guesses(view, trust * feature_weights(view._known), swaps=200)
            for hands, _ in itertools.islice(sampled, 10):
                found[trust] += sum(len(a & b) for a, b in zip(hands, real, strict=True))
    assert found[1] > 1.15 * found[0]
