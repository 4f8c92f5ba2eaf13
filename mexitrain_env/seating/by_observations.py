"""Asks an agent that has `act_batch`: it is shown observations, and its actions are checked."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..batch.batch import new_turns
from ..batch.loop import CODES, COUNT, SEAT
from ..batch.players import BatchAgent, SlowPlayer
from ..compiler.jit import jit
from ..compiler.records import Array
from ..engine.options import Rules, most_moves
from ..engine.state import new_games
from ..features.registry import DEFAULT_FEATURES
from ..game.game import View, without_needless_moves
from ..game.view import require_turn
from ..inputs.errors import blame
from ..knowledge.app_moves import sensible_moves
from ..observations.actions import find_moves
from ..observations.observer import Observer, observe
from ..observations.parts import Observation, read_kinds
from .chance import Guard


class Wants(NamedTuple):
    """The observations that an agent asks for."""

    kinds: tuple[str, ...]
    features: str
    trim: bool


def wants_of(agent: object) -> Wants:
    # A network may well have a layer called `features`, or a method called `trim`.
    features = getattr(agent, "features", None)
    trim = getattr(agent, "trim", False)
    return Wants(
        kinds=read_kinds(getattr(agent, "observation", "moves")),
        features=features if isinstance(features, str) else DEFAULT_FEATURES,
        trim=not callable(trim) and bool(trim),
    )


def observe_alone(view: View, wants: Wants) -> Observation:
    """The view as a batch of one."""
    require_turn(view)
    view = without_needless_moves(view)
    seen = observe(view, wants.kinds, wants.features) | {"seat": np.array(view.seat, np.int64)}
    return {name: array[None] for name, array in seen.items()}


class BatchPlayer(SlowPlayer):
    """One object, asked for all its rows at once. Rows with other rules get another call."""

    def __init__(
        self, agent: BatchAgent, rule_sets: Sequence[Rules], guard: Guard = contextlib.nullcontext
    ) -> None:
        self.agent = agent
        self._guard = guard
        self._rule_sets = tuple(dict.fromkeys(rule_sets))
        kinds, features, self._trim = wants_of(agent)
        self._observers = [Observer(rules, kinds, features) for rules in self._rule_sets]
        self._packed_rules = [new_games(rules, 1)["table"]["rules"] for rules in self._rule_sets]
        self._most_moves = max(map(most_moves, rule_sets))

    def __reduce__(self) -> tuple[type, tuple[BatchAgent, Sequence[Rules]]]:
        return type(self), (self.agent, self._rule_sets)

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        turns = new_turns(len(games), self._most_moves)
        _list_turns(games, rows, turns)
        is_mixed = len(self._observers) > 1
        for observer, rules in zip(self._observers, self._packed_rules, strict=True):
            own = rows[games["table"]["rules"][rows] == rules] if is_mixed else rows
            if len(own):
                moves[own] = self._ask(observer, games, turns, own)

    def _ask(self, observer: Observer, games: Array, turns: Array, rows: Array) -> Array:
        observation = observer.observe(games, turns, rows, trim=self._trim)
        observation["seat"] = turns[rows, SEAT].astype(np.int64)
        with self._guard():
            actions = self.agent.act_batch(observation)
        moves = np.empty(len(rows), np.int64)
        with blame(f"{type(self.agent).__name__}.act_batch"):
            find_moves(games[rows[0] :], turns[rows], actions, observer.indexed, True, moves)
        return moves


@jit
def _list_turns(games: Array, rows: Array, turns: Array) -> None:
    for row in rows:
        turns[row, SEAT] = games[row].table.seat
        turns[row, COUNT] = sensible_moves(games[row], turns[row, CODES:])
