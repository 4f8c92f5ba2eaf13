"""Trains the search's belief network: `python -m tools.beliefs.train_search FILE`.

It learns to tell the real hands of a simulated game from the same with two tiles swapped. At its
best, its log-odds for a hand are then the true ones, given the public moves.
"""

import math
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch

from mexitrain_agents.players.search.belief import LAYERS, TILES, odds_of
from mexitrain_agents.players.search.hand_features import (
    HAND,
    HAND_FEATURES,
    ROLES,
    SHAPES,
    describe_hand,
    tile_index,
)
from mexitrain_agents.players.search.hidden_hands import (
    BONEYARD,
    SAMPLE,
    list_places,
    propose_swap,
    swap,
)
from mexitrain_agents.players.search.tile_features import TILE_FEATURES, describe_tiles
from mexitrain_env.compiler.intrinsics import as_int, overwrite, scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record
from mexitrain_env.engine.options import MAX_SEATS
from mexitrain_env.engine.state import MAX_TILES
from mexitrain_env.features.v2.evidence import EVIDENCE, SEAT_EVIDENCE, gather_evidence

from .styles import mixed_positions

STEPS = 6000
_POSITIONS = 32  # in a step
_SWAPS = 160  # in a position
_LEARNING_RATE = 0.006
_WARM_UP = 50

_BARE = 0.06  # the share of positions that lose their history

_HANDS = np.dtype([("real", HAND, MAX_SEATS), ("swapped", HAND, 2)], align=True)


class Inputs(NamedTuple):
    """A row for each seat of some games, and for each unplayed tile that the seat might hold."""

    seats: torch.Tensor
    tiles: torch.Tensor
    owners: torch.Tensor  # [tile's row]: its seat's row
    columns: torch.Tensor  # [tile's row, role]: the feature of a hand


def inputs_of(games: Array) -> Inputs:
    count = int(games["table"]["rules"]["num_players"].sum())
    seats, tiles = np.empty(count, SEAT_EVIDENCE), np.empty(count * MAX_TILES, TILE_FEATURES)
    owners, indices = np.empty((2, len(tiles)), np.int64)
    rows = _gather(games, seats, tiles, owners, indices)
    arrays = (
        seats.view(np.float32).reshape(count, -1),
        tiles.view(np.float32).reshape(len(tiles), -1)[:rows],
        owners[:rows],
        SHAPES + ROLES * indices[:rows, None] + np.arange(ROLES),
    )
    return Inputs(*map(torch.from_numpy, arrays))


def forward(network: dict[str, torch.Tensor], inputs: Inputs) -> torch.Tensor:
    """As the search's `weigh_features`, for many games: [seat's row, feature of a hand]."""

    def layer(name: str, values: torch.Tensor) -> torch.Tensor:
        return values @ network[f"{name}.weight"] + network[f"{name}.bias"]

    seats = layer("seat", inputs.seats).clip(min=0)
    tiles = (layer("tile", inputs.tiles) + layer("context", seats)[inputs.owners]).clip(min=0)
    weights = torch.zeros(len(seats), HAND_FEATURES)
    weights[:, :SHAPES] = layer("shape", seats)
    hidden = layer("hidden", tiles).clip(min=0)
    weights[inputs.owners[:, None], inputs.columns] = layer("role", hidden)
    return weights


def _batches(rng: np.random.Generator) -> Iterator[Array]:
    while True:
        games, _ = mixed_positions(rng)
        bare, table = rng.random(len(games)) < _BARE, games["table"]
        games["history"]["partial"] = bare
        table["may_hold"][bare] = table["hand_sizes"][bare, :, None]
        yield from np.array_split(games, len(games) // _POSITIONS)


def train_belief(steps: int = STEPS, seed: int = 0) -> dict[str, torch.Tensor]:
    rng, network = np.random.default_rng(seed), {}
    for name, (inputs, outputs) in LAYERS.items():
        weight = rng.uniform(-1, 1, (inputs, outputs)) / math.sqrt(inputs)
        network[f"{name}.weight"] = torch.tensor(weight, dtype=torch.float32, requires_grad=True)
        network[f"{name}.bias"] = torch.zeros(outputs, requires_grad=True)
    optimizer = torch.optim.Adam(network.values(), betas=(0.9, 0.99), fused=True)
    for step, games in zip(range(steps), _batches(rng), strict=False):
        weights = forward(network, inputs_of(games))
        slopes = torch.zeros_like(weights)
        loss = _contrast(games, weights.detach().numpy(), slopes.numpy())
        optimizer.zero_grad()
        weights.backward(slopes)
        rate = _LEARNING_RATE * min((step + 1) / _WARM_UP, 1 - step / steps)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
        if step % 500 == 0:
            print(f"step {step} of {steps}: loss {loss:.3f}", file=sys.stderr)
    return {name: tensor.detach() for name, tensor in network.items()}


@jit
def _gather(games: Array, seats: Array, tiles: Array, owners: Array, indices: Array) -> int:
    evidence, room, owner, rows = scratch(EVIDENCE), scratch(TILES).tiles, 0, 0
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


@jit
def _contrast(games: Array, weights: Array, slopes: Array) -> float:
    """The mean logistic loss over random swaps. Adds the gradient of their sum to `slopes`."""
    sample, hands = scratch(SAMPLE), scratch(_HANDS)
    table, held = sample.game.table, sample.game.hands
    first, loss, count = 0, 0.0, 0
    for game in games:
        overwrite(sample.game, game)
        sample.stream = game.seed + np.uint64(game.history.moves)
        list_places(sample, as_int(BONEYARD))
        for seat in range(table.rules.num_players):
            describe_hand(table, seat, held[seat], hands.real[seat])
        for _ in range(_SWAPS):
            a, b = propose_swap(sample)
            seats = as_int(sample.owners[a]), as_int(sample.owners[b])
            changed, possible, odds = 1 + (seats[1] != BONEYARD), seats[0] != seats[1], 1.0
            swap(sample, a, b)
            for side in range(changed):
                seat, swapped = seats[side], hands.swapped[side]
                possible = possible and describe_hand(table, seat, held[seat], swapped)
                if possible:
                    odds *= odds_of(swapped, weights[first + seat])
                    odds /= odds_of(hands.real[seat], weights[first + seat])
            swap(sample, a, b)
            if possible:
                loss, count = loss + math.log1p(odds), count + 1
                slope = odds / (1 + odds)
                for side in range(changed):
                    _add_slope(hands.swapped[side], slopes[first + seats[side]], slope)
                    _add_slope(hands.real[seats[side]], slopes[first + seats[side]], -slope)
        first += table.rules.num_players
    return loss / count


@jit
def _add_slope(hand: Record, slopes: Array, slope: float) -> None:
    for feature in hand.features[: hand.count]:
        slopes[feature] += slope


if __name__ == "__main__":
    torch.set_num_threads(1)
    safetensors.torch.save_file(train_belief(), sys.argv[1])
