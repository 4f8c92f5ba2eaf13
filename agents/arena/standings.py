"""A tournament's results, worked out from its tables."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import ClassVar, NamedTuple

import numpy as np

from mexitrain_env import Rules
from mexitrain_env.compiler.records import Array

from .ratings import Estimates, Sample, fit_ratings, head_to_head, means, rate_beside
from .runner import versions
from .schedule import OUTCOME, WHOLE_WIN
from .statistics import for_json, rate_width

NOBODY = -1


@dataclasses.dataclass(frozen=True)
class Standing:
    """One entrant's results in a tournament. Each `_ci` is the half-width of a 95% interval.

    Attributes:
        name: Its name as given, or else the agent as it was typed.
        rating: How many pips a round it scores below the average entrant at the same table. That
            average leaves out the entrants that have forfeited.
        rating_ci: Its interval.
        mean_score: Its pips a round.
        mean_score_ci: Its interval.
        gone_out_rate: The share of its rounds in which it went out.
        gone_out_ci: Its interval.
        match_win_rate: The share of its matches that it won. A tie counts in part.
        match_win_ci: Its interval.
        rounds: How many rounds these figures come from.
        forfeits: How many of its matches it forfeited.
        sha256: The hash of its file or weights, if it has any.
    """

    name: str
    rating: float
    rating_ci: float
    mean_score: float
    mean_score_ci: float
    gone_out_rate: float
    gone_out_ci: float
    match_win_rate: float
    match_win_ci: float
    rounds: int
    forfeits: int
    sha256: str | None


class Incident(NamedTuple):
    message: str
    record: str | None = None  # a line, which ends just before the move at fault


@dataclasses.dataclass(frozen=True)
class Tournament:
    """The results of `tournament`. A figure that too few deals leave unknown is NaN.

    Attributes:
        standings: A `Standing` for each entrant that could be loaded, best first.
        head_to_head: `[i][j]` is the margin of `standings[i]` over `standings[j]`, in pips a round,
            at the tables where both sat.
        head_to_head_ci: The half-widths of those margins' 95% intervals.
        even_share: The share of the matches that each would win if all were equal.
        matches: The number of deals, each played from every seat.
        rounds: The number of rounds in those.
        faults: The first fault of each entrant that had one, or why it could not be loaded.
        seed: What fixed the deals and the bots' seeds.
        rules: The rules of every game.
        not_loaded: The cause for each entrant that could not be loaded, by its name.
    """

    standings: tuple[Standing, ...]
    head_to_head: list[list[float]]
    head_to_head_ci: list[list[float]]
    even_share: float
    matches: int
    rounds: int
    faults: tuple[str, ...]
    seed: int
    rules: Rules
    not_loaded: dict[str, str] = dataclasses.field(default_factory=dict)

    # Not fields, so that `asdict`, `repr` and `==` deal only in the summary, which a seed fixes.
    seconds_a_move: ClassVar[Mapping[str, float]] = MappingProxyType({})
    """Each entrant's mean time for a move, by its name."""
    incidents: ClassVar[Mapping[str, Sequence[Incident]]] = MappingProxyType({})
    """Each entrant's first twenty faults, by its name. Each has a `message` and a `record`."""

    def to_dict(self) -> dict[str, object]:
        """What `mexitrain tournament --json` prints."""
        heading = {"format": "mexitrain-tournament", "version": 1}
        return for_json(heading | dataclasses.asdict(self) | {"versions": versions()})


class TableResult(NamedTuple):
    members: Sequence[int]
    offender: int  # whom it serves to rate, or NOBODY
    matches: int
    outcomes: Array  # [member], added up over the matches


class Scoreboard:
    """Every entrant's figures. An offender's tables count for that offender alone."""

    def __init__(self, results: Iterable[TableResult], entrants: int, rules: Rules) -> None:
        self._rounds = rules.rounds
        seats = rules.num_players
        layout = [("members", int, seats), ("offender", int), ("matches", int)]
        tables = np.fromiter(map(tuple, results), [*layout, ("outcomes", OUTCOME, seats)])
        self._members = tables["members"]
        self._offenders = tables["offender"]
        self._outcomes = tables["outcomes"]
        self._entrants = entrants
        self._sample = Sample(
            matches=tables["matches"],
            seats=self._by_entrant(np.ones_like(self._members)),
            scores=self._by_entrant(self._outcomes["score"] / rules.rounds),
        )
        self._sound = self._sample.select(self._offenders == NOBODY)
        self._ratings = fit_ratings(self._sound)

    def stand_alone(self, entrant: int) -> None:
        """The only sound entrant has no table of its own, but it is the average."""
        self._ratings.estimates.value[entrant] = 0
        self._ratings.estimates.half_width[entrant] = 0

    def standing(self, entrant: int, name: str, sha256: str | None) -> Standing:
        tables = self._tables_of(entrant)
        sample = self._sample.select(tables)
        own = self._members[tables] == entrant
        outcomes = self._outcomes[tables]
        matches = sample.sittings[:, entrant]

        def rate(totals: Array, unit: int) -> tuple[float, float]:
            mean, half_width = map(float, means((totals * own).sum(axis=1) / unit, matches))
            deals = int(sample.matches.sum()) // own.shape[1]
            return mean, rate_width(mean, half_width, deals) if deals else math.inf

        if self._is_offender(entrant):
            rating, rating_ci = rate_beside(sample, entrant, self._ratings)
        else:
            rating, rating_ci = (float(each[entrant]) for each in self._ratings.estimates)
        score = means(sample.scores[:, entrant], matches)
        gone_out_rate, gone_out_ci = rate(outcomes["gone_out"], self._rounds)
        match_win_rate, match_win_ci = rate(outcomes["win"], WHOLE_WIN)
        return Standing(
            name=name,
            rating=rating,
            rating_ci=rating_ci,
            mean_score=float(score.value),
            mean_score_ci=float(score.half_width),
            gone_out_rate=gone_out_rate,
            gone_out_ci=gone_out_ci,
            match_win_rate=match_win_rate,
            match_win_ci=match_win_ci,
            rounds=int(matches.sum()) * self._rounds,
            forfeits=int(outcomes["forfeits"][own].sum()),
            sha256=sha256,
        )

    def head_to_head(self, order: Sequence[int]) -> Estimates:
        rows = [
            head_to_head(self._sample.select(self._tables_of(entrant)), entrant)
            for entrant in range(self._entrants)
        ]
        margins = np.array([row.value for row in rows])
        half_widths = np.array([row.half_width for row in rows])
        for offender in filter(self._is_offender, range(self._entrants)):
            margins[:, offender] = -margins[offender]
            half_widths[:, offender] = half_widths[offender]
        return Estimates(margins[np.ix_(order, order)], half_widths[np.ix_(order, order)])

    def _is_offender(self, entrant: int) -> bool:
        return entrant in self._offenders

    def _tables_of(self, entrant: int) -> Array:
        counts = self._offenders == (entrant if self._is_offender(entrant) else NOBODY)
        return counts & (self._sample.seats[:, entrant] > 0)

    def _by_entrant(self, values: Array) -> Array:
        totals = np.zeros((len(values), self._entrants), values.dtype)
        np.add.at(totals, (np.arange(len(values))[:, None], self._members), values)
        return totals
