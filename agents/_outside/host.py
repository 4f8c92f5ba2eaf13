"""Runs a Python bot in a process of its own, which receives views and never a hidden tile.

Requests are pickles, as they come from the arena and must be quick. Replies are the protocol's.
"""

import math
import os
import pickle
import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from mexitrain_env import Agent, Event, InputError, Move, Rules, View
from mexitrain_env._internal import (
    GAME,
    MAX_MOVE_CHARS,
    code_of,
    event_from_code,
    move_from_code,
    quote,
    state_of,
)

from .process import BotProcess
from .protocol import Remote, claim_standard_streams, describe_error, reset, send
from .python_bots import find_class, make_bot

_COMMAND = (sys.executable, "-P", "-c", f"from {__name__} import main; main()")
# Workers supply the parallelism, and sets of moves must not be ordered by chance.
_DEFAULTS = {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}


class Host(Remote):
    """The arena's end. `recipe` is a class's name as users type it, or a pickled class or bot."""

    def __init__(self, recipe: str | bytes, rules: Rules) -> None:
        super().__init__(BotProcess(_COMMAND, _DEFAULTS | dict(os.environ)))
        self._setup: tuple[Any, ...] | None = recipe, rules, sys.path
        self._sent = self._round = 0

    def reset(self, seed: int) -> None:
        if self._setup:
            if problem := self._call("problem", "load", *self._setup):
                raise InputError(problem)
            self._setup = None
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

    def load(self, recipe: str | bytes, rules: Rules, path: list[str]) -> dict[str, Any]:
        sys.path[:] = path
        self._rules = rules
        _seed_everything(0)
        try:
            self._make = _maker(recipe)
            self._bot = self._make()
        except InputError as error:
            return {"problem": str(error)}
        return {"problem": None}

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


def _maker(recipe: str | bytes) -> Callable[[], Agent]:
    source = find_class(recipe) if isinstance(recipe, str) else pickle.loads(recipe)
    if isinstance(recipe, str) or isinstance(source, type):
        return lambda: make_bot(source)
    return lambda: pickle.loads(recipe)


def _seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def main() -> None:
    requests, replies = claim_standard_streams()
    guest = _Guest()
    while requests.peek(1):  # type: ignore[attr-defined]
        method, *arguments = pickle.load(requests)
        try:
            reply = getattr(guest, method)(*arguments)
        except Exception as error:
            reply = {"error": describe_error(error)}
        send(replies, reply)
