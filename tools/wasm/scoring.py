"""The entry points that play an agent, straight from the bytes that `pack_weights` wrote.

In each, `position` and `rows` are room for the features, and their type chooses the version.
"""

from typing import Any

from mexitrain_agents._players.packing import network_in, workspace_in
from mexitrain_agents._players.policy import score_moves
from mexitrain_agents._search.entry_points import choose_move, price_moves
from mexitrain_agents._search.search import COST_BUDGETS
from mexitrain_agents._web.module import BUDGET_UNIT
from mexitrain_env._compiler.jit import jit
from mexitrain_env._compiler.records import Array
from mexitrain_env._engine.match import game_moves


@jit
def score(
    games: Array, weights: Array, moves: Array, logits: Array, position: Array, rows: Array
) -> int:
    """Write the legal moves and their logits, and return their count."""
    space, count = workspace_in(position, rows, logits), game_moves(games[0], moves)
    score_moves(network_in(weights, games[0], space), games[0], moves[:count], space)
    return count


@jit
def choose(
    games: Array,
    logits: Array,
    weights: Array,
    search: Array,
    seed: Any,
    position: Array,
    rows: Array,
) -> int:
    """A search's move, as its place among the legal moves. `weights` play in the play-outs."""
    belief, budget, for_match = _unpack(search)
    return choose_move(games, logits, weights, belief, seed, budget, for_match, position, rows)


@jit
def price(
    games: Array,
    logits: Array,
    weights: Array,
    search: Array,
    seed: Any,
    costs: Array,
    position: Array,
    rows: Array,
) -> int:
    """Write a search's costs of the legal moves, and return their count; 0 if there are none."""
    belief, budget, _ = _unpack(search)
    budget *= COST_BUDGETS
    return price_moves(games, logits, weights, belief, seed, budget, costs, position, rows)


@jit
def _unpack(search: Array) -> tuple[Array, int, bool]:
    """The belief network, the budget and the aim, from what `pack_search` wrote."""
    for_match, units, rest = search[1], search[2], search[3]
    return search[4:], int(units) * BUDGET_UNIT + int(rest), for_match != 0
