"""Plays some deals' matches as one batch, and gives up those in which a bot is at fault."""

import contextlib
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mexitrain_env import Rules
from mexitrain_env.batch.batch import Batch
from mexitrain_env.compiler.records import Array
from mexitrain_env.engine.options import most_pips

from ..players.outside.faults import CannotStart, describe_fault
from .entrants import Entrant
from .pool import Pool
from .schedule import OUTCOME, WHOLE_WIN, Matches


class Fault(NamedTuple):
    seat: int
    reason: str
    seed: int  # that the bot's `reset` got


class Played(NamedTuple):
    matches: Matches
    outcomes: Array  # [match, seat]
    faults: dict[int, Fault]  # by match
    batch: Batch  # whose `game(match)` is that match as it ended


class FaultAmongDeals(Exception):
    """A bot failed while it served several deals, so it cannot be told which are to blame."""

    def __init__(self, agent: int, reason: str) -> None:
        self.agent = agent
        self.reason = reason


def play_matches(
    rules: Rules,
    entrants: Sequence[Entrant],
    matches: Matches,
    pool: Pool,
    stop: threading.Event,
    keep_games: bool,
) -> Played:
    count, seats = matches.agents.shape
    present, seating = np.unique(matches.agents, return_inverse=True)
    seated = [entrants[agent] for agent in present]
    batch = Batch(
        [rules],
        count,
        episode="match",
        reward="win",
        keep_rounds=keep_games,
        bots_see_forced=True,
    )
    batch.players = [entrant.player(batch) for entrant in seated]
    batch.seating[:] = seating.reshape(count, seats)
    batch.streams[:, :seats] = matches.agent_seeds
    faults: dict[int, Fault] = {}

    def on_fault(rows: Array, their_seats: Array, error: BaseException) -> None:
        if isinstance(error, CannotStart):
            raise error
        reason = describe_fault(error)
        if len(set(matches.deals.tolist())) > 1:
            raise FaultAmongDeals(int(matches.agents[rows[0], their_seats[0]]), reason)
        for row, seat in zip(rows.tolist(), their_seats.tolist(), strict=True):
            faults.setdefault(row, Fault(seat, reason, int(matches.agent_seeds[row, seat])))

    batch.on_fault = on_fault
    batch.begin(batch.rows, matches.seeds)
    with pool.loans(batch, _processes_for(entrants, matches)), contextlib.closing(batch):
        batch.play(batch.rows, stop)

    outcomes = np.zeros((count, seats), OUTCOME)
    outcomes["win"] = np.rint((batch.rewards + 1 / seats) * WHOLE_WIN)
    outcomes["score"] = batch.games["sheet"]["totals"][:, :seats]
    outcomes["gone_out"] = batch.episodes["gone_out"][:, :seats]
    for row, fault in faults.items():
        outcomes[row] = forfeit(rules, fault.seat)
    return Played(matches, outcomes, faults, batch)


def _processes_for(entrants: Sequence[Entrant], matches: Matches) -> int:
    """An outside bot needs one for each of its sittings at a deal."""
    _, deal_of_match = np.unique(matches.deals, return_inverse=True)
    return sum(
        int(np.bincount(deal_of_match, (matches.agents == agent).sum(axis=1)).max())
        for agent, entrant in enumerate(entrants)
        if entrant.is_outside
    )


def forfeit(rules: Rules, seat: int) -> Array:
    """No better than any match played out: the most pips in every round, and 0 for the rest."""
    outcomes = np.zeros(rules.num_players, OUTCOME)
    outcomes["win"] = WHOLE_WIN // (rules.num_players - 1)
    outcomes["win"][seat] = 0
    outcomes["score"][seat] = rules.rounds * most_pips(rules)
    outcomes["forfeits"][seat] = 1
    return outcomes
