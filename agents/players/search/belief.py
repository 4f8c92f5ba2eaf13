"""The belief network: how likely a seat is to hold a hand, given how it has played.

It reads only public facts, so it says the same to every observer. It runs once for a position,
and gives weights with which any hand can then be scored by a sum.
"""

import functools
from pathlib import Path

import numpy as np
import safetensors.numpy

from mexitrain_env.compiler.intrinsics import floats_at, scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record, record
from mexitrain_env.engine.state import MAX_TILES
from mexitrain_env.features.v2.evidence import EVIDENCE, gather_evidence

from ..policy import linear, relu
from .arithmetic import exp
from .hand_features import ROLES, SHAPES, tile_index
from .tile_features import TILE_FEATURES, describe_tiles

BELIEF_FILE = Path(__file__).with_name("belief.safetensors")
_SEAT_INPUTS, _TILE_INPUTS = EVIDENCE["seats"].base.itemsize // 4, TILE_FEATURES.itemsize // 4
# The inputs and outputs of each layer, in the order in which they run and are packed.
LAYERS = {
    "seat": (_SEAT_INPUTS, 96),
    "shape": (96, SHAPES),
    "context": (96, 48),
    "tile": (_TILE_INPUTS, 48),
    "hidden": (48, 32),
    "role": (32, ROLES),
}
TILES = record(("tiles", TILE_FEATURES, MAX_TILES))
_UNITS = record(*((name, "f4", outputs) for name, (_, outputs) in LAYERS.items()))


@functools.cache
def shipped_belief() -> Array:
    """The network's tensors, packed in one array."""
    tensors = safetensors.numpy.load_file(BELIEF_FILE)
    parts = [tensors[f"{layer}.{part}"].ravel() for layer in LAYERS for part in ("weight", "bias")]
    return np.concatenate(parts, dtype=np.float32)


@jit
def weigh_features(game: Record, belief: Array, weights: Array) -> None:
    """Run the packed network `belief`, and write `weights[seat, feature of a hand]`."""
    table, evidence, tiles = game.table, scratch(EVIDENCE), scratch(TILES).tiles
    gather_evidence(game, evidence)
    count = tile_index(table.rules.highest_double + 1, 0)
    for seat in range(table.rules.num_players):
        describe_tiles(table, evidence, seat, tiles)
        inputs = floats_at(evidence.seats[seat], 0, (_SEAT_INPUTS,))
        _forward(belief, inputs, tiles[:count], weights[seat])


@jit
def odds_of(hand: Record, weights: Array) -> float:
    """How likely a described hand is, beside the seat's other possible hands."""
    total = 0.0
    for feature in hand.features[: hand.count]:
        total += weights[feature]
    return hand.orders * exp(total)


@jit
def _forward(belief: Array, inputs: Array, tiles: Array, weights: Array) -> None:
    units = scratch(_UNITS)
    seat, context, tile, hidden = units.seat[:], units.context[:], units.tile[:], units.hidden[:]
    at = _layer(belief, 0, inputs, seat)
    relu(seat)
    at = _layer(belief, at, seat, weights[:SHAPES])
    tile_layers = _layer(belief, at, seat, context)
    for index in range(len(tiles)):
        features = floats_at(tiles[index], 0, (_TILE_INPUTS,))
        at = _layer(belief, tile_layers, features, tile)
        for unit in range(len(tile)):
            tile[unit] += context[unit]
        relu(tile)
        at = _layer(belief, at, tile, hidden)
        relu(hidden)
        _layer(belief, at, hidden, weights[SHAPES + ROLES * index :][:ROLES])


@jit
def _layer(belief: Array, at: int, inputs: Array, out: Array) -> int:
    """Run the layer that begins at `belief[at]`, and return where the next one does."""
    weight = floats_at(belief, at, (len(inputs), len(out)))
    linear(inputs, weight, belief[at + weight.size :], out)
    return at + weight.size + len(out)
