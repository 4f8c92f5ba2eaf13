"""The "tiles" observation: the whole position, and each legal move, in small integers."""

import numpy as np

from ..._batch.loop import CODES, COUNT, SEAT, prefetch_game
from ..._engine.compiler import inlined, jit
from ..._engine.features import Features
from ..._engine.intrinsics import BYTE_LANES, as_int, copy_into, scratch, store_digits, zero_counts
from ..._engine.round_rules import seat_after
from ..._engine.state import MEXICAN, NUMBERS, Array, Record, record
from ..._rules import Rules, most_pips
from ..actions import place_from
from .parts import Observation, Part
from .tokens import MOVER, token_bounds, write_token

# The columns of "trains" and of "turn".
_TRAIN_COLUMNS = _HAND_SIZE, _MARKER, _HAD_TURN, _LENGTH, _DOUBLE_AGE, _TOES = range(6)
_TURN_COLUMNS = _TO_MOVE, _PHASE, _HAS_DRAWN, _BONEYARD, _ENGINE = range(5)

# Rows by number are written here first, since each is stored with spare lanes after it.
_GRID = record(("cells", "i1", NUMBERS * NUMBERS + BYTE_LANES))


def tiles_parts(rules: Rules, features: Features) -> dict[str, Part]:
    seats, numbers, tiles = rules.num_players, rules.highest_double + 1, rules.num_tiles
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
    by_number = out["tiles"], out["ends"], out["lacks"]
    counts = out["trains"], out["turn"], out["match"]
    _fill(games, turns, rows, starts, *by_number, *counts, out["legal_moves"])


@jit
def _fill(
    games: Array,
    turns: Array,
    rows: Array,
    starts: Array,
    tiles: Array,
    ends: Array,
    lacks: Array,
    trains: Array,
    turn: Array,
    match: Array,
    legal_moves: Array,
) -> None:
    for index in range(len(rows)):
        game, listed = games[rows[index]], turns[rows[index]]
        seat, seats = as_int(listed[SEAT]), as_int(game.table.rules.num_players)
        prefetch_game(games, rows[index] + 2, seats)
        _write_numbers(game, seat, tiles[index], ends[index], lacks[index])
        _write_counts(game, seat, trains[index], turn[index], match[index])
        for move in range(listed[COUNT]):
            write_token(
                as_int(listed[CODES + move]), seat, seats, legal_moves[starts[index] + move]
            )


@inlined
def _write_numbers(game: Record, seat: int, tiles: Array, ends: Array, lacks: Array) -> None:
    table, cells = game.table, scratch(_GRID).cells
    seats, numbers = len(lacks), len(tiles)
    for number in range(numbers):
        store_digits(cells, number * numbers, game.hands[seat, number], table.played[number])
    copy_into(tiles, cells)
    for place in range(seats + 1):
        train = np.uint64(seat_after(table, seat, place) if place < seats else MEXICAN)
        double = table.open_double[train]
        store_digits(cells, place * numbers, table.ends[train] & ~double, double)
    copy_into(ends, cells)
    for place in range(seats):
        other = np.uint64(seat_after(table, seat, place))
        store_digits(cells, place * numbers, zero_counts(table.may_hold[other]), 0)
    copy_into(lacks, cells)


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
