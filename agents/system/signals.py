"""Requests to stop: Ctrl-C, `kill`, a closed terminal, or a scheduler's warning.

They all mean the same: save the work and end. A second Ctrl-C means end now.
"""

import contextlib
import dataclasses
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import NoReturn

INTERRUPTED = 130  # the exit status

_STOPS = "SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGBREAK"
# Launchers such as `timeout` pass one Ctrl-C on twice. Nobody presses it twice so quickly.
_ECHO_SECONDS = 0.05
_SHOW_CURSOR = b"\x1b[?25h\n"


@dataclasses.dataclass
class Stops:
    """A signal handler that notes each request, and interrupts the work unless it `waits`."""

    waits: bool
    caught: list[int] = dataclasses.field(default_factory=list)
    _first_ctrl_c: float | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self.caught.append(number)
        if not self.waits or self.is_second_ctrl_c(number):
            raise KeyboardInterrupt

    def is_second_ctrl_c(self, number: int) -> bool:
        if number != signal.SIGINT:
            return False
        self._first_ctrl_c = self._first_ctrl_c or time.monotonic()
        return time.monotonic() - self._first_ctrl_c > _ECHO_SECONDS


@contextlib.contextmanager
def catching_stops(waits: bool) -> Iterator[list[int]]:
    """Yield the list of the signals that have come. Only the main thread gets any.

    A handler that was there before runs afterwards, when the work is saved, since it may well exit.
    """
    stops = Stops(waits)
    earlier = {}
    try:
        for number in _catchable(waits):
            earlier[number] = signal.signal(number, stops)
        yield stops.caught
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        for number in dict.fromkeys(stops.caught):
            if isinstance(handler := earlier[number], Stops):
                handler.caught.append(number)
            elif callable(handler) and handler is not signal.default_int_handler:
                handler(number, sys._getframe())  # noqa: SLF001


def _catchable(waits: bool) -> Iterator[int]:
    """A signal that is ignored stays so, as under `nohup`. So does one that C code handles."""
    if threading.current_thread() is not threading.main_thread():
        return
    for number in (each for each in signal.Signals if each.name in _STOPS):
        is_left_alone = signal.getsignal(number) in (signal.SIG_IGN, None)
        # A shell ignores Ctrl-C for its background jobs, yet `kill -INT` should save one.
        if not is_left_alone or (waits and number == signal.SIGINT):
            yield number


@contextlib.contextmanager
def stoppable_command() -> Iterator[None]:
    """Any request to stop raises `KeyboardInterrupt`, and a second Ctrl-C ends the process.

    A thread counts, because no Python handler runs while the main one is in compiled code.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def on_unraisable(failure: "sys.UnraisableHookArgs") -> None:
        # Raised in one of LLVM's callbacks, a Ctrl-C is dropped and spoils the compile.
        if failure.exc_type is KeyboardInterrupt:
            _quit()
        usual_hook(failure)

    reader, writer = socket.socketpair()
    writer.setblocking(False)
    watcher = threading.Thread(target=_watch, args=[reader], daemon=True)
    watcher.start()
    usual_hook = sys.unraisablehook
    sys.unraisablehook = on_unraisable
    usual_wakeup = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    try:
        with catching_stops(waits=False):
            yield
    finally:
        signal.set_wakeup_fd(usual_wakeup)
        sys.unraisablehook = usual_hook
        with reader, writer:
            writer.shutdown(socket.SHUT_WR)
            watcher.join()


def _watch(signals: socket.socket) -> None:
    stops = Stops(waits=True)
    while number := signals.recv(1):
        if stops.is_second_ctrl_c(number[0]):
            _quit()


def _quit() -> NoReturn:
    try:
        if os.isatty(2):  # a progress bar hides the cursor
            os.write(2, _SHOW_CURSOR)
    finally:
        os._exit(INTERRUPTED)
