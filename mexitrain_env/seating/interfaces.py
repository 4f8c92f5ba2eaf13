"""What an agent can do, as its methods tell."""

import os
from typing import Literal, TypeAlias, cast

from numpy.typing import ArrayLike

from ..batch.players import Agent, BatchAgent
from ..game.game import View
from ..game.moves import Move
from ..inputs.errors import blame
from ..observations.actions import decode, read_actions
from ..observations.parts import Observation
from .by_observations import observe_alone, wants_of

AgentLike: TypeAlias = str | os.PathLike[str] | type | object
"""A name or a path, a class, or an object: whatever `load_agent` takes."""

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
    """An object with `act` as it is; one with only `act_batch`, given `act`; for others None."""
    if not is_agent(agent):
        return None
    return cast(Agent, agent) if hasattr(agent, "act") else WithAct(cast(BatchAgent, agent))


def name_of(agent: AgentLike) -> str:
    """What to call an agent in results and errors."""
    if isinstance(agent, str | os.PathLike):
        # A file's name may hold bytes that are not text.
        return os.fsdecode(agent).encode(errors="replace").decode()
    if isinstance(agent, type):
        return agent.__name__
    is_plain = type(agent).__repr__ is object.__repr__
    lists_layers = "\n" in repr(agent)  # as a network's does
    return type(agent).__name__ if is_plain or lists_layers else repr(agent)


def reset(agent: object, seed: int) -> None:
    if hasattr(agent, "reset"):
        agent.reset(seed)


def close(agent: object) -> None:
    if hasattr(agent, "close"):
        agent.close()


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
