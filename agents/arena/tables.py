"""A tournament's schedule: who sits with whom, and at which deals.

A tournament is played in legs. For each leg the entrants stand in a ring, in the order of a hash
of their numbers, and every run of neighbours that fills the seats is a table. So a newcomer only
steps into each ring, and the tables that it does not sit at stay as they were.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mexitrain_env.compiler.records import Array

from .schedule import derive

_LONGEST_LEG = 32  # deals a table


class Table(NamedTuple):
    members: tuple[int, ...]  # entrants
    deals: range  # which no other table plays
    offender: int | None = None  # if the table only serves to rate this member


class Field(NamedTuple):
    """The entrants, by their indices in `numbers`. An offender is one that has forfeited."""

    numbers: Sequence[int]  # which the store gives to their names
    sound: Sequence[int]
    offenders: Sequence[int]


def tables(field: Field, seats: int, matches: int, seed: int) -> Iterator[Table]:
    """The sound entrants' tables, as if there were no others, and each offender's among them."""
    for leg, length in enumerate(_legs(-(-matches // len(field.sound)))):
        for members, offender in _lineups(field, seats, seed, leg):
            numbers = [field.numbers[member] for member in members]
            first = int.from_bytes(derive(f"table {numbers}", seed, leg, 6))
            yield Table(members, range(first, first + length), offender)


def _legs(deals: int) -> Iterator[int]:
    """Short legs come first, to mix the field. In long ones, bots answer for many deals at once."""
    for leg in itertools.count():
        length = min(leg + 1, _LONGEST_LEG, deals)
        if not length:
            return
        yield length
        deals -= length


def _lineups(
    field: Field, seats: int, seed: int, leg: int
) -> Iterator[tuple[tuple[int, ...], int | None]]:
    def place(entrant: int) -> bytes:
        return derive(f"ring {field.numbers[entrant]}", seed, leg, 16)

    def neighbours(start: int, count: int) -> list[int]:
        return [ring[(start + step) % len(ring)] for step in range(count)]

    ring = sorted(field.sound, key=place)
    if len(ring) > 1:
        for start in range(len(ring)):
            yield tuple(neighbours(start, seats)), None
    for offender in sorted(field.offenders, key=place):
        gap = bisect.bisect(ring, place(offender), key=place)
        for ahead in range(min(seats, len(ring))):
            members = neighbours(gap - ahead, seats - 1)
            members.insert(ahead, offender)
            yield tuple(members), offender


def seat_order(seed: int, deal: int, seats: int) -> Array:
    """The order in which a table's members sit at this deal, since it matters who follows whom."""
    return np.argsort(np.frombuffer(derive("seats", seed, deal, 8 * seats), "<u8"))
