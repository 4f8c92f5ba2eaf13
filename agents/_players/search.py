"""`search`: the champion, checking its best few moves by playing the round out on likely hands."""

import math
from typing import Any

import numpy as np

from mexitrain_env import Move, View
from mexitrain_env._internal import (
    GAME,
    MOVE_LIST,
    Array,
    Record,
    check_int,
    check_seed,
    child_seed,
    code_of,
    game_moves,
    jit,
    margin,
    overwrite,
    play,
    play_forced,
    record,
    require_turn,
    round_over,
    scratch,
)

from .hidden_hands import GUESS, Past, deal_guess, first_guess, past_of, revise_guess
from .policy import Policy, Weights, Workspace, best_move, file_of, new_workspace, weights_for

DEFAULT_BUDGET = 30_000  # moves scored by the network, for one decision
MAX_BUDGET = 10**8

_NEAR_THE_END = 4  # tiles in the smallest hand; before that, play-outs are long and tell little
_CANDIDATES = 3
_WIDEST_GAP = 12.0  # in logits, below the policy's own choice
_SWAPS_A_SAMPLE = 6
_SETTLING_SWAPS = 60
_SAMPLES_TO_DROP = 48
# What the policy's own opinion says of a move's gain in pips, before any play-out.
_PIPS_A_LOGIT = 0.2
_PRIOR_SPREAD = 1.5

# A candidate's gains in margin over the policy's choice, which is the first candidate.
TALLY = record(("code", "i8"), ("samples", "i8"), ("total", "f8"), ("squares", "f8"))


class Search:
    """Its choice depends only on the view, the seed and the budget."""

    def __init__(self, policy: Policy, budget: int, seed: int | None = None) -> None:
        self._policy = policy
        self._budget = check_int("the budget of search", budget, 1, MAX_BUDGET)
        self.sha256 = policy.sha256
        self.reset(seed)

    def __repr__(self) -> str:
        return f"search:{self._budget}"

    def reset(self, seed: int | None = None) -> None:
        self._seed = np.uint64(check_seed(seed))

    def act(self, view: View) -> Move:
        require_turn(view)
        if len(view.legal_moves) < 2 or min(view.hand_sizes) > _NEAR_THE_END:
            return self._policy.act(view)
        logits = self._policy.logits(view)
        gaps = logits - logits.max()
        best = [i for i in np.argsort(-gaps, kind="stable")[:_CANDIDATES] if gaps[i] > -_WIDEST_GAP]
        tallies = self._tally(view, [view.legal_moves[index] for index in best])
        gains = [_expected_gain(*pair) for pair in zip(tallies, gaps[best], strict=True)]
        return view.legal_moves[best[np.argmax(gains)]]

    def _tally(self, view: View, moves: list[Move]) -> Array:
        tallies = np.zeros(len(moves), TALLY)
        tallies["code"] = [code_of(move) for move in moves]
        if len(moves) > 1:
            weights, past = weights_for(self._policy, view), past_of(view)
            space = new_workspace(file_of(self._policy).features)
            _look_ahead(weights, space, past, self._seed, self._budget, tallies)
        return tallies


def _expected_gain(tally: Record, gap: float) -> float:
    """The policy's opinion and the play-outs' mean, each weighted by its precision."""
    prior, samples = _PIPS_A_LOGIT * gap, tally["samples"]
    if samples < 2:
        return prior
    doubt = _squared_error(tally) / _PRIOR_SPREAD**2
    return (tally["total"] / samples + doubt * prior) / (1 + doubt)


@jit
def _squared_error(tally: Record) -> float:
    """Of the mean gain."""
    mean = tally.total / tally.samples
    return max(tally.squares / tally.samples - mean * mean, 0.0) / tally.samples


@jit
def _is_hopeless(tally: Record) -> bool:
    if tally.samples < _SAMPLES_TO_DROP:
        return False
    return tally.total / tally.samples + 2.5 * math.sqrt(_squared_error(tally)) <= 0


@jit
def _look_ahead(
    weights: Weights, space: Workspace, past: Past, seed: Any, budget: int, tallies: Array
) -> None:
    guess, world = scratch(GUESS), scratch(GAME)
    stream = child_seed(child_seed(seed, past.games[0].table.round), len(past.codes))
    if not first_guess(weights, space, past, stream, guess):
        return
    swaps, hopeful = _SETTLING_SWAPS, True
    while hopeful and guess.work < budget:
        for _ in range(swaps):
            revise_guess(weights, space, past, guess)
        swaps, hopeful = _SWAPS_A_SAMPLE, False
        deal_guess(past, guess, world)
        usual = _play_out(weights, space, world, tallies[0].code, guess)
        for tally in tallies[1:]:
            if not _is_hopeless(tally):
                gain = _play_out(weights, space, world, tally.code, guess) - usual
                tally.samples += 1
                tally.total += gain
                tally.squares += gain * gain
                hopeful = True


@jit
def _play_out(weights: Weights, space: Workspace, world: Record, move: int, guess: Record) -> float:
    """The mover's margin after `move`, with the policy in every seat."""
    game, codes = scratch(GAME), scratch(MOVE_LIST).codes
    overwrite(game, world)
    while True:
        play(game, move)
        play_forced(game)
        if round_over(game):
            return margin(game, world.table.seat)
        guess.work += game_moves(game, codes)
        move = best_move(weights, game, space)
