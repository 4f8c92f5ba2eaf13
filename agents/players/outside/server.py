"""The protocol's answering end: an agent, as a bot for another process."""

import contextlib
import json
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from io import BufferedReader
from typing import BinaryIO

from mexitrain_env import Agent, InputError, Move, View
from mexitrain_env.game.view import require_turn
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.files import parse_json
from mexitrain_env.inputs.values import check_bool, check_choice, check_seed
from mexitrain_env.seating.interfaces import reset

from ...formats.text import describe_error
from ..search.search import master
from .faults import BotError, legal_move
from .protocol import MAX_LINE_BYTES, PROTOCOL


def claim_standard_streams() -> tuple[BufferedReader, BinaryIO]:
    """Take standard input and output for the protocol. What a bot prints goes to standard error."""
    sys.stdout.flush()
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


def send(replies: BinaryIO, reply: Mapping[str, object]) -> None:
    # A bot may have made its `Move` of NumPy's integers.
    replies.write(json.dumps(reply, default=int).encode() + b"\n")
    replies.flush()


@contextlib.contextmanager
def starting(requests: BufferedReader, replies: BinaryIO) -> Iterator[None]:
    """Around a slow start: tell a client whose `hello` allows it that the answer will be late."""

    def listen() -> None:
        with contextlib.suppress(InputError, OSError):  # `serve` will meet these again
            first = parse_json(requests.peek().partition(b"\n")[0].decode("utf-8-sig", "replace"))
            if isinstance(first, dict) and first.get("type") == "hello" and first.get("may_wait"):
                send(replies, {"starting": True})

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    yield
    listener.join()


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


def _answer(agent: Agent, request: object) -> dict[str, object]:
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
    if "view" in request:
        view = View.from_json(request["view"])
    else:
        view = View.from_position(request["position"])
    require_turn(view)
    if kind == "act":
        return {"move": str(legal_move(view, agent.act(view)))}
    pips = check_bool("pips", request.get("pips", False))
    reply: dict[str, object] = {"moves": describe_moves(agent, view, pips)}
    if pips and (reason := master().why_no_costs(view)):
        reply["why_no_costs"] = reason
    return reply


def rank(agent: Agent, view: View) -> list[tuple[Move, float]]:
    """The legal moves, best first. An agent that cannot rank them is sure of its own."""
    if hasattr(agent, "rank"):
        return [(legal_move(view, move), float(odds)) for move, odds in agent.rank(view)]
    chosen = legal_move(view, agent.act(view))
    return [(chosen, 1.0), *((move, 0.0) for move in view.legal_moves if move != chosen)]


def describe_moves(agent: Agent, view: View, pips: bool) -> list[dict[str, object]]:
    """The ranking as the protocol writes it, with each move's cost if `pips` are asked for."""
    costs = master().costs(view) if pips else {}
    return [
        {"move": str(move), "probability": odds, **(costs[move]._asdict() if costs else {})}
        for move, odds in rank(agent, view)
    ]
