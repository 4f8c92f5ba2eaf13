"""The processes of a run's outside bots. A block of deals borrows one for each of its copies."""

import collections
import contextlib
import dataclasses
import functools
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError

from mexitrain_env import Move, View
from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.players import Player
from mexitrain_env.compiler.records import Array
from mexitrain_env.game.moves import move_from_code
from mexitrain_env.seating.by_views import ByViews, make_moves
from mexitrain_env.seating.copies import Copies, Copy

from ..players.outside.client import Program
from ..players.outside.guest import Sitting
from ..players.outside.host import Host, Launcher
from ..players.outside.news import Reporter
from ..players.outside.process import BotProcess
from .stopwatch import Stopwatch

_PROCESSES_A_WORKER = 16  # enough for every sitting of a four-player deal
_ALWAYS_ALLOWED = 32

Process = Host | Program


@dataclasses.dataclass(eq=False)
class OutsideBot:
    """An agent that plays in processes of its own."""

    name: str
    pool: "Pool"
    make: Callable[[], Process]
    stopwatch: Stopwatch = dataclasses.field(default_factory=Stopwatch)

    def _as_player(self, batch: Batch) -> Player:
        def new_copy() -> Copy:
            process = self.pool.lend(self, batch)
            if isinstance(process, Host):
                return _Hosted(batch, process, self.stopwatch)
            return ByViews(batch, _OneMatch(process, self.stopwatch))

        return Copies(batch, self.name, new_copy)


class _Hosted:
    """A Python bot's process as a `Copy`. It plays all its rows at once."""

    def __init__(self, batch: Batch, host: Host, stopwatch: Stopwatch) -> None:
        self._batch = batch
        self._host = host
        self._stopwatch = stopwatch

    def begin(self, rows: Array, seats: Array, seeds: Array) -> None:
        self._batch.ask_for_forced_moves(rows, seats)
        self._reporter = Reporter(self._batch, rows)
        sittings = map(Sitting, rows.tolist(), seats.tolist(), seeds.tolist())
        self._host.begin(self._batch.rule_sets[0], list(sittings))

    def move(self, rows: Array) -> None:
        answers, seconds = self._host.act(self._reporter.report(rows))
        self._stopwatch.add(seconds, len(rows))
        moves = [each if isinstance(each, str) else move_from_code(each) for each in answers]
        make_moves(self._batch, rows, moves)

    def close(self) -> None:
        """The pool takes it back."""


class _OneMatch:
    """A program as `Bots`. The protocol has it play one match at a time."""

    def __init__(self, program: Program, stopwatch: Stopwatch) -> None:
        self._program = program
        self._stopwatch = stopwatch

    def begin(self, seeds: dict[int, int]) -> None:
        (seed,) = seeds.values()
        self._program.reset(seed)

    def act(self, views: dict[int, View]) -> list[Move]:
        began = time.perf_counter()
        moves = [self._program.act(view) for view in views.values()]
        self._stopwatch.add(time.perf_counter() - began, len(moves))
        return moves

    def close(self) -> None:
        """The pool takes it back."""


class Pool:
    """Keeps processes from one block to the next, which is safe since no two share a deal."""

    def __init__(self, workers: int) -> None:
        descriptors = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 8192  # Windows
        self._most = min(max(_ALWAYS_ALLOWED, _PROCESSES_A_WORKER * workers), descriptors // 4)
        self._changed = threading.Condition()
        self._owners: dict[Process, OutsideBot] = {}
        self._idle: list[Process] = []  # the longest idle first
        self._lent: dict[object, list[Process]] = collections.defaultdict(list)  # by borrower
        self._reserved = 0
        self._is_stopped = False

    @functools.cached_property
    def launcher(self) -> Launcher:
        return Launcher()

    @contextlib.contextmanager
    def loans(self, borrower: object, count: int) -> Iterator[None]:
        """Wait until there is room for `count` processes. One deal may always have all it needs."""
        with self._changed:
            self._changed.wait_for(
                lambda: not self._reserved or self._reserved + count <= self._most
            )
            self._reserved += count
        is_finished = False
        try:
            yield
            is_finished = True
        finally:
            # Deals that were not finished may be played again, so their processes must end.
            with self._changed:
                lent = self._lent.pop(borrower, [])
                self._idle += [each for each in lent if is_finished and not each.broken]
                ending = [each for each in lent if each not in self._idle]
                self._reserved -= count
                self._changed.notify_all()
            self._end(ending)

    def lend(self, bot: OutsideBot, borrower: object) -> Process:
        """A process of this bot's, until the borrower's `loans` end."""
        with self._changed:
            if self._is_stopped:
                raise CancelledError
            if idle := [each for each in self._idle if self._owners[each] is bot]:
                process = idle[-1]
                self._idle.remove(process)
            else:
                if len(self._owners) >= self._most and self._idle:
                    self._end([self._idle.pop(0)])
                process = bot.make()
                if isinstance(process, Host):
                    process.start()  # beside the others, as its start is not on the clock
                self._owners[process] = bot
            self._lent[borrower].append(process)
            return process

    def _end(self, processes: list[Process]) -> None:
        for child in _children(processes):
            child.hang_up()  # all first, so that they leave together
        for process in processes:
            process.close()
            with self._changed:
                del self._owners[process]

    def stop(self) -> None:
        """Kill the processes in use, which frees the workers that wait for them."""
        with self._changed:
            self._is_stopped = True
            for lent in self._lent.values():
                for child in _children(lent):
                    child.kill()

    def start_afresh(self) -> None:
        """Once nothing is lent, end every process, so that its deals can be played again."""
        self._end(list(self._owners))
        self._idle.clear()
        self._is_stopped = False

    def close(self) -> None:
        self._end(list(self._owners))
        if "launcher" in vars(self):
            self.launcher.close()


def _children(processes: list[Process]) -> list[BotProcess]:
    return [each.process for each in processes if each.process]
