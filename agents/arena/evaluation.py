"""One candidate against a table of copies of one opponent."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mexitrain_env import InputError, Rules
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.files import PathLike
from mexitrain_env.inputs.values import check_float, check_int

from .runner import MAX_MATCHES, Arena, versions
from .schedule import WHOLE_WIN
from .statistics import Mean, Rate, for_json, interval_name

DEFAULT_MATCHES = 500

_PILOT_MATCHES = 32


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """How the candidate fared. Each `_ci` is the half-width of a 95% interval.

    `margin` is the opponents' mean score minus the candidate's, in pips a round. `margins` and
    `wins` have a figure for each deal. Runs with one seed share their deals, so those pair up.
    """

    agent: str
    against: str
    margin: float
    margin_ci: float
    mean_score: float
    mean_score_ci: float
    opponent_mean_score: float
    opponent_mean_score_ci: float
    gone_out_rate: float
    gone_out_ci: float
    opponent_gone_out_rate: float
    opponent_gone_out_ci: float
    match_win_rate: float
    match_win_ci: float
    even_share: float
    matches: int
    """The number of deals, each played once with the candidate in every seat."""
    rounds: int
    forfeits: int
    opponent_forfeits: int
    faults: tuple[str, ...]
    """The first fault of each side that had one."""
    seed: int
    rules: Rules
    agent_sha256: str | None
    against_sha256: str | None

    # Not fields, so that `asdict`, `repr` and `==` deal only in the summary.
    margins = np.zeros(0)
    """Each deal's margin, in order, as a read-only array whose mean is `margin`."""
    wins = np.zeros(0)
    """Likewise the share of each deal's matches won, whose mean is `match_win_rate`."""

    @property
    def verdict(self) -> str:
        """`better` or `worse` if the margin's interval excludes 0; otherwise, what is known."""
        if abs(self.margin) > self.margin_ci:
            return "better" if self.margin > 0 else "worse"
        if self.margin_ci == 0 and self.matches >= _PILOT_MATCHES:
            return "even: the same score on every deal"
        if not 0 < self.margin_ci < math.inf:
            return "can't tell yet: too few deals"
        widest = math.ceil(100 * (abs(self.margin) + self.margin_ci)) / 100
        return f"can't tell yet: within {widest:.2f} pips a round of each other"

    def to_dict(self) -> dict[str, Any]:
        """What `mexitrain evaluate --json` prints."""
        heading = {"format": "mexitrain-evaluation", "version": 1, "verdict": self.verdict}
        return for_json(heading | dataclasses.asdict(self) | {"versions": versions()})


def matches_for(precision: float | None, half_width: float, played: int) -> int:
    """How many matches to plan in all: in steps, since a small sample judges the spread poorly."""
    if precision is None or half_width <= precision:
        return played
    needed = math.ceil(played * (half_width / (0.99 * precision)) ** 2)
    return min(needed, 8 * played, MAX_MATCHES)


def evaluate(
    agent: Any,
    against: Any = "planner",
    rules: Rules | PathLike | None = None,
    matches: int | None = None,
    seed: int | None = 0,
    workers: int | None = None,
    *,
    precision: float | None = None,
    on_error: str = "stop",
    time_limit: float | None = None,
    record: PathLike | None = None,
    fault_folder: PathLike | None = None,
    progress: Callable[[Evaluation, int], None] | None = None,
) -> Evaluation:
    """Deal `matches` matches, and play each with `agent` in every seat and `against` in the rest.

    An agent is whatever `load_agent` takes. `precision` instead deals until `margin_ci` is that
    small. `progress` gets the result so far and the matches planned. docs/benchmarking.md explains
    the rest.
    """
    if precision is None:
        matches = DEFAULT_MATCHES if matches is None else matches
        planned = check_int("matches", matches, 1, MAX_MATCHES)
    elif matches is None:
        precision, planned = check_float("precision", precision, 0.01), _PILOT_MATCHES
    else:
        raise InputError("give matches or precision, not both")
    arena = Arena(
        [agent, against], rules, seed, workers, on_error, time_limit, record, fault_folder
    )
    tally = _Tally(arena)
    lineup = [0] + [1] * (arena.rules.num_players - 1)
    with arena:
        while deals := range(tally.margin.count, planned):
            for outcomes in arena.play(deals, lambda block: np.tile(lineup, (len(block), 1))):
                tally.add(outcomes)
                if progress:
                    progress(tally.result(), planned)
            planned = matches_for(precision, tally.margin.half_width, planned)
    return tally.result()


class _Tally:
    """Running means in which a deal, with all its replays, is one sample."""

    def __init__(self, arena: Arena) -> None:
        self._arena = arena
        self._others = arena.rules.num_players - 1
        self._rounds = rounds = arena.rules.num_players * arena.rules.rounds
        self._means = {
            "margin": Mean(rounds * self._others),
            "mean_score": Mean(rounds),
            "opponent_mean_score": Mean(rounds * self._others),
            "gone_out_rate": Rate(rounds),
            "opponent_gone_out_rate": Rate(rounds * self._others),
            "match_win_rate": Rate(arena.rules.num_players * WHOLE_WIN),
        }
        self.margin, self._wins = self._means["margin"], self._means["match_win_rate"]
        self._forfeits = self._their_forfeits = 0
        # Each deal's margin and wins, with room to spare, so that every result can share it.
        self._deals = np.zeros((0, 2))

    def add(self, outcomes: Array) -> None:
        ours, theirs = outcomes[:, 0], outcomes[:, 1:]
        leads, done = theirs["score"].sum(axis=1) - self._others * ours["score"], self.margin.count
        self.margin.add(leads)
        if self.margin.count > len(self._deals):
            self._deals = np.resize(self._deals, (2 * self.margin.count, 2))
        self._deals[done : self.margin.count, 0] = leads / self.margin.unit
        self._deals[done : self.margin.count, 1] = ours["win"] / self._wins.unit
        for name, column in ("mean_score", "score"), ("gone_out_rate", "gone_out"):
            self._means[name].add(ours[column])
            self._means[f"opponent_{name}"].add(theirs[column].sum(axis=1))
        self._wins.add(ours["win"])
        self._forfeits += int(ours["forfeits"].sum())
        self._their_forfeits += int(theirs["forfeits"].sum())

    def result(self) -> Evaluation:
        arena = self._arena
        candidate, opponent = arena.entrants
        figures: dict[str, Any] = {name: mean.value for name, mean in self._means.items()}
        figures |= {interval_name(name): mean.half_width for name, mean in self._means.items()}
        result = Evaluation(
            agent=candidate.name,
            against=opponent.name,
            **figures,
            even_share=1 / arena.rules.num_players,
            matches=self.margin.count,
            rounds=self.margin.count * self._rounds,
            forfeits=self._forfeits,
            opponent_forfeits=self._their_forfeits,
            faults=tuple(arena.first_faults.values()),
            seed=arena.seed,
            rules=arena.rules,
            agent_sha256=candidate.sha256,
            against_sha256=opponent.sha256,
        )
        for name, column in zip(("margins", "wins"), self._deals[: result.matches].T, strict=True):
            column.flags.writeable = False
            object.__setattr__(result, name, column)
        return result
