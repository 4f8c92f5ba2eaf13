"""Moves as people type them, and the explanation of each illegal one."""

import contextlib
import pickle

import pytest
from helpers import all_tiles, position, random_play, random_rules, rngs, seeded
from hypothesis import given
from hypothesis import strategies as st

import mexitrain_env as mt
from mexitrain_env.game.moves import read_tile

HANDS = "6-5 5-5 4-4 5-1 4-2 3-0", "6-4 6-3 5-2 4-3 1-1 2-0"
NO_SIX = "5-4 2-1", "6-4 3-0"
NO_BONEYARD = "2-2 2-1 1-0", "3-2 3-1 0-0", "3-0 2-0 1-1"
DOUBLE = "6-5@0 6-4@M 5-5@0"


def opening():
    return position("12-5 8-3", "12-4 3-0", highest_double=12)


@pytest.mark.parametrize(
    "text",
    [
        "12-5@M",
        "5-12 m",
        "12|5 mexican",
        "12:5@m",
        "[12|5] M",
        "[ 12 | 5 ]@M",
        "(12,5) mex",
        "12 5 m",
        "12/5m",
        "  12 - 5 @ M\r\n",
        "12-5 on the Mexican train",
        "\ufeff12\u20135\u00a0M",  # a byte-order mark, an en dash, a no-break space
        "\uff11\uff12-\uff15@\uff2d",  # full-width characters
    ],
)
def test_ways_to_type_a_play(text):
    assert str(opening().view(0).find_move(text)) == "12-5@M"


@pytest.mark.parametrize("text", ["12-5@0", "5-12 0", "12-5 on seat 0", "12-5 train 0", "12 5 0"])
def test_ways_to_name_a_seat(text):
    assert str(opening().view(0).find_move(text)) == "12-5@0"


@pytest.mark.parametrize("text", ["12:5", "[12|5]", "5-12"])
def test_the_train_may_be_left_out_when_only_one_fits(text):
    game = position("12-5 8-3", "12-4 3-0", highest_double=12, mexican_train="none")
    assert str(game.view(0).find_move(text)) == "12-5@0"


@pytest.mark.parametrize("text", ["draw", " Draw\n", "D"])
def test_ways_to_type_a_draw(text):
    assert str(position(*NO_SIX).view(0).find_move(text)) == "draw"


@pytest.mark.parametrize("text", ["1-2", "2-1", "1-2@M", "2-1 m"])
def test_a_tile_that_fits_both_ways_goes_as_typed(text):
    hands = "4-3 4-1 4-0 2-2 2-1 2-0", "4-2 3-1 3-0 1-1 1-0 0-0"
    game = position(*hands, highest_double=4, doubles="chickenfoot")
    for move in ("4-0@M", "0-0@M", "0-1@M", "0-2@M", "0-3@M"):
        game.play(move)
    assert str(game.view(0).find_move(text)) == text[:3] + "@M"


@pytest.mark.parametrize(
    ("hands", "options", "moves", "move", "reason"),
    [
        (HANDS, {}, "", "6-1@0", "cannot play 6-1@0: the 6-1 is not in your hand"),
        (HANDS, {}, "", "6-5@2", "there is no seat 2; the seats are 0 to 1"),
        (HANDS, {}, "", "6-5@99", "there is no seat 99"),
        (HANDS, {}, "", "6-5@1", "seat 1's train has no marker"),
        (HANDS, {}, "", "5-1@0", "your train needs a 6"),
        (HANDS, {}, "", mt.Move("play", 5, 6, 0), "your train needs a 6"),
        (HANDS, {}, "", "3-0", "it fits no train that is open to you; you need a 6"),
        (HANDS, {}, "", "6-5", "the 6-5 fits more than one train; write 6-5@0 or 6-5@M"),
        (HANDS, {}, "", "draw", "cannot draw: you must play when a tile fits, as 6-5@0 does"),
        (HANDS, {}, "", "pass", "cannot pass: you must play when a tile fits"),
        (HANDS, {}, "", mt.Move("penalty"), "a penalty is not a move"),
        (HANDS, {}, "", "six-five", "'six-five' is not a move; write 12-5@2"),
        (HANDS, {}, "", "6-500", "is not a move"),
        (HANDS, {}, "", 7, "7 is not a move"),
        (HANDS, {}, "", None, "None is not a move"),
        (HANDS, {}, DOUBLE, "3-0@0", "the 5-5 on your train needs a 5"),
        (HANDS, {}, DOUBLE + " 4-4@M", "4-2@M", "the 5-5 on your train must be covered first"),
        (HANDS, {}, DOUBLE + " 4-2@M", "6-3@1", "the 5-5 on seat 0's train must be covered first"),
        (HANDS, {}, "6-5@0 6-4@M 4-4@M 5-1@0", "6-3", "4-4 on the Mexican train must be covered"),
        (HANDS, {"doubles": "cover"}, DOUBLE, "4-2@M", "5-5 on your train must be covered first"),
        (HANDS, {"doubles": "chickenfoot"}, DOUBLE + " 5-1@0", "1-1@0", "0's train needs a 5"),
        (HANDS, {"doubles": "chickenfoot"}, DOUBLE + " 5-1@0", "4-3@M", "needs three tiles first"),
        (HANDS, {"mexican_train": "none"}, "", "6-5@M", "these rules have no Mexican train"),
        (HANDS, {"first_turn": "own_train"}, "", "6-5@M", "first turn you may play only on your"),
        (HANDS, {"first_turn": "whole_train"}, "6-5@0", "draw", "you owe no tile, so play on or"),
        (NO_SIX, {}, "", "pass", "cannot pass: you must draw first"),
        (NO_SIX, {"boneyard": "0-0"}, "draw", "draw", "you have already drawn for this tile"),
        (NO_BONEYARD, {"highest_double": 3}, "", "draw", "the boneyard is empty"),
        (("6-5 5-1", "6-4 3-0"), {}, "6-5@0 6-4@1 5-1@0", "draw", "the match is over"),
    ],
)
def test_an_illegal_move_is_explained_and_changes_nothing(hands, options, moves, move, reason):
    game = position(*hands, moves=moves, **options)
    before = pickle.dumps(game)
    with pytest.raises(mt.IllegalMoveError, match=reason):
        game.play(move)
    assert pickle.dumps(game) == before


def test_a_seat_cannot_move_out_of_turn():
    with pytest.raises(mt.IllegalMoveError, match="seat 0 is to move, not seat 1"):
        opening().view(1).find_move("12-4@1")


@pytest.mark.parametrize(
    "fields",
    [
        ("jump",),
        ("play", 1, 2),
        ("play", 19, 2, 0),
        ("play", 1, -1, 0),
        ("play", 1, 2, 12),
        ("play", 1, 2, "m"),
        ("play", 1.5, 2, 0),
        ("draw", 1),
    ],
)
def test_an_impossible_move_cannot_be_made(fields):
    with pytest.raises(mt.InputError):
        mt.Move(*fields)


def test_a_move_holds_plain_integers():
    assert str(mt.Move("play", 1.0, 2, 0.0)) == "1-2@0"


@seeded(25)
@given(rngs)
def test_every_move_is_either_legal_or_explained(rng):
    rules = random_rules(rng, rounds=1)
    for game in random_play(mt.Game(rules, seed=0), rng):
        view = game.view(game.seat)
        tile = rng.choice(view.hand or [read_tile(rng.choice(all_tiles(3)))])
        train = rng.choice(["M", *range(rules.num_players)])
        for move in (mt.Move("play", *tile, train), mt.Move("draw"), mt.Move("pass")):
            if move in view.legal_moves:
                assert view.find_move(str(move)) == move
            else:
                with pytest.raises(mt.IllegalMoveError, match=r"^cannot \S+( \S+)?: \w.+\w$"):
                    view.find_move(move)


@seeded(400)
@given(st.text() | st.text("0125-|:@[] mM\n") | st.binary())
def test_any_text_is_a_legal_move_or_our_error(text):
    view = opening().view(0)
    try:
        assert view.find_move(text) in view.legal_moves
    except mt.IllegalMoveError as error:
        assert len(str(error).splitlines()) == 1
    with contextlib.suppress(mt.InputError):
        tile = read_tile(text)
        assert tile.high >= tile.low >= 0
