"""The belief network, and the samples of hidden hands that follow it."""

import collections
import itertools
import math
import random

import numpy as np
import pytest
from helpers import position, random_play, random_rules, rngs, seeded, twins
from hypothesis import given

import mexitrain_env as mt
from mexitrain_agents import Search, load_agent, play_out
from mexitrain_agents.players.search.belief import shipped_belief
from mexitrain_agents.players.search.hand_features import ROLES, SHAPES, tile_index
from mexitrain_agents.players.search.hidden_hands import SAMPLER, next_sample, start_sampler
from mexitrain_env.engine.state import unpack_play
from mexitrain_env.game.moves import tiles_in

SEARCH = Search()


def started(games, seat, belief):
    sampler = np.zeros(1, SAMPLER)[0]
    assert start_sampler(games, seat, belief, np.uint64(0), sampler)
    return sampler


def samples(sampler, view, swaps=20):
    """An endless series of (hands, boneyard) that `view` might hide."""
    while True:
        next_sample(sampler, swaps)
        game = sampler["sample"]["game"]
        hands = [set(tiles_in(hand)) for hand in game["hands"][: view.rules.num_players].tolist()]
        deck = game["deck"][game["next_draw"] :][: view.boneyard_size].tolist()
        yield hands, [mt.Tile(*unpack_play(code)[1:]) for code in deck]


def hands_of(game):
    return [set(game.view(seat).hand) for seat in range(game.rules.num_players)]


@seeded(25)
@given(rngs)
def test_samples_agree_with_all_that_the_seat_knows(rng):
    for game in random_play(mt.Game(random_rules(rng, rounds=1), seed=rng.getrandbits(64)), rng):
        if rng.random() > 0.05:
            continue
        view = game.view(rng.randrange(game.rules.num_players))
        assert [sample.view(view.seat) for sample in SEARCH.sample_games(view, 2)] == [view] * 2
        sampler = started(view._known, view.seat, shipped_belief())
        for hands, boneyard in itertools.islice(samples(sampler, view), 3):
            assert tuple(map(len, hands)) == view.hand_sizes
            assert hands[view.seat] == set(view.hand)
            assert set(boneyard).union(*hands) == {*view.hand, *view.unseen}
            for hand, lacks in zip(hands, view.lacks, strict=True):
                assert not lacks & {number for tile in hand for number in tile}


def test_the_network_reads_no_hidden_tile():
    for seed in range(5):
        for game, twin, seat in twins(random.Random(seed)):
            sources = game._games, twin._games, game.view(seat)._known
            first, *others = (started(each, seat, shipped_belief())["weights"] for each in sources)
            np.testing.assert_equal(others, [first, first])


def test_only_the_tile_drawn_since_may_bear_a_number_that_was_lacking():
    # Seat 1 shows that it has no 6 or 5. It keeps one more tile, and shows that it has no 6 or 4.
    moves = "6-5@M draw pass 5-4@M draw pass"
    game = position("6-5 5-4 3-3 2-2", "1-0 2-1 3-0 3-1", boneyard="0-0 5-1", moves=moves)
    hands = [hands_of(sample)[1] for sample in SEARCH.sample_games(game.view(0), 200)]
    most = {n: max(sum(n in tile for tile in hand) for hand in hands) for n in (4, 5, 6)}
    assert most == {4: 0, 5: 1, 6: 0}
    for tile, (ours, theirs, boneyard) in SEARCH.beliefs(game.view(0)).items():
        assert (ours, theirs + boneyard) == (0, pytest.approx(1))
        assert (theirs == 0) == (4 in tile or 6 in tile)


def test_a_hand_is_sampled_as_often_as_its_weights_say():
    view = mt.Game(mt.Rules(num_players=2, highest_double=6), seed=0).view(0)
    favoured, sampler = view.unseen[0], started(view._known, 0, 0 * shipped_belief())
    sampler["weights"][1, SHAPES + ROLES * tile_index(*favoured) :][:ROLES] = math.log(3)
    found = itertools.islice(samples(sampler, view, swaps=60), 3000)
    counts = collections.Counter(tile for hands, _ in found for tile in hands[1])
    # By counting, 5 of the 22 unseen tiles are in the hand: odds of 5 to 17.
    assert counts.pop(favoured) == pytest.approx(3000 * 15 / (15 + 17), rel=0.07)
    assert [*counts.values()] == pytest.approx([counts.total() / 21] * 21, rel=0.15)


def late_game(seed):
    game, planner = mt.Game(mt.Rules(rounds=1), seed=seed), load_agent("planner")
    while not game.over and min(game.view(0).hand_sizes) > 4:
        game.play(planner.act(game.view(game.seat)))
    return game


def test_it_finds_more_of_a_strangers_tiles_than_counting_does():
    found = np.zeros(2)
    for game in map(late_game, range(40)):
        view, real = game.view(game.seat), hands_of(game)
        real[game.seat] = set()
        sampled = [*map(view.sample_game, range(10))], SEARCH.sample_games(view, 10)
        for weighted, games in enumerate(sampled):
            for hands in map(hands_of, games):
                found[weighted] += sum(len(a & b) for a, b in zip(hands, real, strict=True))
    assert found[1] > 1.15 * found[0]


def test_beliefs_are_the_shares_of_the_sampled_games():
    view = late_game(0).view(1)
    beliefs, games = SEARCH.beliefs(view), SEARCH.sample_games(view, 400)
    assert tuple(beliefs) == view.unseen
    sizes = [view.hand_sizes[0], 0, *view.hand_sizes[2:], view.boneyard_size]
    assert np.sum([*beliefs.values()], axis=0) == pytest.approx(sizes)
    hands = [*map(hands_of, games)]
    for tile, chances in beliefs.items():
        shares = np.mean([[tile in hand for hand in sample] for sample in hands], axis=0)
        assert shares == pytest.approx(chances[:4], abs=0.12)


def test_a_sampled_game_is_one_that_its_deal_and_moves_give():
    view = late_game(1).view(0)
    games = SEARCH.sample_games(view, 20)
    assert [*map(hands_of, Search().sample_games(view, 20))] == [*map(hands_of, games)]
    assert [*map(hands_of, Search(seed=1).sample_games(view, 20))] != [*map(hands_of, games)]
    assert play_out(games, "planner").shape == (20, 4)
    for game in games:
        again = mt.Game(view.rules, deals=game.deals)
        for _, move in view.history:
            again.play(move)
        assert hands_of(again) == hands_of(game)
