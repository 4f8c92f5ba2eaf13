"""Finishes the rounds of many games, for searches."""

import contextlib
import functools
import random
from collections.abc import Sequence

import numpy as np

from mexitrain_env import Game, InputError
from mexitrain_env.batch.batch import Batch, check_games
from mexitrain_env.compiler.records import Array
from mexitrain_env.engine.options import MAX_SEATS
from mexitrain_env.game.game import settled_scores
from mexitrain_env.inputs.values import check_seed, is_list
from mexitrain_env.seating.interfaces import AgentLike
from mexitrain_env.seating.seat import Prepared, UserAgent, player_for, prepare

from ..players.loading import is_built_in

_GAMES_WITH_A_BOT_EACH = 4  # at once, since each seat needs an object, or even a process


def play_out(
    games: Sequence[Game], agent: AgentLike | Sequence[AgentLike], seed: int | None = None
) -> Array:
    """Play each game's round to its end, and return the scores as [game, seat].

    The games are not changed. A game that is over, or a sample whose
    latest move ended its round, gives that round's scores.

    Args:
        games: Games with the same number of players, such as those of `View.sample_game`.
        agent: Whatever `load_agent` takes, to play every seat; or a list, with one for each seat.
        seed: Fixes the agents' random choices. By default it comes from Python's `random`, so
            that a bot which searches is repeatable in the arena.
    """
    seats = check_games(games)[0].rules.num_players
    if any(game.rules.num_players != seats for game in games):
        raise InputError("the games must all have the same number of players")
    given = list(agent) if is_list(agent) else [agent]
    if is_list(agent) and len(given) != seats:
        raise InputError(f"give one agent, or a list of {seats}, by seat; not {len(given)}")
    seed = random.getrandbits(32) if seed is None else check_seed(seed)
    agents = [_built_in(each) if is_built_in(each) else prepare(each) for each in given]
    streams = np.random.default_rng(seed).integers(2**63, size=(len(games), MAX_SEATS))

    one_each = any(isinstance(each, UserAgent) and not each.in_batches for each in agents)
    size = _GAMES_WITH_A_BOT_EACH if one_each else len(games)
    parts = (slice(start, start + size) for start in range(0, len(games), size))
    return np.concatenate([_finish(games[part], agents, streams[part]) for part in parts])


def _finish(games: Sequence[Game], agents: list[Prepared], streams: Array) -> Array:
    batch = Batch.of(games)
    seats = batch.seating.shape[1]
    batch.players = [player_for(agent, batch) for agent in agents]
    batch.seating[:] = np.arange(seats) % len(agents)
    batch.streams[:] = streams
    settled = [settled_scores(game) for game in games]
    with contextlib.closing(batch):
        batch.play(batch.rows[[scores is None for scores in settled]])
    played = batch.games["sheet"]["scores"][:, :seats].tolist()
    return np.array([scores or own for scores, own in zip(settled, played, strict=True)])


@functools.lru_cache(maxsize=16)
def _built_in(name: str) -> Prepared:
    """A search calls often, and a policy takes longer to read than to play out."""
    return prepare(name)
