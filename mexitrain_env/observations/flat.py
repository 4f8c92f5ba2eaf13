"""The flat observation and the central critic's state: their layout, and the code that fills it."""

import itertools

import numpy as np

from ..batch.loop import CODES, COUNT, SEAT
from ..compiler.intrinsics import LANES, as_int, scratch, store_bits, zero_counts
from ..compiler.jit import inlined, jit
from ..compiler.records import Array, Record, record
from ..engine.match import game_moves
from ..engine.options import Rules, most_pips
from ..engine.round_rules import seat_after
from ..engine.state import MAX_MOVES, MEXICAN, NUMBERS, Phase
from ..features.registry import Features
from .actions import count_actions, flat_action
from .parts import Observation, Part

_PHASES = int(Phase.ROUND_OVER)
_PER_TILE = np.float32(1 / 8)
_PER_PIP = np.float32(1 / 128)
_TURN = record(("columns", "i2", CODES + MAX_MOVES))

Layout = dict[str, tuple[int, float]]  # each slice's size and highest value, in order


def observation_layout(rules: Rules) -> Layout:
    seats = rules.num_players
    trains = seats + 1
    numbers = rules.highest_double + 1
    tiles = rules.num_tiles
    most_tiles = tiles * float(_PER_TILE)
    layout: Layout = {
        "hand": (tiles, 1),
        "played": (tiles, 1),
        "ends": (trains * numbers, 1),
        "lacks": ((seats - 1) * numbers, 1),
        "oldest_double": (numbers, 1),
        "open_doubles": (trains, 1),
        "markers": (seats, 1),
        "had_turn": (seats, 1),
        "to_move": (seats, 1),
        "phase": (_PHASES, 1),
        "has_drawn": (1, 1),
        "hand_sizes": (seats, most_tiles),
        "totals": (seats, rules.rounds * most_pips(rules) * float(_PER_PIP)),
        "boneyard": (1, most_tiles),
        "toes": (1, 2),
        "rounds_left": (1, rules.highest_double * float(_PER_TILE)),
    }
    # `_put_flags` writes LANES floats at least, and the last word of flags begins at had_turn.
    slices = slices_of(layout)
    assert slices["had_turn"].start + LANES <= slices["rounds_left"].stop
    return layout


def state_layout(rules: Rules) -> Layout:
    seats = rules.num_players
    hidden: Layout = {"seat": (seats, 1), "other_hands": ((seats - 1) * rules.num_tiles, 1)}
    return hidden | observation_layout(rules)


def slices_of(layout: Layout) -> dict[str, slice]:
    edges = [0, *itertools.accumulate(size for size, _ in layout.values())]
    return {name: slice(edges[index], edges[index + 1]) for index, name in enumerate(layout)}


def part_of_layout(layout: Layout) -> Part:
    high = np.concatenate([np.full(size, most, np.float32) for size, most in layout.values()])
    return Part(high.shape, np.float32, np.zeros_like(high), high)


def flat_parts(rules: Rules, features: Features) -> dict[str, Part]:
    mask = Part((count_actions(rules, indexed=False),), np.int8, 0, 1)
    return {"observation": part_of_layout(observation_layout(rules)), "action_mask": mask}


def fill_flat(
    games: Array, turns: Array, rows: Array, starts: Array, out: Observation, features: Features
) -> None:
    _fill(games, turns, rows, out["observation"], out["action_mask"])


@jit
def _fill(games: Array, turns: Array, rows: Array, out: Array, masks: Array) -> None:
    for index in range(len(rows)):
        observe_flat(games[rows[index]], turns[rows[index]], out[index], masks[index])


@jit
def observe_flat_one(games: Array, seat: int, to_move: bool, out: Array, mask: Array) -> None:
    turn = scratch(_TURN).columns
    turn[SEAT], turn[COUNT] = seat, game_moves(games[0], turn[CODES:]) if to_move else 0
    observe_flat(games[0], turn, out, mask)


@inlined
def observe_flat(game: Record, turn: Array, out: Array, mask: Array) -> None:
    seat = as_int(turn[SEAT])
    write_observation(game, seat, out, as_int(0))
    for action in range(len(mask)):
        mask[action] = 0
    for code in turn[CODES : CODES + turn[COUNT]]:
        mask[np.uint64(flat_action(game.table.rules, seat, as_int(code)))] = 1


@inlined
def write_observation(game: Record, seat: int, out: Array, at: int) -> None:
    """Fill `out` from `at` on, as `observation_layout` says, with what `seat` knows."""
    table = game.table
    seats, numbers = table.rules.num_players, table.rules.highest_double + 1
    at = _put_tiles(out, at, game.hands[seat], numbers)
    at = _put_tiles(out, at, table.played, numbers)
    open_doubles = (table.open_double[MEXICAN] != 0) << seats
    for step in range(seats):
        train = np.uint64(seat_after(table, seat, step))
        at = _put_flags(out, at, table.ends[train], numbers)
        open_doubles |= (table.open_double[train] != 0) << step
    at = _put_flags(out, at, table.ends[MEXICAN], numbers)
    for step in range(1, seats):
        other = np.uint64(seat_after(table, seat, step))
        at = _put_flags(out, at, zero_counts(table.may_hold[other], NUMBERS), numbers)
    oldest, any_open = table.open_trains[0], table.open_count > 0
    at = _put_flags(out, at, table.open_double[oldest] * any_open, numbers)

    # The short slices from open_doubles to has_drawn make two words, the last in the highest bits.
    word = _rotate(table.markers, seat, seats) << seats + 1 | open_doubles
    at = _put_flags(out, at, word, 2 * seats + 1)
    word = table.has_drawn << _PHASES | (1 << table.phase) & (1 << _PHASES) - 1
    word = word << seats | _rotate(1 << table.seat, seat, seats)
    word = word << seats | _rotate(table.had_turn, seat, seats)
    at = _put_flags(out, at, word, 2 * seats + _PHASES + 1)

    for step in range(seats):
        other = np.uint64(seat_after(table, seat, step))
        out[np.uint64(at + step)] = np.float32(table.hand_sizes[other]) * _PER_TILE
        out[np.uint64(at + seats + step)] = np.float32(game.sheet.totals[other]) * _PER_PIP
    out[-3] = np.float32(table.boneyard_size) * _PER_TILE
    out[-2] = table.toes[oldest] * any_open
    out[-1] = np.float32(table.rounds_left) * _PER_TILE


@jit
def write_states(games: Array, rows: Array, states: Array) -> None:
    """Fill each row of `states` as `state_layout` says, arranged from the seat to move."""
    for index in range(len(rows)):
        game, out = games[rows[index]], states[index]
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
    return (bits | bits << seats) >> seat & (1 << seats) - 1


@inlined
def _put_tiles(out: Array, at: int, tiles: Array, numbers: int) -> int:
    # A loop of fixed length is unrolled, so each row's place and width become constants.
    for high in range(NUMBERS):
        if high == numbers:
            break
        at = _put_flags(out, at, tiles[high], high + 1)
    return at


@inlined
def _put_flags(out: Array, at: int, bits: int, count: int) -> int:
    """Write up to 32 bits as floats and return their end. It spoils any spare lanes after them."""
    store_bits(out, at, bits)
    if count > LANES:
        store_bits(out, at + count - LANES, bits >> count - LANES)
    return at + count
