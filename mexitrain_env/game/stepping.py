"""Entry points for `Game` and `View`, each on an array of one game.

Python passes an array to compiled code several times faster than it passes a record.
"""

import numpy as np

from ..compiler.intrinsics import as_int, clear, count_bits, overwrite, scratch
from ..compiler.jit import jit
from ..compiler.records import Array, Record
from ..engine import match
from ..engine.exact_train import SELECTION, find_better_train, lay_train
from ..engine.state import MOVE_LIST, NUMBERS, pack_play
from ..engine.train_search import EXACT_TILES, RACK, TRAIN, best_train, fill_rack
from ..knowledge import sampler

ILLEGAL, ROUND_ENDED = -1, -2


@jit
def begin_round(
    games: Array, seed: np.uint64, shuffled: bool, round_index: int, starter: int, rounds_left: int
) -> None:
    games[0].seed = seed
    if shuffled:
        match.shuffle(games[0], round_index)
    match.deal(games[0], round_index, starter, rounds_left)


@jit
def list_moves(games: Array, moves: Array) -> int:
    return match.game_moves(games[0], moves)


@jit
def try_move(games: Array, move: int) -> int:
    """Play `move` if it is legal. Return the next seat to move, ROUND_ENDED or ILLEGAL."""
    moves = scratch(MOVE_LIST).codes
    for index in range(match.game_moves(games[0], moves)):
        if moves[index] == move:
            match.play(games[0], move)
            return ROUND_ENDED if match.round_over(games[0]) else games[0].table.seat
    return ILLEGAL


@jit
def copy_known(games: Array, seat: int, known: Array) -> None:
    """Copy what `seat` knows, and nothing else."""
    clear(known[0])
    overwrite(known[0].table, games[0].table)
    overwrite(known[0].sheet, games[0].sheet)
    for number in range(NUMBERS):
        known[0].hands[seat, number] = games[0].hands[seat, number]
    history, copy = games[0].history, known[0].history
    copy.moves, copy.count, copy.partial = history.moves, history.count, history.partial
    for index in range(history.count):
        copy.entries[index] = history.entries[index]


@jit
def sample_game(
    known: Array, seat: int, drawn: Array, seed: np.uint64, games: Array, owners: Array
) -> int:
    """See `sampler.sample_game`. Return how many tiles have been taken, or ILLEGAL."""
    if not sampler.sample_game(known[0], seat, seed, games[0], owners):
        return ILLEGAL
    sampler.restore_draws(games[0], seat, owners, drawn)
    return games[0].next_draw


@jit
def try_penalty(games: Array) -> int:
    """Draw the penalty if one is due. Return the seat that draws it, or ILLEGAL."""
    seat = match.penalty_seat(games[0])
    if seat >= 0:
        match.draw_penalty(games[0], seat)
    return seat


@jit
def enter_scores(games: Array, scores: Array) -> None:
    """Add an earlier round's scores to the sheet."""
    for seat in range(len(scores)):
        match.enter_score(games[0].sheet, seat, as_int(scores[seat]))


@jit
def winners(games: Array) -> int:
    return match.winners(games[0])


@jit
def plan_train(games: Array, seat: int, ends: int, plays: Array) -> int:
    """Write the seat's best train from `ends`, as plays on its own; return their count."""
    table, hand = games[0].table, games[0].hands[seat]
    rack, quick, better = scratch(RACK), scratch(TRAIN), scratch(SELECTION)
    fill_rack(table, hand, rack)
    best_train(rack, rack.tiles, ends, quick)
    count = _list_train(rack, quick, seat, plays)
    if count_bits(rack.tiles) <= EXACT_TILES:
        return count
    worth = quick.worth
    for start in range(NUMBERS):
        if ends >> start & 1:
            to_beat, worth = worth, find_better_train(table, hand, start, worth, better)
            if worth > to_beat:
                count = lay_train(better.tiles, start, seat, plays)
    return count


@jit
def _list_train(rack: Record, train: Record, seat: int, plays: Array) -> int:
    count, inner, doubles = 0, train.start, rack.doubles
    for step in range(train.steps + 1):
        if doubles & rack.with_number[inner]:
            doubles &= ~rack.with_number[inner]
            plays[count] = pack_play(seat, inner, inner)
            count += 1
        if step < train.steps:
            outer = rack.high[train.path[step]] + rack.low[train.path[step]] - inner
            plays[count] = pack_play(seat, inner, outer)
            count, inner = count + 1, outer
    return count
