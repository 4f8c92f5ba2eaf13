"""A hand as a list of features: the role of each tile, and the shape of the whole.

The belief network gives each feature a weight, and a hand's weights add up to its log-odds.
"""

from mexitrain_env.compiler.intrinsics import count_bits, scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record, record
from mexitrain_env.engine.state import MAX_TILES, unpack_play
from mexitrain_env.engine.train_search import RACK, TRAIN, best_train, fill_rack, tile_bit
from mexitrain_env.features.v2.belief_features import places_for

# A tile is the next or a later one of the hand's best train; or a spare, alone or with a match.
ROLES = 4
NEXT, LATER, _LONE_SPARE, _MATCHED_SPARE = range(ROLES)

_FEW = 5  # each smaller count of train tiles, and of spares, is a feature of its own
_TRAIN_TILES, _SPARES = 0, _FEW
# A hand has each of these as many times as it applies.
SHAPES = 2 * _FEW + 6
_TURN, _NUMBER, _SPARE_NUMBER, _SPARE_FITS_TRAIN, _BARE_DOUBLE, _LAST_DOUBLE = range(
    2 * _FEW, SHAPES
)
HAND_FEATURES = SHAPES + ROLES * MAX_TILES

_SLOTS, _NUMBERS = RACK["high"].shape[0], RACK["with_number"].shape[0]
HAND = record(
    ("orders", "f8"),  # in which its tiles can have come: its odds by counting alone
    ("count", "i8"),
    ("features", "i2", 3 * _SLOTS + 2 * _NUMBERS + 3),
)
_COUNTS = record(("tiles", "u1", _SLOTS + 1))


@jit
def tile_index(a: int, b: int) -> int:
    high = max(a, b)
    return high * (high + 1) // 2 + min(a, b)


@jit
def describe_hand(table: Record, seat: int, tiles: Array, hand: Record) -> bool:
    """Describe the set `tiles` in `hand`. False if the seat's draws and passes rule it out."""
    rack, train = scratch(RACK), scratch(TRAIN)
    fill_rack(table, tiles, rack)
    orders = _count_orders(table, seat, rack)
    if orders == 0:
        return False
    hand.orders, hand.count = orders, 0
    best_train(rack, rack.tiles, table.ends[seat], train)
    spares, numbers, spare_numbers = rack.tiles & ~train.tiles, 0, 0
    for slot in range(count_bits(rack.tiles)):
        high, low = rack.high[slot], rack.low[slot]
        matches = (rack.with_number[high] | rack.with_number[low]) & ~(1 << slot)
        numbers |= 1 << high | 1 << low
        role = _role(rack, train, 1 << slot)
        if role == _LONE_SPARE:
            role += matches & spares != 0
            spare_numbers |= 1 << high | 1 << low
            _add(hand, _SPARE_FITS_TRAIN, matches & train.tiles != 0)
        _add(hand, _BARE_DOUBLE, high == low and not matches)
        _add(hand, SHAPES + ROLES * tile_index(high, low) + role, True)
    _add(hand, _TRAIN_TILES + count_bits(train.tiles), count_bits(train.tiles) < _FEW)
    _add(hand, _SPARES + count_bits(spares), count_bits(spares) < _FEW)
    _add(hand, _TURN, train.steps)
    _add(hand, _NUMBER, count_bits(numbers))
    _add(hand, _SPARE_NUMBER, count_bits(spare_numbers))
    _add(hand, _LAST_DOUBLE, rack.with_number[train.end] & rack.doubles & train.tiles != 0)
    return True


@jit
def list_roles(game: Record, plays: Array, roles: Array) -> None:
    """Write for each of the mover's `plays` whether its tile is NEXT, LATER or neither."""
    table, rack, train = game.table, scratch(RACK), scratch(TRAIN)
    fill_rack(table, game.hands[table.seat], rack)
    best_train(rack, rack.tiles, table.ends[table.seat], train)
    for index in range(len(plays)):
        _, inner, outer = unpack_play(plays[index])
        roles[index] = _role(rack, train, tile_bit(rack, inner, outer))


@jit
def _role(rack: Record, train: Record, tile: int) -> int:
    if not tile & train.tiles:
        return _LONE_SPARE
    first = rack.with_number[train.start] & rack.doubles or 1 << train.path[0]
    return NEXT if tile == first else LATER


@jit
def _count_orders(table: Record, seat: int, rack: Record) -> float:
    size, with_places = count_bits(rack.tiles), scratch(_COUNTS).tiles
    for places in range(size + 1):
        with_places[places] = 0
    for slot in range(size):
        with_places[min(places_for(table, seat, rack.high[slot], rack.low[slot]), size)] += 1
    orders, taken = 1.0, 0
    for places in range(size + 1):
        for _ in range(with_places[places]):
            orders *= max(places - taken, 0)
            taken += 1
    return orders


@jit
def _add(hand: Record, feature: int, times: int) -> None:
    for _ in range(times):
        hand.features[hand.count] = feature
        hand.count += 1
