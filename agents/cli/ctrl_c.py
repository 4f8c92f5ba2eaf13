"""The first Ctrl-C is the command's, to save its work. The second ends the process at once."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any, NoReturn

INTERRUPTED = 130

# Launchers such as `timeout` pass one Ctrl-C on twice. Nobody presses it twice so quickly.
_ECHO_SECONDS = 0.05
_SHOW_CURSOR = b"\x1b[?25h\n"


@contextlib.contextmanager
def second_ctrl_c_quits() -> Iterator[None]:
    """Count in a thread, because no Python handler runs while the main one is in compiled code."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def on_unraisable(failure: Any) -> None:
        # Raised in one of LLVM's callbacks, a Ctrl-C is dropped and spoils the compile.
        if failure.exc_type is KeyboardInterrupt:
            _quit()
        usual_hook(failure)

    reader, writer = socket.socketpair()
    writer.setblocking(False)
    watcher = threading.Thread(target=_watch, args=[reader], daemon=True)
    watcher.start()
    usual_hook, sys.unraisablehook = sys.unraisablehook, on_unraisable
    usual_wakeup = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
    try:
        yield
    finally:
        signal.set_wakeup_fd(usual_wakeup)
        sys.unraisablehook = usual_hook
        with reader, writer:
            writer.shutdown(socket.SHUT_WR)
            watcher.join()


def _watch(signals: socket.socket) -> None:
    first = None
    while number := signals.recv(1):
        if number[0] == signal.SIGINT:
            first = first or time.monotonic()
            if time.monotonic() - first > _ECHO_SECONDS:
                _quit()


def _quit() -> NoReturn:
    try:
        if os.isatty(2):  # a progress bar hides the cursor
            os.write(2, _SHOW_CURSOR)
    finally:
        os._exit(INTERRUPTED)
