"""What the v1 features mean, on positions worked out on paper. Tiles count 1/5 and pips 1/50."""

import math

import pytest
from helpers import position

import mexitrain_env as mt

NAMES = mt.env().unwrapped


def described(game):
    """The position's features by name, and each legal move's."""
    view = game.view(game.seat)
    seen = mt.observe(view, "moves")
    moves = {
        str(move): dict(zip(NAMES.move_features, row, strict=True))
        for move, row in zip(view.legal_moves, seen["moves"], strict=False)
    }
    return dict(zip(NAMES.position_features, seen["position"], strict=True)), moves


def assert_has(features, expected):
    assert {name: features[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def opening(**options):
    """The train is 6-5 5-3 3-3, and the 2-1 is spare. 23 tiles are unseen, 19 in the boneyard."""
    return position("6-5 5-3 3-3 2-1", "6-4 4-4 1-0 2-0", **options)


def test_a_hand_is_split_into_its_train_and_spares():
    expected = {
        "plan.pips": 28 / 50,
        "plan.turns": 3 / 5,
        "plan.train_tiles": 3 / 5,
        "plan.train_pips": 25 / 50,
        "plan.train_first_pips": 11 / 50,
        "plan.train_doubles": 1 / 2,
        "plan.train_ends_on_double": 1,
        "plan.spare_tiles": 1 / 5,
        "plan.heaviest_spare": 3 / 50,
        "plan.spare_numbers": 2 / 5,
        "plan.fit_own": 1 / 5,
        "plan.spares_fit_public": 0,
        "plan.stuck": 0,
    }
    assert_has(described(opening())[0], expected)


def test_the_unseen_tiles_are_counted():
    # Five sixes are unseen. The opponent has none if all five are among the boneyard's 19.
    no_six = math.comb(19, 5) / math.comb(23, 5)
    expected = {
        "unseen_tiles": 23 / 50,
        "unseen_pips": (168 - 12 - 28) / 23 / 12,
        "unseen_doubles": 5 / 5,
        "boneyard": 19 / 30,
        "prospects.own_end_unseen": 5 / 5,
        "prospects.spare_outlets": (6 + 6) / 23,
        "prospects.next_stuck": no_six,
        "next.lacks_own_end": no_six,
        "rival.urgency": 1 / 4,
    }
    assert_has(described(opening())[0], expected)


def test_laying_the_first_tile_elsewhere_costs_the_whole_train():
    moves = described(opening())[1]
    home = {"on_own": 1, "in_train": 1, "regret": 0, "plan.train_tiles": -1 / 5}
    assert_has(moves["6-5@0"], home | {"plan.pips": -11 / 50, "plan.spare_tiles": 0})
    assert_has(moves["6-5@0"], {"outer.value": 20 / 50, "outer.held": 1 / 2, "inner.held": 0})
    # The 5-3 and 3-3 are worth 30 each and their 14 pips. They could follow on the Mexican train.
    away = {"on_mexican": 1, "regret": 74 / 100, "plan.no_train": 1, "plan.spare_tiles": 2 / 5}
    assert_has(moves["6-5@M"], away | {"plan.spare_run_pips": 14 / 50})


def test_a_draw_and_pass_prove_what_a_seat_lacks():
    game = position("6-5 5-3 6-2 1-1", "4-4 1-0 2-0 3-0", boneyard="0-0", moves="6-5@0 draw pass")
    summary, moves = described(game)
    assert_has(summary, {"next.marker": 1, "next.lacks_own_end": 1, "prospects.next_stuck": 1})
    on_theirs = {"on_next": 1, "owner_urgency": 1 / 5, "inner.next_lacks": 1, "inner.all_lack": 1}
    assert_has(moves["6-2@1"], on_theirs)


def test_a_double_brings_another_move_and_its_cover_goes_out():
    game = position("6-5 5-5 5-1", "6-4 4-4 1-0", moves="6-5@0 6-4@1")
    double = {"double": 1, "moves_again": 1, "follow_ups": 1 / 2, "heaviest_follow_up": 6 / 50}
    assert_has(described(game)[1]["5-5@0"], double | {"prospects.open_doubles": 1})
    game.play("5-5@0")
    summary, moves = described(game)
    assert_has(summary, {"extra": 1, "plan.can_cover": 1, "urgency": 1})
    assert_has(moves["5-1@0"], {"covers": 1, "goes_out": 1, "prospects.open_doubles": -1})


def test_house_rules_are_named_and_a_lone_round_has_no_match():
    summary = described(opening(doubles="cover", double_blank=25))[0]
    assert_has(summary, {"rules.cover": 1, "rules.set_size": -1, "blank_unseen": 25 / 50})
    assert not any(value for name, value in summary.items() if name.startswith("match."))
