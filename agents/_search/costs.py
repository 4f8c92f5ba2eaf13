"""What each legal move costs, in pips, beside the best."""

from typing import NamedTuple

from mexitrain_env import Move, View
from mexitrain_env._internal import require_turn, state_of

from .._players.shipped import champion
from .lookahead import Lookahead

FULL_BUDGET = 120_000  # see `Lookahead.work`
_Z = 1.96
# A cost is known well enough to within this many pips, or this share of itself.
_CLOSE_PIPS, _CLOSE_SHARE = 0.5, 0.2


class Cost(NamedTuple):
    """The margin that a move loses in this round, and half the width of its 95% interval."""

    pips: float
    pips_ci: float

    def __str__(self) -> str:
        return f"{self.pips:.1f} ± {self.pips_ci:.1f}" if self.pips_ci else "best"


def move_costs(view: View, budget: int = FULL_BUDGET, seed: int = 0) -> dict[Move, Cost]:
    """The legal moves, cheapest first, if the seat plays on as the champion.

    There are none if an app gave moves that are not ours, since those cannot be played out.
    """
    require_turn(view)
    if state_of(view)["table"]["given_moves"][0]:
        return {}
    look, has_budget = Lookahead(champion(), state_of(view), 0, seed), True
    moves = list(range(len(view.legal_moves)))
    while True:
        best = look.best(moves)
        gains = [look.gain(best, move) for move in moves]
        costs = [Cost(max(gain.mean, 0.0), _Z * gain.error) for gain in gains]
        unsure = [move for move in moves if not _is_settled(costs[move])]
        if not (unsure and has_budget):
            return {
                view.legal_moves[move]: costs[move] for move in sorted(moves, key=costs.__getitem__)
            }
        has_budget = look.play_out([best, *unsure], budget)


def _is_settled(cost: Cost) -> bool:
    return cost.pips_ci <= max(_CLOSE_PIPS, _CLOSE_SHARE * cost.pips)
