"""The belief network inside features "v2", quick enough to run at every decision.

It corrects the counted chances that an opponent lacks a number, and says when it may go out.
Saved policies depend on its exact weights, in belief_network.npy: never train it again, add a v3.
"""

import math
from pathlib import Path

import numpy as np

from ...compiler.intrinsics import floats_at, layer, scratch
from ...compiler.jit import inlined, jit
from ...compiler.records import Record, floats, record
from ...engine.options import MAX_SEATS
from ...engine.state import NUMBERS
from .belief_features import BELIEF_FEATURES, NUMBER_FEATURES, SEAT_FEATURES, describe_opponent
from .evidence import EVIDENCE, gather_evidence

HORIZON = 8  # in turns
_NO_FLOOR = -math.inf

# Each is a chance or a share.
HAND_BELIEFS = record(
    ("goes_out", "f4", HORIZON),  # on each of its next turns, if the round lasts until then
    ("hand", floats("no_spares", "few_spares", "spare_share", "weight", "has_double")),
)
NUMBER_BELIEFS = floats("lacks", "no_spare")
BELIEFS = record(
    ("seats", HAND_BELIEFS, MAX_SEATS),
    ("no_spare", "f4", (NUMBERS, MAX_SEATS)),  # the chance that no spare of a seat has a number
)

# The inputs and outputs of each layer.
LAYERS = {
    "seat": (SEAT_FEATURES.itemsize // 4, 64),
    "summary": (64, 48),
    "hand": (48, HAND_BELIEFS.itemsize // 4),
    "context": (48, 48),
    "number": (NUMBER_FEATURES.itemsize // 4, 48),
    "chances": (48, NUMBER_BELIEFS.itemsize // 4),
}
WEIGHTS = np.load(Path(__file__).with_name("belief_network.npy"))
_UNITS = record(*((name, "f4", outputs) for name, (_, outputs) in LAYERS.items()))


@inlined
def _corrected(chance: float, score: float) -> float:
    """Its odds times about `exp(2 * score)`, but every processor rounds a square root alike."""
    root = score + math.sqrt(1 + float(score) * score)
    return chance * root * root / (chance * root * root + 1 - chance)


@jit
def predict_hands(game: Record, observer: int, counts: Record, beliefs: Record) -> None:
    """Fill `beliefs`, and correct the counted chances in `counts`."""
    table, evidence, features = game.table, scratch(EVIDENCE), scratch(BELIEF_FEATURES)
    gather_evidence(game, evidence)
    for seat in range(table.rules.num_players):
        if seat != observer:
            describe_opponent(game, observer, seat, evidence, counts, features)
            _predict_hand(table, seat, features, counts, beliefs)


@jit
def _predict_hand(
    table: Record, seat: int, features: Record, counts: Record, beliefs: Record
) -> None:
    net, units = WEIGHTS[0], scratch(_UNITS)
    layer(features.seat, net.seat, net.seat_bias, 0.0, units.seat)
    layer(units.seat, net.summary, net.summary_bias, 0.0, units.summary)
    layer(units.summary, net.hand, net.hand_bias, _NO_FLOOR, units.hand)
    chances = floats_at(beliefs.seats[seat], 0, units.hand.shape)
    for index in range(len(chances)):
        chances[index] = _corrected(0.5, units.hand[index])
    layer(units.summary, net.context, net.context_bias, _NO_FLOOR, units.context)
    for number in range(table.rules.highest_double + 1):
        lacks = no_spare = counted = counts.lacks[number, seat]
        if 0 < counted < 1:
            layer(features.numbers[number], net.number, units.context, 0.0, units.number)
            layer(units.number, net.chances, net.chances_bias, _NO_FLOOR, units.chances)
            lacks = _corrected(counted, units.chances[0])
            no_spare = _corrected(counted, units.chances[1])
            counts.all_lack[number] = min(counts.all_lack[number] * lacks / counted, lacks)
        counts.lacks[number, seat], beliefs.no_spare[number, seat] = lacks, max(no_spare, lacks)
