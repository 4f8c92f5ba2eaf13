"""Finishes the rounds of many games, for searches."""

import functools
import os
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from mexitrain_env import Agent, Game, InputError
from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.players import Player
from mexitrain_env.compiler.records import Array
from mexitrain_env.game.game import settled_scores, until_round_ends
from mexitrain_env.inputs.values import check_seed, is_list
from mexitrain_env.seating.seating import player_for

from ..players.loading import is_built_in, load_agent
from .matches import decide


def play_out(games: Sequence[Game], agent: Any, seed: int | None = None) -> Array:
    """Play each game's round to its end, and return the scores as [game, seat].

    `agent` plays every seat, or is a list with an agent for each. An agent is whatever
    `load_agent` takes. The games are not changed, and one that is over gives its last round's
    scores. All the games are played at once, unless an agent has only `act`. `seed` fixes the
    random choices of any agent but an object of your own.
    """
    batch = Batch.of(games)
    seats = batch.seating.shape[1]
    if any(rules.num_players != seats for rules in batch.rule_sets):
        raise InputError("the games must all have the same number of players")
    # From `random`, which the arena seeds, so that a bot that searches is repeatable.
    seed = random.getrandbits(32) if seed is None else check_seed(seed)
    sources = list(agent) if is_list(agent) else [agent]
    if is_list(agent) and len(sources) != seats:
        raise InputError(f"give one agent, or a list of {seats}, by seat; not {len(sources)}")
    agents = [_load(source, seed ^ index) for index, source in enumerate(sources)]
    seating = np.arange(seats) % len(agents)
    players: list[Any] = [player_for(each, batch.rule_sets) for each in agents]
    batch.players, batch.seating[:] = players, seating
    batch.streams[:] = np.random.default_rng(seed).integers(2**63, size=batch.streams.shape)
    if None in players:
        seated = [(agents[index], players[index]) for index in seating]
        streams = batch.streams[:, None]
        return np.array([_finish(*each, seated) for each in zip(games, streams, strict=True)])
    batch.play(batch.rows)
    scores = batch.games["sheet"]["scores"][:, :seats].tolist()
    return np.array([settled_scores(game) or row for game, row in zip(games, scores, strict=True)])


def _load(source: Any, seed: int) -> Agent:
    if not isinstance(source, str | os.PathLike | type):
        return load_agent(source)
    return _built_in(str(source)) if is_built_in(source) else load_agent(source, seed)


@functools.lru_cache(maxsize=16)
def _built_in(name: str) -> Agent:
    """A search calls often, and a policy takes longer to read than to play out."""
    return load_agent(name, 0)


def _finish(game: Game, streams: Array, seated: list[tuple[Agent, Player | None]]) -> list[int]:
    if scores := settled_scores(game):
        return scores
    game = until_round_ends(game)
    while not game.over:
        agent, player = seated[game.seat]
        if player is None:
            game.play(agent.act(game.view(game.seat)))
        else:
            game.play(decide(player, game, streams))
    return game.round_scores[-1]
