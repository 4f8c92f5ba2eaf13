"""The race to go out: how many turns a seat may have left, and what it can shed in them."""

from ...compiler.intrinsics import clear, count_bits, lowest_bit, overwrite, scratch
from ...compiler.jit import inlined, jit
from ...compiler.records import Record, record
from ...engine.options import MAX_SEATS
from ...engine.round_rules import ends_of, playable_trains, seat_after
from ...engine.state import NUMBERS, Doubles, Phase
from ...engine.train_search import total_score
from ..v1.describe import early_pips, public_ends_for
from ..v1.layout import PER_PIP
from .belief_network import HORIZON
from .layout import RACE

ODDS = record(
    ("lasts", "f8", HORIZON + 1),  # the chance that the seat has this many more turns
    ("first_out", "f8", MAX_SEATS),  # that an opponent ends the round, within the horizon
    ("survives", "f8", NUMBERS),  # that no opponent has a spare for a public end
)

_EARLY_TURNS = 3
_SMALL_HAND = 7  # a larger one is searched for its early turns alone
_SAFE = 0.98  # and not at all, if the round is this sure to outlast them
_MOST_PLAYS = 400  # tried, for one hand

# A line of plays so far.
_LINE = record(
    ("tiles", "i8"),  # still held
    ("home", "i8"),  # the ends of the seat's own train
    ("away", "i8"),  # and of the public ones
    ("allowed", "i8"),  # the ends that the next play may take; `away` lies NUMBERS bits higher
    ("turn", "i8"),  # of the next play; 0 is the turn in hand
    ("stayed_home", "i8"),
    ("trust", "f8"),  # the chance that the public ends were still there
    # The pips shed, each weighted by the chance that its turn comes.
    ("shed", "f8"),
    ("likely", "f8"),  # and by `trust`
    ("early", "f8"),  # and that the round ends within the early turns
)
_STACK = record(("lines", _LINE, _MOST_PLAYS))
_BEST = record(*((name, "f8") for name in RACE.names or ()))
_ANYWHERE = -1


@jit
def find_odds(table: Record, seat: int, beliefs: Record, odds: Record) -> None:
    seats, lasts = table.rules.num_players, 1.0
    for other in range(seats):
        odds.first_out[other] = 0
    for turn in range(HORIZON):
        odds.lasts[turn] = lasts
        for step in range(1, seats):
            other = seat_after(table, seat, step)
            ends_it = lasts * beliefs.seats[other].goes_out[turn]
            odds.first_out[other] += ends_it
            lasts -= ends_it
    odds.lasts[HORIZON] = lasts
    for number in range(table.rules.highest_double + 1):
        odds.survives[number] = 1
        for step in range(1, seats):
            odds.survives[number] *= beliefs.no_spare[number, seat_after(table, seat, step)]


@jit
def describe_race(seat: int, rack: Record, outcome: Record, odds: Record, out: Record) -> None:
    """Fill `out`, which is clear, for the tiles that a move leaves."""
    table, tiles = outcome.table, outcome.tiles
    pips, is_over = total_score(rack, tiles), table.phase == Phase.ROUND_OVER
    turn = 0 if table.seat == seat else 1
    if not tiles:
        out.home_out = out.likely_out = out.best_out = 1
    elif not is_over:
        out.plan_pips = out.home_pips = out.likely_pips = out.best_pips = _shed_on_plan(
            rack, outcome.train, turn, odds
        )
        if count_bits(tiles) <= _SMALL_HAND or odds.lasts[_EARLY_TURNS + 1] < _SAFE:
            _try_lines(table, seat, rack, tiles, turn, odds, out)
    out.plan_pips = (pips - out.plan_pips) * PER_PIP
    out.home_pips = (pips - out.home_pips) * PER_PIP
    out.likely_pips = (pips - out.likely_pips) * PER_PIP
    out.best_pips = (pips - out.best_pips) * PER_PIP
    out.early_pips = (pips * (1 - odds.lasts[_EARLY_TURNS + 1]) - out.early_pips) * PER_PIP


@jit
def _shed_on_plan(rack: Record, train: Record, first_turn: int, odds: Record) -> float:
    shed, laid = 0.0, 0
    for turn in range(first_turn, min(first_turn + train.steps, HORIZON) + 1):
        before, laid = laid, early_pips(rack, train, turn - first_turn + 1)
        shed += odds.lasts[turn] * (laid - before)
    return shed


@jit
def _try_lines(
    table: Record, seat: int, rack: Record, tiles: int, turn: int, odds: Record, out: Record
) -> None:
    """Raise each field of `out` to what the best line of plays gives, if nobody interferes."""
    # Nothing else can reach these three, so the compiler keeps their fields in registers.
    line, onward, best = scratch(_LINE), scratch(_LINE), scratch(_BEST)
    clear(best)
    line.tiles, line.turn, line.stayed_home, line.trust = tiles, turn, True, 1
    line.home, line.away = table.ends[seat], public_ends_for(table, seat)
    line.allowed, line.shed, line.likely, line.early = _ANYWHERE, 0, 0, 0
    if turn == 0:
        trains = playable_trains(table)
        away = ends_of(table, trains & ~(1 << seat))
        line.allowed = ends_of(table, trains & 1 << seat) | away << NUMBERS
        line.away |= away
    last_turn = HORIZON if count_bits(tiles) <= _SMALL_HAND else _EARLY_TURNS
    stack, count, tried = scratch(_STACK).lines, 0, 0
    while True:
        ends = (line.home | line.away << NUMBERS) & line.allowed
        while ends:
            end = lowest_bit(ends)
            ends &= ends - 1
            fitting = rack.with_number[_number_of(end)] & line.tiles
            while fitting and tried < _MOST_PLAYS:
                _play(table, rack, line, end, lowest_bit(fitting), odds, onward)
                _note(onward, odds.lasts[line.turn], best)
                overwrite(stack[count], onward)
                fitting &= fitting - 1
                count += onward.turn <= last_turn
                tried += 1
        if not count or tried == _MOST_PLAYS:
            break
        count -= 1
        overwrite(line, stack[count])
    out.home_pips = max(out.home_pips, best.home_pips)
    out.likely_pips = max(out.likely_pips, best.likely_pips)
    out.best_pips, out.early_pips = max(out.best_pips, best.best_pips), best.early_pips
    out.home_out, out.likely_out, out.best_out = best.home_out, best.likely_out, best.best_out


@inlined
def _number_of(end: int) -> int:
    return end if end < NUMBERS else end - NUMBERS


@inlined
def _play(
    table: Record, rack: Record, line: Record, end: int, slot: int, odds: Record, onward: Record
) -> None:
    overwrite(onward, line)
    inner, score = _number_of(end), rack.score[slot]
    outer = rack.high[slot] + rack.low[slot] - inner
    onward.tiles ^= 1 << slot
    if end < NUMBERS:
        onward.home = line.home & ~(1 << inner) | 1 << outer
    else:
        onward.away, onward.stayed_home = line.away & ~(1 << inner) | 1 << outer, False
        onward.trust *= odds.survives[inner] if line.turn else 1
    must_cover = inner == outer and table.rules.doubles in (Doubles.COVER, Doubles.CHICKENFOOT)
    onward.allowed = 1 << end if must_cover else _ANYWHERE
    onward.turn += inner != outer
    onward.shed += odds.lasts[line.turn] * score
    onward.likely += odds.lasts[line.turn] * score * onward.trust
    onward.early += max(odds.lasts[line.turn] - odds.lasts[_EARLY_TURNS + 1], 0) * score


@inlined
def _note(line: Record, lasts: float, out: Record) -> None:
    out.home_pips = max(out.home_pips, line.shed * line.stayed_home)
    out.likely_pips = max(out.likely_pips, line.likely)
    out.best_pips = max(out.best_pips, line.shed)
    out.early_pips = max(out.early_pips, line.early)
    if not line.tiles:
        out.home_out = max(out.home_out, lasts * line.stayed_home)
        out.likely_out = max(out.likely_out, lasts * line.trust)
        out.best_out = max(out.best_out, lasts)
