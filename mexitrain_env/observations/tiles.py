"""The "tiles" observation: the whole position, and each legal move, in small integers."""

from typing import NamedTuple

import numpy as np

from ..batch.loop import CODES, COUNT, SEAT, prefetch_game
from ..compiler.intrinsics import BYTE_LANES, as_int, copy_into, scratch, store_digits, zero_counts
from ..compiler.jit import inlined, jit
from ..compiler.records import Array, Record, record
from ..engine.options import Rules, most_pips
from ..engine.round_rules import seat_after
from ..engine.state import MEXICAN, NUMBERS
from ..features.registry import Features
from .actions import place_from
from .parts import Observation, Part
from .tokens import MOVER, token_bounds, write_token

# The columns of "trains" and of "turn".
_TRAIN_COLUMNS = _HAND_SIZE, _MARKER, _HAD_TURN, _LENGTH, _DOUBLE_AGE, _TOES = range(6)
_TURN_COLUMNS = _TO_MOVE, _PHASE, _HAS_DRAWN, _BONEYARD, _ENGINE = range(5)

# Rows by number are written here first, since each is stored with spare lanes after it.
_GRIDS = record(*((name, "i1", NUMBERS**2 + BYTE_LANES) for name in ("tiles", "ends", "lacks")))


class TileArrays(NamedTuple):
    tiles: Array
    ends: Array
    lacks: Array
    trains: Array
    turn: Array
    match: Array
    legal_moves: Array


def tiles_parts(rules: Rules, features: Features) -> dict[str, Part]:
    seats = rules.num_players
    numbers = rules.highest_double + 1
    tiles = rules.num_tiles
    return {
        "tiles": Part((numbers, numbers), np.int8, 0, 2),
        "ends": Part((seats + 1, numbers), np.int8, 0, 2),
        "lacks": Part((seats, numbers), np.int8, 0, 1),
        "trains": Part((seats + 1, len(_TRAIN_COLUMNS)), np.int16, 0, tiles),
        "turn": Part((len(_TURN_COLUMNS),), np.int16, 0, tiles),
        "match": Part((seats + 1,), np.int32, 0, rules.rounds * most_pips(rules)),
        "legal_moves": Part((MOVER,), np.int8, 0, token_bounds(rules).max(), per_move=True),
    }


def fill_tiles(
    games: Array, turns: Array, rows: Array, starts: Array, out: Observation, features: Features
) -> None:
    _fill(games, turns, rows, starts, TileArrays._make(out[name] for name in TileArrays._fields))


@jit
def _fill(games: Array, turns: Array, rows: Array, starts: Array, out: TileArrays) -> None:
    for index in range(len(rows)):
        prefetch_game(games, rows[index] + 2, out.lacks.shape[1])
        observe_tiles(games[rows[index]], turns[rows[index]], out, index, starts[index])


@inlined
def observe_tiles(game: Record, turn: Array, out: TileArrays, index: int, start: int) -> None:
    """Fill row `index` of `out`, and its moves' rows from `start` on."""
    seat, seats = as_int(turn[SEAT]), as_int(game.table.rules.num_players)
    row = np.uint64(index)  # unsigned, which spares a check for counting from the end
    grids = scratch(_GRIDS)
    _write_grids(game, seat, seats, grids)
    _write_counts(game, seat, out.trains[row], out.turn[row], out.match[row])
    for move in range(turn[COUNT]):
        token = out.legal_moves[np.uint64(start + move)]
        write_token(as_int(turn[np.uint64(CODES + move)]), seat, seats, token)
    copy_into(out.tiles[row], grids.tiles)
    copy_into(out.ends[row], grids.ends)
    copy_into(out.lacks[row], grids.lacks)


@inlined
def _write_grids(game: Record, seat: int, seats: int, grids: Record) -> None:
    table, numbers = game.table, game.table.rules.highest_double + 1
    hand = game.hands[np.uint64(seat)]
    for number in range(NUMBERS):  # a loop of fixed length is unrolled
        if number == numbers:
            break
        store_digits(grids.tiles, number * numbers, hand[number], table.played[number])
    for place in range(seats):
        other = np.uint64(seat_after(table, seat, place))
        double = table.open_double[other]
        store_digits(grids.ends, place * numbers, table.ends[other] & ~double, double)
        store_digits(grids.lacks, place * numbers, zero_counts(table.may_hold[other], NUMBERS), 0)
    double = table.open_double[MEXICAN]
    store_digits(grids.ends, seats * numbers, table.ends[MEXICAN] & ~double, double)


@inlined
def _write_counts(game: Record, seat: int, trains: Array, turn: Array, match: Array) -> None:
    table, seats = game.table, len(trains) - 1
    for place in range(seats):
        other, row = np.uint64(seat_after(table, seat, place)), trains[place]
        row[_HAND_SIZE], row[_LENGTH] = table.hand_sizes[other], table.lengths[other]
        row[_MARKER] = table.markers >> as_int(other) & 1
        row[_HAD_TURN] = table.had_turn >> as_int(other) & 1
        row[_DOUBLE_AGE], row[_TOES] = 0, table.toes[other]
        match[place] = game.sheet.totals[other]
    row = trains[seats]
    row[_HAND_SIZE] = row[_MARKER] = row[_HAD_TURN] = row[_DOUBLE_AGE] = 0
    row[_LENGTH], row[_TOES] = table.lengths[MEXICAN], table.toes[MEXICAN]
    for age in range(table.open_count):
        trains[place_from(seat, as_int(table.open_trains[age]), seats), _DOUBLE_AGE] = age + 1
    turn[_TO_MOVE], turn[_PHASE] = place_from(seat, as_int(table.seat), seats), table.phase
    turn[_HAS_DRAWN], turn[_BONEYARD] = table.has_drawn, table.boneyard_size
    turn[_ENGINE], match[seats] = table.engine, table.rounds_left
