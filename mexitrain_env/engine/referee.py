"""Names the rule that forbids a move. Each function takes a move that is known to be illegal."""

from ..compiler.intrinsics import as_int, lowest_bit, scratch
from ..compiler.jit import jit
from ..compiler.records import Array, Record
from . import faults
from .faults import report
from .match import game_moves
from .round_rules import (
    eligible_trains,
    ends_of,
    lays_whole_train,
    playable_trains,
    public_trains,
    required_train,
)
from .state import DRAW, MOVE_LIST, NO_TRAIN, PASS, PENALTY, Doubles, Draws, FirstTurn, Phase


@jit
def why_not(games: Array, word: int, a: int, b: int, train: int, fault: Array) -> int:
    """`why_not_word` for an array of one game, or `why_not_play` if `word` is 0."""
    game = games[0]
    if word:
        codes = scratch(MOVE_LIST).codes
        return why_not_word(game.table, codes[: game_moves(game, codes)], word, fault)
    return why_not_play(game.table, game.hands[game.table.seat], a, b, train, fault)


@jit
def why_not_word(table: Record, legal: Array, word: int, fault: Array) -> int:
    """Why the seat to move, whose moves are `legal`, may not draw or pass."""
    if word == PENALTY:
        return report(fault, faults.NOT_A_MOVE)
    if table.given_moves:
        return report(fault, faults.NOT_LISTED)
    if table.phase == Phase.BUILDING:
        return report(fault, faults.OWES_NOTHING)
    if legal[-1] < DRAW:
        return report(fault, faults.MUST_PLAY, legal[0])
    if word == PASS:
        return report(fault, faults.MUST_DRAW)
    if not table.has_drawn:
        return report(fault, faults.EMPTY_BONEYARD)
    once_a_turn = table.rules.draws == Draws.EACH_TURN
    return report(fault, faults.DREW_IN_TURN if once_a_turn else faults.DREW_FOR_TILE)


@jit
def why_not_play(table: Record, hand: Array, a: int, b: int, train: int, fault: Array) -> int:
    """Why the seat to move may not lay the tile a-b on `train`, or anywhere if that is NO_TRAIN."""
    high, low = max(a, b), min(a, b)
    seat = as_int(table.seat)
    if high > table.rules.highest_double or not hand[high] >> low & 1:
        return report(fault, faults.NOT_HELD, high, low)
    if table.given_moves:
        return report(fault, faults.NOT_LISTED)
    if train != NO_TRAIN and not table.ends[train]:
        return report(fault, faults.NO_MEXICAN)
    required = required_train(table)
    playable = playable_trains(table)
    if required != NO_TRAIN and train != required:
        chickenfoot = table.rules.doubles == Doubles.CHICKENFOOT
        kind = faults.TOES_FIRST if chickenfoot else faults.COVER_FIRST
        return _blame_double(table, required, kind, fault)
    if train == NO_TRAIN:
        return report(fault, faults.FITS_NOWHERE, ends_of(table, playable))

    if playable >> train & 1:
        if table.open_double[train]:
            return _blame_double(table, train, faults.DOUBLE_NEEDS, fault)
        return report(fault, faults.TRAIN_NEEDS, _named(table, train), table.ends[train])
    if eligible_trains(table, seat) >> train & 1:
        return _blame_double(table, as_int(table.open_trains[0]), faults.COVER_FIRST, fault)
    if public_trains(table) >> train & 1 or lays_whole_train(table, seat):
        until_started = table.rules.first_turn == FirstTurn.UNTIL_STARTED
        return report(fault, faults.NOT_STARTED if until_started else faults.FIRST_TURN)
    return report(fault, faults.NO_MARKER, _named(table, train))


@jit
def _named(table: Record, train: int) -> int:
    return faults.YOUR_TRAIN if train == table.seat else train


@jit
def _blame_double(table: Record, train: int, kind: int, fault: Array) -> int:
    double = table.open_double[train]
    return report(fault, kind, lowest_bit(double), _named(table, train), double)
