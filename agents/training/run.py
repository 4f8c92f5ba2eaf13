"""A run from start to finish: the clock, signals, measurements and snapshots around a `Trainer`."""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from mexitrain_env.inputs.files import PathLike

from ..formats.progress import progress_bar
from ..formats.runs import GRAPH, Snapshot
from ..formats.text import warn
from ..formats.writing import write_atomically
from ..system.signals import catching_stops
from .errors import Stopped, TrainingError
from .folder import RunFolder
from .keeper import Keeper
from .measuring import Gauge
from .metrics import Row, added_figures
from .ppo import Trainer
from .ranks import Ranks
from .saving import Graph, graph_of, snapshot_of, start_trainer, with_graph
from .settings import Settings, settings_of
from .user_code import UserCode

Callback: TypeAlias = Callable[[Row], object]

_MOST_IDLE_UPDATES = 1000


class Outcome(NamedTuple):
    settings: Settings
    metrics: list[Row]
    policy: Path | None


def lead_run(
    folder: RunFolder,
    trainer: Trainer,
    start: Snapshot | None,
    code: UserCode,
    callback: Callback | None,
    config: PathLike | None,
) -> Outcome:
    """Train alone, or as the rank that keeps the folder."""
    trainer.ranks.bytes_from_leader(snapshot_of(trainer).to_bytes())
    if start and trainer.progress == 1:
        outcome = _restore_finished(folder, trainer, start)
        trainer.ranks.wait_for_all()
        return outcome

    graph = graph_of(trainer)
    gauge = Gauge(trainer, code)
    _warm_up(trainer, code)
    gauge.warm_up()
    keeper = Keeper(folder, trainer.settings, start)
    keeper.write_settings(config)
    keeper.recall_best(trainer.origin.get("first_weights_sha256"))
    keeper.logs.begin(trainer.settings.to_toml(), is_finished=False)
    with catching_stops(waits=True) as signals, progress_bar() as show:
        leader = _Leader(trainer, keeper, gauge, graph, callback, signals, show)
        stopped_by = _train(trainer, signals, leader.after_update)
        leader.save(is_final=trainer.progress == 1 or not stopped_by)
        trainer.ranks.wait_for_all()  # torchrun ends every rank once one has left
    if stopped_by or signals:
        raise Stopped(stopped_by or signals[0])
    return Outcome(trainer.settings, keeper.rows, keeper.policy)


def join_leader(ranks: Ranks, code: UserCode) -> Trainer:
    """The trainer of a further rank, which gets its settings and state from the leader."""
    snapshot = Snapshot.from_bytes(ranks.bytes_from_leader(b""))
    return start_trainer(settings_of(snapshot), ranks, code, snapshot)


def follow_run(trainer: Trainer, code: UserCode) -> Outcome:
    """Train as a further rank."""
    ranks = trainer.ranks
    if trainer.progress == 1:
        ranks.wait_for_all()
        return Outcome(trainer.settings, [], None)
    _warm_up(trainer, code)
    with catching_stops(waits=True) as signals:
        stopped_by = _train(trainer, signals, lambda metrics: True)
        ranks.wait_for_all()
    if stopped_by or signals:
        raise Stopped(stopped_by or signals[0])
    return Outcome(trainer.settings, [], None)


def _train(trainer: Trainer, signals: list[int], after_update: Callable[[Row], bool]) -> int:
    """Train for as long as `after_update` allows. Return the signal that stopped the run, or 0."""
    ranks, counters = trainer.ranks, trainer.counters
    ranks.wait_for_all()  # the clock starts when every rank has compiled
    clock_zero = time.monotonic() - counters.seconds
    idle_updates = 0
    while True:
        metrics = trainer.step()
        idle_updates = 0 if metrics else idle_updates + 1
        if idle_updates > _MOST_IDLE_UPDATES:
            raise TrainingError("these rules never give the learner a choice")
        # The ranks must agree on the time and on stopping, to end after the same update.
        (counters.seconds,) = ranks.highest(time.monotonic() - clock_zero if ranks.leads else 0)
        goes_on = after_update(metrics)
        signal, is_called_off = ranks.highest(signals[0] if signals else 0, not goes_on)
        if signal or is_called_off or trainer.progress == 1:
            return int(signal)


@dataclasses.dataclass
class _Leader:
    """What the leading rank does between two updates."""

    trainer: Trainer
    keeper: Keeper
    gauge: Gauge
    graph: Graph | None
    callback: Callback | None
    signals: list[int]
    show: Callable[[float, str], None]

    def __post_init__(self) -> None:
        self._saved = dataclasses.replace(self.trainer.counters)

    def after_update(self, metrics: Row) -> bool:
        """Measure, report and perhaps save, in that order, so that a snapshot has its whole row."""
        trainer, counters = self.trainer, self.trainer.counters
        speed = {
            "charts/SPS": counters.steps / counters.seconds,
            "charts/seconds": counters.seconds,
        }
        row = {"steps": counters.steps} | metrics | speed
        self.keeper.rows.append(row)
        try:
            if self.gauge.is_due(is_stopping=bool(self.signals)):
                self._measure(row)
            self.show(trainer.progress, f"{counters.steps:,} steps{self.gauge.status}")
            goes_on = self._call_back(row)
        except BaseException:
            self.save(is_final=trainer.progress == 1)
            raise
        finally:
            self.keeper.logs.add_last_row()
        if trainer.progress < 1 and self._is_time_to_save():
            self.save(is_final=False)
        return goes_on

    def save(self, is_final: bool) -> None:
        self._saved = dataclasses.replace(self.trainer.counters)
        self.keeper.save(snapshot_of(self.trainer, self.graph), is_final)

    def _measure(self, row: Row) -> None:
        row |= self.gauge.measure(lambda: bool(self.signals))
        was_cut_short = self.signals and not self.trainer.settings.measure_steps
        if (objective := self.gauge.objective(row)) > self.keeper.best and not was_cut_short:
            snapshot = snapshot_of(self.trainer, self.graph)
            self.keeper.save_best(snapshot, objective, row["eval/margin"])

    def _call_back(self, row: Row) -> bool:
        shown = dict(row)
        answer = self.callback(shown) if self.callback else None
        row |= added_figures(row, shown)
        return bool(answer) if isinstance(answer, bool | np.bool_) else True

    def _is_time_to_save(self) -> bool:
        settings, counters = self.trainer.settings, self.trainer.counters
        if every := settings.snapshot_steps:
            return counters.steps // every > self._saved.steps // every
        return counters.seconds - self._saved.seconds >= settings.snapshot_seconds


def _restore_finished(folder: RunFolder, trainer: Trainer, last: Snapshot) -> Outcome:
    """Nothing trains, so no setting changes but `export`. Only the derived files are written."""
    graph = None if GRAPH in last.tensors else graph_of(trainer)
    settings = settings_of(last).updated({"export": True} if graph else {})
    if trainer.settings != settings:
        warn("the run has finished, so its settings stay; to train on, give a greater length")
    keeper = Keeper(folder, settings, last)
    if graph:
        last = with_graph(last, graph)
        last.about["settings"] = settings.to_dict()
        write_atomically(last.path, last.to_bytes())
    if graph or not folder.settings.exists():
        keeper.write_settings(None)
    keeper.logs.begin(settings.to_toml(), is_finished=True)
    keeper.export(last)
    return Outcome(settings, keeper.rows, keeper.policy)


def _warm_up(trainer: Trainer, code: UserCode) -> None:
    """A throwaway update, so that compiling is not counted as training time.

    A user's own opponents sit it out, since they may remember what they play.
    """
    settings = trainer.settings
    named = zip(settings.fixed_opponents, trainer.league.fixed, strict=True)
    fixed = [agent for name, agent in named if name not in code.agents]
    seated = tuple((name, 1.0) for name, _ in settings.opponents if name not in code.agents)
    small = dataclasses.replace(
        settings,
        batch_rounds=2 + 4 * len(seated),
        episode="round",
        opponents=seated,
        learning_rate=0,  # a factory may reuse the run's layers
        critic_learning_rate=0,
    )
    with contextlib.closing(Trainer(small, None, code, fixed)) as throwaway:
        throwaway.step()
