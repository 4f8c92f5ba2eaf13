"""`Game` and `View`: seeds, copies, given deals, penalties and conveniences."""

import copy
import itertools
import pickle
import random

import pytest
from helpers import legal, make_deal, play, position, random_play, random_rules, rngs, seeded
from hypothesis import given
from hypothesis import strategies as st

import mexitrain_env as mt

SMALL = mt.Rules(num_players=2, highest_double=6, hand_size=2, rounds=1)


def finish(game, seed):
    for _ in random_play(game, random.Random(seed)):
        pass
    return game


@pytest.mark.parametrize("engine", ["set_aside", "drawn"])
def test_a_seed_fixes_every_deal_whatever_is_played(engine):
    rules = mt.Rules(highest_double=6, engine=engine)
    first, second = (finish(mt.Game(rules, seed=7), moves) for moves in (0, 1))
    assert first.histories != second.histories
    assert first.deals == second.deals
    assert mt.Game(rules, seed=7, only_round=4).deals == [first.deals[4]]


def test_neighbouring_seeds_share_no_deals():
    rules = mt.Rules(engine="drawn")  # so that every round shuffles the same tiles
    seeds = [*range(30), 2**32, 2**63, 2**64 - 1]
    games = [mt.Game(rules, seed, only_round=index) for seed in seeds for index in range(13)]
    hands = [frozenset(hand) for game in games for hand in game.deals[0]["hands"]]
    assert len(set(hands)) == len(hands)


def test_every_tile_is_equally_likely_in_every_place():
    rules = mt.Rules(num_players=2, highest_double=3, hand_size=2, rounds=1)
    counts = {}
    for seed in range(1800):
        deal = mt.Game(rules, seed).deals[0]
        for pair in enumerate(itertools.chain(*deal["hands"], deal["boneyard"])):
            counts[pair] = counts.get(pair, 0) + 1
    assert len(counts) == 81
    assert max(abs(count - 200) for count in counts.values()) < 55  # four standard deviations


def test_games_without_a_seed_differ():
    assert mt.Game().deals != mt.Game().deals


def test_a_game_replays_from_its_deals_and_histories():
    game = finish(mt.Game(mt.Rules.preset("chickenfoot", rounds=3), seed=1), 0)
    again = mt.Game(game.rules, deals=game.deals)
    for seat, move in itertools.chain(*game.histories):
        assert again.seat == seat
        again.play(move)
    assert (again.over, again.round_scores) == (True, game.round_scores)
    assert again.view(2) == game.view(2)
    assert again.view(2).past_rounds == game.histories[:2]


def test_a_lone_round_may_name_its_starter():
    game = mt.Game(mt.Rules(), seed=0, only_round=3, starter=2)
    assert (game.round, game.seat, game.view(0).engine, game.view(0).rounds_left) == (3, 2, 9, 0)
    assert len(finish(game, 0).round_scores) == 1


@pytest.mark.parametrize(
    "duplicate", [mt.Game.copy, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_in_mid_round_is_independent_and_continues_identically(duplicate):
    game = mt.Game(mt.Rules(rounds=3, engine="drawn"), seed=3)
    for _ in itertools.islice(random_play(game, random.Random(0)), 150):
        pass
    before = game.view(0)
    twin = finish(duplicate(game), 1)
    assert before.history
    assert (game.view(0), game.view(0).unseen) == (before, before.unseen)
    finish(game, 1)
    assert (twin.histories, twin.round_scores) == (game.histories, game.round_scores)
    assert twin.view(1) == game.view(1)


def test_a_view_is_a_snapshot_that_can_be_pickled():
    game = position("6-5 2-1", "6-4 3-0")
    view = game.view(0)
    play(game, "6-5@0")
    for kept in (view, pickle.loads(pickle.dumps(view))):
        assert (kept.hand_sizes, kept.history, len(kept.legal_moves)) == ((2, 2), (), 2)
        assert hash(kept) == hash(view)
    assert view != game.view(0)


def test_a_seat_lacks_what_it_passed_on_until_it_draws_again():
    game = position("5-4 2-1 3-0", "6-4 4-3 1-1", boneyard="1-0 0-0")
    assert play(game, "draw").view(1).lacks[0] == set()  # the tile drawn may be a 6
    assert play(game, "pass").view(1).lacks[0] == {6}
    assert play(game, "6-4@1 draw").view(1).lacks[0] == set()


def test_the_best_train_is_laid_out_as_plays():
    view = position("6-5 5-5 5-1 6-2 4-3 1-0", "6-4 6-3 5-2 4-2 1-1 2-0").view(0)
    assert [*map(str, view.best_train())] == ["6-5@0", "5-5@0", "5-1@0", "1-0@0"]
    assert [*map(str, view.best_train(3))] == ["3-4@0"]
    with pytest.raises(mt.InputError, match="number must be a whole number from 0 to 6, not 7"):
        view.best_train(7)


def test_an_uncalled_last_tile_draws_two():
    game = position("6-5 2-1", "6-4 3-0", boneyard="1-0 4-4", moves="6-5@0")
    game.penalize()
    view = game.view(0)
    assert [*map(str, view.hand)] == ["4-4", "2-1", "1-0"]
    assert (view.history[-1], view.to_move) == (mt.Event(0, mt.Move("penalty")), 1)


def test_a_penalty_draws_only_what_is_left_and_only_once():
    hands = "3-2 1-1", "3-1 2-2", "3-0 0-0", "2-0 1-0"
    game = position(*hands, highest_double=3, moves="3-2@0")
    game.penalize()
    assert (game.view(0).hand_sizes[0], game.view(0).boneyard_size) == (2, 0)
    with pytest.raises(mt.IllegalMoveError, match="no penalty is due"):
        game.penalize()


@pytest.mark.parametrize("moves", ["", "6-5@0"])
def test_no_penalty_is_due_with_more_tiles_in_hand(moves):
    game = position("6-5 2-1 1-0", "6-4 3-0 2-0", moves=moves)
    with pytest.raises(mt.IllegalMoveError, match="no penalty is due"):
        game.penalize()


def test_a_deal_may_write_its_tiles_in_any_way():
    deal = make_deal(SMALL, ["6-5 2-1", "6-4 3-0"])
    deal["hands"] = [("5-6", "[2|1]"), [mt.Tile(6, 4), " 3:0"]]
    assert legal(mt.Game(SMALL, deals=[deal])) == {"6-5@0", "6-5@M"}


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda deal: deal["boneyard"].remove("1-1"), "round 0: the 1-1 is missing"),
        (lambda deal: deal["boneyard"].append("5-6"), "the 6-5 is repeated"),
        (lambda deal: deal["boneyard"].append("6-6"), "the 6-6 is the engine, which is set aside"),
        (lambda deal: deal["boneyard"].append("7-1"), "the 7-1 is not in a double-6 set"),
        (lambda deal: deal["boneyard"].append(11), "11 is not a tile; write it as 12-5"),
        (lambda deal: deal["hands"].pop(), "hands must have 2 entries under these rules, not 1"),
        (lambda deal: deal["hands"][1].pop(), "the hand of seat 1 must have 2 entries"),
        (lambda deal: deal.update(boneyard="1-1"), "boneyard must be a list, not '1-1'"),
        (lambda deal: deal.pop("hands"), 'expected {"hands"'),
    ],
)
def test_a_bad_deal_is_refused(spoil, reason):
    deal = make_deal(SMALL, ["6-5 2-1", "6-4 3-0"])
    spoil(deal)
    with pytest.raises(mt.InputError, match=reason):
        mt.Game(SMALL, deals=[deal])


ANYTHING = st.recursive(
    st.none() | st.integers() | st.text("012-", max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2) | st.fixed_dictionaries({"hands": inner, "boneyard": inner})
    ),
    max_leaves=8,
)


@seeded(100)
@given(ANYTHING)
def test_nonsense_for_a_deal_is_our_error(deal):
    with pytest.raises(mt.InputError):
        mt.Game(SMALL, deals=[deal])


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"rules": "strict"}, "rules must be a Rules, not 'strict'"),
        ({"seed": -1}, "seed must be a whole number from 0"),
        ({"seed": 2**64}, "seed must be a whole number from 0"),
        ({"seed": 1.5}, "seed must be a whole number from 0"),
        ({"deals": []}, "deals must have 13 entries under these rules, not 0"),
        ({"only_round": 13}, "only_round must be a whole number from 0 to 12, not 13"),
        ({"starter": 1}, "starter needs only_round"),
        ({"only_round": 0, "starter": 4}, "starter must be a whole number from 0 to 3, not 4"),
    ],
)
def test_bad_arguments_are_refused(arguments, reason):
    with pytest.raises(mt.InputError, match=reason):
        mt.Game(**arguments)


@pytest.mark.parametrize("seat", [-1, 4, "0", None])
def test_only_a_seat_has_a_view(seat):
    with pytest.raises(mt.InputError, match="seat must be a whole number from 0 to 3"):
        mt.Game().view(seat)


@seeded(20)
@given(rngs)
def test_a_written_deal_reads_back(rng):
    rules = random_rules(rng, rounds=1)
    game = mt.Game(rules, seed=rng.getrandbits(64))
    assert mt.Game(rules, deals=game.deals).view(0) == game.view(0)
