"""The entry points that play an agent, straight from the bytes that `pack_weights` wrote."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.np.arrayobj import np_cfarray

from mexitrain_agents._players.policy import Weights, Workspace, score_moves
from mexitrain_agents._web.module import CHICKENFOOT_AT, HEADER
from mexitrain_env._internal import Array, Doubles, game_moves, jit

intrinsic: Any = _intrinsic


@jit
def score(
    games: Array, weights: Array, codes: Array, logits: Array, position: Array, moves: Array
) -> int:
    """Write the legal moves and their logits, and return their count.

    `position` and `moves` are room for the features, and their type chooses the version.
    """
    position_row = _floats(position, 0, (position.itemsize // 4,))
    move_rows = _floats(moves, 0, (len(moves), moves.itemsize // 4))
    chickenfoot = games[0].table.rules.doubles == Doubles.CHICKENFOOT
    at = int(weights[CHICKENFOOT_AT]) if chickenfoot else HEADER
    network = _network(weights, at, len(position_row), move_rows.shape[1])
    count = game_moves(games[0], codes)
    space = Workspace(position, moves, position_row, move_rows, logits)
    score_moves(network, games[0], codes[:count], space)
    return count


@jit
def _network(weights: Array, at: int, position_size: int, move_size: int) -> Weights:
    context, first, second = int(weights[at]), int(weights[at + 1]), int(weights[at + 2])
    position = _floats(weights, at + 3, (position_size, context))
    position_bias = _floats(position, position.size, (context,))
    situation = _floats(position_bias, context, (context, first))
    situation_bias = _floats(situation, situation.size, (first,))
    move = _floats(situation_bias, first, (move_size, first))
    hidden = _floats(move, move.size, (first, second))
    hidden_bias = _floats(hidden, hidden.size, (second,))
    last = _floats(hidden_bias, second, (second, 1))
    return Weights(
        position, position_bias, situation, situation_bias, move, hidden, hidden_bias, last
    )


@intrinsic
def _floats(_: Any, array: Any, skipped: Any, shape: Any) -> Any:
    """The memory from `skipped` floats into `array`, as float32 of this shape."""
    result = types.Array(types.float32, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = context.get_value_type(types.CPointer(types.float32))
        data = builder.bitcast(context.make_array(array)(context, builder, args[0]).data, floats)
        start = cgutils.gep(builder, data, args[1])
        return np_cfarray(context, builder, result(types.voidptr, shape), (start, args[2]))

    return result(array, types.int64, shape), emit
