"""One position for each default rule. The engine is the 6-6 unless a test says otherwise.

In the drawings `*` is a marker and `!` an open double.
"""

import itertools

import pytest
from helpers import all_tiles, legal, make_deal, play, position

import mexitrain_env as mt


def test_each_round_has_the_next_engine_and_the_next_starter():
    rules = mt.Rules(num_players=3)
    views = [mt.Game(rules, seed=0, only_round=index).view(0) for index in (0, 1, 5, 12)]
    assert [(view.engine, view.to_move) for view in views] == [(12, 0), (11, 1), (7, 2), (0, 0)]
    assert views[1].open_ends == {0: (11,), 1: (11,), 2: (11,), "M": (11,)}
    assert not views[1].markers


def test_own_and_mexican_trains_are_eligible_and_a_fitting_tile_must_be_played():
    game = position("6-5 2-1", "6-4 3-0")
    assert legal(game) == {"6-5@0", "6-5@M"}
    assert play(game, "6-5@0").seat == 1


def test_a_drawn_tile_that_fits_must_be_played():
    game = position("5-4 2-1", "6-4 3-0", boneyard="6-1")
    assert legal(game) == {"draw"}
    assert legal(play(game, "draw")) == {"6-1@0", "6-1@M"}


def test_after_one_useless_draw_a_pass_opens_even_an_unstarted_train():
    game = position("5-4 2-1", "6-4 3-0", boneyard="1-0", moves="draw")
    assert legal(game) == {"pass"}
    # 0* (6)
    # 1  (6)    seat 1 holds 6-4 3-0
    assert legal(play(game, "pass")) == {"6-4@0", "6-4@1", "6-4@M"}


def test_with_an_empty_boneyard_a_seat_passes_at_once():
    game = position("2-2 2-1 1-0", "3-2 3-1 0-0", "3-0 2-0 1-1", highest_double=3)
    assert legal(game) == {"pass"}


def test_only_the_owner_playing_on_it_removes_a_marker():
    game = position("4-2 5-1 3-0", "6-4 6-5 1-1", boneyard="1-0 0-0", moves="draw pass")
    assert play(game, "6-4@0").view(0).markers == {0}  # somebody else plays on it
    assert play(game, "4-2@0 6-5@M").view(0).markers == set()

    game = position("4-2 5-1 3-0", "6-5 6-4 1-1", boneyard="1-0", moves="draw pass 6-5@M")
    assert play(game, "5-1@M").view(0).markers == {0}  # the owner plays elsewhere


def test_a_double_owes_a_tile_that_may_go_on_any_eligible_train():
    game = position("6-5 5-5 5-1 4-2", "6-4 3-0 2-0 1-1", moves="6-5@0 6-4@M 5-5@0")
    # 0  6-5 5-5!    seat 0 holds 5-1 4-2
    # M  6-4
    assert (game.seat, legal(game)) == (0, {"5-1@0", "4-2@M"})


def test_a_double_renews_the_right_to_draw():
    game = position("6-5 2-1 1-0", "6-4 3-0 2-0", boneyard="5-5 0-0", moves="6-5@0 6-4@1")
    assert legal(play(game, "draw 5-5@0")) == {"draw"}
    assert legal(play(game, "draw")) == {"pass"}


def test_an_open_double_binds_the_next_seat_even_on_an_unmarked_train():
    game = position("6-5 5-5 4-2 1-0", "6-4 5-3 6-2 2-0", moves="6-5@0 6-4@M 5-5@0 4-2@M")
    # 0  6-5 5-5!
    # 1  (6)         seat 1 holds 5-3 6-2 2-0
    # M  6-4 4-2
    assert legal(game) == {"5-3@0"}
    assert play(game, "5-3@0").view(0).open_doubles == ()


def test_failing_to_cover_places_a_marker_and_binds_the_next_seat():
    game = position(
        "6-5 5-5 4-2 5-0", "6-4 3-3 6-2 2-0", boneyard="1-1", moves="6-5@0 6-4@M 5-5@0 4-2@M"
    )
    play(game, "draw pass")
    # 0  6-5 5-5!    seat 0 holds 5-0
    # 1* (6)
    assert (game.view(0).markers, legal(game)) == ({1}, {"5-0@0"})


def test_doubles_are_covered_oldest_first():
    game = position("6-5 5-5 4-4 5-1 4-2", "6-4 4-3 5-0 1-1 0-0", moves="6-5@0 6-4@M 5-5@0 4-4@M")
    # 0  6-5 5-5!    seat 0 holds 5-1 4-2, and owes a tile
    # M  6-4 4-4!
    assert game.view(0).open_doubles == ((0, 5), ("M", 4))
    assert legal(game) == {"5-1@0"}
    assert legal(play(game, "5-1@0")) == {"4-3@M"}


@pytest.mark.parametrize("doubles", ["play_again", "cover", "chickenfoot"])
def test_a_dead_double_is_not_open_but_still_owes_a_tile(doubles):
    game = position("3-1 3-0 1-1 1-0", "3-2 2-2 2-1 0-0", highest_double=3, doubles=doubles)
    play(game, "3-1@0 3-2@M 1-0@0 2-1@M 1-1@M")
    # 0  3-1 1-0        seat 0 holds 3-0
    # M  3-2 2-1 1-1    every 1 is on the table
    assert (game.seat, game.view(0).open_doubles, legal(game)) == (0, (), {"0-3@0"})


def test_an_open_double_closes_when_its_last_match_is_played_elsewhere():
    hands = "3-1 2-1 1-1 1-0", "3-2 2-2 2-0 0-0"
    game = position(*hands, highest_double=3, moves="3-1@M 3-2@1 1-2@M 2-2@M")
    # 1  3-2             seat 1 holds 2-0, the last 2
    # M  3-1 1-2 2-2!
    assert game.view(0).open_doubles == (("M", 2),)
    assert play(game, "2-0@1").view(0).open_doubles == ()


def test_going_out_on_a_double_ends_the_round():
    game = position("6-5 5-5", "6-4 3-2", moves="6-5@0 6-4@1 5-5@0")
    assert (game.over, game.round_scores) == (True, [[0, 5]])


def test_play_goes_on_while_a_tile_fits_a_closed_train():
    hands = "3-2 1-1 0-0", "3-1 2-1 2-0", "3-0 2-2 1-0"
    game = position(*hands, highest_double=3, moves="3-2@0 3-1@1 3-0@2")
    # 0  3-2    seat 0 holds 1-1 0-0, which fit only the closed trains
    # 1  3-1
    # 2  3-0
    assert (game.over, legal(game)) == (False, {"pass"})


def test_a_blocked_round_ends_and_everyone_scores():
    hands = "3-1 3-0 1-1 0-0", "2-2 2-1 2-0 1-0"
    game = position(*hands, highest_double=3, moves="3-0@M 0-1@M 3-1@0 1-2@M 1-1@0 draw")
    assert not game.over
    play(game, "2-3@M")
    # 0  3-1 1-1            seat 0 holds 0-0
    # 1  (3)                seat 1 holds 2-2 2-0
    # M  3-0 0-1 1-2 2-3
    assert (game.over, game.round_scores) == (True, [[0, 6]])


@pytest.mark.parametrize("double_blank", [0, 25, 50])
def test_a_hand_scores_its_pips_and_the_double_blank_as_agreed(double_blank):
    game = position(
        "6-5 5-1", "6-4 0-0", "6-3 5-4", double_blank=double_blank, moves="6-5@0 6-4@1 6-3@2 5-1@0"
    )
    assert game.round_scores == [[0, double_blank, 9]]


def match_with_scores(round_scores):
    """In each round the seat that scores 0 lays the engine and goes out; the rest never move."""
    rules = mt.Rules(num_players=3, hand_size=2, rounds=len(round_scores), engine="drawn")
    deals = []
    for index, scores in enumerate(round_scores):
        engine = 12 - index
        out = f"{engine}-{engine} {engine}-0"
        hands = []
        for score in scores:
            free = [t for t in all_tiles(12) if t not in " ".join([out, *hands]).split()]
            pairs = map(" ".join, itertools.combinations(free, 2))
            pips = {sum(map(int, pair.replace("-", " ").split())): pair for pair in pairs}
            hands.append(pips[score] if score else out)
        deals.append(make_deal(rules, hands))
    game = mt.Game(rules, deals=deals)
    while not game.over:
        assert game.winners == []
        game.play(game.legal_moves()[0])
    assert game.round_scores == round_scores
    return game


@pytest.mark.parametrize(
    ("round_scores", "winners"),
    [
        pytest.param([[0, 3, 18], [0, 3, 18], [9, 0, 18]], [1], id="lowest total"),
        pytest.param([[0, 3, 18], [0, 7, 18], [10, 0, 18]], [0], id="then most rounds of 0"),
        pytest.param([[0, 4, 18], [5, 0, 18], [5, 6, 0]], [1], id="then lowest score above 0"),
        pytest.param([[0, 5, 18], [5, 0, 18]], [0, 1], id="then shared"),
    ],
)
def test_who_wins_the_match(round_scores, winners):
    assert match_with_scores(round_scores).winners == winners


def test_a_score_of_0_breaks_ties_even_without_going_out():
    game = position("6-5 5-1", "6-4 0-0", moves="6-5@0 6-4@1 5-1@0")
    assert (game.round_scores, game.winners) == ([[0, 0]], [0, 1])
