"""Seats an agent that has `act_batch`: in a batch, or where one view at a time is the custom."""

import contextlib
import threading
import weakref
from typing import Any

import numpy as np

from ..batch.batch import Batch, new_turns
from ..batch.loop import CODES, COUNT, SEAT
from ..batch.players import Agent, BatchAgent, is_agent
from ..compiler.jit import jit
from ..compiler.records import Array
from ..engine.options import Rules, most_moves
from ..engine.state import new_games
from ..features.registry import DEFAULT_FEATURES
from ..game.game import View, without_needless_moves
from ..game.moves import Move
from ..game.view import require_turn
from ..inputs.errors import blame
from ..knowledge.app_moves import sensible_moves
from ..observations.actions import decode, find_moves, read_actions
from ..observations.observer import Observer, observe
from ..observations.parts import Observation, read_kinds

_LOCKS: "weakref.WeakValueDictionary[int, threading.RLock]" = weakref.WeakValueDictionary()
_FINDING_A_LOCK = threading.Lock()
_TRIAL_ROUNDS = 8


def lock_of(agent: object) -> "threading.RLock":
    """The one lock of a user's object, in however many seats and threads it plays."""
    with _FINDING_A_LOCK:
        return _LOCKS.setdefault(id(agent), threading.RLock())


class StatelessAgent:
    """The base of our own agents with `act_batch`, whose answer depends on the observation alone.

    So threads may share one, and it can be tried at a table before it is seated there.
    """

    tables: frozenset[Rules] = frozenset()  # at which it has been tried

    def observe(self, view: View) -> Observation:
        """The view as a batch of one."""
        return _observe_alone(view, *_reads(self))


class BatchPlayer:
    """A `Player` that shows `agent` observations, one call at a time, and checks its answers."""

    def __init__(self, agent: BatchAgent, *rule_sets: Rules) -> None:
        self.agent = agent = agent._agent if isinstance(agent, _OneAtATime) else agent
        stateless = isinstance(agent, StatelessAgent)
        self._lock = contextlib.nullcontext() if stateless else lock_of(agent)
        trim = getattr(agent, "trim", False)
        self._trim = not callable(trim) and bool(trim)  # a method may well have this name
        self._rule_sets = tuple(dict.fromkeys(rule_sets))
        self._observers = [Observer(rules, *_reads(agent)) for rules in self._rule_sets]
        self._packed = [new_games(rules, 1)["table"]["rules"] for rules in self._rule_sets]
        self._most_moves = max(map(most_moves, rule_sets))
        if isinstance(agent, StatelessAgent):
            for rules in set(rule_sets) - agent.tables:
                self._try_table(rules)
                agent.tables |= {rules}

    def _try_table(self, rules: Rules) -> None:
        trial = Batch([rules], _TRIAL_ROUNDS, [self])
        trial.seating[:] = 0
        trial.begin(trial.rows, seeds=trial.rows)
        table = f"{rules.num_players} players and a double-{rules.highest_double} set"
        with blame(f"cannot play these rules, with {table}"):
            trial.play(trial.rows)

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
    """A `BatchAgent` with `act(view)` as well. Saved runs hold this class's name."""

    def __init__(self, agent: BatchAgent) -> None:
        self._agent = agent
        self.observation, self.features = _reads(agent)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # such as `__deepcopy__`, which would leave this wrapper out
            raise AttributeError(name)
        return getattr(self._agent, name)

    def __repr__(self) -> str:
        plain = type(self._agent).__repr__ is object.__repr__ or "\n" in repr(self._agent)
        return type(self._agent).__name__ if plain else repr(self._agent)

    def reset(self, seed: int) -> None:
        getattr(self._agent, "reset", lambda seed: None)(seed)

    def act_batch(self, observation: Observation) -> Any:
        return self._agent.act_batch(observation)

    def act(self, view: View) -> Move:
        actions = self.act_batch(_observe_alone(view, self.observation, self.features))
        with blame("act_batch"):
            return decode(view, read_actions(actions, 1)[0], self.observation)


def as_agent(agent: Any) -> Agent | None:
    """An object with `act` as it is; one with only `act_batch`, given `act`; for others None."""
    if not is_agent(agent):
        return None
    return agent if hasattr(agent, "act") else _OneAtATime(agent)


def _observe_alone(view: View, kinds: tuple[str, ...], features: str) -> Observation:
    require_turn(view)
    view = without_needless_moves(view)
    seen = observe(view, kinds, features) | {"seat": np.array(view.seat, np.int64)}
    return {name: array[None] for name, array in seen.items()}


def _reads(agent: object) -> tuple[tuple[str, ...], str]:
    kinds = read_kinds(getattr(agent, "observation", "moves"))
    # A network may well have a layer of this name.
    features = getattr(agent, "features", None)
    return kinds, features if isinstance(features, str) else DEFAULT_FEATURES


@jit
def _list_turns(games: Array, rows: Array, turns: Array) -> None:
    for row in rows:
        turns[row, SEAT] = games[row].table.seat
        turns[row, COUNT] = sensible_moves(games[row], turns[row, CODES:])
