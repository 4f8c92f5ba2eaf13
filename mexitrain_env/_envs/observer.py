"""Observations and masks, for one game or many, and their spaces."""

from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from .._engine.compiler import inlined, jit
from .._engine.feature_layout import FEATURE_BOUND, MOVE, POSITION, feature_names
from .._engine.features import describe
from .._engine.match import round_over
from .._engine.single import list_moves
from .._engine.state import Array, Record
from .._reading import check_choice
from .._rules import Rules
from .._view import ONLY_ROW, View
from .actions import count_actions, flat_action, most_moves
from .flat import (
    Layout,
    observation_layout,
    slices_of,
    state_layout,
    write_observation,
    write_states,
)
from .hardware import as_int
from .settings import OBSERVATIONS, Settings

Observation: TypeAlias = dict[str, Array]

POSITION_FEATURES = feature_names(POSITION)
MOVE_FEATURES = feature_names(MOVE)

SEAT, COUNT, CODES = range(3)  # the columns of `new_offers`


class Observer:
    """Makes the observations of one kind under one set of rules. Every array is a new one."""

    def __init__(self, rules: Rules, indexed: bool) -> None:
        self.indexed = indexed
        self.actions = count_actions(rules, indexed)
        self._layout = observation_layout(rules)
        self._state_layout = state_layout(rules)
        self._size = _size_of(self._layout)
        self._most_moves = most_moves(rules)

    def space(self) -> spaces.Dict:
        parts: dict[str, spaces.Space[Any]] = {}
        if self.indexed:
            parts["position"] = _features_space(len(POSITION_FEATURES))
            parts["moves"] = _features_space(self.actions, len(MOVE_FEATURES))
        else:
            parts["observation"] = _space_of(self._layout)
        return spaces.Dict(parts | {"action_mask": spaces.Box(0, 1, (self.actions,), np.int8)})

    def state_space(self) -> spaces.Box:
        return _space_of(self._state_layout)

    def states(self, games: Array) -> Array:
        states = np.empty((len(games), _size_of(self._state_layout)), np.float32)
        write_states(games, states)
        return states

    def allocate(self, count: int) -> Observation:
        """Room for `count` observations, for `fill`."""
        mask = np.empty((count, self.actions), np.int8)
        if not self.indexed:
            return {"observation": np.empty((count, self._size), np.float32), "action_mask": mask}
        position = np.empty((count, len(POSITION_FEATURES)), np.float32)
        moves = np.zeros((count, self.actions, len(MOVE_FEATURES)), np.float32)
        return {"position": position, "moves": moves, "action_mask": mask}

    def fill(self, games: Array, offers: Array, rows: Array, out: Observation, at: int) -> None:
        """Observe `rows` into `out`, from its row `at` on. `offers` is as `new_offers` says."""
        if self.indexed:
            positions = out["position"].view(POSITION).reshape(-1)
            moves = out["moves"].view(MOVE).reshape(-1, self.actions)
            _fill_moves(games, offers, rows, positions, moves, out["action_mask"], at)
        else:
            _fill_flat(games, offers, rows, out["observation"], out["action_mask"], at)

    def observe_one(self, games: Array, seat: int, to_move: bool) -> Observation:
        """What `seat` sees of an array of one game."""
        offers = new_offers(1, self._most_moves)
        offers[0, SEAT] = seat
        if to_move:
            offers[0, COUNT] = list_moves(games, offers[0, CODES:])
        out = self.allocate(1)
        self.fill(games, offers, ONLY_ROW, out, 0)
        return row_of(out, 0)


class Described:
    """What every environment says of itself."""

    def _describe(self, settings: Settings) -> None:
        self._settings = settings
        self._observer = Observer(settings.rules, settings.indexed)
        self.rules = settings.rules
        self.render_mode = settings.render_mode
        self.observation_slices = slices_of(observation_layout(settings.rules))
        self.state_slices = slices_of(state_layout(settings.rules))
        self.position_features = POSITION_FEATURES
        self.move_features = MOVE_FEATURES


def observe(view: View, observation: str = "flat") -> Observation:
    """What an environment would show this seat: for playing a policy that was trained on one."""
    indexed = check_choice("observation", observation, OBSERVATIONS) == "moves"
    observer = Observer(view.rules, indexed)
    return observer.observe_one(view._known, view.seat, view.to_move == view.seat)


def row_of(batch: Observation, row: int | Array) -> Observation:
    return {name: array[row] for name, array in batch.items()}


def new_offers(count: int, most_moves: int) -> Array:
    """For each game: the SEAT that observes, the COUNT of moves offered to it, and their CODES."""
    return np.zeros((count, CODES + most_moves), np.int16)


@inlined
def observe_flat(game: Record, offer: Array, out: Array, mask: Array) -> None:
    seat = as_int(offer[SEAT])
    write_observation(game, seat, out, as_int(0))
    for action in range(len(mask)):
        mask[action] = 0
    for code in offer[CODES : CODES + offer[COUNT]]:
        mask[np.uint64(flat_action(game.table.rules, seat, as_int(code)))] = 1


@jit
def _fill_flat(games: Array, offers: Array, rows: Array, out: Array, masks: Array, at: int) -> None:
    for row in rows:
        observe_flat(games[row], offers[row], out[at], masks[at])
        at += 1


@jit
def _fill_moves(
    games: Array, offers: Array, rows: Array, positions: Array, moves: Array, masks: Array, at: int
) -> None:
    for row in rows:
        game, count = games[row], offers[row, COUNT]
        # A pass offered after the end is no move of the game, so it has no features.
        codes = offers[row][CODES : CODES + (0 if round_over(game) else count)]
        describe(game, int(offers[row, SEAT]), codes, positions[at], moves[at])
        for action in range(masks.shape[1]):
            masks[at, action] = action < count
        at += 1


def _size_of(layout: Layout) -> int:
    return sum(size for size, _ in layout.values())


def _space_of(layout: Layout) -> spaces.Box:
    high = np.concatenate([np.full(size, most, np.float32) for size, most in layout.values()])
    return spaces.Box(np.zeros_like(high), high)


def _features_space(*shape: int) -> spaces.Box:
    return spaces.Box(-FEATURE_BOUND, FEATURE_BOUND, shape, np.float32)
