"""A bot's child process: bounded in time and output, and never left behind."""

import contextlib
import errno
import itertools
import math
import queue
import subprocess
import threading
from collections.abc import Mapping, Sequence

from mexitrain_env import InputError
from mexitrain_env.inputs.errors import quote

from .faults import BotError
from .groups import Group
from .protocol import MAX_LINE_BYTES

_SECONDS_TO_LEAVE = 1.0
_LONGEST_WAIT, _LAST_LOOK = 0.25, 0.025


class BotProcess:
    """Answers each request with one line. One thread at a time may use it; any may `kill` it."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str] | None = None):
        self._lock, self._group, pipe = threading.Lock(), Group(), subprocess.PIPE
        try:
            self._child = self._group.start(
                command, bufsize=0, stdin=pipe, stdout=pipe, env=environment
            )
        except (OSError, ValueError) as error:
            self._group.kill()
            if getattr(error, "errno", None) in (errno.EMFILE, errno.EAGAIN, errno.ENOMEM):
                raise  # the machine's limit, and no fault of the command
            cause = getattr(error, "strerror", error)
            raise InputError(f"cannot run {quote(command[0])}: {cause}") from None
        assert self._child.stdin and self._child.stdout
        self._input, self._output, self._unread = self._child.stdin, self._child.stdout, b""
        # Windows cannot wait for a pipe with a timeout, so a thread does the waiting.
        self._relay: threading.Thread | None = None
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes | BotError] = queue.SimpleQueue()

    def ask(self, request: bytes, seconds: float = math.inf) -> bytes:
        reply = self._exchange(request) if seconds == math.inf else self._timed(request, seconds)
        if isinstance(reply, BotError):
            raise reply
        return reply

    def _timed(self, request: bytes, seconds: float) -> bytes | BotError:
        if not (self._relay and self._relay.is_alive()):  # a fork does not copy it
            self._relay = threading.Thread(target=self._relay_requests, daemon=True)
            self._relay.start()
        self._requests.put(request)
        # In parts and then once more, since it may be we who were held up, as by Ctrl-Z.
        parts = int(seconds / _LONGEST_WAIT) + 1
        for wait in itertools.chain(itertools.repeat(seconds / parts, parts), [_LAST_LOOK]):
            with contextlib.suppress(queue.Empty):
                return self._replies.get(timeout=wait)
        return BotError(f"gave no answer within {seconds:g} s")

    def _relay_requests(self) -> None:
        for request in iter(self._requests.get, None):
            self._replies.put(self._exchange(request))

    def _exchange(self, request: bytes) -> bytes | BotError:
        with contextlib.suppress(OSError, ValueError):  # a pipe has closed, at their end or ours
            while request:
                request = request[self._input.write(request) :]
            while True:
                line, ended, rest = self._unread.lstrip().partition(b"\n")
                if len(line) > MAX_LINE_BYTES:
                    return BotError(f"printed a line of more than {MAX_LINE_BYTES:,} bytes")
                if ended:
                    self._unread = rest
                    return line
                if not (more := self._output.read(2**16)):
                    break
                self._unread = line + more
        return BotError(self._how_it_ended())

    def _how_it_ended(self) -> str:
        try:
            status = self._child.wait(_SECONDS_TO_LEAVE)
        except subprocess.TimeoutExpired:
            return "closed its standard input or output"
        return f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"

    def hang_up(self) -> None:
        """End its input, which asks it to leave."""
        self._input.close()

    def kill(self) -> None:
        with self._lock:
            self._group.kill()
            self._child.kill()  # in case it has left the group
            self._child.wait()

    def close(self, patient: bool = True) -> None:
        """End the process and its children, if `patient` after a moment to tidy up."""
        try:
            if patient:
                self.hang_up()
                self._how_it_ended()
        finally:
            self.kill()  # first, as Windows cannot close a pipe while a thread waits for it
            self._requests.put(None)
            self._input.close()
            self._output.close()
