"""The "moves" observation: features of the position, and of each legal move."""

import numpy as np

from ..batch.loop import CODES, COUNT, SEAT, prefetch_game
from ..compiler.intrinsics import as_int
from ..compiler.jit import jit
from ..compiler.records import Array
from ..engine.match import round_over
from ..engine.options import Rules
from ..features.registry import Features, describe
from .parts import Observation, Part


def moves_parts(rules: Rules, features: Features) -> dict[str, Part]:
    low, high = -features.bound, features.bound
    return {
        "position": Part((features.position_size,), np.float32, low, high),
        "moves": Part((features.move_size,), np.float32, low, high, per_move=True),
    }


def fill_moves(
    games: Array, turns: Array, rows: Array, starts: Array, out: Observation, features: Features
) -> None:
    positions = out["position"].view(features.position)[:, 0]
    _fill(games, turns, rows, starts, positions, out["moves"].view(features.move)[:, 0])


@jit
def _fill(
    games: Array, turns: Array, rows: Array, starts: Array, positions: Array, moves: Array
) -> None:
    for index in range(len(rows)):
        game, turn = games[rows[index]], turns[rows[index]]
        prefetch_game(games, rows[index] + 1, as_int(game.table.rules.num_players))
        # A pass offered after the end is no move of the game, so it has no features.
        codes = turn[CODES : CODES + (0 if round_over(game) else turn[COUNT])]
        describe(game, as_int(turn[SEAT]), codes, positions[index], moves[starts[index] :])
