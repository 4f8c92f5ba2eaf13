"""A policy's weights in one array, which is how compiled code takes them.

The array is all float32. It begins with the version of the features, its own length, and where the
network for chickenfoot begins. A network is its three widths, then the tensors of `Weights`.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from mexitrain_env.compiler.intrinsics import floats_at
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record
from mexitrain_env.engine.state import Doubles
from mexitrain_env.features.registry import FEATURES

from ..formats.policy_file import PolicyFile, networks_of, widths_of

_CHICKENFOOT_AT = 2
_HEADER = 3

Room: TypeAlias = tuple[Array, Array]  # for one decision's position and moves, as records


class Weights(NamedTuple):
    """Each matrix is [inputs, outputs]."""

    position: Array
    position_bias: Array
    context: Array
    context_bias: Array
    move: Array
    hidden: Array
    hidden_bias: Array
    score: Array


class Workspace(NamedTuple):
    """Room for one decision's features, as named records and as the same memory in rows."""

    position: Array
    moves: Array
    position_row: Array
    move_rows: Array
    logits: Array


def pack_networks(file: PolicyFile) -> Array:
    names = [key.replace("_", ".") if "_" in key else f"{key}.weight" for key in Weights._fields]
    networks = [
        np.concatenate([widths_of(network), *(network[name].T.ravel() for name in names)])
        for network in networks_of(file.weights)
    ]
    length = _HEADER + sum(map(len, networks))
    version = 1 + list(FEATURES).index(file.features_name)
    header = [version, length, length - len(networks[-1])]
    return np.concatenate([header, *networks]).astype("<f4")


@jit
def workspace_in(room: Room, logits: Array) -> Workspace:
    position, moves = room
    position_row = floats_at(position, 0, (position.itemsize // 4,))
    move_rows = floats_at(moves, 0, (len(moves), moves.itemsize // 4))
    return Workspace(position, moves, position_row, move_rows, logits)


@jit
def network_for(weights: Array, game: Record, space: Workspace) -> Weights:
    chickenfoot = game.table.rules.doubles == Doubles.CHICKENFOOT
    return network_in(weights, chickenfoot, space.position_row, space.move_rows)


@jit
def network_in(weights: Array, chickenfoot: bool, position_row: Array, move_rows: Array) -> Weights:
    """One of the networks, which reads rows of these sizes."""
    at = int(weights[_CHICKENFOOT_AT]) if chickenfoot else _HEADER
    context, first, second = int(weights[at]), int(weights[at + 1]), int(weights[at + 2])
    position = floats_at(weights, at + 3, (len(position_row), context))
    position_bias = floats_at(position, position.size, (context,))
    situation = floats_at(position_bias, context, (context, first))
    situation_bias = floats_at(situation, situation.size, (first,))
    move = floats_at(situation_bias, first, (move_rows.shape[1], first))
    hidden = floats_at(move, move.size, (first, second))
    hidden_bias = floats_at(hidden, hidden.size, (second,))
    last = floats_at(hidden_bias, second, (second, 1))
    return Weights(
        position, position_bias, situation, situation_bias, move, hidden, hidden_bias, last
    )
