"""Writes down the learner's decisions in a batch of episodes."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from mexitrain_env.batch.batch import Batch
from mexitrain_env.compiler.records import Array
from mexitrain_env.knowledge.estimates import forget_histories
from mexitrain_env.observations.observer import Observer


@dataclasses.dataclass
class Rollout:
    """A row for each decision, in time order; `per_move` has `counts[i]` rows for decision `i`."""

    each: dict[str, Array]  # what the networks read
    per_move: dict[str, Array]
    counts: Array  # of legal moves
    actions: Array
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
    """Each rollout reuses the memory of the last."""

    def __init__(
        self,
        observers: Sequence[Observer],
        with_secrets: bool,
        with_state: bool,
        position_share: float,
    ) -> None:
        """There is an observer for each set of rules.

        "secrets" and "state" tell of the hidden hands, for critics and extra losses.
        """
        self._observers = observers
        self._with_secrets = with_secrets
        self._with_state = with_state
        self._position_share = position_share
        self._observer = observers[0]
        self._layout = self._layout_of(self._observer)
        self.has_many_sizes = any(self._layout_of(each) != self._layout for each in observers)
        self._per_move = {name for name, part in self._observer.parts.items() if part.per_move}
        self._inputs = {name: _Tape(*form) for name, form in self._layout.items()}
        self._columns = {name: _Tape(np.int64) for name in ("counts", "actions", "players")}
        self._columns |= {name: _Tape(np.float32) for name in ("log_probs", "earned")}

    def _layout_of(self, observer: Observer) -> dict[str, tuple]:
        """The type and the shape of a row of each input."""
        layout = {name: (part.dtype, *part.shape) for name, part in observer.parts.items()}
        layout["seat"] = (np.int64,)
        if self._with_secrets:
            layout["secrets"] = np.float32, observer.features.secrets_size
        if self._with_state:
            layout["state"] = np.float32, *observer.state_space().shape
        return layout

    def rewind(self, table: int) -> None:
        """Begin a rollout whose arrays have the sizes of the rules at that index."""
        if self.has_many_sizes:
            self._observer = self._observers[table]
            layout = self._layout_of(self._observer)
            self._inputs |= {
                n: _Tape(*form) for n, form in layout.items() if form != self._layout[n]
            }
            self._layout = layout
        for tape in (self._inputs | self._columns).values():
            tape.length = 0

    def observe(self, batch: Batch, rows: Array, seats: Array, counts: Array) -> Rollout:
        """Describe the decisions of `rows`. The caller fills in `actions` and `log_probs`."""
        inputs = {
            name: tape.extend(counts.sum() if name in self._per_move else len(rows))
            for name, tape in self._inputs.items()
        }
        self._fill(batch, rows, counts.cumsum() - counts, inputs)
        inputs["seat"][:] = seats
        if self._with_secrets:
            self._observer.fill_secrets(batch.games, rows, inputs["position"], inputs["secrets"])
        if self._with_state:
            inputs["state"][:] = self._observer.states(batch.games, rows)
        columns = {name: tape.extend(len(rows)) for name, tape in self._columns.items()}
        new = self._rollout(inputs, columns, batch.rewards)
        new.counts[:] = counts
        new.earned[:] = batch.rewards[rows, seats]
        new.players[:] = rows * batch.rewards.shape[1] + seats
        return new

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
        columns = {name: tape.written() for name, tape in self._columns.items()}
        return self._rollout(inputs, columns, batch.rewards.astype(np.float32))

    def _rollout(
        self, inputs: dict[str, Array], columns: dict[str, Array], rewards: Array
    ) -> Rollout:
        per_move = {name: inputs.pop(name) for name in self._per_move}
        return Rollout(inputs, per_move, **columns, rewards=rewards.ravel())
