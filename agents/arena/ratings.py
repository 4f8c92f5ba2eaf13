"""A tournament's figures, with intervals from resampling whole deals."""

import math
from typing import NamedTuple

import numpy as np

from mexitrain_env.compiler.records import Array

from .schedule import WHOLE_WIN
from .statistics import t_quantile

RESAMPLES = 1000


class Figures(NamedTuple):
    rating: Array  # [agent]
    head_to_head: Array  # [agent, rival]
    mean_score: Array
    gone_out_rate: Array
    match_win_rate: Array


class Sample:
    """The outcomes of some deals, as [deal, member], with the agent that each member was."""

    def __init__(self, agents: int, rounds: int, lineups: Array, outcomes: Array) -> None:
        self._agents, self._lineups = agents, lineups
        seats = lineups.shape[1]
        scores = outcomes["score"] / (seats * rounds)
        rates = outcomes["gone_out"] / (seats * rounds), outcomes["win"] / (seats * WHOLE_WIN)
        self._by_member = scores, *rates
        # Each meeting of two different agents at one table, once.
        self._deal, first, second = (lineups[:, :, None] < lineups[:, None, :]).nonzero()
        self._pair = lineups[self._deal, first] * agents + lineups[self._deal, second]
        self._lead = scores[self._deal, second] - scores[self._deal, first]

    def figures(self, weights: Array) -> Figures:
        """The figures if each deal had been played `weights[deal]` times."""
        agents, met = self._agents, weights[self._deal]
        meetings = np.bincount(self._pair, met, agents**2).reshape(agents, agents)
        leads = np.bincount(self._pair, met * self._lead, agents**2).reshape(agents, agents)
        meetings, leads = meetings + meetings.T, leads - leads.T
        members, sat = self._lineups.ravel(), weights.repeat(self._lineups.shape[1])
        with np.errstate(invalid="ignore"):
            means = [
                np.bincount(members, sat * values.ravel(), agents)
                / np.bincount(members, sat, agents)
                for values in self._by_member
            ]
            return Figures(_fit_ratings(meetings, leads), leads / meetings, *means)

    def estimate(self, rng: np.random.Generator) -> tuple[Figures, Figures]:
        """The figures, and the half-widths of their 95% intervals."""
        deals = len(self._lineups)
        resampled = [
            self.figures(np.bincount(rng.integers(deals, size=deals), minlength=deals))
            for _ in range(RESAMPLES)
        ]
        present = np.zeros((deals, self._agents), np.float32)
        np.put_along_axis(present, self._lineups, 1, axis=1)
        together = (present.T @ present).astype(int)
        alone = together.diagonal()
        support = alone, together, alone, alone, alone
        widths = map(_half_widths, map(np.array, zip(*resampled, strict=True)), support)
        return self.figures(np.ones(deals)), Figures(*widths)


def _fit_ratings(meetings: Array, leads: Array) -> Array:
    """The ratings, of mean 0, whose differences best fit the leads (least squares)."""
    laplacian = np.diag(meetings.sum(axis=1)) - meetings
    ratings, _, rank, _ = np.linalg.lstsq(laplacian, leads.sum(axis=1), rcond=1e-10)
    # Agents that no chain of meetings links cannot be put on one scale.
    return ratings if rank == len(ratings) - 1 else np.full(len(ratings), np.nan)


def _half_widths(resampled: Array, deals: Array) -> Array:
    """The bootstrap's standard errors, widened as Student's t requires for few `deals`."""
    error = np.ma.masked_invalid(resampled).std(axis=0).filled(np.inf)
    factor = [t_quantile(n - 1) * math.sqrt(n / (n - 1)) if n > 1 else 1 for n in deals.ravel()]
    return np.where(deals > 1, error * np.reshape(factor, deals.shape), np.inf)
