"""The ways in which a run ends early."""

import contextlib
import re
from collections.abc import Iterator


class TrainingError(RuntimeError):
    """A run cannot go on. Its last snapshot is still good."""


class Stopped(KeyboardInterrupt):
    """A signal has stopped a run, which is saved."""

    def __init__(self, signal: int) -> None:
        super().__init__("the run is saved; resume=True continues it")
        self.signal = signal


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
