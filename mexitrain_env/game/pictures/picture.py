"""Lays out the table: a heading, one railway line for each train, and the hand on its rack."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ...compiler.records import Array
from ...engine.options import Rules
from ..game import View
from ..moves import Move, Train
from .branches import BADGE, FOLD, FORK, GAP, LANE, Branch, grow, length_of
from .sprites import (
    BRASS,
    CORAL,
    GOLD,
    IVORY,
    MINT,
    MUTED,
    PLATE,
    SHADE,
    domino,
    end_badge,
    felt,
    label,
    locomotive,
    panel,
    stamp,
    station,
    track,
)

WIDTH = 1280
_MARGIN = 20
_HEADING, _HEADING_LINE = 72, 32  # its height, and how far its middle is from the frame's edge
_RACK, _RACK_LINE = 128, 70
_PLATE_LEFT, _PLATE_WIDTH, _PLATE_HEIGHT = 150, 184, 52
_TRACK_LEFT = _PLATE_LEFT + _PLATE_WIDTH + 10
_TRACK_LENGTH = WIDTH - _MARGIN - _TRACK_LEFT
_ROW = 2.3  # the least height of a train, in halves of a tile
_HAND_PITCH = 1.25
_CROWDED_UNIT = 24  # pixels
_DEEDS = {"draw": "drew", "pass": "passed", "penalty": "did not call the last tile"}


def render_picture(view: View, names: Sequence[str] = ()) -> Array:
    """The table as `view.seat` sees it: uint8 [height, width, 3], one size for given rules."""
    scene = _Scene(view, [*names] or [f"Seat {seat}" for seat in range(view.rules.num_players)])
    scene.draw_heading()
    scene.draw_trains()
    scene.draw_hand()
    return np.array(scene.canvas)


def _usual_unit(rules: Rules) -> int:
    """The side of half a tile, in pixels."""
    return 36 if rules.num_players <= 4 else 32 if rules.num_players <= 8 else 28


def _frame_height(rules: Rules) -> int:
    trains = rules.num_players + (rules.mexican_train != "none")
    height = trains * _ROW * _usual_unit(rules)
    if rules.doubles == "chickenfoot":  # each double may add two lanes
        height = max(height, (trains + 2 * rules.highest_double) * LANE * _CROWDED_UNIT)
    height += _HEADING + _RACK + _MARGIN
    return 16 * math.ceil(height / 16)  # video encoders like multiples of 16


@functools.lru_cache(maxsize=8)
def _empty_table(height: int) -> Image.Image:
    canvas = felt(WIDTH, height)
    stamp(canvas, panel(WIDTH, 2 * _HEADING_LINE, 0, SHADE), 0, _HEADING_LINE, 0)
    rack = panel(WIDTH - 2 * _MARGIN, _RACK - 16, 14, "#4a2f1d", "#7a5433")
    stamp(canvas, rack, _MARGIN, height - _RACK_LINE, 0)
    return canvas


class _Scene:
    def __init__(self, view: View, names: list[str]) -> None:
        self.view = view
        self.names = names
        self.canvas = _empty_table(_frame_height(view.rules)).copy()
        self.open_doubles = dict(view.open_doubles)
        self.last_move = view.history[-1].move if view.history else None
        self.unit = _usual_unit(view.rules)

    def draw_heading(self) -> None:
        view, canvas, y = self.view, self.canvas, _HEADING_LINE
        title = label(f"Round {view.round}", 26)
        stamp(canvas, title, _MARGIN, y, 0)
        follow = f"{view.rounds_left} to follow" if view.rounds_left else "the last"
        stamp(canvas, label(follow, 15, MUTED), _MARGIN + title.width + 10, y + 4, 0)
        stamp(canvas, label(self._last_event(), 19, GOLD, 700), _TRACK_LEFT, y, 0)

        right = WIDTH - _MARGIN
        stamp(canvas, label(str(view.boneyard_size), 24), right - 84, y - 8, 1)
        stamp(canvas, label("in the boneyard", 13, MUTED), right - 84, y + 16, 1)
        for depth in range(min(view.boneyard_size, 3)):
            stamp(canvas, domino(None, 20, True), right - 56 + 22 * depth, y)

    def _last_event(self) -> str:
        view = self.view
        if not view.history:
            return f"{self.names[view.to_move]} to {'move' if view._position else 'start'}"
        seat, move = view.history[-1]
        deed = f"played {move.inner}-{move.outer}"
        if move.train is None:
            deed = _DEEDS[move.kind]
        elif move.train == "M":
            deed += " on the Mexican train"
        elif move.train != seat:
            deed += f" on the train of {self.names[move.train]}"
        if view.hand_sizes[seat] == 0 and (view.over or view.to_move != seat):
            deed += " and went out"
        elif view.over:
            deed += "; the round is blocked" if all(view.hand_sizes) else "; the round is over"
        return f"{self.names[seat]} {deed}"

    def draw_trains(self) -> None:
        view = self.view
        forks = self.view.rules.doubles == "chickenfoot"
        roots = {
            train: grow(view.open_ends[train][0], plays, forks, self.open_doubles.get(train))
            for train, plays in view.trains.items()
        }
        room = self.canvas.height - _HEADING - _RACK - _MARGIN // 2
        lines = self._fit([*roots.values()], room)
        hub = _MARGIN + 50, room // 2
        stamp(self.canvas, station(_PLATE_LEFT, room, hub, lines), 0, _HEADING + room / 2, 0)
        engine = domino((view.engine, view.engine), 36, True)
        stamp(self.canvas, engine, hub[0], _HEADING + hub[1])
        for (train, root), line in zip(roots.items(), lines, strict=True):
            y = _HEADING + line
            self._draw_plate(train, y)
            if not root.toes:
                stamp(self.canvas, track(_TRACK_LENGTH + 10), _TRACK_LEFT - 10, y, 0)
            self._draw_branch(train, root, root.most_that_fit(_TRACK_LENGTH / self.unit), 0, y)

    def _fit(self, roots: list[Branch], room: int) -> tuple[int, ...]:
        """Shrink the tiles until every open end fits. Return the height of each train's line."""
        shortest = max(root.length(1) for root in roots)
        lanes = np.array([max(root.height(), _ROW) for root in roots])
        while True:
            heights = np.maximum(lanes * self.unit, _PLATE_HEIGHT + 4)
            if heights.sum() <= room and shortest * self.unit <= _TRACK_LENGTH:
                break
            self.unit -= 2
        heights += (room - heights.sum()) / len(roots)
        return tuple(map(round, heights.cumsum() - heights / 2))

    def _draw_plate(self, train: Train, y: int) -> None:
        """Whose train it is, with that seat's tiles, total and marker."""
        view, canvas = self.view, self.canvas
        to_move = train == view.to_move and not view.over
        left, right = _PLATE_LEFT + 12, _PLATE_LEFT + _PLATE_WIDTH - 10
        plate = panel(_PLATE_WIDTH, _PLATE_HEIGHT, 10, PLATE, GOLD if to_move else "#2f5c4a")
        stamp(canvas, plate, _PLATE_LEFT, y, 0)
        if train == "M":
            stamp(canvas, label("Mexican train", 17, BRASS), left, y, 0)
            stamp(canvas, locomotive(BRASS), right, y, 1)
            return
        name = label(self.names[train], 17, GOLD if to_move else IVORY, _PLATE_WIDTH - 62)
        stamp(canvas, name, left, y - 10, 0)
        size = view.hand_sizes[train]
        tiles = label(f"{size} tile{'s' * (size != 1)}", 14, CORAL if size <= 2 else IVORY)
        stamp(canvas, tiles, left, y + 12, 0)
        total = label(f"total {view.totals[train]}", 14, MUTED)
        stamp(canvas, total, left + max(tiles.width + 6, 54), y + 12, 0)
        if train in view.markers:
            stamp(canvas, locomotive(CORAL), right, y, 1)

    def _draw_branch(self, train: Train, branch: Branch, most: int, at: float, y: float) -> None:
        """Draw `branch` and its toes, starting `at` half tiles along the track."""
        canvas, unit = self.canvas, self.unit

        def x(ahead: float) -> float:
            return _TRACK_LEFT + (at + ahead) * unit

        shown = branch.shown(most)
        if folded := len(branch.plays) - len(shown):
            chip = panel(round(1.3 * unit), round(0.8 * unit), unit // 4, PLATE)
            stamp(canvas, chip, x(FOLD / 2 - GAP), y)
            stamp(canvas, label(f"+{folded}", unit // 2, MUTED), x(FOLD / 2 - GAP), y)
            at += FOLD
        for play in shown:
            glow = self._glow(train, play)
            tile = (play.inner, play.outer)
            stamp(canvas, domino(tile, unit, tile[0] == tile[1], glow), x(length_of(play) / 2), y)
            at += length_of(play)
        if not branch.toes:
            on_double = not shown or shown[-1].inner == shown[-1].outer
            waiting = on_double and self.open_doubles.get(train) == branch.end
            badge = end_badge(branch.end, min(unit + 2, 32), CORAL if waiting else IVORY)
            stamp(canvas, badge, x(BADGE / 2 + GAP), y)
        top = y - sum(toe.height() for toe in branch.toes) * unit / 2
        for toe in branch.toes:
            middle = top + toe.height() * unit / 2
            elbow = [(x(0), y), (x(FORK / 2), y), (x(FORK / 2), middle), (x(FORK + GAP), middle)]
            ImageDraw.Draw(canvas).line(elbow, BRASS, 2)
            self._draw_branch(train, toe, most, at + FORK, middle)
            top += toe.height() * unit

    def _glow(self, train: Train, play: Move) -> str | None:
        if play.inner == play.outer == self.open_doubles.get(train):
            return CORAL
        return GOLD if play == self.last_move else None

    def draw_hand(self) -> None:
        view, canvas = self.view, self.canvas
        y = canvas.height - _RACK_LINE
        stamp(canvas, label(self.names[view.seat], 17, IVORY, 108), _MARGIN + 16, y - 10, 0)
        stamp(canvas, label("hand", 14, "#d2b48c"), _MARGIN + 16, y + 12, 0)

        left = _PLATE_LEFT
        room = WIDTH - 2 * _MARGIN - _PLATE_LEFT
        sizes = ((unit, max((_RACK - 24) // (2 * unit + 4), 1)) for unit in range(40, 0, -2))
        unit, rows = next(
            (u, n) for u, n in sizes if room // (_HAND_PITCH * u) * n >= len(view.hand)
        )
        across = math.ceil(len(view.hand) / rows)
        playable = {move.tile for move in view.legal_moves}
        for index, tile in enumerate(view.hand):
            row, column = divmod(index, across)
            sprite = domino(tile, unit, True, MINT if tile in playable else None)
            offset = (row - (rows - 1) / 2) * (2 * unit + 4)
            stamp(canvas, sprite, left + (column + 0.5) * _HAND_PITCH * unit, y + offset)
