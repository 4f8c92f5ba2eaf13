"""Trains the search's belief network: `python -m tools.beliefs.train_search FILE`.

It learns to tell the real hands of a simulated game from the same with two tiles swapped. At its
best, its log-odds for a hand are then the true ones, given the public moves.
"""

import math
import sys
from collections.abc import Iterator

import numpy as np
import safetensors.torch
import torch

from mexitrain_agents._search.belief import (
    LAYERS,
    BeliefFeatures,
    forward,
    gather_features,
    log_odds,
)
from mexitrain_agents._search.hand_features import HAND, HAND_FEATURES, describe_hand
from mexitrain_agents._search.hidden_hands import GUESS, list_places, propose_swap, swap
from mexitrain_env._internal import (
    BONEYARD,
    MAX_SEATS,
    Array,
    Record,
    as_int,
    jit,
    overwrite,
    scratch,
)

from .styles import mixed_positions

STEPS = 6000
_POSITIONS = 32  # in a step
_SWAPS = 160  # in a position
_LEARNING_RATE = 0.006
_WARM_UP = 50

_BARE = 0.06  # the share of positions that lose their history

_HANDS = np.dtype([("real", HAND, MAX_SEATS), ("swapped", HAND, 2)], align=True)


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
        inputs = BeliefFeatures(*map(torch.from_numpy, gather_features(games)))
        weights = torch.zeros(len(inputs.seats), HAND_FEATURES)
        forward(network, inputs, weights)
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
def _contrast(games: Array, weights: Array, slopes: Array) -> float:
    """The mean logistic loss over random swaps. Adds the gradient of their sum to `slopes`."""
    guess, hands = scratch(GUESS), scratch(_HANDS)
    table, held = guess.game.table, guess.game.hands
    first, loss, count = 0, 0.0, 0
    for game in games:
        overwrite(guess.game, game)
        guess.stream = game.seed + np.uint64(game.history.moves)
        list_places(guess, as_int(BONEYARD))
        for seat in range(table.rules.num_players):
            describe_hand(table, seat, held[seat], hands.real[seat])
        for _ in range(_SWAPS):
            a, b = propose_swap(guess)
            seats = as_int(guess.owners[a]), as_int(guess.owners[b])
            changed, possible, excess = 1 + (seats[1] != BONEYARD), seats[0] != seats[1], 0.0
            swap(guess, a, b)
            for side in range(changed):
                seat, swapped = seats[side], hands.swapped[side]
                possible = possible and describe_hand(table, seat, held[seat], swapped)
                if possible:
                    excess += log_odds(swapped, weights[first + seat])
                    excess -= log_odds(hands.real[seat], weights[first + seat])
            swap(guess, a, b)
            if possible:
                loss, count = loss + math.log1p(math.exp(excess)), count + 1
                slope = 1 / (1 + math.exp(-excess))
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
