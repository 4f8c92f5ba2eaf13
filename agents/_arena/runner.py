"""Spreads deals over workers, and hands back their outcomes in order."""

import collections
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

from mexitrain_env import Rules
from mexitrain_env._engine.state import Array

from .._loading import load_agent
from .batch import play_batch
from .schedule import by_member, replays


class Arena:
    def __init__(self, agents: Sequence[Any], rules: Rules, seed: int, workers: int | None) -> None:
        self.agents: Any = [a if hasattr(a, "act") else load_agent(a) for a in agents]
        self.rules, self.seed = rules, seed
        self.workers = workers or len(os.sched_getaffinity(0))
        self._stop = threading.Event()
        self._threads = ThreadPoolExecutor(self.workers)
        self._block = 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._threads.shutdown(cancel_futures=True)

    def play(self, deals: range, tables: Callable[[range], Array]) -> Iterator[Array]:
        pending: collections.deque[Future[Array]] = collections.deque()
        while deals or pending:
            while deals and len(pending) < 2 * self.workers:
                block, deals = deals[: self._block], deals[self._block :]
                pending.append(self._threads.submit(self._play, block, tables(block)))
            yield pending.popleft().result()

    def _play(self, deals: range, tables: Array) -> Array:
        began = time.monotonic()
        matches = replays(self.seed, deals, tables)
        outcomes = play_batch(self.rules, self.agents, matches, self._stop)
        self._block = max(1, min(128, int(len(deals) * 0.5 / (time.monotonic() - began))))
        return by_member(outcomes)
