"""`search`, and the beliefs from which it draws hidden hands."""

import collections
import itertools
import random

import numpy as np
import pytest
from helpers import EXTREME_SIZES, position, random_play, random_rules, rngs, seeded
from hypothesis import given

import mexitrain_env as mt
from mexitrain_agents import evaluate, load_agent
from mexitrain_agents._players.hidden_hands import (
    GUESS,
    deal_guess,
    first_guess,
    past_of,
    revise_guess,
)
from mexitrain_agents._players.policy import new_workspace, weights_for
from mexitrain_env._engine.state import unpack_play
from mexitrain_env._game.moves import tiles_in

CHAMPION = load_agent("champion")


def guesses(view, swaps=10):
    """An endless series of (hands, boneyard) that `view` might hide."""
    network, past = (weights_for(CHAMPION, view), new_workspace()), past_of(view)
    guess, world = np.zeros(1, GUESS)[0], view._known.copy()[0]
    assert first_guess(*network, past, np.uint64(0), guess)
    while True:
        deal_guess(past, guess, world)
        hands = [set(tiles_in(hand)) for hand in world["hands"][: view.rules.num_players].tolist()]
        deck = world["deck"][: view.boneyard_size].tolist()
        yield hands, [mt.Tile(*unpack_play(code)[1:]) for code in deck]
        for _ in range(swaps):
            revise_guess(*network, past, guess)


@seeded(25)
@given(rngs)
def test_guesses_agree_with_all_that_the_seat_knows(rng):
    for game in random_play(mt.Game(random_rules(rng, rounds=1), seed=rng.getrandbits(64)), rng):
        if rng.random() > 0.1:
            continue
        view = game.view(game.seat)
        assert past_of(view).games[-1]["table"] == view._table
        for hands, boneyard in itertools.islice(guesses(view), 3):
            assert tuple(map(len, hands)) == view.hand_sizes
            assert hands[view.seat] == set(view.hand)
            assert set(boneyard).union(*hands) == {*view.hand, *view.unseen}
            for hand, lacks in zip(hands, view.lacks, strict=True):
                assert not lacks & {number for tile in hand for number in tile}


def test_only_the_tile_drawn_since_may_bear_a_number_that_was_lacking():
    # Seat 1 shows that it has no 6 or 5. It keeps one more tile, and shows that it has no 6 or 4.
    moves = "6-5@M draw pass 5-4@M draw pass"
    game = position("6-5 5-4 3-3 2-2", "1-0 2-1 3-0 3-1", boneyard="0-0 5-1", moves=moves)
    hands = [hands[1] for hands, _ in itertools.islice(guesses(game.view(0)), 500)]
    most = {n: max(sum(n in tile for tile in hand) for hand in hands) for n in (4, 5, 6)}
    assert most == {4: 0, 5: 1, 6: 0}


def test_without_evidence_every_unseen_tile_is_as_likely():
    view = mt.Game(mt.Rules(num_players=2, highest_double=6), seed=0).view(0)
    samples = itertools.islice(guesses(view), 3000)
    counts = collections.Counter(tile for hands, _ in samples for tile in hands[1])
    expected = 3000 * view.hand_sizes[1] / len(view.unseen)
    assert [counts[tile] for tile in view.unseen] == pytest.approx([expected] * 22, rel=0.15)


def test_weighing_the_play_finds_more_of_the_real_tiles_than_counting_alone():
    found = np.zeros(2)
    for seed in range(150):
        game = mt.Game(mt.Rules(rounds=1), seed=seed)
        while not game.over and min(game.view(0).hand_sizes) > 3:
            game.play(CHAMPION.act(game.view(game.seat)))
        if not game.over:
            real = [set(game.view(seat).hand) for seat in range(4)]
            others = [seat for seat in range(4) if seat != game.seat]
            for index, (hands, _) in enumerate(
                itertools.islice(guesses(game.view(game.seat), swaps=600), 2)
            ):
                found[index] += sum(len(hands[seat] & real[seat]) for seat in others)
    assert found[1] > 1.1 * found[0]


@pytest.mark.parametrize("sizes", EXTREME_SIZES, ids=lambda sizes: str([*sizes.values()]))
def test_it_plays_legally_at_any_table(sizes):
    rng, search = random.Random(str(sizes)), load_agent("search:500", seed=0)
    for game in random_play(mt.Game(random_rules(rng, **sizes, rounds=1), seed=0), rng):
        assert search.act(game.view(game.seat)) in game.legal_moves()


def test_it_beats_the_champion_where_the_hands_can_be_worked_out():
    no_boneyard = mt.Rules(num_players=2, highest_double=4, hand_size=7, rounds=5)
    result = evaluate("search:3000", "champion", no_boneyard, matches=40, workers=1)
    assert result.verdict == "better"
    assert result.agent_sha256 == result.against_sha256 == CHAMPION.sha256


def test_its_choice_depends_only_on_the_view_and_the_seed():
    first, second = load_agent("search:2000", seed=3), load_agent("Search: 2e3", seed=3)
    game, views, moves = mt.Game(mt.Rules(rounds=2), seed=0), [], []
    while not game.over:
        views.append(game.view(game.seat))
        moves.append(first.act(views[-1]))
        game.play(moves[-1])
    assert [second.act(mt.View.from_json(view.to_json())) for view in views[::-1]] == moves[::-1]
    assert moves != [CHAMPION.act(view) for view in views]


@pytest.mark.parametrize("name", ["search", "champion", "planner"])
def test_a_game_in_place_of_a_view_is_refused(name):
    with pytest.raises(mt.InputError, match="needs a View"):
        load_agent(name).act(mt.Game(mt.Rules(), seed=0))


@pytest.mark.parametrize("name", ["search:0", "search:1000000000", "search:-5", "search:1.5"])
def test_a_bad_budget_is_refused(name):
    with pytest.raises(mt.InputError, match="budget of search must be"):
        load_agent(name)
