"""What the seats earn."""

from .._engine.compiler import jit
from .._engine.match import PIPS_PER_REWARD, margin, match_over, win_share
from .._engine.state import Array
from .._rules import Rules

REWARDS = ("margin", "score", "win")
_MARGIN, _SCORE, _WIN = range(len(REWARDS))


@jit
def add_rewards(games: Array, row: int, kind: int, rewards: Array) -> None:
    """Add to `rewards[row]` what each seat earns from the round that has just ended."""
    game = games[row]
    seats = game.table.rules.num_players
    for seat in range(seats):
        if kind == _MARGIN:
            rewards[row, seat] += margin(game, seat) / PIPS_PER_REWARD
        elif kind == _SCORE:
            rewards[row, seat] -= game.sheet.scores[seat] / PIPS_PER_REWARD
        elif match_over(game):
            rewards[row, seat] += win_share(game, seat) - 1 / seats


def most_pips(rules: Rules) -> int:
    """The score of the whole set, which no hand can exceed."""
    return rules.highest_double * rules.num_tiles + rules.double_blank


def forfeit(rules: Rules, reward: str, rounds_left: Array) -> Array:
    """The reward for an illegal action: no better than any way of playing on."""
    if reward == "win":
        return rounds_left * 0.0 - 1 / rules.num_players
    return (rounds_left + 1.0) * -most_pips(rules) / PIPS_PER_REWARD
