"""The reader: the belief network inside features "v2", quick enough to run at every decision.

It corrects the counted chances that an opponent lacks a number, and says when it may go out.
Saved policies depend on its exact weights, in reader.npy: never train it again, add a v3.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ..._rules import MAX_SEATS
from ..compiler import inlined, jit
from ..intrinsics import as_row, layer, scratch
from ..state import NUMBERS, Record, record
from .layout import floats
from .signs import SIGNS, read_signs
from .tells import NUMBER_TELLS, SEAT_TELLS, TELLS, describe_tells

HORIZON = 8  # in turns
_NO_FLOOR = -math.inf

# Each is a chance or a share.
HAND_READING = record(
    ("goes_out", "f4", HORIZON),  # on each of its next turns, if the round lasts until then
    ("hand", floats("no_spares", "few_spares", "spare_share", "weight", "has_double")),
)
NUMBER_READING = floats("lacks", "no_spare")
READING = record(
    ("seats", HAND_READING, MAX_SEATS),
    ("no_spare", "f4", (NUMBERS, MAX_SEATS)),  # the chance that no spare of a seat has a number
)

# The inputs and outputs of each layer.
LAYERS = {
    "seat": (SEAT_TELLS.itemsize // 4, 64),
    "summary": (64, 48),
    "hand": (48, HAND_READING.itemsize // 4),
    "context": (48, 48),
    "number": (NUMBER_TELLS.itemsize // 4, 48),
    "chances": (48, NUMBER_READING.itemsize // 4),
}
NETWORK = record(
    *((name, "f4", shape) for name, shape in LAYERS.items()),
    *((f"{name}_bias", "f4", outputs) for name, (_, outputs) in LAYERS.items() if name != "number"),
)
WEIGHTS = np.load(Path(__file__).with_name("reader.npy"))
_UNITS = record(*((name, "f4", outputs) for name, (_, outputs) in LAYERS.items()))


def odds_of(score: Any) -> Any:
    """Like `exp(2 * score)` near 0, but every processor rounds a square root alike."""
    root = score + (1 + score * score) ** 0.5
    return root * root


@inlined
def _corrected(chance: float, score: float) -> float:
    """`chance`, with its odds multiplied by `odds_of(score)`. A certainty stays one."""
    root = score + math.sqrt(1 + float(score) * score)
    return chance * root * root / (chance * root * root + 1 - chance)


@jit
def read_hands(game: Record, observer: int, belief: Record, reading: Record) -> None:
    """Fill `reading`, and correct the counted chances in `belief`."""
    table, signs, tells = game.table, scratch(SIGNS), scratch(TELLS)
    read_signs(game, signs)
    for seat in range(table.rules.num_players):
        if seat != observer:
            describe_tells(game, observer, seat, signs, belief, tells)
            _read_hand(table, seat, tells, belief, reading)


@jit
def _read_hand(table: Record, seat: int, tells: Record, belief: Record, reading: Record) -> None:
    net, units = WEIGHTS[0], scratch(_UNITS)
    layer(as_row(tells.seat), net.seat, net.seat_bias, 0.0, units.seat)
    layer(units.seat, net.summary, net.summary_bias, 0.0, units.summary)
    layer(units.summary, net.hand, net.hand_bias, _NO_FLOOR, units.hand)
    chances = as_row(reading.seats[seat])
    for index in range(len(chances)):
        chances[index] = _corrected(0.5, units.hand[index])
    layer(units.summary, net.context, net.context_bias, _NO_FLOOR, units.context)
    for number in range(table.rules.highest_double + 1):
        lacks = no_spare = counted = belief.lacks[number, seat]
        if 0 < counted < 1:
            layer(as_row(tells.numbers[number]), net.number, units.context, 0.0, units.number)
            layer(units.number, net.chances, net.chances_bias, _NO_FLOOR, units.chances)
            lacks = _corrected(counted, units.chances[0])
            no_spare = _corrected(counted, units.chances[1])
            belief.all_lack[number] = min(belief.all_lack[number] * lacks / counted, lacks)
        belief.lacks[number, seat], reading.no_spare[number, seat] = lacks, max(no_spare, lacks)
