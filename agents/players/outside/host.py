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

import cloudpickle
import numpy as np
from numba.core import event

from mexitrain_env import Event, InputError, Move, Rules, View
from mexitrain_env.batch.players import is_batch_agent
from mexitrain_env.engine.state import GAME
from mexitrain_env.game.game import state_of
from mexitrain_env.inputs.errors import quote
from mexitrain_env.seating.batch_agents import as_agent

from ...formats.text import LONGEST_MESSAGE, forgiving_streams, printable
from .client import SECONDS_TO_START, Remote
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
_START_CLOCK, _STOP_CLOCK = b"start", b"stop"
# There are few different moves, so each is converted once.
_pack, _unpack = functools.cache(pickle.dumps), functools.cache(pickle.loads)
_move = functools.cache(Move)


@dataclasses.dataclass
class Recipe:
    source: str | bytes
    """A class's name as users type it, or a pickled class or bot."""
    version: str | None = None
    """That of the code which its first process loaded."""


def recipe_for(bot: Any) -> Recipe:
    """How another process makes `bot`: a class's name as users type it, a class or an object."""
    if isinstance(bot, str):
        return Recipe(bot)
    # cloudpickle sends the classes of `__main__` whole, but a `spawn` pool renames that module.
    if (script := sys.modules["__main__"]).__name__ == "__mp_main__":
        cloudpickle.register_pickle_by_value(script)
    try:
        return Recipe(cloudpickle.dumps(bot))
    except Exception as error:
        raise InputError(
            f"{quote(bot)} cannot be copied to a worker ({error}); give its class instead"
        ) from None


class Host(Remote):
    """The arena's end."""

    def __init__(self, recipe: Recipe, rules: Rules, time_limit: float | None = None) -> None:
        command = [sys.executable, "-P", "-c", _START, *map(str, sys.path)]
        super().__init__(BotProcess(command, _DEFAULTS | dict(os.environ)))
        self._recipe, self._rules, self._loaded = recipe, rules, False
        self._time_limit, self._on_the_clock = time_limit or math.inf, False
        self._sent = self._round = 0

    def load(self) -> bool:
        """Make the bot, and return whether it has `act_batch`."""
        recipe = self._recipe
        claims = {} if isinstance(recipe.source, str) else dict(CLAIMS)
        # Without a limit, a bot with `act_batch` plays in the arena's process, and is made there.
        request = "load", recipe.source, self._rules, claims, self._time_limit < math.inf
        problem, version, in_batches = self._call("bot", *request, spare=SECONDS_TO_START)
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
            news.append([*map(_pack, history[self._sent :])])
            self._sent = 0
        self._round, self._sent = len(view.past_rounds), len(view.history)
        known = state_of(view).tobytes()
        answer = self._call("move", "act", view.seat, known, news, view.drawn, view.round_scores)
        return answer if isinstance(answer, str) else _move(*answer)

    def _call(self, key: str, *request: Any, spare: float = 0) -> Any:
        return self._ask(pickle.dumps(request), self._time_limit + spare, key)

    def _line(self, request: bytes, seconds: float) -> bytes:
        while True:
            line = self.process.ask(request, seconds if self._on_the_clock else math.inf)
            if line not in (_STOP_CLOCK, _START_CLOCK):
                return line
            request, self._on_the_clock = b"", line == _START_CLOCK


class _Clock(event.Listener):
    """Runs the arena's clock from now on, except while Numba compiles or reads its cache."""

    def __init__(self, replies: int) -> None:
        self._replies, self._depth = replies, 0
        os.write(replies, _START_CLOCK + b"\n")

    def on_start(self, _: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            os.write(self._replies, _STOP_CLOCK + b"\n")

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            os.write(self._replies, _START_CLOCK + b"\n")


class _Guest:
    """The bot's end."""

    def load(
        self, source: str | bytes, rules: Rules, claims: dict[str, Claim], timed: bool
    ) -> dict[str, Any]:
        self._rules = rules
        CLAIMS.update({name: Claim(claim.home, claim.inner) for name, claim in claims.items()})
        _seed_everything(0)
        try:
            found = find_class(source) if isinstance(source, str) else _unpickle(source)
            is_class = isinstance(source, str) or isinstance(found, type)
            self._make = lambda: make_bot(found) if is_class else as_agent(_unpickle(source))
            self._bot: Any = found if is_batch_agent(found) and not timed else self._make()
        except InputError as error:
            return {"bot": [printable(error, LONGEST_MESSAGE), code_version(), False]}
        self._in_batches = is_batch_agent(self._bot)
        return {"bot": [None, code_version(), self._in_batches]}

    def reset(self, seed: int) -> dict[str, Any]:
        _seed_everything(seed)
        # Without `reset`, only a new instance makes a match independent of those before it.
        if not hasattr(self._bot, "reset"):
            self._bot = self._make()
        reset(self._bot, seed)
        self._histories: list[tuple[Event, ...]] = [()]
        return {"ok": True}

    def act(self, seat: int, known: bytes, news: Any, drawn: Any, scores: Any) -> dict[str, Any]:
        heard, *later = (tuple(map(_unpack, part)) for part in news)
        self._histories[-1] += heard
        self._histories += later
        *past_rounds, history = self._histories
        game = np.frombuffer(bytearray(known), GAME)
        view = View(self._rules, seat, game, history, drawn, tuple(past_rounds), scores)
        forced = self._in_batches and len(view.legal_moves) == 1  # a batch would not ask
        move = view.legal_moves[0] if forced else self._bot.act(view)
        if isinstance(move, Move):
            return {"move": [move.kind, move.inner, move.outer, move.train]}
        if isinstance(move, str):
            return {"move": move[:LONGEST_MESSAGE]}
        return {"error": f"act returned {quote(move)}, not a Move or its text"}


def _unpickle(source: Any) -> Any:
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
    event.register("numba:compiler_lock", _Clock(replies.fileno()))
    guest = _Guest()
    with forgiving_streams():  # it is not the bot's fault if nobody reads what it prints
        while requests.peek(1):
            method, *arguments = pickle.load(requests)
            try:
                reply = getattr(guest, method)(*arguments)
            except Exception as error:
                reply = {"error": describe_error(error)}
            send(replies, reply)
