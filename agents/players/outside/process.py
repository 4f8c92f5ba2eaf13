"""A bot's child process: bounded in time and output, and never left behind."""

import contextlib
import errno
import itertools
import math
import queue
import subprocess
import threading
from collections.abc import Mapping, Sequence

from mexitrain_env.inputs.errors import quote

from .faults import NO_ANSWER, BotError, CannotStart
from .forks import Fork, ForkServer
from .groups import Group
from .protocol import MAX_LINE_BYTES

_SECONDS_TO_LEAVE = 1.0
_LONGEST_WAIT, _LAST_LOOK = 0.25, 0.025


def _start(
    source: Sequence[str] | ForkServer, environment: Mapping[str, str] | None, group: Group
) -> subprocess.Popen[bytes] | Fork:
    if isinstance(source, ForkServer):
        return Fork(source, group)
    pipe = subprocess.PIPE
    try:
        return group.start(source, bufsize=0, stdin=pipe, stdout=pipe, env=environment)
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) in (errno.EMFILE, errno.EAGAIN, errno.ENOMEM):
            raise  # the machine's limit, and no fault of the command
        cause = getattr(error, "strerror", error)
        raise CannotStart(f"cannot run {quote(source[0])}: {cause}") from None


class BotProcess:
    """Answers each request with one line. One thread at a time may use it; any may `kill` it."""

    def __init__(
        self, source: Sequence[str] | ForkServer, environment: Mapping[str, str] | None = None
    ) -> None:
        """`source` is a command to run, or the server to fork."""
        self._lock = threading.Lock()
        self._group = Group()
        try:
            self._child = _start(source, environment, self._group)
        except BaseException:
            self._group.kill()
            raise
        assert self._child.stdin and self._child.stdout
        self._input = self._child.stdin
        self._output = self._child.stdout
        self._unread = b""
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
        return BotError(f"{NO_ANSWER} {seconds:g} s")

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
