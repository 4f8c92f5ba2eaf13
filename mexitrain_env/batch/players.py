"""The kinds of agent that users write, and the players that a batch asks for moves."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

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

    def act(self, view: View) -> Move | str:
        """The move to make.

        Args:
            view: What the seat to move knows.
        """


class BatchAgent(Protocol):
    """A player of many games at once, which is shown observations and nothing else.

    The attribute `observation` names what it reads, "moves" by default. With `trim = True` the
    rows for moves past the widest decision are cut off, which is faster.
    """

    def act_batch(self, observation: dict[str, Array]) -> ArrayLike:
        """An action for each row.

        Args:
            observation: NumPy arrays with a row for each game, as `BatchEnv` gives them.
        """


class Player(Protocol):
    """An agent as a batch seats it. It is shown whole games, so only our own code may be one."""

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        """For each of `rows` (int64), write the mover's choice to `moves[row]` (int64).

        `streams[row, seat]` (uint64) is that seat's random state. It starts as the seed that
        `reset` would get, and a forced move leaves it alone, so this and `act` play alike.
        Calls on different rows may run at once, in different threads.
        """


class SlowPlayer:
    """A player whose every call is costly, so a batch first lets the others play all they can."""

    def take_seats(self, index: int) -> None:
        """Get ready for any episodes that have begun. The batch's seating knows it by `index`."""

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        raise NotImplementedError

    def start_afresh(self) -> None:
        """Every row is about to be dealt from a given seed, and the past must not count."""

    def close(self) -> None:
        """End the agents and processes that it made."""


class CompiledAgent:
    """The base of the built-in agents, which choose for one view or many games by the same code."""

    def __init__(self, seed: int | None = None) -> None:
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        """Fix the random choices that follow.

        Args:
            seed: Random if omitted.
        """
        self._streams = np.full((1, MAX_SEATS), check_seed(seed), np.uint64)

    def act(self, view: View) -> Move:
        """The move that this agent makes.

        Args:
            view: What the seat to move knows.
        """
        require_turn(view)
        return choose_move(self, view._known, self._streams)

    def _as_player(self, batch: object) -> Player:
        return self

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        raise NotImplementedError


def choose_move(player: Player, games: Array, streams: Array) -> Move:
    """The player's move in an array of one game."""
    moves = np.empty(1, np.int64)
    player._choose(games, ONLY_ROW, streams, moves)
    return move_from_code(int(moves[0]))
