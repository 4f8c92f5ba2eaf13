"""A whole decision in compiled code, which Python and WebAssembly both call.

`games[0]` is the game, and `logits` are the policy's for its legal moves.
"""

from typing import Any, NamedTuple

from mexitrain_env.compiler.intrinsics import scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record
from mexitrain_env.engine.match import game_moves, margin
from mexitrain_env.engine.state import GAME, MOVE_LIST

from ..packing import network_for, workspace_in
from ..policy import LOGITS
from .contest import MOST_TRIED, RACE, cost, enter_result, leader, start_race, unsettled
from .hidden_hands import SAMPLER, next_sample, start_sampler
from .play_outs import effort, play_out
from .standings import has_standings, match_value

_MOST_TILES = 11  # in the smallest hand; with more, play-outs are long and tell little
_CANDIDATES = 4
_SAMPLES_A_STEP = 16
_SWAPS_A_SAMPLE = 6  # for each hidden hand
_SWAP_WORK = 0.3  # beside the policy's scoring of one move

_BEST_MARGIN, _BEST_CHANCE, _COSTS = range(3)  # what a race is run for


class Searcher(NamedTuple):
    weights: Array  # the packed policy that plays the seat in the play-outs
    belief: Array
    seed: Any
    budget: int
    room: tuple[Array, Array]  # for that policy's features


@jit
def choose_move(games: Array, logits: Array, searcher: Searcher, for_match: bool) -> int:
    """The chosen move's place among the legal moves."""
    table, race, under_way = games[0].table, scratch(RACE), False
    for seat in range(table.rules.num_players):
        under_way |= table.hand_sizes[seat] <= _MOST_TILES
    start_race(race, logits, _CANDIDATES if under_way else 1)
    aim = _BEST_CHANCE if for_match and has_standings(games[0]) else _BEST_MARGIN
    _run(race, aim, games, searcher)
    return race.indices[leader(race)]


@jit
def price_moves(games: Array, logits: Array, searcher: Searcher, costs: Array) -> int:
    """Write each legal move's pips and pips_ci in turn. Return their count, or 0 if unplayable."""
    race = scratch(RACE)
    start_race(race, logits, MOST_TRIED)
    if not _run(race, _COSTS, games, searcher):
        return 0
    best = leader(race)
    for move in range(race.count):
        at = 2 * race.indices[move]
        costs[at], costs[at + 1] = cost(race, move, best)
    return race.count


@jit
def _run(race: Record, aim: int, games: Array, searcher: Searcher) -> bool:
    """Play moves out until the race is settled or the budget spent. False if none can be."""
    if games[0].table.given_moves:  # an app's moves may break our rules
        return False
    weights, belief, seed, budget, room = searcher
    running = unsettled(race, aim == _COSTS)
    if not running:
        return True
    sampler, end, seat = scratch(SAMPLER), scratch(GAME), games[0].table.seat
    if not start_sampler(games, seat, belief, seed, sampler):
        return False
    sample, codes = sampler.sample, scratch(MOVE_LIST).codes
    game_moves(sample.game, codes)
    space = workspace_in(room, scratch(LOGITS).logits[:])
    network, work = network_for(weights, sample.game, space), 0.0
    swaps = _SWAPS_A_SAMPLE * sample.hands
    sample_work = swaps * _SWAP_WORK * effort(sample.held // max(sample.hands, 1))
    while running:
        for _ in range(_SAMPLES_A_STEP):
            next_sample(sampler, _SWAPS_A_SAMPLE)
            work += sample_work
            for move in range(race.tried):
                if work >= budget:
                    return True
                if running >> move & 1:
                    code = codes[race.indices[move]]
                    work += play_out(network, space, sample.game, code, end)
                    value = (
                        match_value(end, seat) if aim == _BEST_CHANCE else (margin(end, seat), 1.0)
                    )
                    enter_result(race, running, move, *value)
        running = unsettled(race, aim == _COSTS)
    return True
