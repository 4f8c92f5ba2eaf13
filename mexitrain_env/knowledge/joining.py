"""Joins a list of tiles into a train, though each may be written either way round.

Only where a train branches can a tile fit both ways. It is then laid as written, and turned over
later if a tile after it needs the end that it took.
"""

from ..compiler.intrinsics import clear, lowest_bit, scratch
from ..compiler.jit import jit
from ..compiler.records import Record, record
from ..engine.round_rules import CHICKENFOOT_TOES
from ..engine.state import NUMBERS

NO_NUMBER = -1

JOINED = record(
    ("toes_wanted", "i8"),  # tiles that a double takes: 1, or more if the train branches there
    ("free", "i8", NUMBERS),  # how many more tiles can lie against each number
    ("reached", "i8"),  # a bit for each number in the train
    ("doubles", "i8"),  # a bit for each double in it
    ("turnable", "i8", NUMBERS),  # by inner number, the outer ones that were in the train already
    ("double", "i8"),  # the number of the latest double while it wants tiles, or NO_NUMBER
    ("toes", "i8"),  # tiles on it
    ("passed", "i8"),  # whether a tile has since gone elsewhere, so that it held nothing up
    ("kept", "i8"),  # a bit for each number that must stay an end, however tiles are turned
)
_PATHS = record(("before", "i8", NUMBERS))


@jit
def begin_train(joined: Record, number: int, branches: bool) -> None:
    clear(joined)
    joined.toes_wanted = CHICKENFOOT_TOES if branches else 1
    joined.free[number] = 1
    joined.reached = 1 << number
    joined.double = NO_NUMBER


@jit
def join_tile(joined: Record, a: int, b: int) -> int:
    """Lay the tile a-b, and return the number that lies against the train; else NO_NUMBER."""
    if b == joined.double or (a != joined.double and joined.free[b] and not joined.free[a]):
        a, b = b, a
    inner = inner_number(joined, a, b)
    if inner == NO_NUMBER:
        return NO_NUMBER
    outer = a + b - inner
    if inner == outer:
        joined.free[inner] += joined.toes_wanted - 1
        joined.double = inner
        joined.toes = joined.passed = 0
        joined.doubles |= 1 << inner
        return inner
    joined.free[inner] -= 1
    joined.free[outer] += 1
    joined.turnable[inner] |= joined.reached & 1 << outer
    joined.reached |= 1 << outer
    joined.toes += inner == joined.double
    joined.passed |= inner != joined.double
    if joined.toes == joined.toes_wanted:
        joined.double = NO_NUMBER
    return inner


@jit
def inner_number(joined: Record, a: int, b: int) -> int:
    """The first of the two numbers that is an end of the train, or can be; else NO_NUMBER."""
    if joined.free[a] or _free_end(joined, a):
        return a
    return b if joined.free[b] or _free_end(joined, b) else NO_NUMBER


@jit
def keep_only(joined: Record, ends: int) -> int:
    """Leave the train these ends and no others. Return a bit for each that it cannot have."""
    joined.kept = ends
    missing = 0
    for number in range(NUMBERS):
        if ends >> number & 1 and inner_number(joined, number, number) == NO_NUMBER:
            missing |= 1 << number
    for number in range(NUMBERS):
        joined.free[number] *= ends >> number & 1
        joined.turnable[number] = 0
    joined.doubles &= ends
    if joined.double != NO_NUMBER and not ends >> joined.double & 1:
        joined.double = NO_NUMBER
    return missing


@jit
def _free_end(joined: Record, wanted: int) -> bool:
    """Turn over a chain of tiles from `wanted` to a number with two ends, which then are its."""
    before = scratch(_PATHS).before
    seen = waiting = 1 << wanted
    while waiting:
        number = lowest_bit(waiting)
        waiting &= waiting - 1
        if joined.free[number] >= 2 + (joined.kept >> number & 1):
            joined.free[number] -= 2
            joined.free[wanted] += 2
            while number != wanted:
                joined.turnable[before[number]] &= ~(1 << number)
                joined.turnable[number] |= 1 << before[number]
                number = before[number]
            return True
        fresh = joined.turnable[number] & ~seen
        seen, waiting = seen | fresh, waiting | fresh
        while fresh:
            before[lowest_bit(fresh)] = number
            fresh &= fresh - 1
    return False
