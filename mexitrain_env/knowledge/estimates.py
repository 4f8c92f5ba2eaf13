"""Estimates, for a position, what the order of moves would have told."""

from ..compiler.intrinsics import as_bool, as_int, count_bits, lowest_bit, overwrite, scratch
from ..compiler.jit import jit
from ..compiler.records import Array, Record
from ..engine.round_rules import all_numbers, ends_of, lays_whole_train, legal_moves, on_first_turn
from ..engine.state import (
    DRAW,
    MEXICAN,
    MOVE_LIST,
    NO_MOVE,
    NUMBERS,
    PASS,
    TABLE,
    UNSTATED,
    FirstTurn,
    Phase,
    unpack_play,
)
from .app_moves import first_difference

# The estimates are those that best kept the champion's choices, at a standard table of planners.
_STEADY_TRAIN = 4  # a seat with this many tiles on its train has no spare for the Mexican's end
_FEW_TILES = 2  # the most that a seat holds of a number that it probably lacks


@jit
def infer_turn(game: Record, any_order: bool) -> None:
    """Settle any UNSTATED had_turn, phase and has_drawn, and drop the given moves if they are ours.

    With `any_order`, the ages of the open doubles are unstated too.
    """
    table, stated = game.table, scratch(TABLE)
    overwrite(stated, table)
    if table.given_moves and _settle_turn(game, stated, any_order, as_bool(True)):
        table.given_moves = 0
    else:
        overwrite(table, stated)
        _settle_turn(game, stated, any_order, as_bool(False))
    table.just_drew = table.has_drawn


@jit
def _settle_turn(game: Record, stated: Record, any_order: bool, exactly: bool) -> bool:
    """Find a turn in which the given moves are ours; failing that, leave the likeliest.

    Unless they must be ours `exactly`, they may have a needless draw or pass, which tells nothing.
    """
    table, likeliest = game.table, scratch(TABLE)
    _estimate_turn(game, exactly)
    overwrite(likeliest, table)
    if _gives_our_moves(game, exactly) or _find_turn(game, stated, any_order, exactly):
        return True
    overwrite(table, likeliest)
    return False


@jit
def _estimate_turn(game: Record, exactly: bool) -> None:
    table, given = game.table, game.history.entries[: game.table.given_moves]
    seat = table.seat
    must_pass = PASS in given and (len(given) == 1 or (exactly and DRAW not in given))
    may_stop = must_pass and len(given) > 1 and unpack_play(as_int(given[0]))[0] == seat
    may_build = table.rules.first_turn == FirstTurn.WHOLE_TRAIN and _may_be_first_turn(table)
    if table.phase == UNSTATED and may_stop and may_build:
        table.phase = Phase.BUILDING
    if table.had_turn == UNSTATED:
        table.had_turn = _seats_past_first_turn(table) & ~((table.phase == Phase.BUILDING) << seat)
    if table.has_drawn == UNSTATED:
        table.has_drawn = must_pass and table.boneyard_size > 0 and table.phase != Phase.BUILDING

    stated = as_int(table.phase)
    _set_phase(table, as_int(Phase.TURN.value) if stated == UNSTATED else stated)
    if stated == UNSTATED and len(given) and table.phase == Phase.BOUND:
        # A double of its own that it had failed to cover would have left a marker.
        own_double = table.last_train == seat and not table.markers >> seat & 1
        if own_double or not _gives_our_moves(game, exactly):
            table.phase = Phase.EXTRA


@jit
def _may_be_first_turn(table: Record) -> bool:
    """By the stated had_turn, or else by the table."""
    seat = as_int(table.seat)
    if table.had_turn != UNSTATED:
        return on_first_turn(table, seat)
    return not (table.lengths[MEXICAN] or table.markers >> seat & 1) and (
        not table.lengths[seat] or table.rules.first_turn == FirstTurn.WHOLE_TRAIN
    )


@jit
def _find_turn(game: Record, stated: Record, any_order: bool, exactly: bool) -> bool:
    """Try every value of what is unstated, until the given moves are ours."""
    table, seat = game.table, as_int(game.table.seat)
    may_be_first = _may_be_first_turn(stated)
    for _ in range(2):
        for _ in range(max(table.open_count, 1)):
            for _ in range(2):
                if _find_phase(game, as_int(stated.phase), exactly):
                    return True
                table.has_drawn ^= stated.has_drawn == UNSTATED
            if any_order:
                _make_oldest_youngest(table)
        if stated.had_turn == UNSTATED and (may_be_first or on_first_turn(table, seat)):
            table.had_turn ^= 1 << seat
    return False


@jit
def _find_phase(game: Record, stated: int, exactly: bool) -> bool:
    table = game.table
    for phase in (Phase.TURN.value, Phase.EXTRA.value, Phase.BUILDING.value):
        possible = phase != Phase.BUILDING or lays_whole_train(table, as_int(table.seat))
        if phase == stated or (stated == UNSTATED and possible):
            _set_phase(table, phase)
            if _gives_our_moves(game, exactly):
                return True
    return False


@jit
def _set_phase(table: Record, phase: int) -> None:
    doubles_bind = table.open_count > 0 and not lays_whole_train(table, as_int(table.seat))
    table.phase = Phase.BOUND.value if phase == Phase.TURN and doubles_bind else phase
    table.last_train = table.open_trains[table.open_count - 1] if doubles_bind else table.seat


@jit
def _make_oldest_youngest(table: Record) -> None:
    trains = table.open_trains
    for age in range(1, table.open_count):
        trains[age - 1], trains[age] = trains[age], trains[age - 1]


@jit
def _seats_past_first_turn(table: Record) -> int:
    seats, first_turn = table.rules.num_players, table.rules.first_turn
    started, turns_shown = table.markers, count_bits(table.markers) + table.lengths[MEXICAN]
    for seat in range(seats):
        started |= (table.lengths[seat] > 0) << seat
        turns_shown += table.lengths[seat]
    # Where a first turn shows on the seat's own train, trust that for longer.
    laps = 2 if first_turn == FirstTurn.OWN_TRAIN else 1
    lap_done = first_turn != FirstTurn.WHOLE_TRAIN and turns_shown >= laps * seats
    return (1 << seats) - 1 if lap_done else started


@jit
def _gives_our_moves(game: Record, exactly: bool) -> bool:
    table = game.table
    count = legal_moves(table, game.hands[table.seat], scratch(MOVE_LIST).codes)
    return first_difference(game) == NO_MOVE and (count == table.given_moves or not exactly)


@jit
def forget_histories(games: Array) -> None:
    """Leave each mover only what a position would tell."""
    for game in games:
        game.history.moves, game.history.count, game.history.partial = 0, 0, True
        estimate_history(game.table, game.hands[game.table.seat])


@jit
def estimate_history(table: Record, hand: Array) -> None:
    """Fill in what each seat's draws, passes and plays would probably have shown."""
    seats = table.rules.num_players
    laid, held = as_int(table.lengths[MEXICAN]), 0
    for seat in range(seats):
        laid, held = laid + table.lengths[seat], held + table.hand_sizes[seat]
    turns = (2 * laid + seats) // (2 * seats)
    for seat in range(seats):
        # A draw that does not fit leaves a hand two tiles larger than a play would have.
        surplus = table.hand_sizes[seat] - held / seats
        home, marked = table.lengths[seat], table.markers >> seat & 1
        away = max(laid / seats - surplus / 2 - home, 0.0)
        table.plays_away[seat] = away + 0.5
        table.plays_since_home[seat] = (min(away, 2.0) if marked else away / (home + 1)) + 0.5
        since_draw = max(turns - max(surplus, 0.0), min(turns, 2))
        table.turns_since_draw[seat] = 1 if marked else since_draw + 0.5
        chose_home = home and table.ends[MEXICAN] and table.rules.first_turn == FirstTurn.FREE
        table.passed_over[seat] = 1 << table.engine if chose_home else 0
        if home >= _STEADY_TRAIN and not marked:
            table.passed_over[seat] |= table.ends[MEXICAN]
        for number in range(NUMBERS):
            table.may_hold[seat, number] = table.hand_sizes[seat]
    _estimate_lacks(table, hand)


@jit
def _estimate_lacks(table: Record, hand: Array) -> None:
    """A seat with a marker fitted neither its own train nor the Mexican, unless they have grown.

    This is only assumed while the boneyard could hold all such tiles, so some deal always fits.
    """
    room, counted = as_int(table.boneyard_size), 0
    for seat in range(table.rules.num_players):
        if seat != table.seat and table.markers >> seat & 1:
            numbers = ends_of(table, 1 << seat | 1 << MEXICAN)
            while numbers:
                number = lowest_bit(numbers)
                numbers &= numbers - 1
                if not counted >> number & 1:
                    room -= count_bits(all_numbers(table) & ~(table.played[number] | hand[number]))
                    counted |= 1 << number
                if room >= 0:
                    table.may_hold[seat, number] = min(table.hand_sizes[seat], _FEW_TILES)
