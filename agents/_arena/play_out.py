"""Finishes the rounds of many games, for searches."""

import functools
import os
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from mexitrain_env import Agent, Game, InputError
from mexitrain_env._internal import (
    Array,
    Batch,
    BatchPlayer,
    Player,
    check_games,
    check_seed,
    is_batch_agent,
    is_compiled,
    quote,
    until_round_ends,
)

from .._loading import is_built_in, load_agent


def play_out(games: Sequence[Game], agent: Any, seed: int | None = None) -> Array:
    """Play each game's round to its end, with `agent` in every seat. The games are not changed.

    Returns that round's scores as [game, seat]; for a game that is over, its last round's.
    `agent` is whatever `load_agent` takes or returns. Built-in bots, policies and agents with
    `act_batch` play all the games at once. `seed` fixes a built-in bot's random choices.
    """
    rule_sets = list({id(game.rules): game.rules for game in check_games(games)}.values())
    seats = rule_sets[0].num_players
    if any(rules.num_players != seats for rules in rule_sets):
        raise InputError("the games must all have the same number of players")
    # From `random`, which the arena seeds, so that a bot that searches is repeatable.
    seed = random.getrandbits(32) if seed is None else check_seed(seed)
    if isinstance(agent, str) and is_built_in(agent) and is_compiled(_built_in(agent)):
        agent = _built_in(agent)
    elif isinstance(agent, str | os.PathLike):
        agent = load_agent(agent, seed)
    if is_compiled(agent):
        player: Player = agent
    elif is_batch_agent(agent) and not isinstance(agent, type):
        player = BatchPlayer(agent, *rule_sets)
    elif isinstance(agent, Agent) and not isinstance(agent, type):
        return np.array([_finish(until_round_ends(game), agent) for game in games])
    else:
        raise InputError(f"expected an agent or its name, not {quote(agent)}")
    batch = Batch(rule_sets, len(games), [player])
    batch.seating[:] = 0
    batch.streams[:] = np.random.default_rng(seed).integers(2**63, size=batch.streams.shape)
    batch.resume(games)
    batch.play(batch.rows)
    return batch.games["sheet"]["scores"][:, :seats].astype(np.int64)


@functools.lru_cache(maxsize=16)
def _built_in(name: str) -> Agent:
    """A search calls often, and a policy takes longer to read than to play out."""
    return load_agent(name, 0)


def _finish(game: Game, agent: Agent) -> list[int]:
    while not game.over:
        game.play(agent.act(game.view(game.seat)))
    return game.round_scores[-1]
