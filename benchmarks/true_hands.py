"""What a move really gains against known opponents, with no use of the belief network.

One deal says little, so the hidden tiles are swapped at random, keeping each swap after which the
opponents would have made the very same moves. The real deal is a fair sample of the deals that lead
to the decision, and so is each one that these swaps reach. Both moves are played out on each.
"""

import numba
import numpy as np

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_agents._players.policy import best_move, new_workspace, weights_for
from mexitrain_agents._players.yardsticks import _best_planned
from mexitrain_agents._search.hidden_hands import (
    SAMPLE,
    list_places,
    propose_swap,
    shuffle_boneyard,
    swap,
    toggle,
)
from mexitrain_env._batch.batch import Batch, fresh_seeds
from mexitrain_env._batch.loop import COUNT
from mexitrain_env._compiler.intrinsics import overwrite, scratch
from mexitrain_env._engine.match import deal, following_move, game_moves, margin, play, round_over
from mexitrain_env._engine.state import DRAW, GAME, MOVE_LIST, new_games, unpack_play

OPPONENTS = ("planner", "champion")
_SWAPS_A_DEAL = 10
_jit = numba.njit(_nrt=False)


class Table:
    """Seat 0 among copies of one of OPPONENTS. After the move judged, it plays as the champion."""

    def __init__(self, rules: mt.Rules, against: str) -> None:
        self._rules, self._against, self.champion = rules, against, load_agent("champion")
        network = weights_for(self.champion, new_games(rules, 1))
        self._minds = network, new_workspace(), against == "planner"

    def decisions(self, rounds: int, seed: int):
        """Yields the batch and the rows where seat 0 must choose. Fill `batch.moves` for them."""
        batch = Batch([self._rules], rounds, [load_agent(self._against)])
        batch.seating[:, 1:] = 0
        batch.streams[:, 0] = fresh_seeds(rounds, seed + 1)
        batch.begin(rows := batch.rows, fresh_seeds(rounds, seed))
        while True:
            batch.play(rows)
            if not len(rows := rows[batch.turns[rows, COUNT] > 0]):
                return
            yield batch, rows

    def margins(self, game, moves, deals: int):
        """Seat 0's mean margin after each of `moves`."""
        count, margins = game["history"]["moves"], np.zeros(len(moves))
        pasts, made = np.empty(count + 1, GAME), np.empty(count, np.int64)
        _judge(self._minds, game, np.array(moves, np.int64), deals, pasts, made, margins)
        return margins


@_jit
def _judge(minds, real, moves, deals, pasts, made, margins):
    guess, game = scratch(SAMPLE), scratch(GAME)
    overwrite(game, real)
    deal(game, int(real.table.round), int(real.table.starter), int(real.table.rounds_left))
    for index in range(len(made)):
        overwrite(pasts[index], game)
        made[index] = following_move(real.history, game)[1]
        play(game, made[index])
    overwrite(guess.game, real)
    guess.stream = real.seed + np.uint64(len(made))
    list_places(guess, np.int64(0))
    for _ in range(deals):
        for _ in range(_SWAPS_A_DEAL):
            _try_swap(minds, guess, pasts, made)
        shuffle_boneyard(guess)
        for index in range(len(moves)):
            overwrite(game, guess.game)
            play(game, moves[index])
            while not round_over(game):
                play(game, _move_of(minds, game))
            margins[index] += margin(game, np.int64(0)) / deals


@_jit
def _try_swap(minds, guess, pasts, made):
    a, b = propose_swap(guess)
    tiles, owners = (guess.tiles[a], guess.tiles[b]), (guess.owners[a], guess.owners[b])
    if owners[0] == owners[1]:
        return
    for index in range(len(made) - 1, -1, -1):
        if _exchange(pasts[index], owners, tiles) and _move_of(minds, pasts[index]) != made[index]:
            for undone in range(index, len(made)):
                _exchange(pasts[undone], owners, tiles[::-1])
            return
    swap(guess, a, b)


@_jit
def _exchange(game, owners, tiles):
    """If the mover is an owner and already has its tile, give it the other instead."""
    seat = game.table.seat
    _, high, low = unpack_play(tiles[0] if seat == owners[0] else tiles[1])
    if seat not in owners or not game.hands[seat, high] >> low & 1:
        return False
    toggle(game.hands[seat], tiles[0])
    toggle(game.hands[seat], tiles[1])
    return True


@_jit
def _move_of(minds, game):
    network, space, planners = minds
    if not planners or game.table.seat == 0:
        return best_move(network, game, space)
    codes = scratch(MOVE_LIST).codes
    count = game_moves(game, codes)
    plays = codes[: count - (codes[count - 1] >= DRAW)]
    hand = game.hands[game.table.seat]
    return int(codes[_best_planned(game.table, hand, plays) if count > 1 else 0])
