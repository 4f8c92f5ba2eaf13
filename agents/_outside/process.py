"""A bot's child process: bounded in time and output, and never left behind."""

import contextlib
import errno
import functools
import math
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence

from mexitrain_env import InputError
from mexitrain_env._internal import quote

from .faults import BotError
from .protocol import MAX_LINE_BYTES

_SECONDS_TO_LEAVE = 1.0
# The bot joins this shell's process group. If we are killed, our end of the lifeline closes, and
# the shell kills that group: the bot and whatever the bot has started.
_WARDEN = ("/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0")


class BotProcess:
    """Answers each request with one line. One thread at a time may use it; any may `kill` it."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str] | None = None):
        if os.name != "posix":
            raise InputError("a bot in a process of its own needs Linux, macOS or WSL")
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        self._lock = threading.Lock()
        self._warden = subprocess.Popen(
            _WARDEN, stdin=_lifeline(os.getpid()), stdout=nowhere, stderr=nowhere, process_group=0
        )
        try:
            self._child = subprocess.Popen(
                command, 0, stdin=pipe, stdout=pipe, env=environment, process_group=self._warden.pid
            )
        except (OSError, ValueError) as error:
            self.kill()
            if getattr(error, "errno", None) in (errno.EMFILE, errno.EAGAIN, errno.ENOMEM):
                raise  # the machine's limit, and no fault of the command
            cause = getattr(error, "strerror", error)
            raise InputError(f"cannot run {quote(command[0])}: {cause}") from None
        assert self._child.stdin and self._child.stdout
        self._requests, self._replies = self._child.stdin, self._child.stdout
        os.set_blocking(self._requests.fileno(), False)
        self._unread = b""

    def ask(self, request: bytes, seconds: float = math.inf) -> bytes:
        deadline = time.monotonic() + seconds
        try:
            while request := request[self._requests.write(request) or 0 :]:
                _wait(self._requests.fileno(), select.POLLOUT, deadline)
                deadline = time.monotonic() + seconds
            return self._read_line(deadline)
        except TimeoutError:
            raise BotError(f"gave no answer within {seconds:g} s") from None
        except (BrokenPipeError, EOFError):
            raise BotError(self._how_it_ended()) from None

    def _read_line(self, deadline: float) -> bytes:
        late = False
        while True:
            line, ended, rest = self._unread.lstrip().partition(b"\n")
            if len(line) > MAX_LINE_BYTES:
                raise BotError(f"printed a line of more than {MAX_LINE_BYTES:,} bytes")
            if ended:
                self._unread = rest
                return line
            if late:
                raise TimeoutError
            # One more look after the deadline, since it may be we who were held up.
            late = time.monotonic() > deadline
            _wait(self._replies.fileno(), select.POLLIN, deadline)
            more = self._replies.read(2**16)
            if not more:
                raise EOFError
            self._unread = line + more

    def _how_it_ended(self) -> str:
        try:
            status = self._child.wait(_SECONDS_TO_LEAVE)
        except subprocess.TimeoutExpired:
            return "closed its standard input or output"
        return f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"

    def hang_up(self) -> None:
        """End its input, which asks it to leave."""
        self._requests.close()

    def kill(self) -> None:
        with self._lock:
            if self._warden.returncode is None:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._warden.pid, signal.SIGKILL)
                self._warden.wait()
            if hasattr(self, "_child"):
                self._child.kill()  # in case it has left the group
                self._child.wait()

    def close(self, patient: bool = True) -> None:
        """End the process and its children, if `patient` after a moment to tidy up."""
        self.hang_up()
        try:
            if patient:
                self._how_it_ended()
        finally:
            self.kill()
            self._replies.close()


@functools.cache
def _lifeline(process: int) -> int:
    """A pipe that ends when this `process` does. All its wardens share it, to spare descriptors."""
    return os.pipe()[0]


def _wait(descriptor: int, event: int, deadline: float) -> None:
    poll = select.poll()
    poll.register(descriptor, event)
    left = deadline - time.monotonic()
    # Again, because a wait that was interrupted, as by Ctrl-Z, may end without looking.
    if not (poll.poll(None if left == math.inf else 1000 * max(left, 0)) or poll.poll(0)):
        raise TimeoutError
