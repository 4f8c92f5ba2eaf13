"""The base of the built-in agents, which choose for one view or many games by the same code."""

import abc

import numpy as np

from mexitrain_env import IllegalMoveError, InputError, Move, View
from mexitrain_env._engine.state import MAX_SEATS, Array
from mexitrain_env._errors import quote
from mexitrain_env._moves import move_from_code
from mexitrain_env._reading import check_seed
from mexitrain_env._view import ONLY_ROW


class CompiledAgent(abc.ABC):
    """Implements the environments' `BatchAgent` protocol."""

    def __init__(self, seed: int | None = None) -> None:
        self.reset(seed)

    def reset(self, seed: int | None = None) -> None:
        self._luck = np.full((1, MAX_SEATS), check_seed(seed), np.uint64)

    def act(self, view: View) -> Move:
        require_turn(view)
        moves = np.empty(1, np.int64)
        self._choose(view._known, ONLY_ROW, self._luck, moves)
        return move_from_code(int(moves[0]))

    @abc.abstractmethod
    def _choose(self, games: Array, rows: Array, luck: Array, moves: Array) -> None: ...


def require_turn(view: View) -> None:
    if not isinstance(view, View):
        raise InputError(f"an agent needs a View, from game.view(seat), not {quote(view)}")
    if not view.legal_moves:
        raise IllegalMoveError(f"seat {view.seat} has no move to make: it is not its turn")
