"""`player_for`, by which the arena, `play_out`, the environments and training all seat agents.

Our own agents have no memory, so one plays any number of seats. A user's is copied as `copies.py`
says, and is asked through `by_views.py` or `by_observations.py`.
"""

import contextlib
import copy
import functools
import importlib.metadata
import os
import weakref
from collections.abc import Callable, Iterator
from typing import Protocol, cast

from ..batch.batch import Batch
from ..batch.players import Agent, BatchAgent, Player
from ..compiler.records import Array
from ..inputs.errors import InputError, quote
from .by_observations import BatchPlayer
from .by_views import ByViews, LocalBots
from .chance import Guard, borrowed_generators, seed_generators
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
    make = (lambda: agent) if is_agent(agent) else _maker_of()(agent)
    with borrowed_generators(in_turn=not in_environment):
        loaded = make()
    if method_of(loaded) == "_as_player":
        return cast(Prepared, loaded)
    is_named = isinstance(agent, str | os.PathLike | type)
    return UserAgent(name_of(agent), loaded, make if is_named else None, in_environment)


@functools.cache
def _maker_of() -> Callable[[AgentLike], Callable[[], object]]:
    """`maker_of` in the agents' `players/loading.py`, which this package must not import."""
    for entry_point in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP, name="maker"):
        return entry_point.load()
    raise InputError("cannot look up agents by name: install mexitrain with pip")


class UserAgent:
    """Makes a user's agents in this process: by `make_anew` if there is one, or else as copies.

    An environment gives one seat to the user's own object, and lets other environments' threads
    run beside it. Elsewhere that object never plays, so that it starts each run unchanged.
    """

    def __init__(
        self,
        name: str,
        loaded: object,
        make_anew: Callable[[], object] | None,
        in_environment: bool,
    ) -> None:
        self.name = name
        self.in_batches = method_of(loaded) == "act_batch"
        self._has_reset = hasattr(loaded, "reset")
        # An environment borrows the generators itself, once for all the calls of a step.
        in_turn = functools.partial(borrowed_generators, in_turn=True)
        self.guard: Guard = contextlib.nullcontext if in_environment else in_turn
        self._own = None  # the user's object, if that may play
        self._is_shared = False
        if make_anew:
            close(loaded)
            self._make_anew = make_anew
        else:
            pattern = _copy_of(loaded)
            self._make_anew = functools.partial(_copy_of, pattern)
            self._is_shared = pattern is loaded
            if in_environment or self._is_shared:
                self._own = loaded

    def _as_player(self, batch: Batch) -> Player:
        new_copy = functools.partial(self._new_copy, batch)
        return Copies(batch, self.name, new_copy, self._is_shared, self._has_reset)

    def _new_copy(self, batch: Batch) -> Copy:
        if self.in_batches:
            return _BatchCopy(batch, self)
        return ByViews(batch, LocalBots(self.make, self.discard), self.guard)

    def make(self) -> Agent:
        if self._own is None or id(self._own) in _SEATED:
            return cast(Agent, self._make_anew())
        _SEATED[id(self._own)] = self
        return cast(Agent, self._own)

    def discard(self, agent: object) -> None:
        """Close an agent that `make` made. The user's own is only freed for other games."""
        if agent is self._own:
            _SEATED.pop(id(agent), None)
        else:
            close(agent)


def is_shared(agent: object) -> bool:
    """Whether its `__deepcopy__` asks for one object to fill every seat."""
    return (
        hasattr(agent, "__deepcopy__") and not isinstance(agent, type) and _copy_of(agent) is agent
    )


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
        with self._agent.guard():
            if not self._player:
                seed_generators(self._seed, call=-1)
                agent = cast(BatchAgent, self._agent.make())
                self._player = BatchPlayer(agent, self._batch.rule_sets, self._answering)
            seed_generators(self._seed)
            reset(self._player.agent, self._seed)

    def move(self, rows: Array) -> None:
        assert self._player
        batch = self._batch
        self._player._choose(batch.games, rows, batch.streams, batch.moves)

    @contextlib.contextmanager
    def _answering(self) -> Iterator[None]:
        """Only `act_batch` waits its turn, so other workers make their observations meanwhile."""
        self._answers += 1
        with self._agent.guard():
            seed_generators(self._seed, self._answers)
            yield

    def close(self) -> None:
        if self._player:
            self._agent.discard(self._player.agent)
