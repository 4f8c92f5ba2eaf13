"""The layout of a game in memory.

A set of tiles is an array of bit masks: bit `b` of `tiles[a]`, and bit `a` of `tiles[b]`, stand
for the tile a-b. A move is one integer: see `pack_play`.
"""

from enum import IntEnum
from typing import Any, TypeVar

import numpy as np
from numba.extending import register_jitable

from ..compiler.records import Array, record
from .options import CHOICES, MAX_DOUBLE, MAX_SEATS, Rules

_Entries = TypeVar("_Entries", int, Array)  # one entry of a history, or many

NUMBERS = MAX_DOUBLE + 1
MAX_TILES = NUMBERS * (NUMBERS + 1) // 2
MEXICAN = MAX_SEATS  # the Mexican train's index, at any table size
TRAINS = MAX_SEATS + 1
NO_TRAIN = -1
# Every chickenfoot adds two open ends, and at most NUMBERS tiles fit an end; then draw and pass.
MAX_MOVES = (TRAINS + 2 * MAX_DOUBLE) * NUMBERS + 2

DRAW = 1 << 14
PASS = DRAW + 1
PENALTY = DRAW + 2  # appears in a history, but is never a legal move
NO_MOVE = -1
UNSTATED = -1  # a field that a view or a position leaves to be worked out


def _numbered(name: str, option: str) -> Any:
    """An option's choices as compiled code knows them: by their places in CHOICES."""
    return IntEnum(name, [each.upper() for each in CHOICES[option]], start=0, module=__name__)


Engine = _numbered("Engine", "engine")
FirstTurn = _numbered("FirstTurn", "first_turn")
Doubles = _numbered("Doubles", "doubles")
MexicanTrain = _numbered("MexicanTrain", "mexican_train")
Draws = _numbered("Draws", "draws")
MarkerOff = _numbered("MarkerOff", "marker_off")


class Phase(IntEnum):
    """Why the seat to move is moving."""

    TURN = 0  # an ordinary turn
    BOUND = 1  # a turn that began with a double open
    EXTRA = 2  # it owes a tile after its double
    BUILDING = 3  # it is laying a whole train, and owes nothing
    ROUND_OVER = 4


RULES = record(*((name, "i1") for name in Rules().to_dict()))

# What the rounds of a match have settled so far.
SCORE_SHEET = record(
    ("scores", "i2", MAX_SEATS),  # of the latest finished round
    ("totals", "i4", MAX_SEATS),
    ("zero_rounds", "i1", MAX_SEATS),
    ("lowest_score", "i2", MAX_SEATS),  # above 0; 0 while there is none
)

# All that every seat knows about the round in play.
TABLE = record(
    ("rules", RULES),
    ("round", "i1"),
    ("rounds_left", "i1"),  # after this one
    ("engine", "i1"),
    ("starter", "i1"),
    ("first_seat", "i1"),  # who laid the engine; the starter if it was set aside
    ("engine_draws", "i2"),
    ("seat", "i1"),
    ("phase", "i1"),
    ("has_drawn", "i1"),  # for the tile now owed; with one draw a turn, in this turn
    ("just_drew", "i1"),  # whether the latest move was a draw
    ("last_train", "i1"),  # where the latest tile went
    ("had_turn", "i2"),  # a bit for each seat
    ("markers", "i2"),  # a bit for each seat
    ("boneyard_size", "i2"),
    ("given_moves", "i2"),  # how many moves a position's app allows in place of ours; or 0
    ("hand_sizes", "i2", MAX_SEATS),
    ("played", "i4", NUMBERS),  # the set of tiles on the table, the engine included
    ("ends", "i4", TRAINS),  # a bit for each number that is an open end
    ("lengths", "i2", TRAINS),
    ("open_count", "i1"),
    ("open_trains", "i1", TRAINS),  # the trains with an open double, oldest first
    ("open_double", "i4", TRAINS),  # the bit of its number, or 0; a train has at most one
    ("toes", "i1", TRAINS),  # tiles on an open chickenfoot
    ("turns_since_draw", "i2", MAX_SEATS),
    ("plays_since_home", "i2", MAX_SEATS),  # since the seat last played on its own train
    ("plays_away", "i2", MAX_SEATS),  # on other trains than the seat's own
    # The public ends that a seat left alone to play on its own train: it has no spare for them.
    ("passed_over", "i4", MAX_SEATS),
    # The most tiles with a number that a seat can hold, given its draws and passes.
    ("may_hold", "u1", (MAX_SEATS, NUMBERS)),
    ("repeated_ends", "i1", (TRAINS, NUMBERS)),  # further copies of an end, from chickenfeet
)

# The moves of the round in play. Passes have no bound, so they are left as gaps in the numbering.
# A position has no history, so its given moves lie in the entries.
HISTORY = record(
    ("moves", "i2"),  # made so far
    ("count", "i2"),  # of entries
    ("partial", "i1"),  # whether earlier moves are unknown: the round was taken up from a position
    ("entries", "u4", 2 * MAX_TILES + MAX_SEATS),  # see `pack_entry`
)

MAX_GIVEN_MOVES = HISTORY["entries"].shape[0]

GAME = record(
    ("table", TABLE),
    ("sheet", SCORE_SHEET),
    # These four are secret, except that a seat knows its own hand.
    ("hands", "i4", (MAX_SEATS, NUMBERS)),
    ("deck", "i2", MAX_TILES),  # tile codes: the hands as dealt, then the boneyard
    ("next_draw", "i2"),
    ("seed", "u8"),
    ("history", HISTORY),  # public; it is last so that the fields of every move lie together
)

ONLY_ROW = np.zeros(1, np.int64)  # a lone game is a batch of one
ONE_GAME = record(("games", GAME, 1))  # room for such a batch on the stack
MOVE_LIST = record(("codes", "i2", MAX_MOVES))


def new_games(rules: Rules, count: int) -> Array:
    """`count` games under `rules`, not yet dealt."""
    games = np.zeros(count, GAME)
    games["table"]["rules"] = tuple(
        CHOICES[name].index(value) if name in CHOICES else value
        for name, value in rules.to_dict().items()
    )
    return games


@register_jitable  # it runs as it stands in Python, and is compiled into compiled callers
def pack_play(train: int, inner: int, outer: int) -> int:
    """The move that lays `inner` against `train`. A tile's code is that of (0, high, low)."""
    return train << 10 | inner << 5 | outer


@register_jitable
def unpack_play(move: int) -> tuple[int, int, int]:
    """The train, inner number and outer number of a play."""
    return move >> 10, move >> 5 & 31, move & 31


@register_jitable
def pack_entry(index: int, seat: int, move: int) -> int:
    """The entry for a round's `index`th move."""
    return index << 19 | seat << 15 | move


@register_jitable
def unpack_entry(entry: _Entries) -> tuple[_Entries, _Entries, _Entries]:
    return entry >> 19, entry >> 15 & 15, entry & 32767
