"""The margin that a run shows as it goes."""

import contextlib
import dataclasses
import time
from collections.abc import Callable

from ..arena.evaluation import Evaluation, evaluate
from ..arena.statistics import with_interval
from ..formats.text import printable
from .isolation import using_torch
from .ppo import Trainer
from .user_code import UserCode

_SEED = 2**62  # its fixed deals; too large to be picked by accident
_MOST_TIMES = 100  # in a run
_MOST_SECONDS = 5.0  # for one; it makes do with fewer rounds
_MOST_SHARE = 0.05  # of the run's time


class _EnoughError(Exception):
    pass


class Gauge:
    """Measures a trainer's policy now and then, on the first rounds of fixed deals."""

    def __init__(self, trainer: Trainer, code: UserCode) -> None:
        self._trainer, self._settings = trainer, trainer.settings
        self._opponent = code.agent(self._settings.measure_against)
        self._due_at = trainer.counters.seconds + self._settings.measure_seconds
        self._due_from, self._measured_steps = 0.0, trainer.counters.steps
        self.status = ""

    def warm_up(self) -> None:
        """A throwaway measurement, so that compiling is not taken for a slow one."""
        if self._settings.measure_rounds:
            self._evaluate(1, None)

    def is_due(self, is_stopping: bool) -> bool:
        """Those that `measure_steps` fixes are never left out or cut short."""
        trainer, every = self._trainer, self._settings.measure_steps
        if not self._settings.measure_rounds or (is_stopping and not every):
            return False
        if every:
            is_due = trainer.counters.steps // every > self._measured_steps // every
        else:
            is_due = trainer.counters.seconds >= self._due_at and trainer.progress >= self._due_from
        return is_due or trainer.progress == 1

    def measure(self, is_stopping: Callable[[], bool]) -> dict[str, float]:
        trainer, settings, began = self._trainer, self._settings, time.monotonic()
        results = []

        def note(so_far: Evaluation, planned: int) -> None:
            results.append(so_far)
            is_late = is_stopping() or time.monotonic() > began + _MOST_SECONDS
            if is_late and not settings.measure_steps:
                raise _EnoughError

        with contextlib.suppress(_EnoughError):
            players = settings.rule_sets[0].num_players
            self._evaluate(max(2, settings.measure_rounds // players), note)
        result, rest = results[-1], (time.monotonic() - began) / _MOST_SHARE
        self._measured_steps = trainer.counters.steps
        self._due_at = trainer.counters.seconds + max(settings.measure_seconds, rest)
        self._due_from = trainer.progress + 1 / _MOST_TIMES
        margin = with_interval(result.margin, result.margin_ci, "+.1f")
        self.status = f"  {margin} against {printable(settings.measure_against)}"
        return {"eval/margin": result.margin, "eval/margin_ci": result.margin_ci}

    @using_torch()
    def _evaluate(self, matches: int, note: Callable[[Evaluation, int], None] | None) -> None:
        learner = self._trainer.learner
        rules = dataclasses.replace(self._settings.rule_sets[0], rounds=1)
        arguments = learner.agent(), self._opponent, rules, matches, _SEED, learner.threads
        evaluate(*arguments, progress=note)
