"""Moves as rows of small integers, and the "history" observation, which is made of them."""

import numpy as np

from ..batch.loop import SEAT
from ..compiler.intrinsics import as_int
from ..compiler.jit import inlined, jit
from ..compiler.records import Array
from ..engine.options import Rules
from ..engine.round_rules import seat_after
from ..engine.state import DRAW, PASS, PENALTY, unpack_entry, unpack_play
from ..features.registry import Features
from .actions import place_from
from .parts import Observation, Part

KIND, TRAIN, INNER, OUTER, MOVER = range(5)  # a token's columns; only a history's has the last
_PLAY, _DRAW = 1, 2  # kinds, followed by pass and penalty; 0 is padding


def token_bounds(rules: Rules) -> Array:
    seats = rules.num_players
    highest = rules.highest_double
    return np.array([_DRAW + PENALTY - DRAW, seats, highest, highest, seats - 1], np.int8)


@inlined
def write_token(move: int, seat: int, seats: int, token: Array) -> None:
    train, inner, outer = unpack_play(move)
    is_play = move < DRAW
    token[KIND] = max(_PLAY, _DRAW + move - DRAW)
    token[TRAIN] = place_from(seat, train, seats) * is_play
    token[INNER], token[OUTER] = inner * is_play, outer * is_play


def history_parts(rules: Rules, features: Features) -> dict[str, Part]:
    high = np.tile(token_bounds(rules), (2 * rules.num_tiles, 1))
    return {"history": Part(high.shape, np.int8, 0, high)}


def fill_history(
    games: Array, turns: Array, rows: Array, starts: Array, out: Observation, features: Features
) -> None:
    out["history"].fill(0)
    _fill(games, turns, rows, out["history"])


@jit
def _fill(games: Array, turns: Array, rows: Array, out: Array) -> None:
    for index in range(len(rows)):
        game, seat = games[rows[index]], as_int(turns[rows[index], SEAT])
        history, seats = game.history, game.table.rules.num_players
        entry, mover = history.count - 1, as_int(game.table.seat)
        for age in range(min(history.moves, out.shape[1])):
            number, player, move = unpack_entry(as_int(history.entries[max(entry, 0)]))
            if entry >= 0 and number == history.moves - 1 - age:
                entry, mover = entry - 1, player
            else:  # a pass, which handed the turn on
                move, mover = PASS, seat_after(game.table, mover, seats - 1)
            write_token(move, seat, seats, out[index, age])
            out[index, age, MOVER] = place_from(seat, mover, seats)
