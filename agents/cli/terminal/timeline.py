"""A game's earlier positions."""

from mexitrain_env import Game, InputError
from mexitrain_env.game.game import setup_of, until_round_ends

from ...formats.records import repeat_move


class Timeline:
    """`rounds[r][n]` is the game after `n` moves of round `r`, for each round that has begun.

    The last position of a finished round still shows that round: the next is not yet dealt.
    """

    def __init__(self, game: Game) -> None:
        self.rounds: dict[int, list[Game]] = {}
        replayed = Game(game.rules, **setup_of(game))
        for history in game.histories:
            positions = self.rounds[replayed.round] = [until_round_ends(replayed)]
            for _, move in history:
                positions.append(positions[-1].copy())
                repeat_move(positions[-1], move)
                repeat_move(replayed, move)

    def positions(self, round_index: int | None) -> list[Game]:
        """The positions of this round, or by default of the first."""
        first, last = min(self.rounds), max(self.rounds)
        if round_index is not None and round_index not in self.rounds:
            held = f"rounds {first} to {last}" if first < last else f"only round {first}"
            raise InputError(f"there is no round {round_index}; this match has {held}")
        return self.rounds[first if round_index is None else round_index]
