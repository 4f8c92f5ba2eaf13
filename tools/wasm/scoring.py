"""The entry points that play an agent, straight from the bytes that `pack_weights` wrote.

In each, `position` and `rows` are room for the features, and their type chooses the version.
"""

import numpy as np

from mexitrain_agents.players.policy import score_first_game
from mexitrain_agents.players.search.entry_points import Searcher, choose_move, price_moves
from mexitrain_agents.players.search.search import COST_BUDGETS
from mexitrain_agents.web.module import BUDGET_UNIT
from mexitrain_env.compiler.intrinsics import scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array
from mexitrain_env.engine.match import game_moves
from mexitrain_env.engine.state import MOVE_LIST


@jit
def score(
    games: Array, weights: Array, moves: Array, logits: Array, position: Array, rows: Array
) -> int:
    return score_first_game(games, weights, moves, logits, (position, rows))


@jit
def choose(
    games: Array,
    logits: Array,
    weights: Array,
    search: Array,
    seed: np.uint64,
    position: Array,
    rows: Array,
) -> int:
    """A search's move, as its place among the legal moves. `weights` play in the play-outs."""
    belief, budget, for_match = _unpack(search)
    searcher = Searcher(weights, belief, seed, budget, (position, rows))
    return choose_move(games, logits[: _count_moves(games)], searcher, for_match)


@jit
def price(
    games: Array,
    logits: Array,
    weights: Array,
    search: Array,
    seed: np.uint64,
    costs: Array,
    position: Array,
    rows: Array,
) -> int:
    """Write a search's costs of the legal moves, and return their count; 0 if there are none."""
    belief, budget, _ = _unpack(search)
    searcher = Searcher(weights, belief, seed, COST_BUDGETS * budget, (position, rows))
    return price_moves(games, logits[: _count_moves(games)], searcher, costs)


@jit
def _count_moves(games: Array) -> int:
    return game_moves(games[0], scratch(MOVE_LIST).codes)


@jit
def _unpack(search: Array) -> tuple[Array, int, bool]:
    """The belief network, the budget and the aim, from what `pack_search` wrote."""
    for_match, units, rest = search[1], search[2], search[3]
    return search[4:], int(units) * BUDGET_UNIT + int(rest), for_match != 0
