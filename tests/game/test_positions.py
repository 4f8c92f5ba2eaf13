"""A position needs no history, takes an app's own moves, and is refused only if impossible."""

import json
import pickle
import random

import numpy as np
import pytest
from helpers import random_play, rngs, seeded
from hypothesis import given
from positions import (
    EXAMPLE,
    IMPOSSIBLE,
    SAME,
    TRAINS,
    bare_position,
    foreign_positions,
    movers_views,
)

import mexitrain_env as mt
from mexitrain_agents import load_agent


def read(**changes):
    return mt.View.from_position(EXAMPLE | changes)


def moves_of(view):
    return list(map(str, view.legal_moves))


def test_a_position_gives_a_whole_view():
    view = mt.View.from_position(json.dumps(EXAMPLE))
    assert (view.rules.num_players, view.boneyard_size, view.history) == (3, 53, ())
    assert view.open_ends == {0: (9,), 1: (12,), 2: (3,), "M": (7,)}
    assert (view.open_doubles, view.markers, moves_of(view)) == (((2, 3),), {1}, ["draw"])
    assert list(map(str, view.trains[0])) == ["12-5@0", "5-9@0"]
    assert list(map(str, view.best_train())) == ["9-4@0", "4-4@0"]
    assert len(view.unseen) == 53 + 16 + 13


@pytest.mark.parametrize("changes", SAME, ids=str)
def test_a_position_may_be_typed_loosely(changes):
    assert read(**changes) == read()


def test_the_first_move_needs_no_trains():
    view = mt.View.from_position({"Seat": 0, "engine": 6, "hand": "6-1", "hand sizes": "1 5"})
    assert moves_of(view) == ["6-1@0", "6-1@M"]


@pytest.mark.parametrize(
    ("changes", "moves"),
    [
        ({"open_doubles": []}, ["9-4@0", "7-1@M"]),
        ({"rules": {"doubles": "no_cover"}}, ["9-4@0", "7-1@M"]),
        ({"rules": "private", "open_doubles": []}, ["9-4@0"]),
        ({"rules": {}, "phase": "after_double"}, ["9-4@0", "7-1@M"]),
        ({"rules": "strict", "open_doubles": [], "had_turn": []}, ["9-4@0"]),
        ({"has_drawn": True}, ["pass"]),
        ({"hand_sizes": [3, 41, 41]}, ["pass"]),
        ({"trains": {"M": ["4-2", "2-1"]}, "mexican_start": 4, "open_doubles": []}, ["1-7@M"]),
        (
            {"legal_moves": ["pass", "7-1@M", "D", "4-9@0", "9-4@0"]},
            ["9-4@0", "7-1@M", "draw", "pass"],
        ),
    ],
)
def test_the_optional_fields_decide_the_moves(changes, moves):
    assert moves_of(read(**changes)) == moves


@pytest.mark.parametrize(("changes", "cause"), IMPOSSIBLE)
def test_an_impossible_position_is_refused_with_its_cause(changes, cause):
    with pytest.raises(mt.InputError) as refusal:
        read(**changes)
    assert cause in str(refusal.value) and "\n" not in str(refusal.value)


def test_a_move_outside_the_apps_own_is_refused_as_such():
    with pytest.raises(mt.IllegalMoveError, match="not among the position's legal_moves"):
        read(legal_moves=["7-1@M"]).find_move("draw")


def test_a_branch_needs_chickenfoot_or_the_apps_own_moves():
    forked = {"trains": TRAINS | {"2": ["12-3", "3-3", "3-8", "3-2"]}, "open_doubles": []}
    with pytest.raises(mt.InputError, match="the 3-2 does not join"):
        read(**forked)
    assert read(**forked, legal_moves=["draw"]).rules.doubles == "chickenfoot"


PAST_A_DOUBLE = {
    "hand": "8-6 6-1 8-2",
    "trains": {"0": "12-8 8-8 8-10 10-6"},
    "open_doubles": None,
}


@pytest.mark.parametrize("written", ["8-6@0", "6-8@0"])
def test_a_move_is_read_to_fit_the_stated_rules(written):
    view = read(**PAST_A_DOUBLE, legal_moves=[written, "6-1@0"])
    assert view == read(**PAST_A_DOUBLE)


def test_a_tile_that_is_two_moves_on_one_train_shows_a_branch():
    view = read(**PAST_A_DOUBLE, legal_moves=["8-6@0", "6-8@0"])
    assert (view.rules.doubles, moves_of(view)) == ("chickenfoot", ["6-8@0", "8-6@0"])


def test_a_move_goes_on_an_unfinished_chickenfoot_however_it_is_written():
    foot = {"rules": "chickenfoot", "hand": "9-3 3-1 0-0", "open_doubles": None}
    foot["trains"] = {"0": "12-5 5-5 5-9 5-3 5-2 3-3"}
    assert read(**foot, legal_moves=["9-3@0", "3-1@0"]).legal_moves == read(**foot).legal_moves
    assert read(**foot, legal_moves=["9-3@0", "3-1@0"]).open_doubles == ((0, 3),)


def test_open_ends_say_which_branches_live():
    forked = PAST_A_DOUBLE | {"trains": {"0": "12-8 8-8 8-10 10-6 8-1"}}
    assert read(**forked, legal_moves="draw").open_ends[0] == (1, 6, 8)
    view = read(**forked, open_ends={0: [6]})
    assert (view.open_ends[0], view.open_doubles) == ((6,), ())
    assert moves_of(view) == ["6-1@0", "6-8@0"]
    assert mt.View.from_json(view.to_json()).open_ends == view.open_ends
    assert read(**PAST_A_DOUBLE, open_ends={0: [6, 8]}).rules.doubles == "chickenfoot"
    with pytest.raises(mt.InputError, match="the 8-2 does not join seat 0's train"):
        read(**forked, open_ends={0: [6]}, legal_moves="8-2@0")


@pytest.mark.parametrize(("ends", "start"), [([4], 4), (list(range(13)), 12)])
def test_open_ends_may_say_where_the_mexican_train_starts(ends, start):
    assert read(trains={}, open_doubles=None, open_ends={"M": ends}).open_ends["M"] == (start,)


def test_the_moves_that_we_derive_are_known_for_ours():
    fields = {"seat": 0, "engine": 12, "hand": "5-3 5-2 7-1", "markers": [1], "hand_sizes": [3, 8]}
    fields["trains"] = {0: "12-5 5-5", "M": "12-7"}
    view = mt.View.from_position(fields)
    assert mt.View.from_position(fields | {"legal_moves": moves_of(view)}) == view


def test_real_chickenfeet_are_accepted_with_every_tile_written_high_first():
    for seed in range(8):
        game = mt.Game(mt.Rules.preset("chickenfoot", rounds=1), seed)
        for view in (each.view(each.seat) for each in random_play(game, random.Random(seed))):
            trains = {train: [play.tile for play in plays] for train, plays in view.trains.items()}
            moves = [f"{m.tile}@{m.train}" if m.tile else str(m) for m in view.legal_moves]
            twin = mt.View.from_position(
                bare_position(view) | {"trains": trains, "legal_moves": moves}
            )
            placed = [{(m.tile, m.train) for m in each.legal_moves} for each in (twin, view)]
            assert placed[0] == placed[1]


def test_a_tile_that_fits_both_ways_is_turned_to_suit_later_tiles():
    foot = ["12-3", "3-3", "3-8", "3-2", "3-6", "8-2", "8-0", "8-10"]
    view = read(rules="chickenfoot", trains={"2": foot}, open_doubles=[])
    assert view.open_ends[2] == (0, 6, 10)


@seeded(25)
@given(rngs)
def test_a_position_of_our_own_game_has_its_table_and_its_moves(rng):
    for view in movers_views(rng, share=0.15):
        twin = mt.View.from_position(bare_position(view))
        for name in ("rules", "legal_moves", "hand", "unseen", "trains", "boneyard_size"):
            assert getattr(twin, name) == getattr(view, name)
        assert (twin.open_doubles, twin.markers) == (view.open_doubles, view.markers)
        assert np.array_equal(twin._table["toes"], view._table["toes"])
        if view.rules.doubles != "chickenfoot":  # where a dead double may leave more dead ends
            assert twin.open_ends == view.open_ends
        turned = bare_position(view, rng) | {"rules": {"highest_double": view.rules.highest_double}}
        assert set(mt.View.from_position(turned).legal_moves) == set(view.legal_moves)


@seeded(25)
@given(rngs)
def test_our_own_moves_are_known_for_ours_whatever_is_unstated_or_turned(rng):
    for view in movers_views(rng, share=0.3):
        turned = bare_position(view, rng) | {"open_ends": view.open_ends}
        if view.rules.doubles != "chickenfoot":  # where the way round may be the move
            turned["legal_moves"] = [
                f"{move.tile}@{move.train}" if move.tile else str(move) for move in view.legal_moves
            ]
        for position in (turned, turned | {"open_doubles": None}):
            twin = mt.View.from_position(position)
            assert (twin.rules, twin.legal_moves) == (view.rules, view.legal_moves)
            assert twin.open_ends == view.open_ends and not twin._table["given_moves"]


@seeded(5)
@given(rngs)
def test_a_position_survives_json_and_pickle(rng):
    ours = [bare_position(view) | {"legal_moves": None} for view in movers_views(rng, share=0.1)]
    for position in [*ours, *foreign_positions(rng, most=40)]:
        view = mt.View.from_position(position)
        for twin in (mt.View.from_json(view.to_json()), pickle.loads(pickle.dumps(view))):
            assert twin == view and hash(twin) == hash(view)
            assert (twin.legal_moves, twin.lacks) == (view.legal_moves, view.lacks)
    assert read() != read(markers=[])


class LastAction:
    observation = ("moves", "tiles", "history")

    def act_batch(self, observation):
        assert (
            np.isfinite(observation["moves"]).all() and np.isfinite(observation["position"]).all()
        )
        return observation["action_mask"].sum(1) - 1


def test_every_agent_chooses_among_the_moves_of_a_game_that_no_option_gives():
    agents = [load_agent(name, 0) for name in ("random", "greedy", "planner", "champion")]
    agents += [load_agent("search:200", 0)]
    for seed in range(6):
        for position in foreign_positions(random.Random(seed)):
            view, theirs = mt.View.from_position(position), set(position["legal_moves"])
            assert set(moves_of(view)) == theirs
            assert {str(agent.act(view)) for agent in agents} <= theirs
            assert {str(move) for move, _ in agents[3].rank(view)} == theirs
            seen = mt.observe(view, LastAction.observation)
            (last,) = LastAction().act_batch({name: part[None] for name, part in seen.items()})
            assert mt.decode(view, last, "moves") == view.legal_moves[-1]
            actions = np.flatnonzero(mt.observe(view)["action_mask"])
            assert [mt.encode(view, mt.decode(view, action)) for action in actions] == [*actions]
            places = {(m.kind, m.tile, m.train) for m in (mt.decode(view, a) for a in actions)}
            assert places == {(m.kind, m.tile, m.train) for m in view.legal_moves}


def test_an_app_may_allow_more_moves_than_our_rules_ever_do():
    plays = [f"3-{low}@{train}" for train in "01M" for low in range(3)]
    small = {"rules": {"highest_double": 3}, "engine": 3, "hand": "3-0 3-1 3-2", "trains": {}}
    table = {"seat": 0, "hand_sizes": [3, 3], "legal_moves": [*plays, "draw", "pass"]}
    view = mt.View.from_position(small | table)
    assert mt.observe(view, "moves")["action_mask"].tolist() == [1] * 11


def test_a_view_cannot_be_changed():
    for view in (read(), mt.Game(seed=0).view(0)):
        for name in ("rules", "seat", "legal_moves"):
            with pytest.raises(AttributeError, match="a View cannot be changed"):
                setattr(view, name, mt.Rules(num_players=2))
            with pytest.raises(AttributeError, match="a View cannot be changed"):
                delattr(view, name)
