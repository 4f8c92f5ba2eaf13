"""Starts Python bots' processes in milliseconds, as forks of one that has loaded mexitrain.

That server never sees a game, and never runs a user's code. `multiprocessing`'s fork server would
run the user's script again in each child, and could not put it in a process group of ours.
"""

import math
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence

from .faults import BotError
from .groups import Group

CAN_FORK = sys.platform == "linux"  # Windows cannot, and macOS's own libraries do not survive it

_NUMBER = struct.Struct("i")
_RUNNING = 1000  # in place of an exit status


class ForkServer:
    """Our end. A request is a process group with two pipes, to fork; or a fork's id, to poll."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._lock = threading.Lock()
        self._group = Group()
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._server = self._group.start(
                command, stdin=theirs, stdout=subprocess.DEVNULL, env=environment
            )

    def ask(self, number: int, pipes: Sequence[int] = ()) -> int:
        with self._lock:
            socket.send_fds(self._socket, [_NUMBER.pack(number)], pipes)
            answer = self._socket.recv(_NUMBER.size)
        if not answer:
            raise BotError("cannot be run: the process that starts Python bots has ended")
        return _NUMBER.unpack(answer)[0]

    def close(self) -> None:
        self._group.kill()
        self._server.wait()
        self._socket.close()


class Fork:
    """A child of the server, with as much of `subprocess.Popen` as a `BotProcess` needs."""

    def __init__(self, server: ForkServer, group: Group) -> None:
        self._server = server
        self._status = _RUNNING
        self._lock = threading.Lock()
        their_input, our_end_of_input = os.pipe()
        our_end_of_output, their_output = os.pipe()
        self.stdin = os.fdopen(our_end_of_input, "wb", buffering=0)
        self.stdout = os.fdopen(our_end_of_output, "rb", buffering=0)
        try:
            self._pid = server.ask(group.id, [their_input, their_output])
        finally:
            os.close(their_input)
            os.close(their_output)

    def poll(self) -> int | None:
        with self._lock:
            if self._status == _RUNNING:
                try:
                    self._status = self._server.ask(self._pid)
                except OSError:
                    self._status = -signal.SIGKILL  # as its group soon will be, server or none
        return None if self._status == _RUNNING else self._status

    def wait(self, timeout: float = math.inf) -> int:
        began = time.monotonic()
        while (status := self.poll()) is None:
            if time.monotonic() - began > timeout:
                raise subprocess.TimeoutExpired("a bot", timeout)
            time.sleep(0.002)
        return status

    def kill(self) -> None:
        with self._lock:
            if self._status == _RUNNING:  # its id is its own until its end has been polled
                os.kill(self._pid, signal.SIGKILL)


def serve_forks() -> None:
    """The server's end. It returns only in a fork, whose standard input and output are set."""
    with socket.socket(fileno=os.dup(0)) as requests:
        while True:
            request, pipes, _, _ = socket.recv_fds(requests, _NUMBER.size, 2)
            if not request:
                sys.exit()
            (number,) = _NUMBER.unpack(request)
            if pipes:
                answer = os.fork()
                os.setpgid(answer, number)  # in both, so that neither goes on without it
                for stream, pipe in enumerate(pipes):
                    if not answer:
                        os.dup2(pipe, stream)
                    os.close(pipe)
                if not answer:
                    return
            else:
                has_ended, status = os.waitpid(number, os.WNOHANG)
                answer = os.waitstatus_to_exitcode(status) if has_ended else _RUNNING
            requests.sendall(_NUMBER.pack(answer))
