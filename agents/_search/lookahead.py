"""What one move gains over another, in pips, by play-outs and by the policy's opinion."""

import math
from typing import Any, NamedTuple

import numpy as np

from mexitrain_env._internal import (
    GAME,
    MAX_MOVES,
    MOVE_LIST,
    Array,
    Record,
    as_bool,
    as_int,
    child_seed,
    copy_known,
    game_moves,
    jit,
    margin,
    overwrite,
    play,
    scratch,
)

from .._players.policy import (
    Policy,
    Weights,
    Workspace,
    best_move,
    file_of,
    new_workspace,
    score_moves,
    weights_for,
)
from .belief import feature_weights
from .habits import habitual_move
from .hidden_hands import GUESS, first_guess, revise_guess

_GUESSES_A_STEP = 32
_SWAPS_A_GUESS, _SETTLING_SWAPS = 6, 200  # for each hidden hand
_SWAP_WORK, _HABIT_WORK = 0.3, 0.4  # beside the policy's scoring of one move
_KINSHIP = 1.2  # guesses resemble their neighbours, which raises the variance of a mean by this

# What the champion's logits say of a gain before any play-out, as fitted to its games.
_PIPS_A_LOGIT = 0.4
_PRIOR_VARIANCE = 5.0  # and 1 more for each logit between the moves
_UNSEEN_SWING = 20.0  # in pips; a few play-outs that agree do not prove that all would


class Gain(NamedTuple):
    """In pips of margin, with its standard error."""

    mean: float
    error: float


class Lookahead:
    """The decision of one row. It reads only the public part and the mover's hand.

    Moves are named by their index in `codes`, the legal moves. `work` is about how many moves
    have been scored by the policy, or the like.
    """

    def __init__(self, policy: Policy, games: Array, row: int, seed: Any) -> None:
        self._known = known = np.empty(1, GAME)
        copy_known(games[row : row + 1], int(games["table"]["seat"][row]), known)
        self._network = weights_for(policy, known)
        self._space, self._seed = new_workspace(file_of(policy).features), np.uint64(seed)
        codes = np.empty(MAX_MOVES, np.int16)
        count = _score(self._network, self._space, known, codes)
        self.codes, self.logits = codes[:count], self._space.logits[:count].astype(float)
        self._usual, self.work = int(self.logits.argmax()), 0.0
        self._margins = np.empty((0, count))  # [guess, move]; not a number if it was not tried
        self._guess: Array | None = None

    def play_out(self, moves: list[int], budget: int) -> bool:
        """Try `moves`, and the policy's choice, on more guesses. False if no more can be tried."""
        if self._guess is None:
            if self._known["history"]["partial"][0]:  # a position only guesses what seats lack
                table = self._known["table"][0]
                table["may_hold"] = table["hand_sizes"][:, None]
            self._guess, self._weights = np.zeros(1, GUESS), feature_weights(self._known)
            if not _begin(self._known, self._weights, self._seed, self._guess):
                return False
        margins = np.full((_GUESSES_A_STEP, len(self.codes)), np.nan)
        self.work += _try_moves(
            self._network,
            self._space,
            self._weights,
            self._guess,
            self.codes,
            np.unique([self._usual, *moves]),
            budget - self.work,
            margins,
        )
        self._margins = np.concatenate([self._margins, margins])
        return self.work < budget

    def gain(self, move: int, over: int) -> Gain:
        """The policy's opinion and the play-outs' mean, each weighted by its precision."""
        if move == over:
            return Gain(0.0, 0.0)
        gap = self.logits[move] - self.logits[over]
        precision = 1 / (_PRIOR_VARIANCE + abs(gap))
        total = precision * _PIPS_A_LOGIT * gap
        gains = self._margins[:, move] - self._margins[:, over]
        if count := len(gains := gains[~np.isnan(gains)]):
            mean = gains.sum() / count
            weight = count**2 / (_KINSHIP * np.square(gains - mean).sum() + _UNSEEN_SWING**2)
            precision, total = precision + weight, total + weight * mean
        return Gain(float(total / precision), 1 / math.sqrt(precision))

    def best(self, moves: list[int]) -> int:
        """Of `moves`, the one that gains most over the policy's choice; the first if tied."""
        return max(moves, key=lambda move: self.gain(move, self._usual).mean)


@jit
def _score(network: Weights, space: Workspace, known: Array, codes: Array) -> int:
    count = game_moves(known[0], codes)
    score_moves(network, known[0], codes[:count], space)
    return count


@jit
def _begin(known: Array, weights: Array, seed: Any, guesses: Array) -> bool:
    game, guess = known[0], guesses[0]
    seed = child_seed(child_seed(seed, as_int(game.table.round)), as_int(game.history.moves))
    if not first_guess(game, weights, seed, guess):
        return False
    revise_guess(guess, weights, _SETTLING_SWAPS * guess.hands)
    return True


@jit
def _try_moves(
    network: Weights,
    space: Workspace,
    weights: Array,
    guesses: Array,
    codes: Array,
    moves: Array,
    budget: float,
    margins: Array,
) -> float:
    """Fill a row of `margins` for each guess, until the budget is spent. Return the work done."""
    guess, game, work = guesses[0], scratch(GAME), 0.0
    for row in range(len(margins)):
        swaps = _SWAPS_A_GUESS * guess.hands
        revise_guess(guess, weights, swaps)
        work += swaps * _SWAP_WORK * _effort(guess.held // max(guess.hands, 1))
        for move in moves:
            if work >= budget:
                return work
            overwrite(game, guess.game)
            work += _finish_round(network, space, game, as_int(codes[move]))
            margins[row, move] = margin(game, guess.game.table.seat)
    return work


@jit
def _finish_round(network: Weights, space: Workspace, game: Record, move: int) -> float:
    """Play `move`, and on with the policy in this seat and habits elsewhere. Return the work."""
    seat, codes, work = game.table.seat, scratch(MOVE_LIST).codes, 1.0
    while True:
        play(game, move)
        count, effort = game_moves(game, codes), _effort(game.table.hand_sizes[game.table.seat])
        if count == 0:
            return work
        if count == 1:
            move = as_int(codes[0])
        elif game.table.seat == seat:
            move = best_move(network, game, space)
            work += count * effort
        else:
            move = habitual_move(game, codes[:count], as_bool(False))
            work += _HABIT_WORK * effort


@jit
def _effort(tiles: int) -> int:
    """The work of scoring one move of a hand. A large hand's best train is slow to find."""
    return 1 + min(tiles * tiles // 100, 12)
