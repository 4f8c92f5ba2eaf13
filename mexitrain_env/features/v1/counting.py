"""What a seat can work out about the hidden tiles by counting."""

import math

import numpy as np

from ...compiler.intrinsics import count_bits, lowest_bit
from ...compiler.jit import inlined, jit
from ...compiler.records import Array, Record, record
from ...engine.options import MAX_SEATS
from ...engine.round_rules import all_numbers, seat_after
from ...engine.state import MAX_TILES, NUMBERS

COUNTS = record(
    ("rival", "i8"),  # the opponent with the fewest tiles
    ("tiles", "f8"),  # unseen, in all
    ("pips", "f8"),
    ("doubles", "i8"),  # a bit for each unseen double
    ("unseen", "f8", NUMBERS),  # tiles with each number
    ("lacks", "f8", (NUMBERS, MAX_SEATS)),  # the chance that a seat holds none of a number
    ("all_lack", "f8", NUMBERS),
)

# The ways to put [tiles] in [places], as [places, tiles].
_WAYS = np.array([[float(math.comb(n, k)) for k in range(NUMBERS + 1)] for n in range(MAX_TILES)])


@jit
def count_unseen(table: Record, seat: int, hand: Array, counts: Record) -> None:
    seats = table.rules.num_players
    counts.rival = seat_after(table, seat, 1)
    for step in range(2, seats):
        other = seat_after(table, seat, step)
        if table.hand_sizes[other] < table.hand_sizes[counts.rival]:
            counts.rival = other

    halves = pips = counts.doubles = 0
    for number in range(table.rules.highest_double + 1):
        unseen = all_numbers(table) & ~(table.played[number] | hand[number])
        count = count_bits(unseen)
        counts.unseen[number] = count
        counts.doubles |= unseen & 1 << number
        halves += count + (unseen >> number & 1)
        pips += number * (count + (unseen >> number & 1))
        _estimate_lacks(table, seat, number, count, counts)
    counts.tiles = max(halves // 2, 1)
    counts.pips = pips + (counts.doubles & 1) * table.rules.double_blank


@jit
def _estimate_lacks(table: Record, seat: int, number: int, count: int, counts: Record) -> None:
    """Spread `count` tiles at random over the places that could hold `number`."""
    seats = table.rules.num_players
    places = table.boneyard_size - table.may_hold[seat, number]
    for other in range(seats):
        places += table.may_hold[other, number]
    all_ways = _WAYS[places, count]
    counts.all_lack[number] = _WAYS[table.boneyard_size, count] / all_ways
    for other in range(seats):
        elsewhere = places - table.may_hold[other, number] if other != seat else 0
        counts.lacks[number, other] = _WAYS[elsewhere, count] / all_ways


@jit
def chance_to_lack(counts: Record, seat: int, numbers: int) -> float:
    return chance_for_all(counts.lacks, seat, numbers)


@inlined
def chance_for_all(chances: Array, seat: int, numbers: int) -> float:
    """The product of `chances[number, seat]`, as if the numbers were independent."""
    chance = 1.0
    while numbers:
        chance *= chances[lowest_bit(numbers), seat]
        numbers &= numbers - 1
    return chance
