"""The flat observation and the central critic's state: their layout, and the code that fills it."""

import itertools
from typing import Any

from llvmlite import ir
from numba import types

from .._engine.compiler import jit
from .._engine.intrinsics import intrinsic
from .._engine.state import MEXICAN, NUMBERS, Array, Phase, Record
from .._engine.table import seat_after
from .._rules import Rules
from .rewards import most_pips

_LANES = 16
_PHASES = int(Phase.ROUND_OVER)
_PER_TILE = 1 / 10
_PER_PIP = 1 / 100

Layout = dict[str, tuple[int, float]]  # each slice's size and highest value, in order


def observation_layout(rules: Rules) -> Layout:
    seats, numbers, tiles = rules.num_players, rules.highest_double + 1, rules.num_tiles
    trains, most_tiles = seats + 1, tiles * _PER_TILE
    return {
        "hand": (tiles, 1),
        "played": (tiles, 1),
        "ends": (trains * numbers, 1),
        "lacks": ((seats - 1) * numbers, 1),
        "oldest_double": (numbers, 1),
        "markers": (seats, 1),
        "had_turn": (seats, 1),
        "to_move": (seats, 1),
        "phase": (_PHASES, 1),
        # More than _LANES values follow the flags, so `_put_flags` stays inside the array.
        "open_doubles": (trains, 1),
        "toes": (trains, 2),
        "train_lengths": (trains, most_tiles),
        "hand_sizes": (seats, most_tiles),
        "totals": (seats, rules.rounds * most_pips(rules) * _PER_PIP),
        "boneyard": (1, most_tiles),
        "has_drawn": (1, 1),
        "engine": (1, 1),
        "rounds_left": (1, 1),
    }


def state_layout(rules: Rules) -> Layout:
    seats = rules.num_players
    hidden: Layout = {"seat": (seats, 1), "other_hands": ((seats - 1) * rules.num_tiles, 1)}
    return hidden | observation_layout(rules)


def slices_of(layout: Layout) -> dict[str, slice]:
    edges = [0, *itertools.accumulate(size for size, _ in layout.values())]
    return dict(zip(layout, map(slice, edges, edges[1:]), strict=False))


@jit
def write_observation(game: Record, seat: int, out: Array, at: int) -> None:
    """Fill `out` from `at` on, as `observation_layout` says, with what `seat` knows."""
    table = game.table
    seats, numbers = table.rules.num_players, table.rules.highest_double + 1
    at = _put_tiles(out, at, game.hands[seat], numbers)
    at = _put_tiles(out, at, table.played, numbers)
    for step in range(seats):
        at = _put_flags(out, at, table.ends[seat_after(table, seat, step)], numbers)
    at = _put_flags(out, at, table.ends[MEXICAN], numbers)
    for step in range(1, seats):
        at = _put_flags(out, at, _zero_bytes(table.may_hold[seat_after(table, seat, step)]), numbers)
    oldest = table.open_double[table.open_trains[0]] * (table.open_count > 0)
    at = _put_flags(out, at, oldest, numbers)
    at = _put_flags(out, at, _rotate(table.markers, seat, seats), seats)
    at = _put_flags(out, at, _rotate(table.had_turn, seat, seats), seats)
    at = _put_flags(out, at, _rotate(1 << table.seat, seat, seats), seats)
    at = _put_flags(out, at, 1 << table.phase, _PHASES)
    _put_amounts(game, seat, out[at:])


@jit
def _put_amounts(game: Record, seat: int, out: Array) -> None:
    table = game.table
    seats = table.rules.num_players
    open_doubles, toes, lengths, hand_sizes = 0, seats + 1, 2 * (seats + 1), 3 * (seats + 1)
    totals, rest = hand_sizes + seats, hand_sizes + 2 * seats
    for step in range(seats + 1):
        train = seat_after(table, seat, step) if step < seats else MEXICAN
        out[open_doubles + step] = 0
        out[toes + step] = table.toes[train]
        out[lengths + step] = table.lengths[train] * _PER_TILE
        if step < seats:
            out[hand_sizes + step] = table.hand_sizes[train] * _PER_TILE
            out[totals + step] = game.sheet.totals[train] * _PER_PIP
    for age in range(table.open_count):
        train = table.open_trains[age]
        step = seats if train == MEXICAN else seat_after(table, train, seats - seat)
        out[open_doubles + step] = 1 / (age + 1)
    out[rest] = table.boneyard_size * _PER_TILE
    out[rest + 1] = table.has_drawn
    out[rest + 2] = table.engine / table.rules.highest_double
    out[rest + 3] = table.rounds_left / table.rules.highest_double


@jit
def write_states(games: Array, states: Array) -> None:
    """Fill each row of `states` as `state_layout` says, arranged from the seat to move."""
    for row in range(len(games)):
        game, out = games[row], states[row]
        table = game.table
        seat, seats = int(table.seat), table.rules.num_players
        at = _put_flags(out, 0, 1 << seat, seats)
        for step in range(1, seats):
            hand = game.hands[seat_after(table, seat, step)]
            at = _put_tiles(out, at, hand, table.rules.highest_double + 1)
        write_observation(game, seat, out, at)


@jit
def _rotate(bits: int, seat: int, seats: int) -> int:
    """A bit for each seat, renumbered to count from `seat`."""
    return (bits | bits << seats) >> seat


@jit
def _put_tiles(out: Array, at: int, tiles: Array, numbers: int) -> int:
    for high in range(numbers):
        at = _put_flags(out, at, tiles[high], high + 1)
    return at


@jit
def _put_flags(out: Array, at: int, bits: int, count: int) -> int:
    """Write `count` bits as floats and return where they end. Up to _LANES more are spoilt."""
    _store_bits(out, at, bits)
    if count > _LANES:
        _store_bits(out, at + _LANES, bits >> _LANES)
    return at + count


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, index: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


@intrinsic
def _store_bits(_: Any, out: Any, at: Any, bits: Any) -> Any:
    """The low _LANES bits as floats from `out[at]` on, in one store."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        floats = ir.VectorType(ir.FloatType(), _LANES)
        low = builder.trunc(args[2], ir.IntType(_LANES))
        flags = builder.bitcast(low, ir.VectorType(ir.IntType(1), _LANES))
        values = builder.select(flags, floats([1.0] * _LANES), floats([0.0] * _LANES))
        builder.store(values, _vector_at(context, builder, out, *args[:2], floats), align=4)

    return types.none(out, types.int64, types.int64), emit


@intrinsic
def _zero_bytes(_: Any, counts: Any) -> Any:
    """A bit for each zero in a row of `may_hold`, in one comparison."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = ir.VectorType(ir.IntType(8), NUMBERS)
        pointer = _vector_at(context, builder, counts, args[0], ir.IntType(64)(0), row)
        zero = builder.icmp_unsigned("==", builder.load(pointer, align=1), row([0] * NUMBERS))
        return builder.zext(builder.bitcast(zero, ir.IntType(NUMBERS)), ir.IntType(64))

    return types.int64(counts), emit
