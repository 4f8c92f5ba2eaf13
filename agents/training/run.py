"""A run from start to finish: the clock, signals, logs and snapshots around a `Trainer`."""

import contextlib
import dataclasses
import math
import re
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mexitrain_env import InputError
from mexitrain_env.inputs.files import PathLike

from ..formats.progress import progress_bar
from ..formats.runs import Snapshot, policy_path
from ..players.modules.tracing import trace
from .folder import RunFolder, TrainingError, settings_of
from .isolation import using_torch_alone
from .measuring import Gauge
from .metrics import MetricsLog, added_figures
from .ppo import Trainer
from .ranks import Ranks
from .saving import snapshot_of, start_trainer
from .user_code import UserCode

Callback: TypeAlias = Callable[[dict[str, float]], Any]

_MOST_IDLE_UPDATES = 1000
_CALLED_OFF = -1  # among signals: the callback has ended the run


class Outcome(NamedTuple):
    trainer: Trainer
    stopped_by: int  # a signal, or 0
    metrics: list[dict[str, float]]
    policy: Path | None


def lead_run(
    folder: RunFolder,
    trainer: Trainer,
    code: UserCode,
    callback: Callback | None,
    config: PathLike | None,
) -> Outcome:
    """Train alone, or as the rank that keeps the folder."""
    ranks, settings, counters = trainer.ranks, trainer.settings, trainer.counters
    gauge = Gauge(trainer, code)
    graph = None
    if settings.network and settings.export:
        try:
            with using_torch_alone():
                graph = trace(trainer.learner.policy.module, trainer.learner.policy.inputs)
        except InputError as error:
            raise InputError(f"{error}; or set export to false, to keep only snapshots") from error
    first = snapshot_of(trainer, graph).to_bytes()
    folder.write_settings(settings, config)
    ranks.bytes_from_leader(first)
    _warm_up(trainer, code)
    gauge.warm_up()
    log = MetricsLog(folder.path, counters.steps, settings.to_toml())
    policy = policy_path(folder.path, bool(graph)) if graph or not settings.network else None
    saved = dataclasses.replace(counters)
    best = folder.best_margin(settings.measure_against) if counters.updates else -math.inf

    def save(is_last: bool) -> None:
        nonlocal saved
        snapshot, saved = snapshot_of(trainer, graph), dataclasses.replace(counters)
        folder.save(snapshot, settings)
        if is_last and policy:
            folder.export(snapshot)

    def is_time_to_save() -> bool:
        if every := settings.snapshot_steps:
            return counters.steps // every > saved.steps // every
        return counters.seconds - saved.seconds >= settings.snapshot_seconds

    def after_update(metrics: dict[str, float]) -> None:
        nonlocal best
        metrics["charts/SPS"] = counters.steps / counters.seconds
        metrics["charts/seconds"] = counters.seconds
        if trainer.progress == 1:
            save(True)
        try:
            # Measured before it is saved, so that a killed run leaves no gap in its curve.
            if gauge.is_due(bool(caught)):
                metrics |= gauge.measure(lambda: bool(caught))
                if metrics["eval/margin"] > best:
                    best = metrics["eval/margin"]
                    folder.save_best(snapshot_of(trainer, graph), best, settings.measure_against)
            if trainer.progress < 1 and is_time_to_save():
                save(False)
            show(trainer.progress, f"{counters.steps:,} steps{gauge.status}")
            if callback:
                row = {"steps": counters.steps, **metrics}
                answer = callback(shown := dict(row))
                metrics |= added_figures(row, shown)
                if isinstance(answer, bool | np.bool_) and not answer:
                    caught.append(_CALLED_OFF)
        except Exception:
            save(False)
            raise
        finally:
            log.add(counters.steps, metrics)

    with _catching_signals() as caught, progress_bar() as show:
        is_finished = trainer.progress == 1
        stopped_by = _train(trainer, caught, after_update)
        if is_finished or trainer.progress < 1:
            save(not stopped_by)
        ranks.total(0)  # torchrun ends every rank once one has left, so all wait for the save
    return Outcome(trainer, stopped_by, log.rows, policy)


def follow_run(ranks: Ranks, code: UserCode) -> Outcome:
    """Train as a further rank, which gets its settings and state from the leader."""
    snapshot = Snapshot.from_bytes(ranks.bytes_from_leader(b""))
    trainer = start_trainer(settings_of(snapshot), ranks, code, snapshot)
    _warm_up(trainer, code)
    with _catching_signals() as caught:
        stopped_by = _train(trainer, caught, lambda metrics: None)
        ranks.total(0)
    return Outcome(trainer, stopped_by, [], None)


def _warm_up(trainer: Trainer, code: UserCode) -> None:
    """A throwaway update, so that compiling is not counted as training time.

    A user's own opponents sit it out, since they may remember what they play.
    """
    settings = trainer.settings
    named = zip(settings.fixed_opponents, trainer.league.fixed, strict=True)
    fixed = [agent for name, agent in named if name not in code.agents]
    seated = tuple((name, 1.0) for name, _ in settings.opponents if name not in code.agents)
    small: Any = {"batch_rounds": 2 + 4 * len(seated), "episode": "round", "opponents": seated}
    small |= {"learning_rate": 0, "critic_learning_rate": 0}  # a factory may reuse the run's layers
    Trainer(dataclasses.replace(settings, **small), None, code, fixed).step()


def _train(trainer: Trainer, caught: list[int], after_update: Callback) -> int:
    """Return the signal that stopped the run, or 0."""
    ranks, counters = trainer.ranks, trainer.counters
    ranks.total(0)  # the clock starts when every rank has compiled
    clock_zero = time.monotonic() - counters.seconds
    idle_updates = 0
    while trainer.progress < 1:
        metrics = trainer.step()
        idle_updates = 0 if metrics else idle_updates + 1
        if idle_updates > _MOST_IDLE_UPDATES:
            raise TrainingError("these rules never give the learner a choice")
        # The ranks must agree on the time and on stopping, to end after the same update.
        (counters.seconds,) = ranks.total((time.monotonic() - clock_zero) * ranks.leads)
        after_update(metrics)
        signals = [number for number in caught[:1] if number != _CALLED_OFF]
        stopping, signalled, numbers = ranks.total(len(caught), len(signals), sum(signals))
        if stopping and trainer.progress < 1:
            return signals[0] if signals else round(numbers / max(signalled, 1))
    return 0


@contextlib.contextmanager
def _catching_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM, so that the update in hand can finish and be saved."""
    caught: list[int] = []

    def note(number: int, _: Any) -> None:
        if number == signal.SIGINT and number in caught:
            raise KeyboardInterrupt
        caught.append(number)

    with contextlib.ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                restore.callback(signal.signal, number, signal.signal(number, note))
        yield caught


@contextlib.contextmanager
def minding_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or re.search("allocate|out of memory", str(error)):
            raise TrainingError(
                "out of memory (a lower batch_rounds or minibatch may help)"
            ) from None
        raise
