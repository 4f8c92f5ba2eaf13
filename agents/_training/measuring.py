"""The margin that a run shows as it goes."""

import contextlib
import dataclasses
import time
from collections.abc import Callable

from .._arena.evaluation import Evaluation, evaluate
from .._arena.statistics import with_interval
from .._formats.text import printable
from .ppo import Trainer
from .saving import agent_of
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
        self._due_from = 0.0
        self.status = ""

    def is_due(self) -> bool:
        trainer = self._trainer
        rested = trainer.counters.seconds >= self._due_at and trainer.progress >= self._due_from
        return self._settings.measure_rounds > 0 and (rested or trainer.progress == 1)

    def measure(self, stopped: Callable[[], bool]) -> dict[str, float]:
        trainer, settings, began = self._trainer, self._settings, time.monotonic()
        rules, results = dataclasses.replace(settings.rule_sets[0], rounds=1), []

        def note(so_far: Evaluation, planned: int) -> None:
            results.append(so_far)
            if stopped() or time.monotonic() > began + _MOST_SECONDS:
                raise _EnoughError

        matches = max(2, settings.measure_rounds // rules.num_players)
        with contextlib.suppress(_EnoughError):
            arguments = agent_of(trainer), self._opponent, rules, matches, _SEED
            evaluate(*arguments, trainer.learner.threads, progress=note)
        result, rest = results[-1], (time.monotonic() - began) / _MOST_SHARE
        self._due_at = trainer.counters.seconds + max(settings.measure_seconds, rest)
        self._due_from = trainer.progress + 1 / _MOST_TIMES
        opponent = printable(settings.measure_against)
        self.status = (
            f"  {with_interval(result.margin, result.margin_ci, '+.1f')} against {opponent}"
        )
        return {"eval/margin": result.margin, "eval/margin_ci": result.margin_ci}
