"""The most valuable train of a hand of any size, for people and their bots.

Take numbers for points, and tiles for lines between them. A set of tiles makes one train if it is
connected, and each number is on an even count of its tiles but for the train's two ends (Euler).
So this does not walk trains, of which a large hand has too many. It searches for the cheapest tiles
to leave out, by branch and bound.
"""

from ..compiler.intrinsics import count_bits, lowest_bit, overwrite, scratch
from ..compiler.jit import jit
from ..compiler.records import Array, Record, record
from .round_rules import tile_score
from .state import MAX_TILES, NUMBERS, pack_play
from .train_search import TILE_WORTH

SELECTION = record(
    ("tiles", "i4", NUMBERS),  # the set of tiles that may be in the train
    ("kept", "i4", NUMBERS),  # those of them that must be
)
_PENDING = record(("selections", SELECTION, MAX_TILES))
_HALF_WORTH = TILE_WORTH // 2  # each half of a tile that is no double is worth this and its pips
_IMPOSSIBLE = 1 << 20


@jit
def find_better_train(table: Record, hand: Array, start: int, to_beat: int, best: Record) -> int:
    """Select in `best` the best train from `start`, if it beats the worth `to_beat`.

    Return the worth of the better of the two.
    """
    pending = scratch(_PENDING).selections
    for end in range(table.rules.highest_double, -1, -1):
        for number in range(NUMBERS):
            pending[0].tiles[number] = hand[number]
            pending[0].kept[number] = 0
        count = 1
        while count:
            selection = pending[count - 1]
            _drop_unreachable(selection.tiles, start)
            uneven = _odd_numbers(selection.tiles) ^ 1 << start ^ 1 << end
            bound = _worth(table, selection.tiles) - _least_loss(selection, uneven)
            if bound <= to_beat:
                count -= 1
            elif not uneven:
                overwrite(best, selection)
                to_beat = bound
            else:
                # Try leaving one tile out, and after that keeping it.
                a, b = _doubtful_tile(selection, uneven)
                overwrite(pending[count], selection)
                _flip(pending[count].tiles, a, b)
                _flip(selection.kept, a, b)
                count += 1
    return to_beat


@jit
def lay_train(tiles: Array, start: int, train: int, plays: Array) -> int:
    """Take all of `tiles` as plays on `train`, each double at its first chance. Count them."""
    count = 0
    inner = start
    while tiles[inner]:
        outers = tiles[inner] & 1 << inner or tiles[inner]
        outer = lowest_bit(outers)
        _flip(tiles, inner, outer)
        if tiles[inner] and not _reachable(tiles, outer) >> inner & 1:
            # That tile would strand the others. Only one of a number's tiles can (Fleury).
            _flip(tiles, inner, outer)
            outer = lowest_bit(outers & outers - 1)
            _flip(tiles, inner, outer)
        plays[count] = pack_play(train, inner, outer)
        count += 1
        inner = outer
    return count


@jit
def _least_loss(selection: Record, uneven: int) -> int:
    """Each uneven number must lose a tile, though two of them may lose the same one."""
    loss = 0
    for number in range(NUMBERS):
        if uneven >> number & 1:
            partners = _spare_partners(selection, number)
            if not partners:
                return _IMPOSSIBLE
            loss += _HALF_WORTH + number
            if not partners & uneven:
                loss += _HALF_WORTH + lowest_bit(partners)
    return loss


@jit
def _doubtful_tile(selection: Record, uneven: int) -> tuple[int, int]:
    """A tile of the uneven number that has the fewest ways to lose one cheaply."""
    tile, fewest = (0, 0), (NUMBERS, NUMBERS)
    for number in range(NUMBERS):
        if uneven >> number & 1:
            partners = _spare_partners(selection, number)
            ways = count_bits(partners & uneven), count_bits(partners)
            if ways < fewest:
                tile, fewest = (number, lowest_bit(partners & uneven or partners)), ways
    return tile


@jit
def _spare_partners(selection: Record, number: int) -> int:
    return selection.tiles[number] & ~selection.kept[number] & ~(1 << number)


@jit
def _odd_numbers(tiles: Array) -> int:
    odd = 0
    for number in range(NUMBERS):
        odd |= (count_bits(tiles[number] & ~(1 << number)) & 1) << number
    return odd


@jit
def _worth(table: Record, tiles: Array) -> int:
    worth = 0
    for number in range(NUMBERS):
        worth += count_bits(tiles[number] & ~(1 << number)) * (_HALF_WORTH + number)
        if tiles[number] >> number & 1:
            worth += TILE_WORTH + tile_score(table, number, number)
    return worth


@jit
def _reachable(tiles: Array, start: int) -> int:
    reached = waiting = 1 << start
    while waiting:
        fresh = tiles[lowest_bit(waiting)] & ~reached
        reached |= fresh
        waiting = waiting & waiting - 1 | fresh
    return reached


@jit
def _drop_unreachable(tiles: Array, start: int) -> None:
    reached = _reachable(tiles, start)
    for number in range(NUMBERS):
        tiles[number] *= reached >> number & 1


@jit
def _flip(tiles: Array, a: int, b: int) -> None:
    tiles[a] ^= 1 << b
    tiles[b] ^= (a != b) << a
