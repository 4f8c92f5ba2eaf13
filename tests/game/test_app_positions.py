"""Positions from games with other customs get a right answer, or the reason for none."""

import functools
import random

import pytest
from helpers import DATA, random_play
from positions import COVERED, EXAMPLE, THIN, bare_position, with_needless_moves

import mexitrain_env as mt
from mexitrain_agents import Search, load_agent, play_out

FAST = mt.Rules.preset("fast", rounds=1)
OWN_NETWORK = DATA / "run-own-v1/policy.onnx"  # it plays only FAST's table


def moves_of(view):
    return list(map(str, view.legal_moves))


@functools.cache
def plain_and_needless(rules):
    """Each position of some rounds, without and then with a draw and a pass at any time."""
    games = (g for seed in (0, 1) for g in random_play(mt.Game(rules, seed), random.Random(0)))
    views = [game.view(game.seat) for game in games]
    return [tuple(map(mt.View.from_position, with_needless_moves(view))) for view in views]


@pytest.mark.parametrize(
    "name", ["greedy", "planner", "beginner", "medium", "champion-v2", "search:300", OWN_NETWORK]
)
def test_a_needless_draw_or_pass_changes_no_move(name):
    tables = [FAST, mt.Rules(highest_double=9, rounds=1, mexican_train="optional")]
    agent = load_agent(name)

    def move_in(view):
        getattr(agent, "reset", int)(0)
        return agent.act(view)

    for plain, offered in (pair for rules in tables for pair in plain_and_needless(rules)):
        assert {"draw", "pass"} <= {*moves_of(offered)}
        assert move_in(offered) == move_in(plain)


@pytest.mark.parametrize("name", ["champion-v2", OWN_NETWORK])
def test_a_needless_move_is_ranked_last_with_no_chance(name):
    policy = load_agent(name)
    for plain, offered in plain_and_needless(FAST):
        needless = [(move, 0) for move in offered.legal_moves if move not in plain.legal_moves]
        ranked = [(move, pytest.approx(chance)) for move, chance in policy.rank(plain)]
        assert policy.rank(offered) == ranked + needless


@pytest.mark.parametrize("name", ["medium", OWN_NETWORK])
def test_a_needless_move_is_not_made_in_a_play_out(name):
    pairs = [pair for pair in plain_and_needless(FAST) if pair[0].boneyard_size]
    plain, offered = ([view.sample_game(0) for view in each] for each in zip(*pairs, strict=True))
    choices = [row for row, game in enumerate(plain) if game.legal_moves()[0].tile]
    assert (play_out(plain, name, 0) == play_out(offered, name, 0))[choices].all()


@pytest.mark.parametrize(
    ("changes", "move"),
    [({}, "draw"), ({"has_drawn": True}, "pass"), ({"hand_sizes": [3, 41, 41]}, "pass")],
)
@pytest.mark.parametrize("name", ["greedy", "planner", "medium", "master"])
def test_with_no_play_a_seat_draws_once_and_then_passes(name, changes, move):
    view = mt.View.from_position(EXAMPLE | changes | {"legal_moves": "draw pass"})
    assert str(load_agent(name).act(view)) == move


def test_a_pass_late_in_the_round_is_not_taken_for_the_end_of_a_first_train():
    late = {"rules": {"first_turn": "whole_train"}, "hand": "9-4 4-4 2-1", "open_doubles": []}
    view = mt.View.from_position(EXAMPLE | late | {"legal_moves": "9-4@0 pass"})
    assert load_agent("medium").rank(view)[0] == (view.find_move("9-4@0"), 1)


@pytest.mark.parametrize("sizes", [[1, 9], [1, 88]], ids=["boneyard", "none"])
def test_a_needless_move_has_its_cost(sizes):
    fields = {"seat": 0, "engine": 12, "hand": "5-3", "trains": {0: "12-5"}, "hand_sizes": sizes}
    view = mt.View.from_position(fields | {"legal_moves": "pass draw 5-3@0"})
    costs = Search(budget=500).costs(view)
    assert set(costs) == set(view.legal_moves) and Search().why_no_costs(view) is None
    assert [cost.pips > 0 for cost in map(costs.get, view.legal_moves)] == [False, True, True]


@pytest.mark.parametrize("engine", ["set_aside", "drawn"])
def test_the_rounds_left_follow_from_the_engine(engine):
    game = mt.Game(mt.Rules(highest_double=6, rounds=5, engine=engine), seed=0)
    for view in (each.view(each.seat) for each in random_play(game, random.Random(0))):
        fields = bare_position(view) | {"totals": view.totals}
        stated = mt.View.from_position(fields | {"rounds_left": view.rounds_left})
        assert mt.View.from_position(fields) == stated and stated.round == view.round


@pytest.mark.parametrize("rules", [{"engine": "highest"}, {"rounds": 3}])
def test_totals_count_for_nothing_if_the_rounds_left_are_unknown(rules):
    fields = {"rules": rules, "seat": 0, "engine": 5, "hand": "5-3 5-2 2-1", "hand_sizes": [3, 3]}
    alone, view = (mt.View.from_position(fields | more) for more in ({}, {"totals": [70, 60]}))
    policy = load_agent("champion-v2")
    assert policy.rank(view) == policy.rank(alone)
    assert view.totals == (70, 60) == mt.View.from_json(view.to_json()).totals
    assert policy.rank(mt.View.from_json(view.to_json())) == policy.rank(alone)


def test_a_covered_double_is_not_open_and_the_stated_rules_stand():
    view = mt.View.from_position(COVERED)
    assert (view.open_doubles, view.rules.doubles) == ((), "cover")
    assert moves_of(view) == ["3-4@0", "7-4@M"]
    assert set(Search(budget=100).costs(view)) == set(view.legal_moves)


@pytest.mark.parametrize(
    "changes",
    [
        {"open_ends": None},
        {"open_ends": None, "rules": "chickenfoot"},
        {"open_ends": None, "trains": COVERED["trains"] | {"M": "12-7 7-7 7-1 7-2"}},
        {"legal_moves": None},
    ],
)
def test_nor_is_it_open_however_the_trains_are_read(changes):
    assert mt.View.from_position(COVERED | changes).open_doubles == ()


@pytest.mark.parametrize(("position", "reason"), THIN)
def test_a_position_that_is_too_thin_to_search_says_what_it_lacks(position, reason):
    view, search = mt.View.from_position(position), Search(budget=100)
    assert (search.costs(view), search.why_no_costs(view)) == ({}, reason)


def test_a_flat_action_makes_the_move_that_it_was_encoded_from():
    fields = {"seat": 0, "engine": 12, "hand": "7-1", "hand_sizes": [1, 9]}
    view = mt.View.from_position(fields | {"legal_moves": "7-1@M 1-7@M"})
    assert str(mt.decode(view, mt.encode(view, "1-7@M"))) == "1-7@M"
    with pytest.raises(mt.InputError, match=r"7-1@M has no flat action.* 'moves' or 'tiles'"):
        mt.encode(view, "7-1@M")
    for move in view.legal_moves:
        assert mt.decode(view, mt.encode(view, move, "tiles"), "tiles") == move
