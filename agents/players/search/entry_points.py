"""A whole decision in compiled code, which Python and WebAssembly both call.

`games[0]` is the game, and `logits` are the policy's for its legal moves.
"""

from typing import NamedTuple

import numpy as np

from mexitrain_env.compiler.intrinsics import scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record
from mexitrain_env.engine.match import game_moves, margin
from mexitrain_env.engine.state import DRAW, GAME, MOVE_LIST, NO_MOVE, PASS
from mexitrain_env.knowledge.app_moves import count_sensible, first_difference

from ..packing import Room, network_for, workspace_in
from ..policy import LOGITS
from .contest import CONTEST, MOST_TRIED, cost, enter_result, leader, start_contest, unsettled
from .hidden_hands import SAMPLER, next_sample, start_sampler
from .play_outs import effort, play_out
from .standings import has_standings, match_value

_MOST_TILES = 11  # in the smallest hand; with more, play-outs are long and tell little
_CANDIDATES = 4
_SAMPLES_A_STEP = 16
_SWAPS_A_SAMPLE = 6  # for each hidden hand
_SWAP_WORK = 0.3  # beside the policy's scoring of one move

_BEST_MARGIN, _BEST_CHANCE, _COSTS = range(3)  # what a contest is run for


class Searcher(NamedTuple):
    weights: Array  # the packed policy that plays the seat in the play-outs
    belief: Array
    seed: np.uint64
    budget: int
    room: Room  # for that policy's features


@jit
def choose_move(games: Array, logits: Array, searcher: Searcher, for_match: bool) -> int:
    """The chosen move's place among the legal moves."""
    table, contest = games[0].table, scratch(CONTEST)
    under_way = False
    for seat in range(table.rules.num_players):
        under_way |= table.hand_sizes[seat] <= _MOST_TILES
    start_contest(contest, logits[: count_sensible(games)], _CANDIDATES if under_way else 1)
    aim = _BEST_CHANCE if for_match and has_standings(games[0]) else _BEST_MARGIN
    _run(contest, aim, games, searcher)
    return contest.indices[leader(contest)]


@jit
def price_moves(games: Array, logits: Array, searcher: Searcher, costs: Array) -> int:
    """Write each legal move's pips and pips_ci in turn. Return their count, or 0 if unplayable."""
    contest = scratch(CONTEST)
    start_contest(contest, logits, MOST_TRIED)
    if not _run(contest, _COSTS, games, searcher):
        return 0
    best = leader(contest)
    for move in range(contest.count):
        at = 2 * contest.indices[move]
        costs[at], costs[at + 1] = cost(contest, move, best)
    return contest.count


@jit
def _run(contest: Record, aim: int, games: Array, searcher: Searcher) -> bool:
    """Play moves out until the contest is settled or the budget spent. False if none can be."""
    game = games[0]
    if first_difference(game) != NO_MOVE:  # our rules cannot play on from an app's other moves
        return False
    running = unsettled(contest, aim == _COSTS)
    if not running:
        return True
    seat = game.table.seat
    sampler, end, codes = scratch(SAMPLER), scratch(GAME), scratch(MOVE_LIST).codes
    if not start_sampler(games, seat, searcher.belief, searcher.seed, sampler):
        return False
    for index in range(game_moves(game, codes)):
        if codes[index] == DRAW and not game.table.boneyard_size:
            codes[index] = PASS  # an app's draw of nothing

    sample = sampler.sample
    space = workspace_in(searcher.room, scratch(LOGITS).logits[:])
    network = network_for(searcher.weights, game, space)
    swaps = _SWAPS_A_SAMPLE * sample.hands
    sample_work = swaps * _SWAP_WORK * effort(sample.held // max(sample.hands, 1))
    work = 0.0
    while running:
        for _ in range(_SAMPLES_A_STEP):
            next_sample(sampler, _SWAPS_A_SAMPLE)
            work += sample_work
            for move in range(contest.tried):
                if work >= searcher.budget:
                    return True
                if running >> move & 1:
                    work += play_out(network, space, sample.game, codes[contest.indices[move]], end)
                    value, pip_value = _value_of(end, seat, aim)
                    enter_result(contest, running, move, value, pip_value)
        running = unsettled(contest, aim == _COSTS)
    return True


@jit
def _value_of(end: Record, seat: int, aim: int) -> tuple[float, float]:
    """What a finished round is worth to the seat, and what one pip adds to that."""
    return match_value(end, seat) if aim == _BEST_CHANCE else (margin(end, seat), 1.0)
