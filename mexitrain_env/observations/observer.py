"""Observations and masks, for one game or many, and their spaces."""

import functools
from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from ..batch.batch import new_turns
from ..batch.loop import CODES, COUNT, SEAT
from ..batch.threads import in_shares
from ..compiler.records import Array
from ..engine.options import Rules
from ..engine.state import MAX_MOVES, ONLY_ROW
from ..features.critic import SECRETS, describe_secrets
from ..features.registry import DEFAULT_FEATURES, FEATURES
from ..game.game import View
from ..game.stepping import list_moves
from ..inputs.values import check_choice
from .actions import count_actions, is_indexed
from .flat import (
    fill_flat,
    flat_parts,
    observe_flat_one,
    part_of_layout,
    state_layout,
    write_states,
)
from .moves import fill_moves, moves_parts
from .parts import Observation, Part, read_kinds
from .tiles import fill_tiles, tiles_parts
from .tokens import fill_history, history_parts

# Each kind's arrays, and the function that fills them. The rows for the moves of `rows[i]` begin
# at `starts[i]`, so the same function writes padded rows and packed ones.
KINDS = {
    "flat": (flat_parts, fill_flat),
    "moves": (moves_parts, fill_moves),
    "tiles": (tiles_parts, fill_tiles),
    "history": (history_parts, fill_history),
}


class Observer:
    """Makes observations of given kinds under one set of rules. Every array is a new one."""

    def __init__(self, rules: Rules, observation: object, features: str = DEFAULT_FEATURES) -> None:
        self.indexed = is_indexed(observation)
        self.actions = count_actions(rules, self.indexed)
        self.features = FEATURES[check_choice("features", features, FEATURES)]
        self._kinds = [KINDS[kind] for kind in read_kinds(observation)]
        self.parts: dict[str, Part] = {}
        for parts, _ in self._kinds:
            self.parts |= parts(rules, self.features)
        self._state = part_of_layout(state_layout(rules))

    def space(self) -> spaces.Dict:
        mask = {"action_mask": Part((), np.int8, 0, 1, per_move=True)}
        return spaces.Dict({name: self._box(part) for name, part in (mask | self.parts).items()})

    def box(self, name: str) -> spaces.Box:
        """The space of one array."""
        return self._box(self.parts[name])

    def state_space(self) -> spaces.Box:
        return self._box(self._state)

    def _box(self, part: Part) -> spaces.Box:
        shape = (self.actions, *part.shape) if part.per_move else part.shape
        return spaces.Box(part.low, part.high, shape, part.dtype)

    def states(self, games: Array, rows: Array | None = None) -> Array:
        rows = np.arange(len(games)) if rows is None else rows
        states = np.empty((len(rows), *self._state.shape), np.float32)
        write_states(games, rows, states)
        return states

    def fill_secrets(self, games: Array, rows: Array, positions: Array, out: Array) -> None:
        """Write what the stock critic sees of hidden hands, beside the movers' `positions`."""
        named_positions = positions.view(self.features.position)[:, 0]
        describe_secrets(games, rows, named_positions, out.view(SECRETS)[:, 0])

    def allocate(self, count: int, width: int) -> Observation:
        """Room for `count` observations of up to `width` legal moves."""
        out = {}
        for name, part in self.parts.items():
            if part.per_move:
                out[name] = np.zeros((count, width, *part.shape), part.dtype)
            else:
                out[name] = np.empty((count, *part.shape), part.dtype)
        return out

    def fill(
        self, games: Array, turns: Array, rows: Array, starts: Array, out: Observation
    ) -> None:
        """Observe `rows` into `out`, whose per-move arrays have no axis for the game."""
        for _, fill in self._kinds:
            fill(games, turns, rows, starts, out, self.features)

    def observe(
        self, games: Array, turns: Array, rows: Array, threads: int = 1, trim: bool = False
    ) -> Observation:
        """What the seat in each row's turn sees. `trim` drops the moves' rows that none uses.

        A game from a position may need more of those rows than the rules do, and gets them.
        """
        counts = turns[:, COUNT].take(rows)
        width = 0 if trim else self.actions
        if self.indexed:
            width = int(counts.max(initial=width))
        out = self.allocate(len(rows), width)

        def observe_share(share: slice) -> None:
            room = {
                name: out[name][share].reshape(-1, *part.shape) for name, part in self.parts.items()
            }
            self.fill(games, turns, rows[share], np.arange(len(rows[share])) * width, room)

        in_shares(observe_share, len(rows), threads)
        return out | {"action_mask": _masks(width).take(counts, 0)} if self.indexed else out

    def observe_one(self, games: Array, seat: int, to_move: bool) -> Observation:
        """What `seat` sees of an array of one game."""
        if not self.indexed:  # every step of the PettingZoo loop comes here, so it is one call
            out = {name: np.empty(part.shape, part.dtype) for name, part in self.parts.items()}
            observe_flat_one(games, seat, to_move, out["observation"], out["action_mask"])
            return out
        turns = new_turns(1, MAX_MOVES)
        turns[0, SEAT] = seat
        if to_move:
            turns[0, COUNT] = list_moves(games, turns[0, CODES:])
        return row_of(self.observe(games, turns, ONLY_ROW), 0)


def observe(
    view: View, observation: str | Sequence[str] = "flat", features: str = DEFAULT_FEATURES
) -> Observation:
    """What an environment with this `observation` would show the view's seat, as NumPy arrays.

    With `decode`, it lets a policy that was trained in an environment play from views.

    Args:
        view: What one seat knows.
        observation: "flat", or one or more of "moves", "tiles" and "history".
        features: The version of the "moves" features, "v1" or "v2".
    """
    observer = _observer(
        view.rules, read_kinds(observation), check_choice("features", features, FEATURES)
    )
    return observer.observe_one(view._known, view.seat, view.to_move == view.seat)


_observer = functools.lru_cache(maxsize=64)(Observer)


@functools.lru_cache(maxsize=64)
def _masks(width: int) -> Array:
    """The mask for each count of legal moves."""
    return np.tri(width + 1, width, -1, np.int8)


def row_of(batch: Observation, row: int | Array) -> Observation:
    return {name: array[row] for name, array in batch.items()}
