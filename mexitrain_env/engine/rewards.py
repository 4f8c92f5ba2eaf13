"""What the seats earn."""

from ..compiler.jit import jit
from ..compiler.records import Array
from .match import margin, win_share
from .options import Rules, most_pips

PIPS_PER_REWARD = 30.0
_MARGIN, _SCORE, _WIN = range(3)
REWARDS = {"margin": _MARGIN, "score": _SCORE, "win": _WIN}


@jit
def add_rewards(games: Array, row: int, kind: int, is_last: bool, rewards: Array) -> None:
    """Add to `rewards[row]` what each seat earns from the round that has just ended."""
    game = games[row]
    seats = game.table.rules.num_players
    for seat in range(seats):
        if kind == _MARGIN:
            rewards[row, seat] += margin(game, seat) / PIPS_PER_REWARD
        elif kind == _SCORE:
            rewards[row, seat] -= game.sheet.scores[seat] / PIPS_PER_REWARD
        elif kind == _WIN:
            rewards[row, seat] += (win_share(game, seat) - 1 / seats) if is_last else 0.0
        else:
            raise NotImplementedError("this reward has no rule")


def forfeit(rules: Rules, reward: str, rounds_left: Array) -> Array:
    """The reward for an illegal action: no better than any way of playing on."""
    every_pip = (rounds_left + 1.0) * -most_pips(rules) / PIPS_PER_REWARD
    loss = rounds_left * 0.0 - 1 / rules.num_players
    return {"margin": every_pip, "score": every_pip, "win": loss}[reward]
