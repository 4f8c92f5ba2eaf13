"""The belief network's inputs: the evidence on one opponent, set against the unseen tiles.

The belief network's weights depend on these exact values: never edit, add a v3.
"""

from ...compiler.intrinsics import clear, count_bits, lowest_bit, overwrite, scratch
from ...compiler.jit import jit
from ...compiler.records import Array, Record, floats, record
from ...engine.round_rules import all_numbers, tile_score
from ...engine.state import NUMBERS, Draws, FirstTurn, MarkerOff
from ..v1.counting import chance_to_lack
from ..v1.describe import oldest_double, public_ends_for
from .evidence import (
    EVIDENCE_KINDS,
    FITTED_AWAY,
    LIGHTER_AWAY,
    LIGHTER_COVER,
    LIGHTER_HOME,
    SEAT_EVIDENCE,
    heaviness,
)

_NUMBER_FACTS = floats(
    "value",
    "unseen",
    "double_unseen",
    "lacks",  # by counting
    "places",
    "home",
    "public",
    "open_double",
    "engine",
    "passed_over",
    "share",  # of the unseen tiles that the seat might hold, those with this number
    "spare_share",  # likewise, of those that it has not passed up as spares
    "next",  # the share of those that fit its train which would leave this number
    "second",  # likewise a tile later
)
NUMBER_FEATURES = record(
    ("ever", "f4", EVIDENCE_KINDS), ("lately", "f4", EVIDENCE_KINDS), ("facts", _NUMBER_FACTS)
)

_SEAT_FACTS = floats(
    "distance",
    "last_tile",
    "two_tiles",
    "could_be_spare",
    "stuck",
    "no_public_fit",
    "public_numbers",
    "open_double",
    "lacks_double",
    "observer_urgency",
    "turns_since_draw",
    "plays_since_home",
    "plays_away",
    "one_draw_a_turn",
    "any_play_lifts_marker",
    "own_train_first",
)
SEAT_FEATURES = record(
    ("evidence", SEAT_EVIDENCE), ("home", NUMBER_FEATURES), ("facts", _SEAT_FACTS)
)
BELIEF_FEATURES = record(("seat", SEAT_FEATURES), ("numbers", NUMBER_FEATURES, NUMBERS))

# A seat has shown, with this strength, that it has no spare with a number above this score.
_SPARE_LIMITS = record(("strength", "f4", NUMBERS), ("score", "i2", NUMBERS))


@jit
def describe_opponent(
    game: Record, observer: int, seat: int, evidence: Record, counts: Record, features: Record
) -> None:
    """What `observer`, who has counted `counts`, can tell of `seat`."""
    table, limits = game.table, scratch(_SPARE_LIMITS)
    clear(limits)
    for number in range(table.rules.highest_double + 1):
        clear(features.numbers[number])
        _describe_number(table, seat, number, counts, features.numbers[number].facts)
    for index in range(evidence.count):
        if evidence.entries[index].seat == seat:
            _add_entry(evidence.entries[index], features, limits)
    out = features.seat.facts
    out.could_be_spare = _share_out(table, seat, game.hands[observer], limits, features)
    _follow_train(table, seat, game.hands[observer], features)
    overwrite(features.seat.evidence, evidence.seats[seat])
    overwrite(features.seat.home, features.numbers[lowest_bit(table.ends[seat])])

    rules, public = table.rules, public_ends_for(table, seat)
    double = oldest_double(table)
    out.distance = (seat - observer) % rules.num_players / rules.num_players
    out.last_tile, out.two_tiles = table.hand_sizes[seat] == 1, table.hand_sizes[seat] == 2
    out.stuck = chance_to_lack(counts, seat, public | table.ends[seat])
    out.no_public_fit = chance_to_lack(counts, seat, public)
    out.public_numbers, out.open_double = count_bits(public) / 2, double != 0
    out.lacks_double = chance_to_lack(counts, seat, double) if double else 0
    out.observer_urgency = 1 / max(table.hand_sizes[observer], 1)
    out.turns_since_draw = min(table.turns_since_draw[seat], 10) / 5
    out.plays_since_home = min(table.plays_since_home[seat], 10) / 5
    out.plays_away = min(table.plays_away[seat], 20) / 5
    out.one_draw_a_turn = rules.draws == Draws.EACH_TURN
    out.any_play_lifts_marker = rules.marker_off == MarkerOff.ANY_PLAY
    out.own_train_first = rules.first_turn != FirstTurn.FREE


@jit
def places_for(table: Record, seat: int, a: int, b: int) -> int:
    """How many of the seat's tiles could be a-b. They are its newest."""
    return min(table.may_hold[seat, a], table.may_hold[seat, b], table.hand_sizes[seat])


@jit
def _describe_number(table: Record, seat: int, number: int, counts: Record, out: Record) -> None:
    out.value, out.unseen = number / 12, counts.unseen[number] / 8
    out.double_unseen, out.lacks = counts.doubles >> number & 1, counts.lacks[number, seat]
    out.places = places_for(table, seat, number, number) / max(table.hand_sizes[seat], 1)
    out.home = table.ends[seat] >> number & 1
    out.public = public_ends_for(table, seat) >> number & 1
    out.open_double = oldest_double(table) >> number & 1
    out.engine, out.passed_over = number == table.engine, table.passed_over[seat] >> number & 1


@jit
def _add_entry(entry: Record, features: Record, limits: Record) -> None:
    kind, numbers = entry.kind, entry.numbers
    while numbers:
        number = lowest_bit(numbers)
        numbers &= numbers - 1
        out = features.numbers[number]
        out.ever[kind] = entry.ever
        out.lately[kind] += entry.lately / 2
        if kind in (LIGHTER_HOME, LIGHTER_AWAY, LIGHTER_COVER):
            out.ever[kind + 1] = entry.ever * heaviness(entry.score - number + 6)
        if kind in (FITTED_AWAY, LIGHTER_AWAY):
            limits.strength[number] = entry.ever
            limits.score[number] = entry.score if kind == LIGHTER_AWAY else -1


@jit
def _unseen_with(table: Record, hand: Array, number: int) -> int:
    return all_numbers(table) & ~(table.played[number] | hand[number])


@jit
def _share_out(table: Record, seat: int, hand: Array, limits: Record, features: Record) -> float:
    """Fill in each `share` and `spare_share`. Return the part of the tiles that could be spares."""
    total = spare_total = 1e-3
    for high in range(table.rules.highest_double + 1):
        lows = _unseen_with(table, hand, high) & (2 << high) - 1
        while lows:
            low = lowest_bit(lows)
            lows &= lows - 1
            score, weight = tile_score(table, high, low), places_for(table, seat, high, low)
            spare = weight * (1 - limits.strength[high] * (score > limits.score[high]))
            spare *= 1 - limits.strength[low] * (score > limits.score[low])
            total, spare_total = total + weight, spare_total + spare
            first, second = features.numbers[high].facts, features.numbers[low].facts
            first.share, second.share = first.share + weight, second.share + weight
            first.spare_share, second.spare_share = (
                first.spare_share + spare,
                second.spare_share + spare,
            )
    for number in range(table.rules.highest_double + 1):
        features.numbers[number].facts.share *= 4 / total
        features.numbers[number].facts.spare_share *= 4 / spare_total
    return spare_total / total


@jit
def _follow_train(table: Record, seat: int, hand: Array, features: Record) -> None:
    home = lowest_bit(table.ends[seat])
    possible = 0
    for number in range(table.rules.highest_double + 1):
        possible |= (table.may_hold[seat, number] > 0) << number
    firsts = _unseen_with(table, hand, home) & possible if possible >> home & 1 else 0
    chance = 2 / max(count_bits(firsts), 1)
    while firsts:
        first = lowest_bit(firsts)
        firsts &= firsts - 1
        features.numbers[first].facts.next = chance
        seconds = _unseen_with(table, hand, first) & possible & ~(1 << home)
        onward = chance / max(count_bits(seconds), 1)
        while seconds:
            features.numbers[lowest_bit(seconds)].facts.second += onward
            seconds &= seconds - 1
