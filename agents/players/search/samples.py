"""The search's samples as users see them: as games, and as the chances of who holds each tile."""

import copy
import random

import numpy as np

from mexitrain_env import Game, InputError, Tile, View
from mexitrain_env.compiler.intrinsics import scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array
from mexitrain_env.engine.state import GAME
from mexitrain_env.game.game import state_of
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.values import check_int

from .belief import shipped_belief
from .hidden_hands import SAMPLER, next_sample, start_sampler
from .play_outs import effort

MAX_GAMES = 100_000
_SAMPLES = 4000  # behind each chance; fewer where large hands make each slow
_SWAPS_A_CHANCE, _SWAPS_A_GAME = 10, 60  # for each hidden hand; games should differ throughout
_SWAPS_A_CALL = 3000  # likewise; Ctrl-C works between calls


def sample_games(view: View, count: int, seed: np.uint64) -> list[Game]:
    count = check_int("count", count, 0, MAX_GAMES)
    rng = random.Random(int(seed))
    games = []
    # `sample_game` finds an order of the deck for the hands that it is shown.
    shown = copy.deepcopy(_checked(view))
    hands = state_of(shown)["hands"][0, : view.rules.num_players]
    for sample in _sample_hands(view, count, _SWAPS_A_GAME, rng):
        last = hands.copy()
        hands[:] = sample
        try:
            games.append(shown.sample_game(rng.getrandbits(64)))
        except InputError:  # swaps check each hand's limits, but not every order of the draws
            hands[:] = last
            games.append(shown.sample_game(rng.getrandbits(64)))
    return games


def chances_of(view: View, seed: np.uint64) -> dict[Tile, tuple[float, ...]]:
    count = _SAMPLES // effort(max(_checked(view).hand_sizes))
    hands = _sample_hands(view, count, _SWAPS_A_CHANCE, random.Random(int(seed)))
    chances = {}
    for tile in view.unseen:
        held = (hands[:, :, tile.high] >> tile.low & 1).sum(0).tolist()
        chances[tile] = tuple(times / count for times in (*held, count - sum(held)))
    return chances


def _checked(view: View) -> View:
    if not isinstance(view, View):
        raise InputError(f"search needs a View, from game.view(seat), not {quote(view)}")
    return view


def _sample_hands(view: View, count: int, swaps: int, rng: random.Random) -> Array:
    """As [sample, seat, number]."""
    hands = np.empty((count, view.rules.num_players, GAME["hands"].shape[1]), np.int32)
    for part in np.array_split(hands, 1 + count * swaps // _SWAPS_A_CALL):
        seed = np.uint64(rng.getrandbits(64))
        if not _fill(state_of(view), view.seat, shipped_belief(), seed, swaps, part):
            raise InputError("no deal could give this view: the hidden tiles do not fit the play")
    return hands


@jit
def _fill(
    games: Array, seat: int, belief: Array, seed: np.uint64, swaps: int, hands: Array
) -> bool:
    sampler = scratch(SAMPLER)
    if not start_sampler(games, seat, belief, seed, sampler):
        return False
    for row in range(len(hands)):
        next_sample(sampler, swaps)
        for other in range(hands.shape[1]):
            for number in range(hands.shape[2]):
                hands[row, other, number] = sampler.sample.game.hands[other, number]
    return True
