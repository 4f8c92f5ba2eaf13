"""The processes of a run's outside bots, lent so that none can learn a deal from its replays."""

import contextlib
import dataclasses
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError

from ..formats.text import warn
from ..players.outside.client import Program
from ..players.outside.host import Host

# Enough for the opponents of a four-player table, which sit twelve times at each deal.
_PROCESSES_A_DEAL = 12
_ALWAYS_KEPT = 32  # idle processes, of all bots together

Outsider = Host | Program


@dataclasses.dataclass(eq=False)
class OutsideBot:
    name: str
    start: Callable[[], Outsider]
    seats: dict[Outsider, dict[int, int]] = dataclasses.field(default_factory=dict)
    """Where each of its processes has sat, by deal."""
    has_warned: bool = False


class Pool:
    """No process ever meets a deal from two seats.

    Up to `_PROCESSES_A_DEAL`, none meets a deal twice at all, since one replay would show it tiles
    that are hidden in the next.
    """

    def __init__(self, table_size: int, workers: int) -> None:
        self._sittings = table_size**2  # of each deal
        self._workers = workers
        self._lock = threading.Lock()
        self._owners: dict[Outsider, OutsideBot] = {}
        self._idle: list[Outsider] = []  # the longest idle first
        self._stopped = False

    @contextlib.contextmanager
    def lend(self, bot: OutsideBot, deal: int, seat: int) -> Iterator[Outsider]:
        with self._lock:
            process = self._take(bot, deal, seat)
            self._owners[process] = bot
            bot.seats.setdefault(process, {})[deal] = seat
        try:
            yield process
        finally:
            self._take_back(process)

    def _take(self, bot: OutsideBot, deal: int, seat: int) -> Outsider:
        if self._stopped:
            raise CancelledError
        idle = [process for process in self._idle if process in bot.seats]
        fit = [process for process in idle if deal not in bot.seats[process]]
        if not fit and sum(deal in sat for sat in bot.seats.values()) >= _PROCESSES_A_DEAL:
            fit = [process for process in idle if bot.seats[process][deal] == seat]
            if fit and not bot.has_warned:
                bot.has_warned = True
                warn(
                    f"{bot.name} fills so many seats that its processes replay a deal from the "
                    "same seat; it must keep nothing between matches"
                )
        if not fit:
            return bot.start()
        self._idle.remove(fit[-1])
        return fit[-1]

    def _take_back(self, process: Outsider) -> None:
        with self._lock:
            if not process.broken:
                self._idle.append(process)
                if len(self._idle) <= self._most_idle():
                    return
                process = self._idle.pop(0)
            del self._owners.pop(process).seats[process]
        process.close()

    def _most_idle(self) -> int:
        """Enough for each worker's deal, if that takes at most a quarter of the descriptors."""
        descriptors = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 8192  # Windows
        affordable = min(self._sittings * self._workers, descriptors // 8)
        return max(_ALWAYS_KEPT, self._sittings, affordable)

    def forget(self, deal: int) -> None:
        """This deal will not be played again."""
        with self._lock:
            for process, bot in self._owners.items():
                bot.seats[process].pop(deal, None)

    def stop(self) -> None:
        """Kill the processes in use, which frees the workers that wait for them."""
        with self._lock:
            self._stopped = True
            for outsider in self._owners:
                if outsider in self._idle:
                    outsider.process.hang_up()
                else:
                    outsider.process.kill()

    def close(self) -> None:
        for process in self._owners:
            process.close()
