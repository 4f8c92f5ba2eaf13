"""The belief network: how likely a seat is to hold a hand, given how it has played.

It reads only public facts, so it says the same to every observer. It runs once for a position,
and gives weights with which any hand can then be scored by a sum.
"""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from mexitrain_env._internal import (
    EVIDENCE,
    MAX_TILES,
    SEAT_EVIDENCE,
    Array,
    Record,
    gather_evidence,
    jit,
    overwrite,
    scratch,
)

from .hand_features import HAND_FEATURES, ROLES, SHAPES, tile_index
from .tile_features import TILE_FEATURES, describe_tiles

BELIEF_FILE = Path(__file__).with_name("belief.safetensors")
# The inputs and outputs of each layer.
LAYERS = {
    "seat": (SEAT_EVIDENCE.itemsize // 4, 96),
    "shape": (96, SHAPES),
    "context": (96, 48),
    "tile": (TILE_FEATURES.itemsize // 4, 48),
    "hidden": (48, 32),
    "role": (32, ROLES),
}


class BeliefFeatures(NamedTuple):
    """A row for each seat of some games, and for each unplayed tile that the seat might hold."""

    seats: Any
    tiles: Any
    owners: Any  # [tile's row]: its seat's row
    columns: Any  # [tile's row, role]: the feature


@functools.cache
def shipped_belief() -> dict[str, Array]:
    # In float64, so that a processor's rounding is too small to change a guess.
    return {name: w.astype(float) for name, w in safetensors.numpy.load_file(BELIEF_FILE).items()}


def gather_features(games: Array) -> BeliefFeatures:
    count = int(games["table"]["rules"]["num_players"].sum())
    seats, tiles = np.empty(count, SEAT_EVIDENCE), np.empty(count * MAX_TILES, TILE_FEATURES)
    owners, indices = np.empty((2, len(tiles)), np.int64)
    rows = _gather(games, seats, tiles, owners, indices, np.empty(MAX_TILES, TILE_FEATURES))
    return BeliefFeatures(
        seats.view(np.float32).reshape(count, -1),
        tiles.view(np.float32).reshape(len(tiles), -1)[:rows],
        owners[:rows],
        SHAPES + ROLES * indices[:rows, None] + np.arange(ROLES),
    )


def forward(network: dict[str, Any], inputs: BeliefFeatures, weights: Any) -> None:
    """Fill `weights[seat's row, feature]`. All are NumPy's arrays or, in training, torch's."""

    def layer(name: str, values: Any) -> Any:
        return values @ network[f"{name}.weight"] + network[f"{name}.bias"]

    seats = layer("seat", inputs.seats).clip(min=0)
    tiles = (layer("tile", inputs.tiles) + layer("context", seats)[inputs.owners]).clip(min=0)
    weights[:, :SHAPES] = layer("shape", seats)
    weights[inputs.owners[:, None], inputs.columns] = layer(
        "role", layer("hidden", tiles).clip(min=0)
    )


def feature_weights(games: Array) -> Array:
    """The shipped network's weights, as [seat, feature], for an array of one game."""
    inputs = gather_features(games)
    weights = np.zeros((len(inputs.seats), HAND_FEATURES))
    forward(shipped_belief(), inputs, weights)
    return weights


@jit
def log_odds(hand: Record, weights: Array) -> float:
    total = hand.log_orders
    for feature in hand.features[: hand.count]:
        total += weights[feature]
    return total


@jit
def _gather(
    games: Array, seats: Array, tiles: Array, owners: Array, indices: Array, room: Array
) -> int:
    evidence, owner, rows = scratch(EVIDENCE), 0, 0
    for game in games:
        table = game.table
        gather_evidence(game, evidence)
        for seat in range(table.rules.num_players):
            overwrite(seats[owner], evidence.seats[seat])
            describe_tiles(table, evidence, seat, room)
            for high in range(table.rules.highest_double + 1):
                for low in range(high + 1):
                    index = tile_index(high, low)
                    if room[index].facts.places and not table.played[high] >> low & 1:
                        overwrite(tiles[rows], room[index])
                        owners[rows], indices[rows] = owner, index
                        rows += 1
            owner += 1
    return rows
