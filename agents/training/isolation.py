"""Keeps a run apart from its caller's torch, and from other runs in the same process."""

import contextlib
import threading
from collections.abc import Iterator
from typing import NamedTuple

import torch

from mexitrain_env.seating.chance import borrowed_generators, seed_generators


class _Globals(NamedTuple):
    threads: int
    dtype: torch.dtype
    # That path runs only without gradients, so attention would play otherwise than it learns.
    fast_attention: bool


_FOR_TRAINING = _Globals(threads=1, dtype=torch.float32, fast_attention=False)

_gate = threading.Lock()
_at_work: set[threading.Event] = set()  # each is set when its work ends
_found: list[_Globals] = []  # the caller's, once for each run under way


@contextlib.contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Within it, the global generators start from `seed`. Afterwards they go on as before."""
    gpus = [device.index] if device.type == "cuda" else []
    with borrowed_generators(in_turn=True), torch.random.fork_rng(gpus):
        seed_generators(seed)
        torch.default_generator.manual_seed(seed)  # with all 64 bits
        for index in gpus:
            torch.cuda.default_generators[index].manual_seed(seed)
        yield


@contextlib.contextmanager
def torch_for_training() -> Iterator[None]:
    """Set torch up for a run. The last run to end leaves it as the first one found it."""
    with _gate:
        fast_attention = torch.backends.mha.get_fastpath_enabled()
        now = _Globals(torch.get_num_threads(), torch.get_default_dtype(), fast_attention)
        _found.append(_found[0] if _found else now)
        _apply(_FOR_TRAINING)
    try:
        with torch.inference_mode(False), _without_autocast():
            yield
    finally:
        with _gate:
            before = _found.pop()
            # The threads are this thread's own setting; the rest is shared with the other runs.
            _apply(_FOR_TRAINING._replace(threads=before.threads) if _found else before)


def _apply(wanted: _Globals) -> None:
    torch.set_num_threads(wanted.threads)
    torch.set_default_dtype(wanted.dtype)
    torch.backends.mha.set_fastpath_enabled(wanted.fast_attention)


@contextlib.contextmanager
def _without_autocast() -> Iterator[None]:
    """Not `autocast(enabled=False)`: within such a block, torch keeps casts of old weights."""
    with contextlib.ExitStack() as restore:
        for device in "cpu", "cuda":
            restore.callback(torch.set_autocast_enabled, device, torch.is_autocast_enabled(device))
            torch.set_autocast_enabled(device, False)
        yield


@contextlib.contextmanager
def using_torch() -> Iterator[None]:
    """For work that other runs may do at the same time. It must not be nested."""
    with _gate:
        _at_work.add(ended := threading.Event())
    try:
        yield
    finally:
        _at_work.remove(ended)
        ended.set()


@contextlib.contextmanager
def using_torch_alone() -> Iterator[None]:
    """Hold the other runs between two pieces of work. Tracing patches torch for every thread."""
    with _gate:
        for ended in _at_work.copy():
            ended.wait()
        yield
