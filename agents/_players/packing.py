"""A policy's weights in one array, which is how search and WebAssembly take them.

The array is all float32. It begins with the version of the features, its own length, and where the
network for chickenfoot begins. A network is its three widths, then the tensors of `Weights`.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic
from numba.np.arrayobj import np_cfarray

from mexitrain_env._internal import Array, Doubles, Record, jit

from .._formats.policy_file import PolicyFile, networks_of, widths_of
from .policy import Weights, Workspace, arrange

intrinsic: Any = _intrinsic

_CHICKENFOOT_AT, _HEADER = 2, 3


def pack_networks(file: PolicyFile) -> bytes:
    networks = [
        np.concatenate([widths_of(network), *(tensor.ravel() for tensor in arrange(network))])
        for network in networks_of(file.weights)
    ]
    length = _HEADER + sum(map(len, networks))
    version = int(file.features_name.removeprefix("v"))
    header = [version, length, length - len(networks[-1])]
    return np.concatenate([header, *networks]).astype("<f4").tobytes()


@jit
def workspace_in(position: Array, moves: Array, logits: Array) -> Workspace:
    """`position` and `moves` are room for the features, and their type chooses the version."""
    position_row = floats_at(position, 0, (position.itemsize // 4,))
    move_rows = floats_at(moves, 0, (len(moves), moves.itemsize // 4))
    return Workspace(position, moves, position_row, move_rows, logits)


@jit
def network_in(weights: Array, game: Record, space: Workspace) -> Weights:
    """The network that plays `game`."""
    chickenfoot = game.table.rules.doubles == Doubles.CHICKENFOOT
    at = int(weights[_CHICKENFOOT_AT]) if chickenfoot else _HEADER
    context, first, second = int(weights[at]), int(weights[at + 1]), int(weights[at + 2])
    position = floats_at(weights, at + 3, (len(space.position_row), context))
    position_bias = floats_at(position, position.size, (context,))
    situation = floats_at(position_bias, context, (context, first))
    situation_bias = floats_at(situation, situation.size, (first,))
    move = floats_at(situation_bias, first, (space.move_rows.shape[1], first))
    hidden = floats_at(move, move.size, (first, second))
    hidden_bias = floats_at(hidden, hidden.size, (second,))
    last = floats_at(hidden_bias, second, (second, 1))
    return Weights(
        position, position_bias, situation, situation_bias, move, hidden, hidden_bias, last
    )


@intrinsic
def floats_at(_: Any, array: Any, skipped: Any, shape: Any) -> Any:
    """The memory from `skipped` floats into `array`, as float32 of this shape."""
    result = types.Array(types.float32, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = context.get_value_type(types.CPointer(types.float32))
        data = builder.bitcast(context.make_array(array)(context, builder, args[0]).data, floats)
        start = cgutils.gep(builder, data, args[1])
        return np_cfarray(context, builder, result(types.voidptr, shape), (start, args[2]))

    return result(array, types.int64, shape), emit
