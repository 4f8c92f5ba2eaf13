"""Plays many matches at once, as one batch."""

import threading
from collections.abc import Sequence

import numpy as np

from mexitrain_env import Rules
from mexitrain_env._internal import Array, Batch, Player

from .schedule import OUTCOME, WHOLE_WIN, Matches


def play_matches(
    rules: Rules, players: Sequence[Player], matches: Matches, stop: threading.Event
) -> Array:
    """The outcomes, as [match, seat]."""
    count, seats = matches.agents.shape
    batch = Batch([rules], count, players, episode="match", reward="win")
    batch.seating[:], batch.streams[:, :seats] = matches.agents, matches.agent_seeds
    batch.begin(batch.rows, matches.seeds)
    batch.play(batch.rows, stop)
    outcomes = np.zeros((count, seats), OUTCOME)
    outcomes["win"] = np.rint((batch.rewards + 1 / seats) * WHOLE_WIN)
    outcomes["score"] = batch.games["sheet"]["totals"][:, :seats]
    outcomes["gone_out"] = batch.episodes["gone_out"][:, :seats]
    return outcomes
