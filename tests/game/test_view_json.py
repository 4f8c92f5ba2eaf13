"""A view survives JSON, and no view that could not arise gets in."""

import contextlib
import json
import random

import numpy as np
import pytest
from helpers import EXTREME_SIZES, features, position, random_play, random_rules, rngs, seeded
from hypothesis import given
from hypothesis import strategies as st

import mexitrain_env as mt


def views_of(rules, rng, share):
    """Some of the views of a random match with penalties, and the last."""
    game = mt.Game(rules, seed=rng.getrandbits(32))
    while not game.over:
        game.play(rng.choice(game.legal_moves()))
        if rng.random() < 0.3:
            with contextlib.suppress(mt.IllegalMoveError):
                game.penalize()
        if game.over or rng.random() < share:
            yield game.view(rng.choice([game.seat, rng.randrange(rules.num_players)]))


def assert_survives(view):
    twin = mt.View.from_json(view.to_json())
    assert twin == view
    assert twin._known.tobytes() == view._known.tobytes()
    assert twin.legal_moves == view.legal_moves


@seeded(60)
@given(rngs)
def test_any_view_comes_back_with_the_same_engine_state(rng):
    for view in views_of(random_rules(rng), rng, share=0.1):
        assert_survives(view)


@pytest.mark.parametrize("sizes", EXTREME_SIZES)
def test_extreme_tables_come_back(sizes):
    for view in views_of(mt.Rules(**sizes, rounds=2, engine="drawn"), random.Random(0), 0.02):
        assert_survives(view)


def test_penalties_and_lone_rounds_come_back():
    game = position("6-5 5-4", "3-3 2-1", boneyard="1-0 2-0", moves="6-5@0")
    game.penalize()
    assert json.loads(game.view(0).to_json())["history"] == [[0, "6-5@0"], [0, "penalty"]]
    assert_survives(game.view(0))
    assert_survives(game.view(1))
    assert_survives(mt.Game(seed=1, only_round=5, starter=3).view(3))


def test_json_holds_no_hidden_tile():
    game = mt.Game(seed=3)
    for _ in zip(range(40), random_play(game, random.Random(0)), strict=False):
        view = game.view(1)
        text = view.to_json()
        for tile in view.unseen:
            assert f'"{tile}"' not in text and f'"{tile}@' not in text


BY_HAND = {
    "format": "mexitrain-view",
    "version": 1,
    "rules": {"num_players": 2, "highest_double": 6, "hand_size": 3},
    "seat": 0,
    "round": 0,
    "hand": ["5-4", "2-1"],
    "history": [[0, "6-5@0"], [1, "draw"], [1, "pass"]],
}


def test_an_app_need_give_only_what_it_must():
    view = mt.View.from_json(BY_HAND)
    assert list(map(str, view.legal_moves)) == ["5-4@0"]
    assert (view.markers, view.hand_sizes, view.boneyard_size) == ({1}, (2, 4), 20)
    assert view.rounds_left == 6
    assert mt.View.from_json("\ufeff" + json.dumps(BY_HAND, indent=2).replace("\n", "\r\n")) == view


START = BY_HAND["history"]
HIGHEST = BY_HAND["rules"] | {"engine": "highest"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2, "novelty": 1}, "version 2 needs a newer mexitrain"),
        ({"format": "other"}, "not a view"),
        ({"seat": 2}, "seat must be a whole number from 0 to 1"),
        ({"hand": None}, "lacks hand"),
        ({"hands": []}, "did you mean 'hand'"),
        ({"hand": ["5-4"]}, "give seat 0 2 tiles before the first move, not 3"),
        ({"hand": ["5-4", "4-5"]}, "5-4 is repeated"),
        ({"hand": ["5-4", "9-1"]}, "not in a double-6 set"),
        ({"hand": ["5-4", "6-6"]}, "6-6 is in the hand, but also on the table"),
        ({"drawn": ["3-3"]}, "3-3 was drawn, but is neither"),
        ({"hand": ["5-4", "2-1", "3-3"], "drawn": ["3-3"]}, "no draw for it"),
        ({"history": [*START, [0, "draw"]]}, "move 4: cannot draw: you must play"),
        ({"history": [START[0], [0, "draw"]]}, "move 2: seat 1 is to move"),
        ({"history": [START[0], [1, "pass"]]}, "you must draw first"),
        ({"history": [START[0], [1, "5-3@0"]]}, "seat 0's train has no marker"),
        ({"history": [START[0], [1, "6-3@7"]]}, "must be M, or a seat from 0 to 1"),
        ({"history": [START[0], [0, "penalty"]]}, "no penalty is due"),
        ({"history": [START[0], "draw"]}, r"expected \[seat, move\]"),
        ({"history": [*START, [0, "5-4@0"], [1, "6-1@1"]], "hand": ["2-1"]}, "cannot hold the 6-1"),
        ({"engine_draws": 1}, "engine_draws must be a whole number from 0 to 0"),
        ({"engine": 5}, "engine must be 6 in round 0, not 5"),
        ({"rules": HIGHEST}, "lacks engine"),
        (
            {"rules": HIGHEST, "engine": 4, "hand": ["5-5", "2-1"], "history": []},
            "seat 0 began with the 5-5, so the 4-4 is not the engine",
        ),
        ({"round_scores": [[1, 2]]}, "only 0 rounds have ended"),
        ({"boneyard_size": 21}, "boneyard_size is 21, but the history gives 20"),
    ],
)
def test_an_impossible_view_is_refused_with_its_cause(change, message):
    with pytest.raises(mt.InputError, match=message):
        mt.View.from_json(BY_HAND | change)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 20) | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=5,
)


@seeded(250)
@given(rngs, json_values)
def test_a_damaged_view_is_refused_or_sound(rng, junk):
    rules = random_rules(rng, highest_double=6, num_players=3, hand_size=5)
    fields = json.loads(rng.choice(list(views_of(rules, rng, share=0.1))).to_json())
    for derived in list(fields)[list(fields).index("to_move") : list(fields).index("totals") + 1]:
        del fields[derived]
    name = rng.choice([*fields, *["history"] * 10])
    if name == "history" and fields[name]:
        play = f"{rng.randrange(7)}-{rng.randrange(7)}@{rng.choice('012M')}"
        rng.choice(fields[name][-3:])[1] = rng.choice([play, "draw", "pass", "penalty", junk])
    else:
        fields[name] = junk
    with contextlib.suppress(mt.InputError):
        view = mt.View.from_json(json.dumps(fields))
        assert len(view.hand) == view.hand_sizes[view.seat]
        assert len(view.unseen) == sum(view.hand_sizes) - len(view.hand) + view.boneyard_size
        assert all(np.isfinite(part).all() for part in features(view._known, view.seat))
