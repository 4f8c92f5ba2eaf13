"""Simulated rounds between players of many styles, from which the belief networks learn."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mexitrain_agents.players.loading import load_agent
from mexitrain_agents.players.search.habits import habitual_move
from mexitrain_env import Rules
from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.loop import COUNT
from mexitrain_env.batch.players import Player
from mexitrain_env.compiler.intrinsics import scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array
from mexitrain_env.engine.match import game_moves
from mexitrain_env.engine.options import MAX_SEATS
from mexitrain_env.engine.state import GAME, MOVE_LIST

# The share of the seats that each style gets. `planner` is left out, to stay a stranger.
STYLES = {
    "champion-v1": 0.4,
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


class _Habit:
    def __init__(self, home_first: bool) -> None:
        self._home_first = home_first

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        _choose_habits(games, rows, self._home_first, moves)


def player_of(style: str) -> Any:
    return _Habit(style == "home first") if style.endswith(" first") else load_agent(style)


def sample_positions(
    tables: Sequence[Rules],
    players: Sequence[Player],
    seating: Array,
    rng: np.random.Generator,
    kept: float = _KEPT,
) -> tuple[Array, Array]:
    """Some decisions, in random order, of a round for each row of `seating[row, seat]`.

    With each comes the end of its round. An entry plus `len(players)` seats a careless copy of
    that player.
    """
    batch, players = Batch(tables, len(seating)), [*players, player_of("random")]
    batch.choose_rules(batch.rows % len(tables))
    batch.streams[:] = rng.integers(2**63, size=batch.streams.shape)
    batch.begin(batch.rows, rng.integers(2**63, size=len(seating)))
    table, rows, random = batch.games["table"], batch.rows, len(players) - 1
    positions: list[Array] = []
    sources: list[Array] = []
    while True:
        batch.play(rows)
        if not len(rows := rows[batch.turns[rows, COUNT] > 0]):
            order = rng.permutation(sum(map(len, sources)))
            ends = batch.games.take(np.concatenate(sources)[order])
            return np.concatenate(positions, dtype=GAME).take(order), ends
        sizes = table["hand_sizes"][rows]
        late = ((sizes > 0) & (sizes <= _LATE)).any(axis=1)
        sources.append(rows[rng.random(len(rows)) < kept * np.where(late, 1, 1 / 4)])
        positions.append(batch.games.take(sources[-1]))
        careless, movers = np.divmod(seating[rows, table["seat"][rows]], random)
        movers[rng.random(len(rows)) < careless * _CARELESS_MOVES] = random
        for index, player in enumerate(players):
            player._choose(batch.games, rows[movers == index], batch.streams, batch.moves)


def mixed_positions(rng: np.random.Generator, kept: float = _KEPT) -> tuple[Array, Array]:
    """`sample_positions` at all the tables, with a style drawn for each seat."""
    players, shape = [player_of(style) for style in STYLES], (_ROUNDS, MAX_SEATS)
    seating = rng.choice(len(players), shape, p=[*STYLES.values()])
    seating += len(players) * (rng.random(shape) < _CARELESS_SEATS)
    return sample_positions(_TABLES, players, seating, rng, kept)


@jit
def _choose_habits(games: Array, rows: Array, home_first: bool, moves: Array) -> None:
    codes = scratch(MOVE_LIST).codes
    for row in rows:
        moves[row] = habitual_move(games[row], codes[: game_moves(games[row], codes)], home_first)
