"""A run from start to finish: the clock, signals, logs and snapshots around a `Trainer`."""

import contextlib
import dataclasses
import os
import signal
import time
from collections.abc import Callable, Iterator

import torch

from .._arena.evaluation import evaluate
from .._arena.runner import usable_cores
from .._terminal.progress import progress_bar
from .event_log import EventLog
from .folder import RunFolder, Snapshot, TrainingError
from .ppo import Trainer
from .ranks import Ranks, join_ranks
from .settings import Settings

_MONITOR_SEED = 2**62  # the fixed deals of the logged margin; too large to be picked by accident
_MONITOR_ROUNDS = 2000
_MONITOR_TIMES = 100  # at most, in a run
_MONITOR_SECONDS = 10  # at least, between two
_MOST_THREADS = 4  # the networks are too small to use more; add ranks instead
_MOST_IDLE_UPDATES = 1000


def lead_run(folder: RunFolder, settings: Settings, snapshot: Snapshot | None) -> int:
    """Train alone, or as rank 0. Return the signal that stopped the run, or 0 at its end."""
    with join_ranks() as ranks, _catching_signals() as caught, progress_bar() as show:
        trainer = _start(settings, ranks, snapshot)
        ranks.bytes_from_first(trainer.snapshot().to_bytes())
        keeper = _Keeper(folder, trainer, show)
        stopped_by = _train(trainer, caught, keeper.after_update)
        keeper.save()
        if not stopped_by:
            trainer.snapshot().export(folder.policy)
        ranks.total(0)  # torchrun ends every rank once one has left, so all wait for the save
        return stopped_by


def follow_run() -> int:
    """Train as a further rank, which gets its settings and state from rank 0."""
    with join_ranks() as ranks, _catching_signals() as caught:
        snapshot = Snapshot.from_bytes(ranks.bytes_from_first(b""))
        trainer = _start(snapshot.settings, ranks, snapshot)
        stopped_by = _train(trainer, caught, lambda metrics: None)
        ranks.total(0)
        return stopped_by


def _start(settings: Settings, ranks: Ranks, snapshot: Snapshot | None) -> Trainer:
    neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    own_cores = max(1, min(_MOST_THREADS, usable_cores() // neighbours))
    torch.set_num_threads(settings.threads or own_cores)
    trainer = Trainer(settings, ranks, snapshot)
    # A throwaway update, so that compiling is not counted as training time.
    trial = dataclasses.replace(settings, batch_rounds=8, opponents=(), start_from="")
    Trainer(trial).step()
    return trainer


def _train(
    trainer: Trainer, caught: list[int], after_update: Callable[[dict[str, float]], None]
) -> int:
    ranks, counters = trainer.ranks, trainer.counters
    clock_zero = time.monotonic() - counters.seconds
    idle_updates = 0
    while trainer.progress < 1:
        metrics = trainer.step()
        idle_updates = 0 if metrics else idle_updates + 1
        if idle_updates > _MOST_IDLE_UPDATES:
            raise TrainingError("these rules never give the learner a choice")
        # The ranks must agree on the time and on signals, to stop after the same update.
        seconds = time.monotonic() - clock_zero if ranks.rank == 0 else 0
        counters.seconds, signalled, signals = ranks.total(seconds, len(caught), sum(caught))
        after_update(metrics)
        if signalled and trainer.progress < 1:
            return caught[0] if caught else round(signals / signalled)
    return 0


@contextlib.contextmanager
def _catching_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM, so that the update in hand can finish and be saved."""
    caught: list[int] = []
    numbers = signal.SIGINT, signal.SIGTERM
    before = [signal.signal(number, lambda got, _: caught.append(got)) for number in numbers]
    try:
        yield caught
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


class _Keeper:
    """Rank 0's duties between updates."""

    def __init__(
        self, folder: RunFolder, trainer: Trainer, show: Callable[[float, str], None]
    ) -> None:
        self._folder, self._trainer, self._show = folder, trainer, show
        self._log = EventLog(folder.path, trainer.counters.steps)
        self._saved_at = self._measured_at = trainer.counters.seconds
        self._next_measure = 0.0
        self._margin = ""

    def after_update(self, metrics: dict[str, float]) -> None:
        trainer, counters = self._trainer, self._trainer.counters
        progress = trainer.progress
        if counters.seconds - self._saved_at >= trainer.settings.snapshot_seconds:
            self.save()
        rested = counters.seconds - self._measured_at >= _MONITOR_SECONDS
        if progress == 1 or (rested and progress >= self._next_measure):
            self._measured_at, self._next_measure = counters.seconds, progress + 1 / _MONITOR_TIMES
            metrics |= self._measure()
        rate = counters.steps / counters.seconds
        self._log.add(
            counters.steps, metrics | {"charts/SPS": rate, "charts/seconds": counters.seconds}
        )
        self._show(progress, f"{counters.steps / 1e6:.1f}M steps{self._margin}")

    def save(self) -> None:
        self._folder.save(self._trainer.snapshot(), self._trainer.settings.keep_snapshots)
        self._saved_at = self._trainer.counters.seconds

    def _measure(self) -> dict[str, float]:
        rules = self._trainer.settings.rules[0][0]
        matches = max(2, _MONITOR_ROUNDS // (rules.rounds * rules.num_players))
        policy, threads = self._trainer.policy(), torch.get_num_threads()
        result = evaluate(policy, "planner", rules, matches, _MONITOR_SEED, threads)
        self._margin = f"  {result.margin:+.1f} ± {result.margin_ci:.1f} against planner"
        return {"eval/margin": result.margin, "eval/margin_ci": result.margin_ci}
