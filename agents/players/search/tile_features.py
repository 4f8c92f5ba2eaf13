"""The belief network's inputs for each tile that a seat might hold."""

from mexitrain_env.compiler.intrinsics import clear, count_bits
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record, record
from mexitrain_env.engine.round_rules import tile_score
from mexitrain_env.features.v1.describe import oldest_double, public_ends_for
from mexitrain_env.features.v2.belief_features import places_for

from .hand_features import tile_index

_KINDS = 14  # of evidence; features v2 have frozen them
_FACTS = (
    "score",
    "high",
    "low",
    "double",
    "engine",
    "fits_home",
    "fits_away",
    "covers",
    "places",  # the share of the hand's tiles that could be this one
    "fewest_left",  # unplayed tiles with one of its numbers
    "most_left",
    "doubles_left",
)
TILE_FEATURES = record(
    ("ever", "f4", _KINDS),
    ("lately", "f4", _KINDS),
    ("facts", record(*((name, "f4") for name in _FACTS))),
)


@jit
def describe_tiles(table: Record, evidence: Record, seat: int, tiles: Array) -> None:
    """Describe each tile in `tiles[tile_index(...)]`, from public facts."""
    for index in range(tile_index(table.rules.highest_double + 1, 0)):
        clear(tiles[index])
    for index in range(evidence.count):
        if evidence.entries[index].seat == seat:
            _add_entry(table, evidence.entries[index], tiles)
    away = public_ends_for(table, seat)
    double = oldest_double(table)
    for high in range(table.rules.highest_double + 1):
        for low in range(high + 1):
            out, numbers = tiles[tile_index(high, low)].facts, 1 << high | 1 << low
            out.score = tile_score(table, high, low) / 12 - 1
            out.high, out.low, out.double = high / 12, low / 12, high == low
            out.engine = numbers >> table.engine & 1
            out.fits_home = table.ends[seat] & numbers != 0
            out.fits_away, out.covers = away & numbers != 0, double & numbers != 0
            out.places = places_for(table, seat, high, low) / max(table.hand_sizes[seat], 1)
            lefts = _share_left(table, high), _share_left(table, low)
            out.fewest_left, out.most_left = min(lefts), max(lefts)
            doubles = (table.played[high] >> high & 1) + (table.played[low] >> low & 1)
            out.doubles_left = 1 - doubles / 2


@jit
def _add_entry(table: Record, entry: Record, tiles: Array) -> None:
    for number in range(table.rules.highest_double + 1):
        if not entry.numbers >> number & 1:
            continue
        for other in range(table.rules.highest_double + 1):
            tile = tiles[tile_index(number, other)]
            kind = entry.kind + (tile_score(table, number, other) > entry.score)
            tile.ever[kind] = entry.ever
            tile.lately[kind] += entry.lately / 2


@jit
def _share_left(table: Record, number: int) -> float:
    return (table.rules.highest_double + 1 - count_bits(table.played[number])) / 8
