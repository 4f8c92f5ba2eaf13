"""The yardstick bots. Their definitions are frozen, so that figures stay comparable."""

import numpy as np

from mexitrain_env.batch.players import CompiledAgent
from mexitrain_env.compiler.intrinsics import scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record, record
from mexitrain_env.compiler.rng import random_below
from mexitrain_env.engine.match import game_moves
from mexitrain_env.engine.round_rules import tile_score
from mexitrain_env.engine.state import DRAW, MAX_MOVES, MOVE_LIST, unpack_play
from mexitrain_env.engine.train_search import plan_plays

BOTS = ("random", "greedy", "planner")
_RANDOM, _GREEDY, _PLANNER = range(len(BOTS))

_MARKER_BONUS = 60
_DOUBLE_BONUS = 10
_PLANS = record(("worth", "i8", MAX_MOVES), ("lifts_marker", "i1", MAX_MOVES))


class Bot(CompiledAgent):
    """One of `BOTS`."""

    def __init__(self, name: str, seed: int | None = None) -> None:
        super().__init__(seed)
        self._kind = BOTS.index(name)

    def __repr__(self) -> str:
        return f"<Bot {BOTS[self._kind]}>"

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        _choose_moves(self._kind, games, rows, streams, moves)


@jit
def _choose_moves(kind: int, games: Array, rows: Array, streams: Array, moves: Array) -> None:
    codes = scratch(MOVE_LIST).codes
    for row in rows:
        table = games[row].table
        seat = table.seat
        count = game_moves(games[row], codes)
        plays = codes[:count]
        while len(plays) and plays[-1] >= DRAW:
            plays = plays[:-1]
        if count == 1:
            choice = 0
        elif kind == _RANDOM:
            streams[row, seat], choice = random_below(streams[row, seat], count)
        elif kind == _GREEDY:
            streams[row, seat], choice = _heaviest(table, plays, streams[row, seat])
        else:
            choice = _best_planned(table, games[row].hands[seat], plays)
        moves[row] = codes[choice]


@jit
def _heaviest(table: Record, plays: Array, stream: np.uint64) -> tuple[np.uint64, int]:
    choice, most, ties = 0, -1, 0
    for index in range(len(plays)):
        _, inner, outer = unpack_play(plays[index])
        score = tile_score(table, inner, outer)
        if score > most:
            most, ties = score, 0
        if score == most:
            ties += 1
            stream, lot = random_below(stream, ties)
            if lot == 0:
                choice = index
    return stream, choice


@jit
def _best_planned(table: Record, hand: Array, plays: Array) -> int:
    plans = scratch(_PLANS)
    plan_plays(table, hand, plays, plans)
    choice, best, train_rank = 0, (0, 0, 0, 0), 0
    for index in range(len(plays)):
        train, inner, outer = unpack_play(plays[index])
        score = tile_score(table, inner, outer)
        worth = plans.worth[index] + _MARKER_BONUS * plans.lifts_marker[index]
        if inner == outer:
            worth += _DOUBLE_BONUS if hand[inner] & ~(1 << inner) else -_DOUBLE_BONUS
        # The engine lists the trains in the planner's order of preference.
        train_rank += index > 0 and train != unpack_play(plays[index - 1])[0]
        merit = worth, score, -train_rank, -outer
        if merit > best:
            choice, best = index, merit
    return choice
