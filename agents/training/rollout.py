"""The learner's decisions in a batch of episodes, and what they turned out to be worth."""

import dataclasses
import math
from typing import Any

import numpy as np

from mexitrain_env.batch.batch import Batch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array
from mexitrain_env.knowledge.estimates import forget_histories
from mexitrain_env.observations.observer import Observer


@dataclasses.dataclass
class Rollout:
    """A row for each decision, in time order; `per_move` has `counts[i]` rows for decision `i`."""

    each: dict[str, Array]  # what the networks read
    per_move: dict[str, Array]
    counts: Array
    choices: Array
    log_probs: Array
    players: Array  # an index into `rewards`
    earned: Array  # by that player in the episode, before the decision
    rewards: Array  # for each seat of each episode, in all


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

    def __init__(self, observer: Observer, hidden: set[str], position_share: float) -> None:
        """`hidden` is what critics and extra losses are shown besides: "secrets" and "state"."""
        self._observer, self._position_share = observer, position_share
        self._per_move = {name for name, part in observer.parts.items() if part.per_move}
        self._inputs = {name: _Tape(p.dtype, *p.shape) for name, p in observer.parts.items()}
        self._inputs["seat"] = _Tape(np.int64)
        sizes = {
            "secrets": observer.features.secrets_size,
            "state": observer.state_space().shape[0],
        }
        self._inputs |= {name: _Tape(np.float32, sizes[name]) for name in hidden}
        self._tapes = {name: _Tape(np.int64) for name in ("counts", "choices", "players")}
        self._tapes |= {name: _Tape(np.float32) for name in ("log_probs", "earned")}

    def rewind(self) -> None:
        for tape in (self._inputs | self._tapes).values():
            tape.length = 0

    def observe(self, batch: Batch, rows: Array, seats: Array, counts: Array) -> Rollout:
        """Describe the decisions of `rows`. The caller fills in `choices` and `log_probs`."""
        inputs = {
            name: tape.extend(counts.sum() if name in self._per_move else len(rows))
            for name, tape in self._inputs.items()
        }
        self._fill(batch, rows, counts.cumsum() - counts, inputs)
        inputs["seat"][:] = seats
        if "secrets" in inputs:
            self._observer.fill_secrets(batch.games, rows, inputs["position"], inputs["secrets"])
        if "state" in inputs:
            inputs["state"][:] = self._observer.states(batch.games, rows)
        new = {name: tape.extend(len(rows)) for name, tape in self._tapes.items()}
        new["counts"][:], new["earned"][:] = counts, batch.rewards[rows, seats]
        new["players"][:] = rows * batch.rewards.shape[1] + seats
        return self._rollout(inputs, new, batch.rewards)

    def _fill(self, batch: Batch, rows: Array, starts: Array, inputs: dict[str, Array]) -> None:
        """The batch's first rows, by `position_share`, are shown as positions."""
        bare = rows[rows < round(self._position_share * batch.count)]
        if count := len(bare):
            games = batch.games.take(bare)
            forget_histories(games)
            self._observer.fill(games, batch.turns[bare], np.arange(count), starts[:count], inputs)
        rest = {name: a if name in self._per_move else a[count:] for name, a in inputs.items()}
        self._observer.fill(batch.games, batch.turns, rows[count:], starts[count:], rest)

    def finish(self, batch: Batch) -> Rollout:
        inputs = {name: tape.written() for name, tape in self._inputs.items()}
        columns = {name: tape.written() for name, tape in self._tapes.items()}
        return self._rollout(inputs, columns, batch.rewards.astype(np.float32))

    def _rollout(self, inputs: dict[str, Array], columns: Any, rewards: Array) -> Rollout:
        per_move = {name: inputs.pop(name) for name in self._per_move}
        return Rollout(inputs, per_move, **columns, rewards=rewards.ravel())


def advantages(rollout: Rollout, values: Array, gae_lambda: float) -> Array:
    """A value is the reward still to come; with what is earned already, it is the episode's."""
    result, expected = np.empty_like(values), values + rollout.earned
    _write_advantages(rollout.players, expected, gae_lambda, rollout.rewards.copy(), result)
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
