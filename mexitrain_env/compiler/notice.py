"""Explains the pause while our code compiles, and shows that the work goes on."""

import contextlib
import gc
import sys
import time

from numba.core.event import Event, Listener

_SECONDS_BETWEEN_LINES = 5


class Notice(Listener):
    """Numba compiles under one lock, and a function's callees in the middle of it."""

    def __init__(self) -> None:
        self._begun = 0
        self._depth = 0
        self._last_line = 0.0
        self._was_collecting = False

    def on_start(self, event: Event) -> None:
        if not _is_ours(event):
            return
        now = time.monotonic()
        if not self._depth:
            # The compiler makes millions of objects; looking for garbage only slows it.
            self._was_collecting = gc.isenabled()
            gc.disable()
        if not self._begun or now - self._last_line > _SECONDS_BETWEEN_LINES:
            _say(
                f"{self._begun} functions so far" if self._begun else "later runs reuse the result"
            )
            self._last_line = now
        self._begun += 1
        self._depth += 1

    def on_end(self, event: Event) -> None:
        if _is_ours(event):
            self._depth -= 1
            if not self._depth and self._was_collecting:
                gc.enable()


def _is_ours(event: Event) -> bool:
    return (event.data["dispatcher"].py_func.__module__ or "").startswith("mexitrain_")


def _say(text: str) -> None:
    with contextlib.suppress(OSError):  # nobody may be listening
        print(f"mexitrain: compiling; {text}", file=sys.stderr)
