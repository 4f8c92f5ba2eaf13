"""`player_for`, by which the arena, `play_out`, the environments and training all seat agents.

Our own agents have no memory, so one plays any number of seats. A user's is copied as `copies.py`
says, and is asked through `by_views.py` or `by_observations.py`.
"""

import copy
import functools
import importlib.metadata
import os
import weakref
from collections.abc import Callable
from typing import Protocol, cast

from ..batch.batch import Batch
from ..batch.players import Agent, BatchAgent, Player
from ..compiler.records import Array
from ..inputs.errors import InputError, quote
from .by_observations import BatchPlayer
from .by_views import ByViews, LocalBots
from .chance import borrowed_generators, seed_generators
from .copies import Copies, Copy
from .interfaces import AgentLike, close, is_agent, method_of, name_of, reset

ENTRY_POINT_GROUP = "mexitrain_env.opponents"

# Who has seated each of the users' own objects, by the object's id. Gymnasium and SB3 hand one
# object to many environments.
_SEATED: "weakref.WeakValueDictionary[int, UserAgent]" = weakref.WeakValueDictionary()


class Prepared(Protocol):
    """An agent that is ready to be seated in any number of batches."""

    def _as_player(self, batch: Batch) -> Player: ...


def player_for(agent: AgentLike, batch: Batch) -> Player:
    """The player that fills this agent's seats in `batch`."""
    return prepare(agent)._as_player(batch)


def prepare(agent: AgentLike, in_environment: bool = False) -> Prepared:
    """Load and check an agent once, for many calls of `player_for`."""
    loaded = agent
    if not is_agent(agent):
        with borrowed_generators(in_turn=not in_environment):
            loaded = _loader()(agent)
    if method_of(loaded) == "_as_player":
        return cast(Prepared, loaded)
    return UserAgent(agent, loaded, in_environment)


@functools.cache
def _loader() -> Callable[[AgentLike], Agent]:
    """The agents' package knows the names, and this one must not import it."""
    for loader in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP, name="load"):
        return loader.load()
    raise InputError("cannot look up agents by name: mexitrain is not installed with pip")


class UserAgent:
    """Makes a user's agents in this process: anew from a name or a class, or else as copies.

    An environment gives one seat to the user's own object, and lets other environments' threads
    run beside it. Elsewhere that object never plays, so that it starts each run unchanged.
    """

    def __init__(self, source: AgentLike, loaded: object, in_environment: bool) -> None:
        self.name = name_of(source)
        self.in_batches = method_of(loaded) == "act_batch"
        self._source = source
        self._guard = functools.partial(borrowed_generators, in_turn=not in_environment)
        self._is_named = isinstance(source, str | os.PathLike | type)
        self._pattern = None if self._is_named else _copy_of(loaded)
        self._is_shared = self._pattern is loaded
        self._may_seat_source = in_environment and loaded is source
        if self._is_named:
            close(loaded)

    def _as_player(self, batch: Batch) -> Player:
        new_copy = functools.partial(self._new_copy, batch)
        return Copies(batch, self.name, new_copy, self._guard, self._is_shared)

    def _new_copy(self, batch: Batch) -> Copy:
        if self.in_batches:
            return _BatchCopy(batch, self)
        return ByViews(batch, LocalBots(self.make, self.discard))

    def make(self) -> Agent:
        if self._is_named:
            return _loader()(self._source)
        if self._may_seat_source and id(self._source) not in _SEATED:
            _SEATED[id(self._source)] = self
            self._may_seat_source = False
            return cast(Agent, self._source)
        return cast(Agent, _copy_of(self._pattern))

    def discard(self, agent: object) -> None:
        """Close an agent that `make` made. The user's own is only freed for other games."""
        if agent is self._source:
            _SEATED.pop(id(agent), None)
        else:
            close(agent)


def _copy_of(agent: object) -> object:
    try:
        return copy.deepcopy(agent)
    except Exception as error:
        raise InputError(
            f"each seat needs its own {name_of(agent)}, but it cannot be copied ({quote(error)}); "
            "pass its class instead"
        ) from None


class _BatchCopy:
    """One object with `act_batch`. It is reset whenever it sits down to new episodes."""

    def __init__(self, batch: Batch, agent: UserAgent) -> None:
        self._batch = batch
        self._agent = agent
        self._player: BatchPlayer | None = None
        self._seed = 0
        self._answers = 0  # since it was reset

    def begin(self, rows: Array, seats: Array, seeds: Array) -> None:
        self._seed = int(seeds[0])
        self._answers = 0
        if not self._player:
            seed_generators(self._seed, call=-1)
            self._player = BatchPlayer(cast(BatchAgent, self._agent.make()), self._batch.rule_sets)
        seed_generators(self._seed)
        reset(self._player.agent, self._seed)

    def move(self, rows: Array) -> None:
        assert self._player
        batch = self._batch
        self._answers += 1
        seed_generators(self._seed, self._answers)
        self._player._choose(batch.games, rows, batch.streams, batch.moves)

    def close(self) -> None:
        if self._player:
            self._agent.discard(self._player.agent)
