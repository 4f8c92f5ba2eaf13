"""`mexitrain serve`."""

import contextlib
import sys
from typing import Annotated

from typer import Argument, Option

from ..players.loading import load_agent, stand_in
from ..players.outside import server
from ..players.outside.warming import warm_up


def serve(
    agent: Annotated[str, Argument(help="A name, a policy file or FILE.py:CLASS.")],
    seed: Annotated[int | None, Option(help="The agent's seed until a reset.")] = None,
) -> None:
    """Answer views and positions with moves, as JSON lines on standard input and output."""
    requests, replies = server.claim_standard_streams()
    with server.starting(requests, replies):
        warm_up(stand_in(agent))
        player = load_agent(agent, seed)
        if requests.isatty():
            print("mexitrain: waiting for JSON lines; Ctrl-C ends", file=sys.stderr)
    with contextlib.suppress(BrokenPipeError), requests, replies:
        server.serve(player, requests, replies)
