"""Seats an agent that has `act_batch`: in a batch, or where one view at a time is the custom."""

import contextlib
import threading
from typing import Any

import numpy as np

from .._batch.batch import new_turns
from .._batch.loop import CODES, COUNT, SEAT
from .._batch.players import BatchAgent, is_batch_agent
from .._compiler.jit import jit
from .._compiler.records import Array
from .._engine.match import game_moves
from .._engine.state import new_games
from .._features.registry import DEFAULT_FEATURES
from .._game.moves import Move
from .._game.view import View, require_turn
from .._input.errors import blame
from .._rules import Rules, most_moves
from .actions import decode, find_moves, read_actions
from .observations.observer import Observer, observe
from .observations.parts import Observation, read_kinds


class BatchPlayer:
    """A `Player` that shows `agent` observations, one call at a time, and checks its answers."""

    def __init__(self, agent: BatchAgent, *rule_sets: Rules) -> None:
        self.agent = agent
        self._lock = (
            contextlib.nullcontext() if hasattr(agent, "_thread_safe") else threading.Lock()
        )
        self._trim = bool(getattr(agent, "trim", False))
        self._rule_sets = tuple(dict.fromkeys(rule_sets))
        self._observers = [Observer(rules, *_reads(agent)) for rules in self._rule_sets]
        self._packed = [new_games(rules, 1)["table"]["rules"] for rules in self._rule_sets]
        self._most_moves = max(map(most_moves, rule_sets))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.agent, *self._rule_sets)

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        turns = new_turns(len(games), self._most_moves)
        _list_turns(games, rows, turns)
        for observer, packed in zip(self._observers, self._packed, strict=True):
            own = rows if len(self._packed) == 1 else rows[games["table"]["rules"][rows] == packed]
            if len(own):
                moves[own] = self._ask(observer, games, turns, own)

    def _ask(self, observer: Observer, games: Array, turns: Array, rows: Array) -> Array:
        observation = observer.observe(games, turns, rows, trim=self._trim)
        observation["seat"] = turns[rows, SEAT].astype(np.int64)
        with self._lock:
            actions = self.agent.act_batch(observation)
        moves = np.empty(len(rows), np.int64)
        with blame(f"{type(self.agent).__name__}.act_batch"):
            find_moves(games[rows[0] :], turns[rows], actions, observer.indexed, True, moves)
        return moves


class _OneAtATime:
    """A `BatchAgent` with `act(view)` as well."""

    def __init__(self, agent: BatchAgent) -> None:
        self.agent = agent
        self.observation, self.features = _reads(agent)
        self.trim = getattr(agent, "trim", False)

    def __repr__(self) -> str:
        plain = type(self.agent).__repr__ is object.__repr__
        return type(self.agent).__name__ if plain else repr(self.agent)

    def reset(self, seed: int) -> None:
        getattr(self.agent, "reset", lambda seed: None)(seed)

    def act_batch(self, observation: Observation) -> Any:
        return self.agent.act_batch(observation)

    def act(self, view: View) -> Move:
        return act_alone(self, view)


def act_alone(agent: BatchAgent, view: View) -> Move:
    """The agent's move for one view, asked as a batch of one."""
    kinds = _reads(agent)[0]
    actions = agent.act_batch(observe_alone(agent, view))
    with blame("act_batch"):
        return decode(view, read_actions(actions, 1)[0], kinds)


def observe_alone(agent: BatchAgent, view: View) -> Observation:
    require_turn(view)
    seen = observe(view, *_reads(agent)) | {"seat": np.array(view.seat, np.int64)}
    return {name: array[None] for name, array in seen.items()}


def as_agent(agent: Any) -> Any:
    """`agent` itself, unless it lacks `act(view)` and `act_batch` can stand in for that."""
    return _OneAtATime(agent) if is_batch_agent(agent) and not hasattr(agent, "act") else agent


def _reads(agent: object) -> tuple[tuple[str, ...], str]:
    kinds = read_kinds(getattr(agent, "observation", "moves"))
    # A network may well have a layer of this name.
    features = getattr(agent, "features", None)
    return kinds, features if isinstance(features, str) else DEFAULT_FEATURES


@jit
def _list_turns(games: Array, rows: Array, turns: Array) -> None:
    for row in rows:
        turns[row, SEAT] = games[row].table.seat
        turns[row, COUNT] = game_moves(games[row], turns[row, CODES:])
