"""The live curve: how a run is doing at what it trains for, on fixed deals."""

import contextlib
import dataclasses
import itertools
import math
import time
from collections.abc import Callable
from typing import NamedTuple

from mexitrain_env import InputError, Rules

from ..arena.evaluation import Evaluation, evaluate
from ..arena.statistics import with_interval
from ..formats.text import printable
from .isolation import using_torch
from .metrics import Row
from .ppo import Trainer
from .user_code import UserCode

_SEED = 2**62  # its fixed deals; too large to be picked by accident
_MOST_TIMES = 100  # in a run
_MOST_SECONDS = 5.0  # for one; it makes do with fewer rounds
_MOST_SHARE = 0.05  # of the run's time


class _Figure(NamedTuple):
    name: str  # among the metrics
    read: Callable[[Evaluation], tuple[float, float]]  # with its interval
    sign: int  # 1 if more is better
    style: str
    words: str


_FIGURES = {  # by the reward that trains for it
    "margin": _Figure("eval/margin", lambda e: (e.margin, e.margin_ci), 1, "+.1f", ""),
    "score": _Figure("eval/score", lambda e: (e.mean_score, e.mean_score_ci), -1, ".1f", " pips"),
    "win": _Figure("eval/win_rate", lambda e: (e.match_win_rate, e.match_win_ci), 1, ".1%", " won"),
}


class _Table(NamedTuple):
    rules: Rules
    opponent: object
    share: float  # of the measurement; they add up to 1


class _EnoughError(Exception):
    pass


class Gauge:
    """Measures a trainer's policy now and then: at its own tables, and by its own reward."""

    def __init__(self, trainer: Trainer, code: UserCode) -> None:
        self._trainer = trainer
        self._settings = trainer.settings
        self._tables = _tables(trainer, code)
        self._figure = _FIGURES[self._settings.reward]
        self._due_at_seconds = trainer.counters.seconds + self._settings.measure_seconds
        self._due_at_progress = 0.0
        self._measured_steps = trainer.counters.steps
        self.status = ""

    def warm_up(self) -> None:
        """A throwaway measurement, so that compiling is not taken for a slow one."""
        try:
            for table in self._tables if self._settings.measure_rounds else ():
                self._evaluate(table, 1, _SEED, lambda: False)
        except InputError as error:
            raise InputError(f"{error}; or give the live curve another measure_against") from error

    def is_due(self, is_stopping: bool) -> bool:
        """Those that `measure_steps` fixes are never left out or cut short."""
        counters, progress = self._trainer.counters, self._trainer.progress
        every = self._settings.measure_steps
        if not self._settings.measure_rounds or (is_stopping and not every):
            return False
        if every:
            is_due = counters.steps // every > self._measured_steps // every
        else:
            is_due = counters.seconds >= self._due_at_seconds and progress >= self._due_at_progress
        return is_due or progress == 1

    def measure(self, is_stopping: Callable[[], bool]) -> Row:
        """The margin and the run's own figure, each a mean over the tables by their shares."""
        trainer, settings = self._trainer, self._settings
        began = deadline = time.monotonic()

        def is_enough() -> bool:
            return not settings.measure_steps and (is_stopping() or time.monotonic() > deadline)

        results = []
        for index, table in enumerate(self._tables):
            deadline += table.share * _MOST_SECONDS
            rounds_a_deal = table.rules.num_players * table.rules.rounds
            deals = max(2, int(table.share * settings.measure_rounds / rounds_a_deal))
            results.append((table.share, self._evaluate(table, deals, _SEED + index, is_enough)))
        rest = (time.monotonic() - began) / _MOST_SHARE
        self._measured_steps = trainer.counters.steps
        self._due_at_seconds = trainer.counters.seconds + max(settings.measure_seconds, rest)
        self._due_at_progress = trainer.progress + 1 / _MOST_TIMES

        metrics: Row = {}
        for figure in _FIGURES["margin"], self._figure:
            parts = [(share, *figure.read(result)) for share, result in results]
            value = sum(share * value for share, value, _ in parts)
            half_width = math.hypot(*(share * width for share, _, width in parts))
            metrics |= {figure.name: value, f"{figure.name}_ci": half_width}
        shown = with_interval(value, half_width, self._figure.style) + self._figure.words
        against = ", ".join(name for name, _ in settings.yardstick.opponents)
        self.status = f"  {shown} against {printable(against, 60)}"
        return metrics

    def objective(self, metrics: Row) -> float:
        """What the run trains for. More is better."""
        return self._figure.sign * metrics[self._figure.name]

    @using_torch()
    def _evaluate(
        self, table: _Table, deals: int, seed: int, is_enough: Callable[[], bool]
    ) -> Evaluation:
        learner = self._trainer.learner
        results: list[Evaluation] = []

        def note(so_far: Evaluation, planned: int) -> None:
            results.append(so_far)
            if is_enough():
                raise _EnoughError

        with contextlib.suppress(_EnoughError):
            agent = learner.agent()
            threads = learner.threads.count
            evaluate(agent, table.opponent, table.rules, deals, seed, threads, progress=note)
        return results[-1]


def _tables(trainer: Trainer, code: UserCode) -> list[_Table]:
    """Each of the run's rules with each of the opponents that it is measured against."""
    settings = trainer.settings
    seated = dict(zip(settings.fixed_opponents, trainer.league.fixed, strict=True))
    opponents = [
        (seated[name] if name in seated else code.agent(name), weight)
        for name, weight in settings.yardstick.opponents
    ]
    total = sum(share for _, share in settings.rules) * sum(weight for _, weight in opponents)
    tables = []
    for (rules, share), (opponent, weight) in itertools.product(settings.rules, opponents):
        episode = rules if settings.episode == "match" else dataclasses.replace(rules, rounds=1)
        tables.append(_Table(episode, opponent, share * weight / total))
    return tables
