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
    MAX_TILES,
    ROLES,
    SEAT_SIGNS,
    SHAPES,
    SIGNS,
    TILE_SIGNS,
    TRAITS,
    Array,
    Record,
    describe_tiles,
    jit,
    overwrite,
    read_signs,
    scratch,
    tile_index,
)

BELIEF_FILE = Path(__file__).with_name("belief.safetensors")
# The inputs and outputs of each layer.
LAYERS = {
    "seat": (SEAT_SIGNS.itemsize // 4, 96),
    "shape": (96, SHAPES),
    "context": (96, 48),
    "tile": (TILE_SIGNS.itemsize // 4, 48),
    "hidden": (48, 32),
    "role": (32, ROLES),
}


class Signs(NamedTuple):
    """A row for each seat of some games, and for each unplayed tile that the seat might hold."""

    seats: Any
    tiles: Any
    owners: Any  # [tile's row]: its seat's row
    columns: Any  # [tile's row, role]: the trait


@functools.cache
def shipped_belief() -> dict[str, Array]:
    # In float64, so that a processor's rounding is too small to change a guess.
    return {name: w.astype(float) for name, w in safetensors.numpy.load_file(BELIEF_FILE).items()}


def gather_signs(games: Array) -> Signs:
    count = int(games["table"]["rules"]["num_players"].sum())
    seats, tiles = np.empty(count, SEAT_SIGNS), np.empty(count * MAX_TILES, TILE_SIGNS)
    owners, indices = np.empty((2, len(tiles)), np.int64)
    rows = _gather(games, seats, tiles, owners, indices, np.empty(MAX_TILES, TILE_SIGNS))
    return Signs(
        seats.view(np.float32).reshape(count, -1),
        tiles.view(np.float32).reshape(len(tiles), -1)[:rows],
        owners[:rows],
        SHAPES + ROLES * indices[:rows, None] + np.arange(ROLES),
    )


def forward(network: dict[str, Any], signs: Signs, weights: Any) -> None:
    """Fill `weights[seat's row, trait]`. All are NumPy's arrays or, in training, torch's."""

    def layer(name: str, inputs: Any) -> Any:
        return inputs @ network[f"{name}.weight"] + network[f"{name}.bias"]

    seats = layer("seat", signs.seats).clip(min=0)
    tiles = (layer("tile", signs.tiles) + layer("context", seats)[signs.owners]).clip(min=0)
    weights[:, :SHAPES] = layer("shape", seats)
    weights[signs.owners[:, None], signs.columns] = layer(
        "role", layer("hidden", tiles).clip(min=0)
    )


def trait_weights(games: Array) -> Array:
    """The shipped network's weights, as [seat, trait], for an array of one game."""
    signs = gather_signs(games)
    weights = np.zeros((len(signs.seats), TRAITS))
    forward(shipped_belief(), signs, weights)
    return weights


@jit
def log_odds(hand: Record, weights: Array) -> float:
    total = hand.log_orders
    for trait in hand.traits[: hand.count]:
        total += weights[trait]
    return total


@jit
def _gather(
    games: Array, seats: Array, tiles: Array, owners: Array, indices: Array, room: Array
) -> int:
    signs, owner, rows = scratch(SIGNS), 0, 0
    for game in games:
        table = game.table
        read_signs(game, signs)
        for seat in range(table.rules.num_players):
            overwrite(seats[owner], signs.seats[seat])
            describe_tiles(table, signs, seat, room)
            for high in range(table.rules.highest_double + 1):
                for low in range(high + 1):
                    index = tile_index(high, low)
                    if room[index].facts.places and not table.played[high] >> low & 1:
                        overwrite(tiles[rows], room[index])
                        owners[rows], indices[rows] = owner, index
                        rows += 1
            owner += 1
    return rows
