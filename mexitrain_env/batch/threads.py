"""Shares work on many rows between threads. Compiled code releases the GIL."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

MAX_THREADS = 1024


def in_shares(work: Callable[[slice], None], count: int, threads: int) -> None:
    """Call `work` on slices that cover `range(count)`, one in each thread."""
    shares = max(min(threads, count), 1)
    if shares == 1:
        return work(slice(0, count))
    edges = [count * share // shares for share in range(shares + 1)]
    first, *rest = map(slice, edges, edges[1:])
    others = [_pool(threads - 1, os.getpid()).submit(work, share) for share in rest]
    try:
        work(first)
    finally:
        wait(others)
    for other in others:
        other.result()  # which raises its error


@functools.cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """Threads shared by all batches. A forked `process` inherits none, so it gets its own."""
    return ThreadPoolExecutor(workers, "mexitrain")
