"""Runs a Python bot in a process of its own, which receives views and never a hidden tile.

Requests are pickles, as they come from the arena and must be quick. Replies are the protocol's.
"""

import dataclasses
import functools
import math
import os
import pickle
import random
import sys
from typing import Any

import numpy as np

from mexitrain_env import Event, InputError, Move, Rules, View
from mexitrain_env._internal import (
    GAME,
    MAX_MOVE_CHARS,
    code_of,
    event_from_code,
    is_batch_agent,
    move_from_code,
    quote,
    state_of,
)

from .._formats.streams import forgiving_streams
from .._formats.text import LONGEST_MESSAGE, printable
from .client import Remote
from .faults import describe_error
from .neighbours import CLAIMS, Claim, code_version
from .process import BotProcess
from .protocol import reset
from .python_bots import find_class, make_bot
from .server import claim_standard_streams, send

# With our `sys.path`, so that it runs this very mexitrain, however we found it.
_START = (
    f"import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; import {__name__} as m; m.main()"
)
# Workers supply the parallelism, and sets of moves must not be ordered by chance.
_DEFAULTS = {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}


@dataclasses.dataclass
class Recipe:
    source: str | bytes
    """A class's name as users type it, or a pickled class or bot."""
    version: str | None = None
    """That of the code which its first process loaded."""


class Host(Remote):
    """The arena's end."""

    def __init__(self, recipe: Recipe, rules: Rules) -> None:
        command = [sys.executable, "-P", "-c", _START, *map(str, sys.path)]
        super().__init__(BotProcess(command, _DEFAULTS | dict(os.environ)))
        self._recipe, self._rules, self._loaded = recipe, rules, False
        self._sent = self._round = 0

    def load(self) -> bool:
        """Make the bot, and return whether it has `act_batch`."""
        recipe = self._recipe
        claims = {} if isinstance(recipe.source, str) else dict(CLAIMS)
        problem, version, in_batches = self._call("bot", "load", recipe.source, self._rules, claims)
        if recipe.version not in (None, version):
            problem = "a bot's code was edited during the run"
        if problem:
            raise InputError(problem)
        recipe.version, self._loaded = version, True
        return in_batches

    def reset(self, seed: int) -> None:
        if not self._loaded:
            self.load()
        self._sent = self._round = 0
        self._call("ok", "reset", seed)

    def act(self, view: View) -> Move | str:
        # Send only the moves that the other end has not yet heard.
        news = []
        for history in (*view.past_rounds[self._round :], view.history):
            news.append([(seat, code_of(move)) for seat, move in history[self._sent :]])
            self._sent = 0
        self._round, self._sent = len(view.past_rounds), len(view.history)
        known = state_of(view).tobytes()
        answer = self._call("move", "act", view.seat, known, news, view.drawn, view.round_scores)
        return move_from_code(answer) if isinstance(answer, int) else answer

    def _call(self, key: str, *request: Any) -> Any:
        return self._ask(pickle.dumps(request), math.inf, key)


class _Guest:
    """The bot's end."""

    def load(self, source: str | bytes, rules: Rules, claims: dict[str, Claim]) -> dict[str, Any]:
        self._rules = rules
        CLAIMS.update({name: Claim(claim.home, claim.inner) for name, claim in claims.items()})
        _seed_everything(0)
        try:
            found = find_class(source) if isinstance(source, str) else _unpickle(source)
            if isinstance(source, str) or isinstance(found, type):
                self._make = functools.partial(make_bot, found)
            else:
                self._make = functools.partial(_unpickle, source)
            self._bot: Any = found if is_batch_agent(found) else self._make()
        except InputError as error:
            return {"bot": [printable(error, LONGEST_MESSAGE), code_version(), False]}
        return {"bot": [None, code_version(), is_batch_agent(self._bot)]}

    def reset(self, seed: int) -> dict[str, Any]:
        _seed_everything(seed)
        # Without `reset`, only a new instance makes a match independent of those before it.
        if not hasattr(self._bot, "reset"):
            self._bot = self._make()
        reset(self._bot, seed)
        self._histories: list[tuple[Event, ...]] = [()]
        return {"ok": True}

    def act(self, seat: int, known: bytes, news: Any, drawn: Any, scores: Any) -> dict[str, Any]:
        heard, *later = (tuple([event_from_code(*event) for event in part]) for part in news)
        self._histories[-1] += heard
        self._histories += later
        *past_rounds, history = self._histories
        game = np.frombuffer(bytearray(known), GAME)
        view = View(self._rules, seat, game, history, drawn, tuple(past_rounds), scores)
        move = self._bot.act(view)
        if not isinstance(move, Move | str):
            return {"error": f"act returned {quote(move)}, not a Move or its text"}
        return {"move": code_of(move) if isinstance(move, Move) else move[: MAX_MOVE_CHARS + 1]}


def _unpickle(source: bytes) -> Any:
    try:
        return pickle.loads(source)
    except Exception as error:
        raise InputError(
            f"a bot cannot be copied to a worker ({describe_error(error)}); give FILE.py:CLASS"
        ) from None


def _seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def main() -> None:
    requests, replies = claim_standard_streams()
    guest = _Guest()
    with forgiving_streams():  # it is not the bot's fault if nobody reads what it prints
        while requests.peek(1):  # type: ignore[attr-defined]
            method, *arguments = pickle.load(requests)
            try:
                reply = getattr(guest, method)(*arguments)
            except Exception as error:
                reply = {"error": describe_error(error)}
            send(replies, reply)
