"""Both ends of the JSON-lines protocol for bots in any language. See docs/bots.md."""

import importlib
import json
import os
import shlex
import sys
import sysconfig
import traceback
import weakref
from collections.abc import Sequence
from typing import Any, BinaryIO

import mexitrain_env
from mexitrain_env import Agent, IllegalMoveError, InputError, Move, View
from mexitrain_env._internal import (
    check_bool,
    check_choice,
    check_seed,
    parse_json,
    quote,
    require_turn,
)

from .._formats.text import printable
from .._players.costs import move_costs
from .process import MAX_LINE_BYTES, BotError, BotProcess

PROTOCOL = 1
TIME_LIMIT = 10.0
SECONDS_TO_START = 20.0  # on top of the time limit


def split_command(text: str) -> list[str]:
    """The words of a command line, as a shell would split them."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"cannot read the command {quote(text)}: {error}") from None
    if not words:
        raise InputError("cmd: needs a program, as in 'cmd:node bot.js'")
    return [os.path.expanduser(word) for word in words]


class Remote:
    """An agent in another process. After an answer that breaks the protocol, it is `broken`."""

    def __init__(self, process: BotProcess) -> None:
        self.process = process
        self.broken = False
        weakref.finalize(self, process.close)

    def close(self) -> None:
        """End the bot's process, and those that it has started. It cannot play afterwards."""
        self.broken = True
        self.process.close()

    def _ask(self, request: bytes, seconds: float, key: str) -> Any:
        if self.broken:
            raise BotError("has been closed, or stopped after an earlier fault")
        try:
            reply = _read_reply(self.process.ask(request, seconds), key)
        except BaseException:
            self.broken = True
            self.process.close(patient=False)
            raise
        if key not in reply:
            raise BotError(f"failed: {printable(reply['error'])}")
        return reply[key]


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

    def __init__(self, command: Sequence[str], time_limit: float = TIME_LIMIT) -> None:
        super().__init__(BotProcess(command))
        self.command, self._time_limit, self._greeted = command, time_limit, False

    def __repr__(self) -> str:
        return f"cmd:{shlex.join(self.command)}"

    def reset(self, seed: int | None = None) -> None:
        self._request(json.dumps({"type": "reset", "seed": check_seed(seed)}), "ok")

    def act(self, view: View) -> Move:
        require_turn(view)
        return legal_move(view, self._request(f'{{"type":"act","view":{view.to_json()}}}', "move"))

    def _request(self, line: str, key: str) -> Any:
        if not self._greeted:
            hello = json.dumps({"type": "hello", "protocol": PROTOCOL}).encode() + b"\n"
            spoken = self._ask(hello, self._time_limit + SECONDS_TO_START, "protocol")
            if spoken != PROTOCOL:
                raise BotError(f"speaks protocol {quote(spoken)}, not {PROTOCOL}")
            self._greeted = True
        return self._ask(line.encode() + b"\n", self._time_limit, key)


def legal_move(view: View, answer: Any) -> Move:
    try:
        return view.find_move(answer)
    except IllegalMoveError as error:
        raise illegal_move(error) from None


def illegal_move(error: IllegalMoveError) -> BotError:
    return BotError(f"made an illegal move: {error}")


def claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Take standard input and output for the protocol. What a bot prints goes to standard error."""
    sys.stdout.flush()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


def send(replies: BinaryIO, reply: dict[str, Any]) -> None:
    replies.write(json.dumps(reply).encode() + b"\n")
    replies.flush()


def describe_error(error: BaseException) -> str:
    """An exception of a user's code, with the last of its own lines that ran."""
    frames = traceback.extract_tb(error.__traceback__)
    packages = (__file__, mexitrain_env.__file__, importlib.__file__)
    ours = ("<frozen", *(os.path.dirname(package) + os.sep for package in packages))
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    libraries = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib"))
    theirs = [frame for frame in theirs if not frame.filename.startswith(libraries)] or theirs
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {printable(error, 300)}{place}"


def serve(agent: Agent, requests: BinaryIO, replies: BinaryIO) -> None:
    """Answer each line of `requests` until they end. A bad one gets an error, and we go on."""
    while line := requests.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
            send(replies, {"error": f"a line is limited to {MAX_LINE_BYTES:,} bytes"})
            while line and not line.endswith(b"\n"):
                line = requests.readline(MAX_LINE_BYTES)
        elif text := line.decode("utf-8-sig", "replace").strip():
            try:
                reply = _answer(agent, parse_json(text))
            except (InputError, BotError) as error:
                reply = {"error": str(error)}
            except Exception as error:
                reply = {"error": describe_error(error)}
            send(replies, reply)


def _answer(agent: Agent, request: Any) -> dict[str, Any]:
    if not isinstance(request, dict):
        raise InputError(f'a request is an object with a "type", not {quote(request)}')
    kind = check_choice("request type", request.get("type"), ("hello", "reset", "act", "rank"))
    if kind == "hello":
        if request.get("protocol") != PROTOCOL:
            raise InputError(
                f"this speaks protocol {PROTOCOL}, not {quote(request.get('protocol'))}"
            )
        return {"protocol": PROTOCOL}
    if kind == "reset":
        reset(agent, check_seed(request.get("seed")))
        return {"ok": True}
    if ("view" in request) == ("position" in request):
        raise InputError(f'a request to {kind} needs a "view" or a "position", and not both')
    seen: Any = request.get("view", request.get("position"))
    view = View.from_json(seen) if "view" in request else View.from_position(seen)
    require_turn(view)
    if kind == "act":
        return {"move": str(legal_move(view, agent.act(view)))}
    costs = move_costs(view) if check_bool("pips", request.get("pips", False)) else {}
    return {
        "moves": [
            {"move": str(move), "probability": odds, **(costs[move]._asdict() if costs else {})}
            for move, odds in rank(agent, view)
        ]
    }


def rank(agent: Agent, view: View) -> list[tuple[Move, float]]:
    """The legal moves, best first. An agent that cannot rank them is sure of its own."""
    if hasattr(agent, "rank"):
        return [(legal_move(view, move), float(odds)) for move, odds in agent.rank(view)]
    chosen = legal_move(view, agent.act(view))
    return [(chosen, 1.0), *((move, 0.0) for move in view.legal_moves if move != chosen)]


def reset(agent: Agent, seed: int) -> None:
    if hasattr(agent, "reset"):
        agent.reset(seed)
