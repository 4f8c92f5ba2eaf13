"""A trainer's own threads. Torch and the engine both release the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import torch

from ..system.cores import usable_cores
from .settings import Settings

_DECISIONS_A_THREAD = 256  # in a minibatch; with fewer, the threads mostly wait for the GIL
_EPISODES_A_THREAD = 32

_Result = TypeVar("_Result")


class Threads:
    def __init__(self, settings: Settings) -> None:
        cores = settings.threads or usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        most = settings.minibatch // _DECISIONS_A_THREAD, settings.episodes // _EPISODES_A_THREAD
        self.count = max(1, min(cores, *most))
        self._pool = ThreadPoolExecutor(max(1, self.count - 1), "mexitrain")

    def map(self, work: Callable[..., _Result], *arguments: Iterable[object]) -> list[_Result]:
        """Like the built-in, with one call in each thread."""

        def call(own: tuple[object, ...]) -> _Result:
            # Both settings are a thread's own. Without the flush, the tiny gradients of unlikely
            # moves slow every matrix product.
            if torch.get_num_threads() > 1:
                torch.set_num_threads(1)
            torch.set_flush_denormal(True)
            try:
                return work(*own)
            finally:
                torch.set_flush_denormal(False)

        first, *rest = zip(*arguments, strict=True)
        others = [self._pool.submit(call, own) for own in rest]
        try:
            result = call(first)
        finally:
            wait(others)
        return [result, *(other.result() for other in others)]
