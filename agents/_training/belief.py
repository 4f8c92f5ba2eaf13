"""Trains the belief network: `python -m mexitrain_agents._training.belief FILE`.

It learns to tell the real hands of a simulated game from the same with two tiles swapped. At its
best, its log-odds for a hand are then the true ones, given the public moves.
"""

import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import safetensors.torch
import torch

from mexitrain_env import Rules
from mexitrain_env._internal import (
    BONEYARD,
    COUNT,
    GAME,
    HAND,
    MAX_SEATS,
    MOVE_LIST,
    TRAITS,
    Array,
    Batch,
    Player,
    Record,
    as_int,
    game_moves,
    jit,
    list_traits,
    overwrite,
    scratch,
)

from .._loading import load_agent
from .._players.belief import LAYERS, Signs, forward, log_odds, read_signs
from .._players.habits import habitual_move
from .._players.hidden_hands import GUESS, list_places, propose_swap, swap

STEPS = 6000
_POSITIONS = 32  # in a step
_SWAPS = 160  # in a position
_LEARNING_RATE = 0.006
_WARM_UP = 50

# The share of the seats that each style gets. `planner` is left out, to stay a stranger.
STYLES = {
    "champion": 0.4,
    "medium": 0.2,
    "easy": 0.05,
    "greedy": 0.05,
    "spares first": 0.22,
    "home first": 0.08,
}
_CARELESS_SEATS, _CARELESS_MOVES = 0.2, 0.15  # such a seat makes such a move at random
_TABLES = [
    *(Rules(num_players=players) for players in (2, 2, 2, 3, 4, 4, 4, 4, 4, 4, 5, 6, 8, 8)),
    *(Rules.preset(name) for name in ("strict", "chickenfoot", "fast", "private", "party")),
    Rules(num_players=3, first_turn="until_started", draws="each_turn", marker_off="any_play"),
    Rules(num_players=3, highest_double=9, engine="highest", doubles="no_cover"),
]
_ROUNDS = 2000  # played at once
_KEPT = 0.1  # of the decisions; of those before some hand is down to `_LATE` tiles, a quarter
_LATE = 8
_BARE = 0.06  # the share of positions that lose their history

_HANDS = np.dtype([("real", HAND, MAX_SEATS), ("swapped", HAND, 2)], align=True)


class _Habit:
    def __init__(self, home_first: bool) -> None:
        self._home_first = home_first

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        _choose_habits(games, rows, self._home_first, moves)


def player_of(style: str) -> Any:
    return _Habit(style == "home first") if style.endswith(" first") else load_agent(style)


def sample_positions(
    tables: Sequence[Rules], players: Sequence[Player], seating: Array, rng: np.random.Generator
) -> Array:
    """Some decisions, in random order, of a round for each row of `seating[row, seat]`.

    An entry plus `len(players)` seats a careless copy of that player.
    """
    batch, players = Batch(tables, len(seating)), [*players, player_of("random")]
    batch.choose_rules(batch.rows % len(tables))
    batch.streams[:] = rng.integers(2**63, size=batch.streams.shape)
    batch.begin(batch.rows, rng.integers(2**63, size=len(seating)))
    table, rows, random = batch.games["table"], batch.rows, len(players) - 1
    kept: list[Array] = []
    while True:
        batch.play(rows)
        if not len(rows := rows[batch.turns[rows, COUNT] > 0]):
            positions = np.concatenate(kept, dtype=GAME)
            return positions[rng.permutation(len(positions))]
        sizes = table["hand_sizes"][rows]
        late = ((sizes > 0) & (sizes <= _LATE)).any(axis=1)
        kept.append(batch.games[rows[rng.random(len(rows)) < _KEPT * np.where(late, 1, 1 / 4)]])
        careless, movers = np.divmod(seating[rows, table["seat"][rows]], random)
        movers[rng.random(len(rows)) < careless * _CARELESS_MOVES] = random
        for index, player in enumerate(players):
            player._choose(batch.games, rows[movers == index], batch.streams, batch.moves)  # noqa: SLF001


def _batches(rng: np.random.Generator) -> Iterator[Array]:
    players, shape = [player_of(style) for style in STYLES], (_ROUNDS, MAX_SEATS)
    while True:
        seating = rng.choice(len(players), shape, p=[*STYLES.values()])
        seating += len(players) * (rng.random(shape) < _CARELESS_SEATS)
        games = sample_positions(_TABLES, players, seating, rng)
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
        signs = Signs(*map(torch.from_numpy, read_signs(games)))
        weights = torch.zeros(len(signs.seats), TRAITS)
        forward(network, signs, weights)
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
            list_traits(table, seat, held[seat], hands.real[seat])
        for _ in range(_SWAPS):
            a, b = propose_swap(guess)
            seats = as_int(guess.owners[a]), as_int(guess.owners[b])
            changed, possible, excess = 1 + (seats[1] != BONEYARD), seats[0] != seats[1], 0.0
            swap(guess, a, b)
            for side in range(changed):
                seat, swapped = seats[side], hands.swapped[side]
                possible = possible and list_traits(table, seat, held[seat], swapped)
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
    for trait in hand.traits[: hand.count]:
        slopes[trait] += slope


@jit
def _choose_habits(games: Array, rows: Array, home_first: bool, moves: Array) -> None:
    codes = scratch(MOVE_LIST).codes
    for row in rows:
        moves[row] = habitual_move(games[row], codes[: game_moves(games[row], codes)], home_first)


if __name__ == "__main__":
    torch.set_num_threads(1)
    safetensors.torch.save_file(train_belief(), sys.argv[1])
