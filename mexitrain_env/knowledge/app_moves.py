"""The legal moves that a position's app gave, set beside those of our rules.

Many apps let a seat draw or pass when our rules would not. Such a move is *needless*. No policy has
learned what it does, so it stays legal but comes last, and our agents choose among the others.
"""

from ..compiler.intrinsics import as_int, count_bits, lowest_bit, scratch
from ..compiler.jit import jit
from ..compiler.records import Array, Record
from ..engine import faults
from ..engine.faults import report
from ..engine.match import game_moves
from ..engine.round_rules import legal_moves, may_draw, required_train
from ..engine.state import DRAW, MEXICAN, MOVE_LIST, NO_MOVE, NO_TRAIN, PASS, Phase, unpack_play


@jit
def sensible_moves(game: Record, moves: Array) -> int:
    """`game_moves`, but the count leaves out the needless ones."""
    count = game_moves(game, moves)
    if not game.table.given_moves:
        return count
    if first_difference(game) == NO_MOVE:
        return legal_moves(game.table, game.hands[game.table.seat], moves)
    while count > 1 and moves[count - 1] >= DRAW:
        count -= 1
    return count


@jit
def count_sensible(games: Array) -> int:
    """`sensible_moves` for an array of one game."""
    return sensible_moves(games[0], scratch(MOVE_LIST).codes)


@jit
def put_needless_last(game: Record) -> None:
    """Where the app offers both a draw and a pass, and our rules would pass, that comes first."""
    table, given = game.table, game.history.entries
    last = sensible_moves(game, scratch(MOVE_LIST).codes) - 1
    would_pass = table.phase == Phase.BUILDING or not may_draw(table)
    if last + 1 < table.given_moves and given[last] == DRAW and would_pass:
        given[last], given[last + 1] = PASS, DRAW


@jit
def first_difference(game: Record) -> int:
    """A play that only the app allows, or else a move that only we do; or NO_MOVE."""
    given, codes = game.history.entries[: game.table.given_moves], scratch(MOVE_LIST).codes
    if not len(given):
        return NO_MOVE
    ours = codes[: legal_moves(game.table, game.hands[game.table.seat], codes)]
    for theirs in given:
        if theirs < DRAW and theirs not in ours:
            return as_int(theirs)
    for move in ours:
        if move not in given:
            return as_int(move)
    return NO_MOVE


@jit
def why_not_ours(games: Array, fault: Array) -> int:
    """The fact that a position lacks, if our rules cannot play on from its moves; else NONE."""
    table, move = games[0].table, first_difference(games[0])
    if move == NO_MOVE:
        return faults.NONE
    train = unpack_play(move)[0]
    if move not in games[0].history.entries[: table.given_moves]:
        branches = move < DRAW and count_bits(table.ends[train]) > 1
        return report(fault, faults.NEEDS_OPEN_ENDS if branches else faults.ONLY_OURS, move)
    required = required_train(table)
    if required != NO_TRAIN and train != required:
        double = lowest_bit(table.open_double[required])
        return report(fault, faults.NEEDS_OPEN_DOUBLES, move, double, required)
    if train != table.seat and train != MEXICAN and not table.markers >> train & 1:
        return report(fault, faults.NEEDS_MARKERS, move, train)
    return report(fault, faults.ONLY_THEIRS, move)
