"""The inputs of the reader: the signs of one opponent, set against the tiles that are unseen.

The reader's weights depend on these exact values: never edit, add a v3.
"""

from ..compiler import jit
from ..intrinsics import clear, count_bits, lowest_bit, overwrite, scratch
from ..round_rules import all_numbers, tile_score
from ..state import NUMBERS, Array, Draws, FirstTurn, MarkerOff, Record, record
from .counting import chance_to_lack
from .layout import floats
from .signs import (
    FITTED_AWAY,
    LIGHTER_AWAY,
    LIGHTER_COVER,
    LIGHTER_HOME,
    MARKS,
    SEAT_SIGNS,
    heaviness,
)
from .traits import places_for
from .v1 import oldest_double, public_ends_for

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
NUMBER_TELLS = record(("ever", "f4", MARKS), ("lately", "f4", MARKS), ("facts", _NUMBER_FACTS))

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
SEAT_TELLS = record(("signs", SEAT_SIGNS), ("home", NUMBER_TELLS), ("facts", _SEAT_FACTS))
TELLS = record(("seat", SEAT_TELLS), ("numbers", NUMBER_TELLS, NUMBERS))

# A seat has shown, with this strength, that it has no spare with a number above this score.
_DOUBTS = record(("strength", "f4", NUMBERS), ("score", "i2", NUMBERS))


@jit
def describe_tells(
    game: Record, observer: int, seat: int, signs: Record, belief: Record, tells: Record
) -> None:
    """What `observer`, who has counted `belief`, can tell of `seat`."""
    table, doubts = game.table, scratch(_DOUBTS)
    clear(doubts)
    for number in range(table.rules.highest_double + 1):
        clear(tells.numbers[number])
        _describe_number(table, seat, number, belief, tells.numbers[number].facts)
    for index in range(signs.count):
        if signs.marks[index].seat == seat:
            _add_mark(signs.marks[index], tells, doubts)
    out = tells.seat.facts
    out.could_be_spare = _share_out(table, seat, game.hands[observer], doubts, tells)
    _follow_train(table, seat, game.hands[observer], tells)
    overwrite(tells.seat.signs, signs.seats[seat])
    overwrite(tells.seat.home, tells.numbers[lowest_bit(table.ends[seat])])

    rules, public = table.rules, public_ends_for(table, seat)
    double = oldest_double(table)
    out.distance = (seat - observer) % rules.num_players / rules.num_players
    out.last_tile, out.two_tiles = table.hand_sizes[seat] == 1, table.hand_sizes[seat] == 2
    out.stuck = chance_to_lack(belief, seat, public | table.ends[seat])
    out.no_public_fit = chance_to_lack(belief, seat, public)
    out.public_numbers, out.open_double = count_bits(public) / 2, double != 0
    out.lacks_double = chance_to_lack(belief, seat, double) if double else 0
    out.observer_urgency = 1 / max(table.hand_sizes[observer], 1)
    out.turns_since_draw = min(table.turns_since_draw[seat], 10) / 5
    out.plays_since_home = min(table.plays_since_home[seat], 10) / 5
    out.plays_away = min(table.plays_away[seat], 20) / 5
    out.one_draw_a_turn = rules.draws == Draws.EACH_TURN
    out.any_play_lifts_marker = rules.marker_off == MarkerOff.ANY_PLAY
    out.own_train_first = rules.first_turn != FirstTurn.FREE


@jit
def _describe_number(table: Record, seat: int, number: int, belief: Record, out: Record) -> None:
    out.value, out.unseen = number / 12, belief.unseen[number] / 8
    out.double_unseen, out.lacks = belief.doubles >> number & 1, belief.lacks[number, seat]
    out.places = places_for(table, seat, number, number) / max(table.hand_sizes[seat], 1)
    out.home = table.ends[seat] >> number & 1
    out.public = public_ends_for(table, seat) >> number & 1
    out.open_double = oldest_double(table) >> number & 1
    out.engine, out.passed_over = number == table.engine, table.passed_over[seat] >> number & 1


@jit
def _add_mark(mark: Record, tells: Record, doubts: Record) -> None:
    kind, numbers = mark.kind, mark.numbers
    while numbers:
        number = lowest_bit(numbers)
        numbers &= numbers - 1
        out = tells.numbers[number]
        out.ever[kind] = mark.ever
        out.lately[kind] += mark.lately / 2
        if kind in (LIGHTER_HOME, LIGHTER_AWAY, LIGHTER_COVER):
            out.ever[kind + 1] = mark.ever * heaviness(mark.score - number + 6)
        if kind in (FITTED_AWAY, LIGHTER_AWAY):
            doubts.strength[number] = mark.ever
            doubts.score[number] = mark.score if kind == LIGHTER_AWAY else -1


@jit
def _unseen_with(table: Record, hand: Array, number: int) -> int:
    return all_numbers(table) & ~(table.played[number] | hand[number])


@jit
def _share_out(table: Record, seat: int, hand: Array, doubts: Record, tells: Record) -> float:
    """Fill in each `share` and `spare_share`. Return the part of the tiles that could be spares."""
    total = spare_total = 1e-3
    for high in range(table.rules.highest_double + 1):
        lows = _unseen_with(table, hand, high) & (2 << high) - 1
        while lows:
            low = lowest_bit(lows)
            lows &= lows - 1
            score, weight = tile_score(table, high, low), places_for(table, seat, high, low)
            spare = weight * (1 - doubts.strength[high] * (score > doubts.score[high]))
            spare *= 1 - doubts.strength[low] * (score > doubts.score[low])
            total, spare_total = total + weight, spare_total + spare
            first, second = tells.numbers[high].facts, tells.numbers[low].facts
            first.share, second.share = first.share + weight, second.share + weight
            first.spare_share, second.spare_share = (
                first.spare_share + spare,
                second.spare_share + spare,
            )
    for number in range(table.rules.highest_double + 1):
        tells.numbers[number].facts.share *= 4 / total
        tells.numbers[number].facts.spare_share *= 4 / spare_total
    return spare_total / total


@jit
def _follow_train(table: Record, seat: int, hand: Array, tells: Record) -> None:
    home = lowest_bit(table.ends[seat])
    possible = 0
    for number in range(table.rules.highest_double + 1):
        possible |= (table.may_hold[seat, number] > 0) << number
    firsts = _unseen_with(table, hand, home) & possible if possible >> home & 1 else 0
    chance = 2 / max(count_bits(firsts), 1)
    while firsts:
        first = lowest_bit(firsts)
        firsts &= firsts - 1
        tells.numbers[first].facts.next = chance
        seconds = _unseen_with(table, hand, first) & possible & ~(1 << home)
        onward = chance / max(count_bits(seconds), 1)
        while seconds:
            tells.numbers[lowest_bit(seconds)].facts.second += onward
            seconds &= seconds - 1
