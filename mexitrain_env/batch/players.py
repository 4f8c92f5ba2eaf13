"""The kinds of agent, and what a batch asks of each."""

from typing import Any, Protocol, TypeGuard, runtime_checkable

import numpy as np

from ..compiler.records import Array
from ..engine.options import MAX_SEATS
from ..engine.state import ONLY_ROW
from ..game.game import View
from ..game.moves import Move, move_from_code
from ..game.view import require_turn
from ..inputs.values import check_seed


@runtime_checkable
class Agent(Protocol):
    """Any player: an object whose `act(view)` returns a legal `Move`, or its text.

    It may also have `reset(seed)`, which is called before each match.
    """

    def act(self, view: View) -> Move | str: ...


class BatchAgent(Protocol):
    """A player of many games at once, which is shown observations and nothing else.

    `act_batch` gets a dict of NumPy arrays, as `BatchEnv` gives them, and returns an action for
    each row. The attribute `observation` names what it reads, "moves" by default. With
    `trim = True` the rows for moves past the widest decision are cut off, which is faster.
    """

    def act_batch(self, observation: dict[str, Array]) -> Any: ...


class Player(Protocol):
    """An agent as a batch seats it. It is shown whole games, so only our own code may be one."""

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        """For each of `rows` (int64), write the mover's choice to `moves[row]` (int64).

        `streams[row, seat]` (uint64) is that seat's random state. It starts as the seed that
        `reset` would get, and a forced move leaves it alone, so this and `act` play alike.
        Calls on different rows may run at once, in different threads.
        """


class CompiledAgent(Player):
    """The base of the built-in agents, which choose for one view or many games by the same code."""

    def __init__(self, seed: int | None = None) -> None:
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        """Fix the random choices that follow."""
        self._streams = np.full((1, MAX_SEATS), check_seed(seed), np.uint64)

    def act(self, view: View) -> Move:
        """The move that this agent makes for the view's seat."""
        require_turn(view)
        return choose_move(self, view._known, self._streams)


def is_agent(agent: object) -> bool:
    """Whether this is an object that can play as it is, by `act` or `act_batch`."""
    return not isinstance(agent, type) and (isinstance(agent, Agent) or is_batch_agent(agent))


def is_compiled(agent: object) -> TypeGuard[CompiledAgent]:
    """Whether `agent` may be shown whole games. A subclass that moves its own way may not."""
    owner = _owner(agent, "act", "act_batch", "_choose")
    return isinstance(agent, CompiledAgent) and CompiledAgent in getattr(owner, "__bases__", ())


def is_batch_agent(agent: object) -> TypeGuard[BatchAgent]:
    """Whether `agent`, an object or a class, has an `act_batch` that no later `act` overrides."""
    return "act_batch" in vars(_owner(agent, "act", "act_batch"))


def _owner(agent: object, *methods: str) -> object:
    """The object itself, or else its nearest class, that defines any of `methods`."""
    owners = agent.__mro__ if isinstance(agent, type) else (agent, *type(agent).__mro__)
    return next(
        (o for o in owners if any(m in getattr(o, "__dict__", ()) for m in methods)), object
    )


def choose_move(player: Player, games: Array, streams: Array) -> Move:
    """The player's move in an array of one game."""
    moves = np.empty(1, np.int64)
    player._choose(games, ONLY_ROW, streams, moves)
    return move_from_code(int(moves[0]))
