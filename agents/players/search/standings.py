"""What the end of a round is worth to a seat that wants to win the match."""

import math

from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Record
from mexitrain_env.engine.match import margin

from .arithmetic import exp

_SPREAD = 1.7  # for one round, in highest doubles; as fitted to rounds at many tables
_LEAST_SPREAD = 0.1  # after the last round a lead of one pip is enough
_MARGIN_WORTH = 0.01  # a little, so that a match as good as decided is still played well
_LAST_ROUND = 0.25  # as rounds to come: it smooths the step between losing and winning


@jit
def has_standings(game: Record) -> bool:
    totals = 0
    for seat in range(game.table.rules.num_players):
        totals |= game.sheet.totals[seat]
    return totals != 0


@jit
def match_value(game: Record, seat: int) -> tuple[float, float]:
    """The seat's chance to win, once `game`'s round is scored; and what one pip adds to that."""
    table, rounds = game.table, float(game.table.rounds_left)
    chance = _chance_to_win(game, seat, max(_spread(table, rounds), _LEAST_SPREAD))
    spread = _spread(table, max(rounds, _LAST_ROUND))
    smooth, pip = _chance_to_win(game, seat, spread), _MARGIN_WORTH / _spread(table, rounds + 1)
    return chance + pip * margin(game, seat), smooth * (1 - smooth) / spread + pip


@jit
def _spread(table: Record, rounds: float) -> float:
    """The lead, in pips, that multiplies the odds of staying ahead through `rounds` by e."""
    return _SPREAD * table.rules.highest_double * math.sqrt(rounds)


@jit
def _chance_to_win(game: Record, seat: int, spread: float) -> float:
    totals, odds = game.sheet.totals, 0.0
    for other in range(game.table.rules.num_players):
        odds += exp((totals[seat] - totals[other]) / spread)
    return 1 / odds
