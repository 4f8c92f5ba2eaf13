"""Samples the deals on which the opponents would have played just as they did.

Two hidden tiles are swapped, the round is replayed, and the swap is kept if no move changes. The
real deal is a fair sample of the deals that lead to a decision, and so is each that swaps reach.
"""

from collections.abc import Sequence

import numpy as np

from mexitrain_env.batch.players import Player
from mexitrain_env.compiler.intrinsics import overwrite, scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record, record
from mexitrain_env.engine.match import deal, following_move, game_moves, play
from mexitrain_env.engine.options import MAX_SEATS
from mexitrain_env.engine.state import GAME, MOVE_LIST, ONE_GAME, unpack_play

from ...players.search.hidden_hands import SAMPLE, list_places, propose_swap, shuffle_boneyard, swap

# A swap of the tiles at two places, and the range of the questions that decide whether it stays.
_TRIAL = record(("a", "i8"), ("b", "i8"), ("first", "i8"), ("last", "i8"))


class FittingDeals:
    """A sample for each of `games`, which its mover cannot tell from the truth."""

    def __init__(self, games: Array, seeds: Sequence[int], opponent: Player) -> None:
        self.samples = np.zeros(len(games), SAMPLE)
        self.samples["game"] = games
        self.samples["stream"] = seeds
        _begin(self.samples)
        self._trials = np.zeros(len(games), _TRIAL)
        self._opponent = opponent
        # The opponents' past decisions that a swap might change, and the moves made and made now.
        room = int(games["history"]["moves"].sum())
        self._questions = np.empty(room, GAME)
        self._made = np.empty(room, np.int64)
        self._answers = np.empty(room, np.int64)
        self._rows = np.arange(room, dtype=np.int64)
        self._streams = np.empty((room, MAX_SEATS), np.uint64)

    def revise(self, swaps: int) -> None:
        for _ in range(swaps):
            if count := _propose(self.samples, self._trials, self._questions, self._made):
                asked = self._questions[:count], self._rows[:count]
                self._opponent._choose(*asked, self._streams, self._answers)  # noqa: SLF001
                _undo_misfits(self.samples, self._trials, self._made, self._answers)


@jit
def lay_out(samples: Array, choices: Array, games: Array) -> None:
    """Shuffle each sample's boneyard, and make each of its `choices` in the next of `games`."""
    codes = scratch(MOVE_LIST).codes
    for index, sample in enumerate(samples):
        shuffle_boneyard(sample)
        game_moves(sample.game, codes)
        for nth, choice in enumerate(choices[index]):
            game = games[index * choices.shape[1] + nth]
            overwrite(game, sample.game)
            game.seed = sample.stream
            play(game, codes[choice])


@jit
def deal_again(games: Array) -> None:
    """Begin each game's round afresh, from its deck as it lies."""
    for game in games:
        table = game.table
        deal(game, table.round, table.starter, table.rounds_left)


@jit
def _begin(samples: Array) -> None:
    for sample in samples:
        list_places(sample, sample.game.table.seat)


@jit
def _propose(samples: Array, trials: Array, questions: Array, made: Array) -> int:
    """Try a swap in each sample. List the opponents' past decisions that it might change."""
    count = 0
    for index, sample in enumerate(samples):
        trial = trials[index]
        trial.first = count
        if sample.hands:
            trial.a, trial.b = propose_swap(sample)
        if sample.owners[trial.a] != sample.owners[trial.b]:
            _swap(sample, trial)
            asked = _replay(sample, trial, questions[count:], made[count:])
            if asked < 0:
                _swap(sample, trial)
            count += max(asked, 0)
        trial.last = count
    return count


@jit
def _undo_misfits(samples: Array, trials: Array, made: Array, answers: Array) -> None:
    for index, trial in enumerate(trials):
        for question in range(trial.first, trial.last):
            if answers[question] != made[question]:
                _swap(samples[index], trial)
                break


@jit
def _swap(sample: Record, trial: Record) -> None:
    """In the hands, and in the deck that dealt them."""
    game, a, b = sample.game, sample.tiles[trial.a], sample.tiles[trial.b]
    swap(sample, trial.a, trial.b)
    for place in range(game.next_draw + game.table.boneyard_size):
        if game.deck[place] == a or game.deck[place] == b:
            game.deck[place] ^= a ^ b


@jit
def _replay(sample: Record, trial: Record, questions: Array, made: Array) -> int:
    """List the decisions made with a swapped tile in hand, and count them; -1 if a rule breaks."""
    real, games, codes = sample.game, scratch(ONE_GAME).games[:], scratch(MOVE_LIST).codes
    game, count = games[0], 0
    overwrite(game, real)
    deal_again(games)
    if _opening(game.table) != _opening(real.table):
        return -1
    while game.history.moves < real.history.moves:
        seat, move = following_move(real.history, game)
        hand = game.hands[seat]
        if _holds(hand, sample.tiles[trial.a]) or _holds(hand, sample.tiles[trial.b]):
            legal = codes[: game_moves(game, codes)]
            if move not in legal:
                return -1
            if len(legal) > 1:
                overwrite(questions[count], game)
                made[count] = move
                count += 1
        play(game, move)
    return count


@jit
def _opening(table: Record) -> tuple[int, int, int]:
    return table.engine, table.first_seat, table.engine_draws


@jit
def _holds(hand: Array, tile: int) -> bool:
    _, high, low = unpack_play(tile)
    return bool(hand[high] >> low & 1)
