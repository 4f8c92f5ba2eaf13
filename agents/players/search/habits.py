"""A quick bot that plays by rule of thumb, to stand for opponents whose style is not known.

It keeps its best train for its own, and sheds the other tiles elsewhere, doubles and heavy tiles
first. It plays at home when it has no such tile to shed, or to take its marker off.
"""

from mexitrain_env.compiler.intrinsics import scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record
from mexitrain_env.engine.round_rules import tile_score
from mexitrain_env.engine.state import DRAW, MOVE_LIST, unpack_play

from .hand_features import LATER, NEXT, list_roles

_DOUBLE, _HOME, _SPARE, _HOME_FIRST = 15, 50, 100, 200  # added to a tile's score


@jit
def habitual_move(game: Record, codes: Array, home_first: bool) -> int:
    """One of several legal moves, `codes`. With `home_first` it always builds its own train."""
    table, roles = game.table, scratch(MOVE_LIST).codes
    plays = codes[: len(codes) - (codes[-1] >= DRAW)]
    list_roles(game, plays, roles)
    home = _HOME_FIRST if home_first or table.markers >> table.seat & 1 else _HOME
    choice, most = 0, -1
    for index in range(len(plays)):
        train, inner, outer = unpack_play(plays[index])
        merit = tile_score(table, inner, outer) + _DOUBLE * (inner == outer)
        if train == table.seat:
            merit += home * (roles[index] == NEXT)
        else:
            merit += _SPARE * (roles[index] != NEXT and roles[index] != LATER)
        if merit > most:
            choice, most = index, merit
    return int(plays[choice])
