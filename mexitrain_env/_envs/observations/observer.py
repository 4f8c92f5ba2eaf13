"""Observations and masks, for one game or many, and their spaces."""

import functools

import numpy as np
from gymnasium import spaces

from ..._batch.batch import new_turns
from ..._batch.loop import CODES, COUNT, SEAT
from ..._batch.threads import in_shares
from ..._engine.features import DEFAULT_FEATURES, FEATURES
from ..._engine.state import ONLY_ROW, Array
from ..._engine.stepping import list_moves
from ..._game.view import View
from ..._input.values import check_choice
from ..._rules import Rules, most_moves
from ..actions import count_actions, is_indexed
from .flat import fill_flat, flat_parts, part_of_layout, state_layout, write_states
from .moves import fill_moves, moves_parts
from .parts import Observation, Part

# Each kind's arrays, and the function that fills them. The rows for the moves of `rows[i]` begin
# at `starts[i]`, so the same function writes padded rows and packed ones.
KINDS = {"flat": (flat_parts, fill_flat), "moves": (moves_parts, fill_moves)}


class Observer:
    """Makes the observations of one kind under one set of rules. Every array is a new one."""

    def __init__(self, rules: Rules, kind: str, features: str = DEFAULT_FEATURES) -> None:
        self.indexed = is_indexed(kind)
        self.actions = count_actions(rules, self.indexed)
        self._features, self._most_moves = FEATURES[features], most_moves(rules)
        parts, self._fill = KINDS[kind]
        self.parts = parts(rules, self._features)
        self._state = part_of_layout(state_layout(rules))

    def space(self) -> spaces.Dict:
        mask = {"action_mask": Part((), np.int8, 0, 1, per_move=True)}
        return spaces.Dict({name: self._box(part) for name, part in (mask | self.parts).items()})

    def state_space(self) -> spaces.Box:
        return self._box(self._state)

    def _box(self, part: Part) -> spaces.Box:
        shape = (self.actions, *part.shape) if part.per_move else part.shape
        return spaces.Box(part.low, part.high, shape, part.dtype)

    def states(self, games: Array) -> Array:
        states = np.empty((len(games), *self._state.shape), np.float32)
        write_states(games, states)
        return states

    def allocate(self, count: int) -> Observation:
        """Room for `count` observations."""
        return {
            name: np.zeros((count, self.actions, *shape), dtype)
            if per_move
            else np.empty((count, *shape), dtype)
            for name, (shape, dtype, _, _, per_move) in self.parts.items()
        }

    def fill(
        self, games: Array, turns: Array, rows: Array, starts: Array, out: Observation
    ) -> None:
        """Observe `rows` into `out`, whose per-move arrays have no axis for the game."""
        self._fill(games, turns, rows, starts, out, self._features)

    def observe(self, games: Array, turns: Array, rows: Array, threads: int = 1) -> Observation:
        """What the seat in each row's turn sees."""
        out = self.allocate(len(rows))
        if not self.indexed and threads == 1:  # the path of every step in the PettingZoo loop
            self.fill(games, turns, rows, rows, out)
            return out

        def observe_share(share: slice) -> None:
            room = {
                name: out[name][share].reshape(-1, *part.shape) for name, part in self.parts.items()
            }
            self.fill(games, turns, rows[share], np.arange(len(rows[share])) * self.actions, room)

        in_shares(observe_share, len(rows), threads)
        if self.indexed:
            out["action_mask"] = (np.arange(self.actions) < turns[rows, COUNT, None]).view(np.int8)
        return out

    def observe_one(self, games: Array, seat: int, to_move: bool) -> Observation:
        """What `seat` sees of an array of one game."""
        turns = new_turns(1, self._most_moves)
        turns[0, SEAT] = seat
        if to_move:
            turns[0, COUNT] = list_moves(games, turns[0, CODES:])
        return row_of(self.observe(games, turns, ONLY_ROW), 0)


def observe(view: View, observation: str = "flat") -> Observation:
    """What an environment with this `observation` would show the view's seat, as NumPy arrays.

    With `decode`, it lets a policy that was trained in an environment play from views.
    """
    observer = _observer(view.rules, check_choice("observation", observation, KINDS))
    return observer.observe_one(view._known, view.seat, view.to_move == view.seat)


_observer = functools.lru_cache(maxsize=64)(Observer)


def row_of(batch: Observation, row: int | Array) -> Observation:
    return {name: array[row] for name, array in batch.items()}
