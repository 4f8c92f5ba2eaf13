"""The text and the picture of a view."""

import itertools
import random

import numpy as np
import pytest
from helpers import EXTREME_SIZES, play, position, random_play, random_rules, rngs, seeded
from hypothesis import given
from PIL import ImageColor

import mexitrain_env as mt
from mexitrain_env.game.pictures import sprites
from mexitrain_env.game.pictures.branches import grow
from mexitrain_env.game.pictures.picture import render_picture
from mexitrain_env.game.pictures.text import render_text

HANDS = "6-5 5-5 4-2 5-0", "6-4 3-3 6-2 2-0"
BOUND = "6-5@0 6-4@M 5-5@0 4-2@M draw pass"


def area(picture, colour):
    """The rows and the columns of the pixels of exactly `colour`."""
    return np.nonzero((picture[..., :3] == ImageColor.getrgb(colour)).all(axis=-1))


def count(picture, colour):
    return len(area(picture, colour)[0])


def spots(mask):
    """How many separate patches `mask` has."""
    left, patches = {*zip(*np.nonzero(mask), strict=True)}, 0
    while left:
        patches += 1
        edge = {left.pop()}
        while edge:
            edge = left & {(y + d, x + e) for y, x in edge for d in (-1, 0, 1) for e in (-1, 0, 1)}
            left -= edge
    return patches


def test_the_text_of_a_position():
    assert render_text(position(*HANDS, boneyard="1-1", moves=BOUND).view(0)).splitlines() == [
        "Round 0, engine 6-6, boneyard 18, seat 0 to move",
        "  train   tiles  total  marker   end  laid",
        "> seat 0      1      0             5  6-5 5-5",
        "  seat 1      4      0  marker     6",
        "  Mexican                          2  6-4 4-2",
        "Open doubles: 5-5@0",
        "Last moves: 0:5-5@0 0:4-2@M 1:draw 1:pass",
        "Hand of seat 0: 5-0",
        "Legal moves: 5-0@0",
    ]


def test_a_hidden_hand_leaves_no_trace():
    views = [position(hand, HANDS[1]).view(0) for hand in (HANDS[0], "4-4 3-1 1-1 0-0")]
    for render in (render_text, render_picture):
        assert not np.array_equal(*(render(view) for view in views))
    assert len({render_text(view, show_hand=False) for view in views}) == 1


@pytest.mark.parametrize("number", range(19))
def test_a_tile_has_the_right_pips_in_the_number_s_colour(number):
    tile = np.array(sprites.domino((number, 0), 80, False))
    mask = np.zeros(tile.shape[:2], bool)
    mask[area(tile, sprites.NUMBER_COLOURS[number])] = True
    assert spots(mask) == number
    assert len(set(sprites.NUMBER_COLOURS)) == 19


def test_highlights_follow_the_game():
    game = position(*HANDS, boneyard="1-1")

    def frame(moves):
        return render_picture(play(game, moves).view(0))[70:-130]

    def shape(picture, colour):
        rows, columns = area(picture[:, 340:], colour)
        return "upright" if np.ptp(rows) > np.ptp(columns) else "flat"

    opening = frame("")
    assert count(opening, sprites.CORAL) == count(opening[:, 340:], sprites.GOLD) == 0
    assert shape(frame("6-5@0"), sprites.GOLD) == "flat"  # the last move
    assert shape(frame("6-4@M 5-5@0")[:, :470], sprites.CORAL) == "upright"  # the open double
    marker = slice(None), slice(285, 330)
    assert count(frame("4-2@M draw")[marker], sprites.CORAL) == 0
    assert count(frame("pass")[marker], sprites.CORAL) > 200
    assert count(frame("5-0@0")[:, 340:], sprites.CORAL) == 0


def test_names_of_any_length_and_script_stay_on_their_plates():
    view = position(*HANDS).view(0)
    plain = render_picture(view)
    named = render_picture(view, names=["Zoë\n" * 500, "\u9f8d"])
    assert not np.array_equal(plain, named)
    assert np.array_equal(plain[70:-130, 340:], named[70:-130, 340:])


@pytest.mark.parametrize("doubles", ["play_again", "chickenfoot"])
@pytest.mark.parametrize("sizes", EXTREME_SIZES[::2], ids=lambda sizes: str([*sizes.values()]))
def test_any_table_fits_one_frame_and_80_columns(sizes, doubles):
    game = mt.Game(mt.Rules(**sizes, doubles=doubles, rounds=1), seed=0)
    views = [game.view(game.seat) for _ in random_play(game, random.Random(0))]
    shapes = set()
    for view in (views[0], views[len(views) // 2], game.view(0)):
        picture = render_picture(view)
        shapes.add((picture.shape, picture.dtype))
        for edge in (picture[:, -12:], picture[-8:], picture[:6]):
            assert edge.max() < 128  # only dark felt
        assert max(map(len, render_text(view).splitlines())) <= 80
    (((_, width, colours), dtype),) = shapes
    assert (width, colours, dtype) == (1280, 3, np.uint8)


def test_a_long_train_shows_its_newest_tiles():
    game = mt.Game(mt.Rules(2, 18, 90, 1, mexican_train="none"), seed=0)
    for _ in itertools.islice(random_play(game, random.Random(0)), 80):
        view = game.view(0)
    while not view.history[-1].move.tile or view.open_doubles:
        game.play(game.legal_moves()[0])
        view = game.view(0)
    newest = " ".join(f"{move.inner}-{move.outer}" for move in view.trains[0][-5:])
    row = render_text(view).splitlines()[2]
    assert "... " in row
    assert row.endswith(newest)
    assert count(render_picture(view)[70:-130, 1000:], sprites.GOLD) > 100


@seeded(25)
@given(rngs)
def test_the_drawn_branches_end_in_the_open_ends(rng):
    rules = random_rules(rng, doubles=rng.choice(["chickenfoot", "chickenfoot", "cover"]), rounds=1)
    for game in random_play(mt.Game(rules, seed=0), rng):
        view = game.view(0)
        for train, plays in view.trains.items():
            double = dict(view.open_doubles).get(train)
            branches = [*grow(view.engine, plays, rules.doubles == "chickenfoot", double).walk()]
            assert {b.end for b in branches if not b.toes} == {*view.open_ends[train]}
            assert sum(len(branch.plays) for branch in branches) == len(plays)
