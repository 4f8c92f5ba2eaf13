"""The protocol's asking end: a bot in another process, as an agent."""

import contextlib
import json
import shlex
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from mexitrain_env import InputError, Move, View
from mexitrain_env.game.view import require_turn
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.files import parse_json
from mexitrain_env.inputs.values import check_seed

from ...formats.text import printable
from .faults import BotError, legal_move
from .process import BotProcess
from .protocol import PROTOCOL, TIME_LIMIT

SECONDS_TO_START = 20.0  # on top of the time limit
SECONDS_IF_STARTING = 600.0  # for a program that says so, as one that must compile does


class Remote:
    """An agent in another process. After an answer that breaks the protocol, it is `broken`."""

    def __init__(self, start: Callable[[], BotProcess]) -> None:
        self._start = start
        self.process: BotProcess | None = None
        self.broken = False

    def start(self) -> BotProcess:
        """Its process, which is started when it is first needed."""
        if self.process is None:
            self.process = self._start()
            weakref.finalize(self, self.process.close)
        return self.process

    def close(self, patient: bool = True) -> None:
        """End the bot's process, and those that it has started. It cannot play afterwards."""
        self.broken = True
        if self.process:
            self.process.close(patient)

    def _ask(self, request: bytes, seconds: float, key: str) -> Any:
        if self.broken:
            raise BotError("has been closed, or stopped after an earlier fault")
        try:
            reply = _read_reply(self._line(request, seconds), key)
        except BaseException:
            self.close(patient=False)
            raise
        if key not in reply:
            raise BotError(f"failed: {printable(reply['error'])}")
        return reply[key]

    def _line(self, request: bytes, seconds: float) -> bytes:
        return self.start().ask(request, seconds)


def _read_reply(line: bytes, key: str) -> dict[str, Any]:
    text = line.decode("utf-8-sig", "replace")
    try:
        reply = parse_json(text)
    except InputError:
        reply = None
    if not isinstance(reply, dict) or not reply.keys() & {key, "error"}:
        raise BotError(f'printed {quote(text)} where {{"{key}": ...}} was due')
    return reply


class Program(Remote):
    """A `cmd:` bot."""

    def __init__(self, command: Sequence[str], time_limit: float | None = None) -> None:
        super().__init__(lambda: BotProcess(command))
        self.command = command
        self._time_limit = time_limit or TIME_LIMIT
        self._greeted = False

    def __deepcopy__(self, memo: object) -> "Program":
        return Program(self.command, self._time_limit)  # with a process of its own

    def __repr__(self) -> str:
        return f"cmd:{shlex.join(self.command)}"

    def reset(self, seed: int | None = None) -> None:
        self._request(json.dumps({"type": "reset", "seed": check_seed(seed)}), "ok")

    def act(self, view: View) -> Move:
        require_turn(view)
        return legal_move(view, self._request(f'{{"type":"act","view":{view.to_json()}}}', "move"))

    def _request(self, line: str, key: str) -> Any:
        if not self._greeted:
            greeting = {"type": "hello", "protocol": PROTOCOL, "may_wait": True}
            hello = json.dumps(greeting).encode() + b"\n"
            spoken = self._ask(hello, self._time_limit + SECONDS_TO_START, "protocol")
            if spoken != PROTOCOL:
                raise BotError(f"speaks protocol {quote(spoken)}, not {PROTOCOL}")
            self._greeted = True
        return self._ask(line.encode() + b"\n", self._time_limit, key)

    def _line(self, request: bytes, seconds: float) -> bytes:
        line = self.start().ask(request, seconds)
        if not self._greeted and _says_starting(line):
            return self.start().ask(b"", max(seconds, SECONDS_IF_STARTING))
        return line


def _says_starting(line: bytes) -> bool:
    with contextlib.suppress(BotError):
        return not _read_reply(line, "starting").keys() & {"protocol", "error"}
    return False
