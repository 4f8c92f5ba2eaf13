"""The learner's decisions in a batch of episodes, and what they turned out to be worth."""

import dataclasses
import math

import numpy as np

from mexitrain_env._internal import (
    COUNT,
    DEFAULT_FEATURES,
    FEATURES,
    SEAT,
    SECRETS,
    Array,
    Batch,
    Observer,
    describe_secrets,
    jit,
)

SECRETS_SIZE = SECRETS.itemsize // 4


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


class Recorder:
    """Writes down decisions. Each rollout reuses the memory of the last."""

    def __init__(self, observer: Observer) -> None:
        self._observer, self._features = observer, FEATURES[DEFAULT_FEATURES]
        self._tapes = {
            "positions": _Tape(np.float32, self._features.position_size),
            "secrets": _Tape(np.float32, SECRETS_SIZE),
            "moves": _Tape(np.float32, self._features.move_size),
            "counts": _Tape(np.int64),
            "choices": _Tape(np.int64),
            "log_probs": _Tape(np.float32),
            "players": _Tape(np.int64),
        }

    def rewind(self) -> None:
        for tape in self._tapes.values():
            tape.length = 0

    def observe(self, batch: Batch, rows: Array) -> dict[str, Array]:
        """Describe the decisions of `rows`. The caller fills in `choices` and `log_probs`."""
        counts = batch.turns[rows, COUNT].astype(np.int64)
        new = {
            name: tape.extend(counts.sum() if name == "moves" else len(rows))
            for name, tape in self._tapes.items()
        }
        new["counts"][:] = counts
        new["players"][:] = rows * batch.rewards.shape[1] + batch.turns[rows, SEAT]
        room = {"position": new["positions"], "moves": new["moves"]}
        self._observer.fill(batch.games, batch.turns, rows, counts.cumsum() - counts, room)
        positions = new["positions"].view(self._features.position)[:, 0]
        describe_secrets(batch.games, rows, positions, new["secrets"].view(SECRETS)[:, 0])
        return new

    def finish(self, batch: Batch) -> Rollout:
        columns = {name: tape.written() for name, tape in self._tapes.items()}
        return Rollout(**columns, rewards=batch.rewards.astype(np.float32).ravel())


def advantages(rollout: Rollout, values: Array, gae_lambda: float) -> Array:
    result = np.empty_like(values)
    _write_advantages(rollout.players, values, gae_lambda, rollout.rewards.copy(), result)
    return result


@jit
def sample(logits: Array, counts: Array, dice: Array, choices: Array, log_probs: Array) -> None:
    """Draw one move for each decision, from the softmax of its `counts` logits."""
    start = 0
    for index in range(len(counts)):
        own = logits[start : start + counts[index]]
        start += counts[index]
        highest, total = own[0], 0.0
        for logit in own:
            highest = max(highest, logit)
        for logit in own:
            total += math.exp(logit - highest)
        choice, rest = 0, dice[index] * total - math.exp(own[0] - highest)
        while rest > 0 and choice < len(own) - 1:
            choice += 1
            rest -= math.exp(own[choice] - highest)
        choices[index] = choice
        log_probs[index] = own[choice] - highest - math.log(total)


@jit
def _write_advantages(
    players: Array, values: Array, gae_lambda: float, targets: Array, advantages: Array
) -> None:
    """Generalised advantage estimates along each player's own decisions, undiscounted.

    `players[i]` made decision `i`; decisions are in time order. `targets[player]` comes in as
    that player's final reward, and is carried backwards as the lambda-return.
    """
    for index in range(len(players) - 1, -1, -1):
        player = players[index]
        advantages[index] = targets[player] - values[index]
        targets[player] = values[index] + gae_lambda * advantages[index]
