"""The most valuable train that a hand can lay: a longest-trail search with a work limit.

A tile is worth TILE_WORTH plus its score. The planner and the features both depend on every
detail here, ties and limits included.
"""

from ..compiler.intrinsics import count_bits, lowest_bit, overwrite, scratch
from ..compiler.jit import jit
from ..compiler.records import Array, Record, record
from .round_rules import advance, tile_score
from .state import NUMBERS, TABLE, unpack_play

TILE_WORTH = 30
EXACT_TILES = 18  # the search is exact on this many tiles or fewer
WORK_LIMIT = 3000  # tiles tried, on larger hands
RACK_SIZE = 62  # a set of slots fits an int64; a larger hand plans with its highest tiles

# A hand with its tiles in numbered slots, so that a set of tiles is one bit mask.
RACK = record(
    ("tiles", "i8"),
    ("doubles", "i8"),
    ("with_number", "i8", NUMBERS),
    ("high", "i1", RACK_SIZE),
    ("low", "i1", RACK_SIZE),
    ("score", "i1", RACK_SIZE),
)

TRAIN = record(
    ("worth", "i8"),
    ("tiles", "i8"),
    ("start", "i8"),  # the number that it is laid against
    ("end", "i8"),  # the number that it leaves open
    ("steps", "i8"),
    ("path", "i1", RACK_SIZE),  # slots in order, without the doubles
)

_LEVELS = RACK_SIZE + 1
_SEARCH = record(
    ("trail", TRAIN),
    ("untried", "i8", _LEVELS),
    ("left", "i8", _LEVELS),
    ("worth", "i8", _LEVELS),
    ("number", "i8", _LEVELS),
    # A bit for each subset of a rack that has one tile to play and EXACT_TILES to plan with.
    ("seen", "i8", 2 ** (EXACT_TILES + 1) // 64),
)
_REMEMBER_FROM = 12  # on fewer tiles, repeating work is cheaper than remembering it


@jit
def fill_rack(table: Record, hand: Array, rack: Record) -> None:
    for number in range(NUMBERS):
        rack.with_number[number] = 0
    rack.doubles = slot = 0
    for high in range(table.rules.highest_double, -1, -1):
        lows = hand[high] & (2 << high) - 1
        while lows and slot < RACK_SIZE:
            low = lowest_bit(lows)
            lows &= lows - 1
            rack.high[slot], rack.low[slot] = high, low
            rack.score[slot] = tile_score(table, high, low)
            rack.with_number[high] |= 1 << slot
            rack.with_number[low] |= 1 << slot
            rack.doubles |= (high == low) << slot
            slot += 1
    rack.tiles = (1 << slot) - 1


@jit
def tile_bit(rack: Record, a: int, b: int) -> int:
    """The set that holds only the tile a-b; empty if the rack lacks it."""
    both = rack.with_number[a] & rack.with_number[b]
    return both & rack.doubles if a == b else both


@jit
def tiles_fitting(rack: Record, numbers: int) -> int:
    tiles = 0
    while numbers:
        tiles |= rack.with_number[lowest_bit(numbers)]
        numbers &= numbers - 1
    return tiles


@jit
def best_train(rack: Record, tiles: int, ends: int, best: Record) -> None:
    """Find the most valuable train of `tiles` from any of the numbers in `ends`."""
    best.worth = best.tiles = best.steps = 0
    best.start = best.end = lowest_bit(ends)
    while ends:
        start = lowest_bit(ends)
        ends &= ends - 1
        if rack.with_number[start] & tiles:
            _search(rack, tiles, start, best)


@jit
def _search(rack: Record, tiles: int, start: int, best: Record) -> None:
    """Walk every trail from `start`, depth first, laying each double at its first chance."""
    search = scratch(_SEARCH)
    exact = count_bits(tiles) <= EXACT_TILES and rack.tiles < 2 << EXACT_TILES
    # Trails over the same tiles have the same end and worth, so each set is extended only once.
    remember = exact and count_bits(tiles) >= _REMEMBER_FROM
    if remember:
        for word in range((tiles >> 6) + 1):
            search.seen[word] = 0
    work = depth = worth = 0
    number = start  # the trail's open end
    left = tiles  # those not in the trail
    while True:
        double = rack.with_number[number] & rack.doubles & left
        if double:
            left ^= double
            worth += TILE_WORTH + rack.score[lowest_bit(double)]
        untried = rack.with_number[number] & left
        if not untried:
            if worth > best.worth:
                overwrite(best, search.trail)
                best.worth, best.tiles, best.steps = worth, tiles ^ left, depth
                best.start, best.end = start, number
            if work > WORK_LIMIT and not exact:
                return
        elif remember:
            if search.seen[left >> 6] >> (left & 63) & 1:
                untried = 0
            search.seen[left >> 6] |= 1 << (left & 63)

        while not untried:
            if depth == 0:
                return
            depth -= 1
            untried, left = search.untried[depth], search.left[depth]
            worth, number = search.worth[depth], search.number[depth]
        slot = lowest_bit(untried)
        search.untried[depth], search.left[depth] = untried & untried - 1, left
        search.worth[depth], search.number[depth] = worth, number
        search.trail.path[depth] = slot
        depth += 1
        work += 1
        left ^= 1 << slot
        worth += TILE_WORTH + rack.score[slot]
        number = rack.high[slot] + rack.low[slot] - number


@jit
def replan(rack: Record, tile: int, old_ends: int, ends: int, old: Record, new: Record) -> None:
    """The best train once `tile` is gone, given `old`, the whole rack's best from `old_ends`."""
    if ends == old_ends and not tile & old.tiles:
        overwrite(new, old)
    else:
        best_train(rack, rack.tiles & ~tile, ends, new)


@jit
def plan_plays(table: Record, hand: Array, plays: Array, plans: Record) -> None:
    """Write each play's `worth`, with the best train that it leaves, and if it `lifts_marker`."""
    rack = scratch(RACK)
    after = scratch(TABLE)
    now, left = scratch(TRAIN), scratch(TRAIN)  # the best trains before and after a play
    ends = table.ends[table.seat]
    fill_rack(table, hand, rack)
    best_train(rack, rack.tiles, ends, now)
    for index in range(len(plays)):
        _, inner, outer = unpack_play(plays[index])
        overwrite(after, table)
        advance(after, int(plays[index]))
        replan(rack, tile_bit(rack, inner, outer), ends, after.ends[table.seat], now, left)
        plans.worth[index] = TILE_WORTH + tile_score(table, inner, outer) + left.worth
        plans.lifts_marker[index] = after.markers != table.markers


@jit
def total_score(rack: Record, tiles: int) -> int:
    score = 0
    while tiles:
        score += rack.score[lowest_bit(tiles)]
        tiles &= tiles - 1
    return score


@jit
def highest_score(rack: Record, tiles: int) -> int:
    score = 0
    while tiles:
        score = max(score, rack.score[lowest_bit(tiles)])
        tiles &= tiles - 1
    return score
