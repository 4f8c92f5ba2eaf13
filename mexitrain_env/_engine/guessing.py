"""Guesses, for a position, what the order of moves would have told."""

from .compiler import jit
from .intrinsics import as_int, count_bits, scratch
from .round_rules import lays_whole_train, legal_moves
from .state import (
    DRAW,
    MEXICAN,
    MOVE_LIST,
    NUMBERS,
    PASS,
    UNSTATED,
    Array,
    FirstTurn,
    Phase,
    Record,
    unpack_play,
)


@jit
def guess_turn(game: Record) -> None:
    """Settle any UNSTATED had_turn, phase and has_drawn, so as to explain the given moves."""
    table, given = game.table, game.history.entries[: game.table.given_moves]
    seat = table.seat
    table.last_train = table.open_trains[table.open_count - 1] if table.open_count else seat
    must_pass = len(given) > 0 and given[-1] == PASS and (len(given) < 2 or given[-2] != DRAW)
    if table.phase == UNSTATED and must_pass and len(given) > 1 and _may_be_building(table, given):
        table.phase = Phase.BUILDING
    if table.had_turn == UNSTATED:
        table.had_turn = _seats_past_first_turn(table) & ~((table.phase == Phase.BUILDING) << seat)
    if table.has_drawn == UNSTATED:
        table.has_drawn = must_pass and table.boneyard_size > 0 and table.phase != Phase.BUILDING
    table.just_drew = table.has_drawn

    stated = table.phase
    if stated in (UNSTATED, Phase.TURN.value):
        bound = table.open_count > 0 and not lays_whole_train(table, as_int(seat))
        table.phase = Phase.BOUND if bound else Phase.TURN
    if stated == UNSTATED and len(given) and table.phase == Phase.BOUND:
        # A double of its own that it had failed to cover would have left a marker.
        own_double = table.last_train == seat and not table.markers >> seat & 1
        if own_double or not gives_our_moves(game):
            table.phase = Phase.EXTRA


@jit
def _may_be_building(table: Record, given: Array) -> bool:
    whole_train = table.rules.first_turn == FirstTurn.WHOLE_TRAIN
    return whole_train and unpack_play(as_int(given[0]))[0] == table.seat


@jit
def _seats_past_first_turn(table: Record) -> int:
    seats, first_turn = table.rules.num_players, table.rules.first_turn
    started, signs = table.markers, count_bits(table.markers) + table.lengths[MEXICAN]
    for seat in range(seats):
        started |= (table.lengths[seat] > 0) << seat
        signs += table.lengths[seat]
    # Where a first turn shows on the seat's own train, trust that for longer.
    laps = 2 if first_turn == FirstTurn.OWN_TRAIN else 1
    lap_done = first_turn != FirstTurn.WHOLE_TRAIN and signs >= laps * seats
    return (1 << seats) - 1 if lap_done else started


@jit
def gives_our_moves(game: Record) -> bool:
    given, ours = game.history.entries[: game.table.given_moves], scratch(MOVE_LIST).codes
    same = legal_moves(game.table, game.hands[game.table.seat], ours) == len(given)
    for index in range(len(given)):
        same = same and ours[index] == given[index]
    return same


@jit
def guess_history(table: Record, hand: Array) -> None:
    """Fill in what each seat's draws, passes and plays would have shown."""
    for seat in range(table.rules.num_players):
        for number in range(NUMBERS):
            table.may_hold[seat, number] = table.hand_sizes[seat]
