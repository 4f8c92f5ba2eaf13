"""Positions for each house rule. The engine is the 6-6 unless a test says otherwise.

In the drawings `*` is a marker and `!` an open double.
"""

import pytest
from helpers import legal, play, position

import mexitrain_env as mt


def test_whoever_is_dealt_a_drawn_engine_lays_it_and_moves_first():
    view = position("6-5 2-1", "6-6 6-4", engine="drawn").view(1)
    assert (view.starter, view.first_seat, view.to_move, view.engine_draws) == (0, 1, 1, 0)
    assert (view.hand_sizes, view.history) == ((2, 1), ())


def test_seats_draw_in_turn_for_the_engine_and_keep_what_they_draw():
    game = position("6-5 2-1", "6-4 3-0", boneyard="1-0 2-0 4-0 6-6", engine="drawn")
    assert (game.seat, game.view(0).engine_draws, game.view(0).hand_sizes) == (1, 4, (4, 3))
    assert [*map(str, game.view(0).hand)] == ["6-5", "4-0", "2-1", "1-0"]
    assert legal(game) == {"6-4@1", "6-4@M"}


def test_own_train_holds_for_the_first_turn_only():
    game = position("5-4 2-1 3-0", "6-4 6-3 1-1", boneyard="1-0 0-0", first_turn="own_train")
    assert legal(play(game, "draw pass")) == {"6-4@1", "6-3@1"}  # not seat 0's marked train
    assert legal(play(game, "6-4@1 draw pass")) == {"6-3@0", "6-3@M"}


def test_a_whole_train_goes_on_until_a_pass_which_places_no_marker():
    game = position("6-5 5-4 4-3 1-0", "6-4 6-3 1-1 2-0", first_turn="whole_train")
    assert legal(game) == {"6-5@0"}
    assert legal(play(game, "6-5@0")) == {"5-4@0", "pass"}
    assert legal(play(game, "5-4@0 4-3@0")) == {"pass"}  # nothing fits, and it may not draw
    assert (play(game, "pass").seat, game.view(0).markers) == (1, set())


def test_a_whole_train_can_go_out():
    game = position("6-5 5-4", "6-4 1-1", first_turn="whole_train", moves="6-5@0 5-4@0")
    assert game.round_scores == [[0, 12]]


def test_doubles_left_in_whole_trains_bind_only_from_the_second_turn():
    hands = "6-5 5-5 4-1 3-0 1-0", "6-4 4-4 4-3 3-3 5-2"
    game = position(*hands, boneyard="0-0 2-2 1-1", first_turn="whole_train")
    assert legal(play(game, "6-5@0 5-5@0")) == {"draw"}  # the tile after a double is owed
    assert legal(play(game, "draw pass")) == {"6-4@1"}
    # 0* 6-5 5-5!
    # 1  6-4 4-4!    seat 1 may cover its own, though it is the younger
    assert legal(play(game, "6-4@1 4-4@1")) == {"4-3@1"}
    play(game, "4-3@1 3-3@1 draw pass")
    # 0* 6-5 5-5!            seat 0 holds 3-0, but the 5-5 is older
    # 1* 6-4 4-4 4-3 3-3!
    assert legal(play(game, "draw pass")) == {"5-2@0"}


def test_cover_sends_the_extra_tile_to_the_double():
    hands = "6-5 5-5 5-1 4-2", "6-4 3-0 2-0 1-1"
    game = position(*hands, doubles="cover", moves="6-5@0 6-4@M 5-5@0")
    # 0  6-5 5-5!    seat 0 holds 5-1 4-2
    # M  6-4
    assert legal(game) == {"5-1@0"}


def test_a_chickenfoot_takes_three_tiles_and_then_has_three_ends():
    hands = "6-5 5-5 5-1 5-3 1-0 0-0", "6-4 5-2 2-1 5-0 4-3 3-3"
    game = position(*hands, doubles="chickenfoot", moves="6-5@0 6-4@M 5-5@0 5-1@0")
    # 0  6-5 5-5! 5-1    seat 1 holds 2-1, which may not go on that toe yet
    assert (game.view(0).open_ends[0], legal(game)) == ((1, 5), {"5-2@0", "5-0@0"})
    assert legal(play(game, "5-2@0")) == {"5-3@0"}
    view = play(game, "5-3@0").view(0)
    #             5-1
    # 0  6-5 5-5  5-2
    #             5-3
    assert (view.open_ends[0], view.open_doubles) == ((1, 2, 3), ())


def test_a_marker_opens_every_toe_and_a_tile_may_fit_both_ways_round():
    hands = "6-5 5-5 5-1 5-3 0-0 4-4", "6-4 5-2 2-1 4-0 6-0 3-3"
    game = position(*hands, boneyard="5-0", doubles="chickenfoot", mexican_train="none")
    play(game, "6-5@0 6-4@1 5-5@0 5-1@0 5-2@0 5-3@0 4-0@1 draw pass")
    # 0* ends in 1, 2 and 3    seat 1 holds 6-0 3-3 2-1
    # 1  6-4 4-0
    assert legal(game) == {"0-6@1", "1-2@0", "2-1@0", "3-3@0"}
    assert play(game, "1-2@0").view(0).open_ends[0] == (2, 3)  # two ends show a 2


def test_a_chickenfoot_that_dies_keeps_the_ends_that_it_has():
    hands = "4-2 4-1 3-1 3-0 1-1 1-0", "4-3 3-3 3-2 2-2 2-1 2-0"
    game = position(*hands, highest_double=4, doubles="chickenfoot")
    view = play(game, "4-1@M 4-3@1 1-3@M 3-3@1 3-2@1 3-0@1").view(0)
    # 1  4-3 3-3  3-2    every 3 is on the table
    #             3-0
    assert (view.open_doubles, view.open_ends[1]) == ((), (0, 2, 3))


def test_a_whole_train_may_stop_with_its_chickenfoot_unfinished():
    hands = "6-5 5-5 5-1 5-3", "6-4 5-2 2-1 4-0"
    game = position(*hands, doubles="chickenfoot", first_turn="whole_train")
    view = play(game, "6-5@0 5-5@0 5-1@0 pass").view(0)
    assert (view.markers, view.open_doubles) == (set(), ((0, 5),))


def test_no_cover_owes_a_tile_but_binds_nobody():
    hands = "6-5 5-5 4-2 1-0", "6-4 5-3 6-2 3-0"
    game = position(*hands, doubles="no_cover", moves="6-5@0 6-4@M 5-5@0")
    assert (game.seat, game.view(0).open_doubles) == (0, ())
    assert legal(play(game, "4-2@M")) == {"6-2@1", "2-6@M"}


def test_a_last_double_draws_if_going_out_on_it_is_forbidden():
    game = position("6-5 5-5", "6-4 3-2", boneyard="5-1", go_out_on_double=False)
    assert legal(play(game, "6-5@0 6-4@1 5-5@0")) == {"draw"}
    assert play(game, "draw 5-1@0").round_scores == [[0, 5]]


def test_a_last_double_goes_out_anyway_with_an_empty_boneyard():
    hands = "3-2 2-1 1-1", "3-1 2-2 0-0", "3-0 2-0 1-0"
    game = position(*hands, highest_double=3, go_out_on_double=False, first_turn="whole_train")
    assert play(game, "3-2@0 2-1@0 1-1@0").round_scores == [[0, 8, 6]]


def test_a_failed_cover_may_go_unmarked_but_not_a_failed_extra_tile():
    hands = "6-5 5-5 3-2 1-0", "6-4 3-3 6-2 2-0"
    game = position(*hands, boneyard="1-1 0-0", mark_on_failed_cover=False)
    assert play(game, "6-5@0 6-4@1 5-5@0 draw pass").view(0).markers == {0}
    assert play(game, "draw pass").view(0).markers == {0}


@pytest.fixture
def only_the_mexican_train_fits():
    # 0  6-5    seat 0 holds 4-4 4-2 1-0
    # M  6-4
    hands = "6-5 4-4 4-2 1-0", "6-4 4-3 2-0 1-1"
    return position(*hands, boneyard="0-0", mexican_train="optional", moves="6-5@0 6-4@M")


def test_an_optional_mexican_train_may_be_declined(only_the_mexican_train_fits):
    game = only_the_mexican_train_fits
    assert legal(game) == {"4-4@M", "4-2@M", "draw"}
    assert legal(play(game, "draw")) == {"4-4@M", "4-2@M", "pass"}
    view = play(game, "pass").view(1)
    assert (view.markers, view.lacks[0]) == ({0}, {5})  # declining says nothing of the 4s


def test_an_open_double_on_it_may_not_be_declined(only_the_mexican_train_fits):
    assert legal(play(only_the_mexican_train_fits, "4-4@M")) == {"4-2@M"}


def test_with_nothing_to_draw_the_mexican_train_may_not_be_declined():
    hands = "3-2 1-1 1-0", "3-1 2-2 0-0", "3-0 2-0 2-1"
    game = position(*hands, highest_double=3, mexican_train="optional", moves="3-2@0 3-1@M 3-0@2")
    assert legal(game) == {"1-1@M", "1-0@M"}


def test_there_may_be_no_mexican_train():
    game = position("6-5 2-1", "6-4 3-0", mexican_train="none")
    assert (legal(game), [*game.view(0).open_ends]) == ({"6-5@0"}, [0, 1])


def refusal(game, move):
    with pytest.raises(mt.IllegalMoveError) as error:
        game.play(move)
    return str(error.value)


def test_the_highest_double_dealt_is_the_engine():
    view = position("3-3 2-1", "4-4 4-0", engine="highest").view(1)
    assert (view.engine, view.first_seat, view.hand_sizes) == (4, 1, (2, 1))


def test_with_no_double_dealt_the_first_one_drawn_is_the_engine():
    view = position("3-1 2-1", "4-1 4-0", boneyard="5-0 2-0 1-1 6-6", engine="highest").view(0)
    assert (view.engine, view.first_seat, view.engine_draws) == (1, 0, 3)


def test_a_seat_keeps_to_its_train_until_anyone_starts_it():
    hands = "5-4 2-1 3-0", "6-4 6-3 6-1"
    game = position(*hands, boneyard="1-0 4-0", first_turn="until_started", moves="draw pass")
    assert "until your own train is started" in refusal(game, "6-3@M")
    assert legal(play(game, "6-4@1")) == {"draw"}
    assert legal(play(game, "draw pass 6-3@0")) == {"3-0@0"}


def test_one_draw_a_turn_leaves_none_for_a_drawn_double():
    hands, moves = ("6-5 2-1 3-0", "6-4 1-1 2-0"), "6-5@0 6-4@1 draw 5-5@0"
    assert legal(position(*hands, boneyard="5-5", moves=moves)) == {"draw"}
    game = position(*hands, boneyard="5-5", moves=moves, draws="each_turn")
    assert legal(game) == {"pass"}
    assert "already drawn in this turn" in refusal(game, "draw")


def test_any_play_takes_a_marker_off():
    hands, moves = ("5-4 2-1 3-0", "6-4 6-3 1-1"), "draw pass 6-4@M 4-5@M"
    assert position(*hands, boneyard="1-0", moves=moves).view(0).markers == {0}
    assert not position(*hands, boneyard="1-0", moves=moves, marker_off="any_play").view(0).markers


def test_when_the_first_lap_is_finished_several_seats_may_go_out():
    options = {"first_turn": "whole_train", "finish_first_lap": True}
    game = position("6-5 5-4", "6-4 4-1", "6-3 1-1", moves="6-5@0 5-4@0 6-4@1 4-1@1", **options)
    assert (game.over, game.seat) == (False, 2)
    assert play(game, "6-3@2 pass").round_scores == [[0, 0, 2]]
