"""The yardstick bots. Their definitions are frozen, so that figures stay comparable."""

from typing import Any

from mexitrain_env._engine.chance import random_below
from mexitrain_env._engine.compiler import jit
from mexitrain_env._engine.intrinsics import overwrite, scratch
from mexitrain_env._engine.match import game_moves
from mexitrain_env._engine.state import DRAW, MOVE_LIST, TABLE, Array, Record, unpack_play
from mexitrain_env._engine.table import advance, tile_score
from mexitrain_env._engine.trains import (
    RACK,
    TILE_WORTH,
    TRAIN,
    best_train,
    fill_rack,
    replan,
    tile_bit,
)

from ._compiled_agent import CompiledAgent

BOTS = ("random", "greedy", "planner")
_RANDOM, _GREEDY, _PLANNER = range(len(BOTS))

_MARKER_BONUS = 60
_DOUBLE_BONUS = 10


class Bot(CompiledAgent):
    """One of `BOTS`."""

    def __init__(self, name: str, seed: int | None = None) -> None:
        super().__init__(seed)
        self._kind = BOTS.index(name)

    def __repr__(self) -> str:
        return f"<Bot {BOTS[self._kind]}>"

    def _choose(self, games: Array, rows: Array, luck: Array, moves: Array) -> None:
        _choose_moves(self._kind, games, rows, luck, moves)


@jit
def _choose_moves(kind: int, games: Array, rows: Array, luck: Array, moves: Array) -> None:
    codes = scratch(MOVE_LIST).codes
    for row in rows:
        table = games[row].table
        seat = table.seat
        count = game_moves(games[row], codes)
        plays = codes[: count - (codes[count - 1] >= DRAW)]
        if count == 1:
            choice = 0
        elif kind == _RANDOM:
            luck[row, seat], choice = random_below(luck[row, seat], count)
        elif kind == _GREEDY:
            luck[row, seat], choice = _heaviest(table, plays, luck[row, seat])
        else:
            choice = _best_planned(table, games[row].hands[seat], plays)
        moves[row] = codes[choice]


@jit
def _heaviest(table: Record, plays: Array, luck: Any) -> tuple[Any, int]:
    choice, most, ties = 0, -1, 0
    for index in range(len(plays)):
        _, inner, outer = unpack_play(plays[index])
        score = tile_score(table, inner, outer)
        if score > most:
            most, ties = score, 0
        if score == most:
            ties += 1
            luck, lot = random_below(luck, ties)
            if lot == 0:
                choice = index
    return luck, choice


@jit
def _best_planned(table: Record, hand: Array, plays: Array) -> int:
    seat = table.seat
    rack, after = scratch(RACK), scratch(TABLE)
    train_now, train_after = scratch(TRAIN), scratch(TRAIN)
    fill_rack(table, hand, rack)
    best_train(rack, rack.tiles, table.ends[seat], train_now)
    choice, best, train_rank = 0, (0, 0, 0, 0), 0
    for index in range(len(plays)):
        train, inner, outer = unpack_play(plays[index])
        overwrite(after, table)
        advance(after, int(plays[index]))
        tile = tile_bit(rack, inner, outer)
        replan(rack, tile, table.ends[seat], after.ends[seat], train_now, train_after)

        score = tile_score(table, inner, outer)
        worth = TILE_WORTH + score + train_after.worth
        if after.markers != table.markers:
            worth += _MARKER_BONUS
        if inner == outer:
            worth += _DOUBLE_BONUS if hand[inner] & ~(1 << inner) else -_DOUBLE_BONUS
        # The engine lists the trains in the planner's order of preference.
        train_rank += index > 0 and train != unpack_play(plays[index - 1])[0]
        merit = worth, score, -train_rank, -outer
        if merit > best:
            choice, best = index, merit
    return choice
