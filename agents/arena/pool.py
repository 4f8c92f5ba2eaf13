"""The processes of a run's outside bots. A block of deals borrows one for each of its copies."""

import collections
import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError

from ..players.outside.client import Program
from ..players.outside.host import Host, Launcher
from ..players.outside.process import BotProcess

_PROCESSES_A_WORKER = 32  # enough for eight bots in a four-player tournament

Process = Host | Program


class Pool:
    """Keeps processes from one block to the next, which is safe since no two share a deal."""

    def __init__(self, workers: int) -> None:
        descriptors = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 8192  # Windows
        self._most = min(_PROCESSES_A_WORKER * workers, descriptors // 4)
        self.most_for_a_block = min(_PROCESSES_A_WORKER, self._most)
        self._changed = threading.Condition()
        self._owners: dict[Process, Callable[[], Process]] = {}  # what made each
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

    def lend(self, make: Callable[[], Process], borrower: object) -> Process:
        """A process that `make` has made, until the borrower's `loans` end."""
        with self._changed:
            if self._is_stopped:
                raise CancelledError
            if idle := [each for each in self._idle if self._owners[each] is make]:
                process = idle[-1]
                self._idle.remove(process)
            else:
                if len(self._owners) >= self._most and self._idle:
                    self._end([self._idle.pop(0)])
                process = make()
                if isinstance(process, Host):
                    process.start()  # beside the others, as its start is not on the clock
                self._owners[process] = make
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
