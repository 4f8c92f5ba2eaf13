"""The names and order of features "v2". Saved policies depend on them: never edit, add a v3.

They are those of "v1", and more. docs/observations.md says what each one means.
"""

import numpy as np

from ...compiler.records import floats
from ..v1 import layout as v1_layout

# The pips that the seat may be left with, and its chance to go out first.
RACE = floats(
    "plan_pips",  # if it lays its best train
    "home_pips",  # if it lays the train that suits the turns left
    "likely_pips",  # if it also uses the public ends, as far as they survive
    "best_pips",  # if they all survive
    "early_pips",  # the same, counted only if the round ends within three more turns
    "home_out",
    "likely_out",
    "best_out",
)

# What the table offers the opponents, and what it makes them do.
OPENINGS = floats(
    "next_sheds",  # a spare, on a public end
    "rival_sheds",
    "mean_sheds",
    "danger_sheds",  # each opponent weighted by its chance to go out first
    "danger_stuck",
    "danger_fails_cover",
    "next_breaks",  # covers the open double with a tile of its best train
    "rival_breaks",
    "mean_breaks",
    "danger_breaks",
    "spare_survives",  # a public end that fits one of the seat's own spares, for a lap
    "home_survives",  # the end of its own train
)

OPPONENT = floats(
    "out_next_turn", "first_out", "no_spares", "few_spares", "spares", "pips", "has_double"
)
NUMBER = floats("next_no_spare", "rival_no_spare", "survives", "danger_lacks")


def _fields(layout: np.dtype[np.void]) -> dict[str, tuple[str, np.dtype[np.void]]]:
    return {name: (name, layout[name]) for name in layout.names or ()}


POSITION = floats(
    *_fields(v1_layout.POSITION).values(),
    ("race", RACE),  # the mean over the legal moves
    ("openings", OPENINGS),
    ("next_hand", OPPONENT),
    ("previous_hand", OPPONENT),
    ("rival_hand", OPPONENT),
    ("lasts", floats("one", "two", "three", "five", "eight")),  # more turns of this seat
    "opponent_pips",
    "fewest_tiles",
    ("rules_v2", floats("each_turn", "any_play", "until_started", "finish_first_lap")),
    "no_history",
)

# No move changes the count of the public trains that are not the seat's own.
_PROSPECTS = floats(*(name for name in _fields(v1_layout.PROSPECTS) if name != "public_trains"))

MOVE = floats(
    *(_fields(v1_layout.MOVE) | {"prospects": ("prospects", _PROSPECTS)}).values(),
    ("race", RACE),  # five times its difference from the mean
    ("openings", OPENINGS),  # the change that the move makes
    ("inner_hands", NUMBER),
    ("outer_hands", NUMBER),
    "owner_danger",  # of the opponent whose train it goes on
    "owner_hindered",  # that, times the change in its chance to lack its own end
)
