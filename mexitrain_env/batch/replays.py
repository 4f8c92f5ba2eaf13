"""Each row of a batch as a `Game`, for views and records. A row is replayed only when asked for."""

import functools
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from ..compiler.jit import jit
from ..compiler.records import Array, Record
from ..engine.match import following_move, play, random_opening, round_over
from ..engine.options import Rules
from ..engine.state import new_games
from ..game.game import Game
from ..game.stepping import ROUND_ENDED

_MOVES_AT_ONCE = 256


def new_game(rules: Rules, episode: str, seed: int, deals: object) -> Game:
    """The episode that `seed` or `deals` gives, exactly as a row of a batch would play it."""
    given = cast("Sequence[Mapping[str, object]] | None", deals)  # which `Game` checks
    if episode == "match":
        return Game(rules, seed, deals=given)
    if deals is not None:
        return Game(rules, seed, deals=given, only_round=0)
    round_index, starter = random_opening(_blank_game(rules), np.uint64(seed))
    return Game(rules, seed, only_round=round_index, starter=starter)


@functools.lru_cache(maxsize=64)
def _blank_game(rules: Rules) -> Record:
    return new_games(rules, 1)[0]


def catch_up(game: Game, games: Array, histories: Array, row: int) -> None:
    """Make in `game` the moves that `games[row]` has made since the two were alike."""
    made = np.empty((_MOVES_AT_ONCE, 2), np.int64)
    while not game.over:
        count = _repeat_moves(game._games, games, histories, row, made)
        outcome = None
        for code, outcome in made[:count].tolist():
            game._note_move(code, outcome)
        if count < _MOVES_AT_ONCE and outcome != ROUND_ENDED:
            return


@jit
def _repeat_moves(behind: Array, games: Array, histories: Array, row: int, made: Array) -> int:
    """Repeat moves to the round's end at most. List each with its outcome, as `try_move` gives."""
    game, history = behind[0], games[row].history
    if game.table.round < games[row].table.round:
        history = histories[row, game.table.round]
    count = 0
    while game.history.moves < history.moves and count < len(made):
        _, move = following_move(history, game)
        play(game, move)
        made[count, 0] = move
        made[count, 1] = ROUND_ENDED if round_over(game) else game.table.seat
        count += 1
    return count
