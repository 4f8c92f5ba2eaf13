"""Plays many matches between built-in agents at once, in compiled code."""

import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError

import numpy as np

from mexitrain_env import Rules
from mexitrain_env._engine import match
from mexitrain_env._engine.compiler import jit
from mexitrain_env._engine.state import MAX_SEATS, Array, Record, new_games
from mexitrain_env._opponents import BatchAgent

from .schedule import OUTCOME, WHOLE_WIN, Matches

_NOBODY = -1
_NO_MOVE = -1


def play_batch(
    rules: Rules, agents: Sequence[BatchAgent], matches: Matches, stop: threading.Event
) -> Array:
    """The outcomes, as [match, seat]."""
    count, seats = matches.agents.shape
    games = new_games(rules, count)
    games["seed"] = matches.seeds
    luck = np.zeros((count, MAX_SEATS), np.uint64)
    luck[:, :seats] = matches.luck
    outcomes = np.zeros((count, seats), OUTCOME)
    moves = np.full(count, _NO_MOVE, np.int64)
    movers = np.zeros(count, np.int64)
    while _play_wave(games, matches.agents, moves, movers, outcomes):
        if stop.is_set():
            raise CancelledError
        for index, agent in enumerate(agents):
            rows = (movers == index).nonzero()[0]
            if len(rows):
                agent._choose(games, rows, luck, moves)
    outcomes["win"] = share_wins(games, seats)
    outcomes["score"] = games["sheet"]["totals"][:, :seats]
    return outcomes


def share_wins(games: Array, seats: int) -> Array:
    winners = np.array([match.winners(game) for game in games])
    won = winners[:, None] >> np.arange(seats) & 1
    return won * WHOLE_WIN // won.sum(axis=1, keepdims=True)


@jit
def _play_wave(games: Array, agents: Array, moves: Array, movers: Array, outcomes: Array) -> int:
    """Bring each game to its next choice, and name who makes it. Return how many go on."""
    playing = 0
    for row in range(len(games)):
        if movers[row] == _NOBODY:
            continue
        game = games[row]
        if moves[row] == _NO_MOVE:
            match.start_match(game, game.seed)
        else:
            match.play(game, moves[row])
        if _reach_choice(game, outcomes[row]):
            movers[row] = agents[row, game.table.seat]
            playing += 1
        else:
            movers[row] = _NOBODY
    return playing


@jit
def _reach_choice(game: Record, outcomes: Array) -> bool:
    while True:
        match.play_forced(game)
        if not match.round_over(game):
            return True
        for seat in range(len(outcomes)):
            outcomes[seat].gone_out += game.table.hand_sizes[seat] == 0
        if match.match_over(game):
            return False
        match.start_next_round(game)
