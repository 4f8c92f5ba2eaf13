"""What an agent can do, as its methods tell."""

import copy
import functools
import os
import types
from collections.abc import Callable
from typing import Literal, TypeAlias, TypeVar, cast

from numpy.typing import ArrayLike

from ..batch.players import Agent, BatchAgent
from ..game.game import View
from ..game.moves import Move
from ..inputs.errors import blame
from ..observations.actions import decode, read_actions
from ..observations.parts import Observation
from .by_observations import observe_alone, wants_of

AgentLike: TypeAlias = str | os.PathLike[str] | type | object
"""A name or a path, a class, a function or an object: whatever `load_agent` takes."""

_T = TypeVar("_T")

Method: TypeAlias = Literal["_as_player", "act_batch", "act"]
_METHODS: tuple[Method, ...] = ("_as_player", "act_batch", "act")  # the quickest first


def method_of(agent: object) -> Method | None:
    """The quickest way to ask an object, or a class's objects, for moves; None if it has none."""
    if hasattr(agent, "forward") and not isinstance(agent, type):
        agent = type(agent)  # a torch module may well have a layer called `act`
    offered = [name for name in _METHODS if callable(getattr(agent, name, None))]
    if len(offered) > 1:
        # A subclass that overrides only `act` means to play by it, and not by what it inherits.
        owners = agent.__mro__ if isinstance(agent, type) else (agent, *type(agent).__mro__)
        for owner in owners:
            if own := [name for name in offered if name in getattr(owner, "__dict__", ())]:
                return own[0]
    return offered[0] if offered else None


def is_agent(agent: object) -> bool:
    """Whether this is an object that can play as it is."""
    return not isinstance(agent, type) and method_of(agent) is not None


def as_agent(agent: object) -> Agent | None:
    """An object with `act` as it is; a function or `act_batch` alone, given `act`; else None."""
    if not is_agent(agent):
        return FunctionBot(agent) if callable(agent) and not isinstance(agent, type) else None
    return cast(Agent, agent) if hasattr(agent, "act") else WithAct(cast(BatchAgent, agent))


def name_of(agent: AgentLike) -> str:
    """What to call an agent in results and errors."""
    if isinstance(agent, str | os.PathLike):
        # A file's name may hold bytes that are not text.
        return os.fsdecode(agent).encode(errors="replace").decode()
    if isinstance(agent, type | types.FunctionType | types.MethodType):
        return agent.__name__
    if isinstance(agent, functools.partial):
        return name_of(agent.func)
    is_plain = type(agent).__repr__ is object.__repr__
    lists_layers = "\n" in repr(agent)  # as a network's does
    return type(agent).__name__ if is_plain or lists_layers else repr(agent)


def reset(agent: object, seed: int) -> None:
    if hasattr(agent, "reset"):
        agent.reset(seed)


def close(agent: object) -> None:
    if hasattr(agent, "close"):
        agent.close()


class FunctionBot:
    """A function from a view to a move, as an agent. Any other arguments follow the view."""

    def __init__(
        self, function: Callable[..., Move | str], /, *positional: object, **keywords: object
    ) -> None:
        self._function = function
        self._positional = positional
        self._keywords = keywords

    def __repr__(self) -> str:
        return name_of(self._function)

    def __deepcopy__(self, memo: dict[int, object]) -> "FunctionBot":
        positional, keywords = copy.deepcopy((self._positional, self._keywords), memo)
        return FunctionBot(_copy_function(self._function, memo), *positional, **keywords)

    def act(self, view: View) -> Move | str:
        return self._function(view, *self._positional, **self._keywords)


def _copy_function(function: Callable[..., _T], memo: dict[int, object]) -> Callable[..., _T]:
    """`deepcopy` leaves a function alone, though its closure or defaults may remember a hand."""
    if not isinstance(function, types.FunctionType):
        return copy.deepcopy(function, memo)
    held = [cell.cell_contents for cell in function.__closure__ or ()]
    memo |= {id(each): each for each in held if isinstance(each, types.ModuleType)}
    cells = tuple(types.CellType(copy.deepcopy(each, memo)) for each in held)
    twin = types.FunctionType(function.__code__, function.__globals__, closure=cells)
    twin.__defaults__ = copy.deepcopy(function.__defaults__, memo)
    twin.__kwdefaults__ = copy.deepcopy(function.__kwdefaults__, memo)
    vars(twin).update(vars(function))
    return twin


class WithAct:
    """An agent that has only `act_batch`, with `act(view)` as well."""

    def __init__(self, agent: BatchAgent) -> None:
        self._agent = agent

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):  # such as `__deepcopy__`, which would leave this wrapper out
            raise AttributeError(name)
        return getattr(self._agent, name)

    def __repr__(self) -> str:
        return name_of(self._agent)

    def act_batch(self, observation: Observation) -> ArrayLike:
        return self._agent.act_batch(observation)

    def act(self, view: View) -> Move:
        wants = wants_of(self._agent)
        actions = self.act_batch(observe_alone(view, wants))
        with blame("act_batch"):
            return decode(view, read_actions(actions, 1)[0], wants.kinds)
