"""Plays whole rounds, many at once, and keeps the learner's decisions."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from mexitrain_env._engine.feature_layout import MOVE, POSITION, feature_names
from mexitrain_env._engine.state import MAX_SEATS, Array
from mexitrain_env._opponents import BatchAgent

from .._policy_file import MOVE_SIZE, POSITION_SIZE
from . import kernels

SECRETS_SIZE = len(feature_names(kernels.SECRETS))
LEARNER = -1  # in a seating, the index of no opponent

# (positions, moves, counts) -> a logit for each move
Scorer = Callable[[Array, Array, Array], Array]


@dataclasses.dataclass
class Rollout:
    """A row for each decision, in time order; `moves` has `counts[i]` rows for decision `i`."""

    positions: Array
    secrets: Array
    moves: Array
    counts: Array
    choices: Array
    log_probs: Array
    players: Array  # an index into `rewards`
    rewards: Array  # for each seat of each round


class _Tape:
    """An array that grows at its end. It is reused, as fresh memory is slow to touch."""

    def __init__(self, dtype: type, *shape: int) -> None:
        self._rows: Array = np.empty((0, *shape), dtype)
        self.length = 0

    def extend(self, count: int) -> Array:
        start, self.length = self.length, self.length + count
        if self.length > len(self._rows):
            old = self._rows
            self._rows = np.empty((2 * self.length, *old.shape[1:]), old.dtype)
            self._rows[:start] = old[:start]
        return self._rows[start : self.length]

    def written(self) -> Array:
        return self._rows[: self.length]


class Collector:
    """Each call of `play` reuses the memory of the last rollout."""

    def __init__(self) -> None:
        self._tapes = {
            "positions": _Tape(np.float32, POSITION_SIZE),
            "secrets": _Tape(np.float32, SECRETS_SIZE),
            "moves": _Tape(np.float32, MOVE_SIZE),
            "counts": _Tape(np.int64),
            "choices": _Tape(np.int64),
            "log_probs": _Tape(np.float32),
            "players": _Tape(np.int64),
        }

    def play(
        self,
        games: Array,
        score: Scorer,
        opponents: Sequence[BatchAgent],
        seating: Array,
        rng: np.random.Generator,
    ) -> Rollout:
        """Deal and finish `games`. `seating[row, seat]` is LEARNER or an index of `opponents`."""
        for tape in self._tapes.values():
            tape.length = 0
        luck = rng.integers(2**64, size=seating.shape, dtype=np.uint64)
        counts, moves = np.empty((2, len(games)), np.int64)
        kernels.deal_rounds(games, rng.integers(2**64, size=len(games), dtype=np.uint64), counts)
        seats = games["table"]["seat"]
        while len(rows := np.flatnonzero(counts)):
            movers = seating[rows, seats[rows]]
            for index, opponent in enumerate(opponents):
                opponent._choose(games, rows[movers == index], luck, moves)
            if len(ours := rows[movers == LEARNER]):
                moves[ours] = self._decide(games, ours, counts[ours], score, rng)
            kernels.play_moves(games, rows, moves, counts)
        rewards = np.zeros((len(games), MAX_SEATS), np.float32)
        kernels.write_rewards(games, rewards)
        columns = {name: tape.written() for name, tape in self._tapes.items()}
        return Rollout(**columns, rewards=rewards.ravel())

    def _decide(
        self, games: Array, rows: Array, counts: Array, score: Scorer, rng: np.random.Generator
    ) -> Array:
        ends = np.cumsum(counts)
        new = {
            name: tape.extend(ends[-1] if name == "moves" else len(rows))
            for name, tape in self._tapes.items()
        }
        new["counts"][:] = counts
        new["players"][:] = rows * MAX_SEATS + games["table"]["seat"][rows]
        codes = np.empty(ends[-1], np.int16)
        kernels.observe(
            games,
            rows,
            new["positions"].view(POSITION)[:, 0],
            new["secrets"].view(kernels.SECRETS)[:, 0],
            new["moves"].view(MOVE)[:, 0],
            codes,
        )
        logits = score(new["positions"], new["moves"], counts)
        kernels.sample(logits, counts, rng.random(len(rows)), new["choices"], new["log_probs"])
        return codes[ends - counts + new["choices"]]


def advantages(rollout: Rollout, values: Array, gae_lambda: float) -> Array:
    result = np.empty_like(values)
    kernels.write_advantages(rollout.players, values, gae_lambda, rollout.rewards.copy(), result)
    return result
