"""What the environments ask of an opponent, and how they find one by name."""

import importlib.metadata
import os
from typing import Any, Protocol, TypeGuard, runtime_checkable

from ._engine.state import Array
from ._errors import InputError, quote
from ._moves import Move
from ._view import View

ENTRY_POINT_GROUP = "mexitrain_env.opponents"


@runtime_checkable
class Agent(Protocol):
    """Any player. It may also have `reset(seed)`, which is called before each match."""

    def act(self, view: View) -> Move | str: ...


@runtime_checkable
class BatchAgent(Agent, Protocol):
    """A built-in player, which can also move in many engine games at once."""

    def _choose(self, games: Array, rows: Array, luck: Array, moves: Array) -> None:
        """For each of `rows` (int64), write the mover's choice to `moves[row]` (int64).

        `luck[row, seat]` (uint64) is that seat's random stream. It starts as the seed that
        `reset` would get, and a forced move leaves it alone, so this and `act` play alike.
        Calls on different rows may run at once, in different threads.
        """


def is_batch_agent(agent: Agent) -> TypeGuard[BatchAgent]:
    """Whether `agent` may be shown whole games.

    A user's bot may happen to have a `_choose`, or may subclass a built-in and replace its `act`.
    """
    author = getattr(getattr(type(agent), "act", None), "__module__", None) or ""
    return isinstance(agent, BatchAgent) and author.startswith("mexitrain_agents.")


def resolve_opponent(opponent: Any) -> Agent:
    """The agent itself, or the one that a name or path stands for."""
    if isinstance(opponent, str | os.PathLike):
        for loader in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP, name="load"):
            return loader.load()(opponent)
        raise InputError(f"cannot look up {quote(opponent)}: mexitrain is not installed with pip")
    if isinstance(opponent, type) or not isinstance(opponent, Agent):
        raise InputError(
            f"an opponent is a name, a path or an object with act(view), not {quote(opponent)}"
        )
    return opponent
