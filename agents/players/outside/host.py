"""The arena's end of a Python bot's process, which is sent views and never a hidden tile.

One process plays many matches at once, and a request has the news of each. Requests are pickles, as
they come from the arena and must be quick. Replies are the protocol's JSON lines.
"""

import dataclasses
import math
import os
import pickle
import sys

import cloudpickle

from mexitrain_env import InputError, Rules
from mexitrain_env.seating.interfaces import AgentLike, Method, name_of

from . import guest
from .client import SECONDS_TO_START, Remote
from .faults import BotError, CannotStart
from .forks import CAN_FORK, ForkServer
from .neighbours import CLAIMS
from .news import Report
from .process import BotProcess

# Workers supply the parallelism, and sets of moves must not be ordered by chance.
_DEFAULTS = {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
_EDITED = "a bot's code was edited during the run"


@dataclasses.dataclass
class Recipe:
    source: str | bytes
    """A class's name as users type it, or a pickled class or bot."""
    version: str | None = None
    """That of the code which its first process loaded."""


def recipe_for(bot: AgentLike) -> Recipe:
    """How another process makes `bot`: a class's name as users type it, a class or an object."""
    if isinstance(bot, str):
        return Recipe(bot)
    # cloudpickle sends the classes of `__main__` whole, but a `spawn` pool renames that module.
    if (script := sys.modules["__main__"]).__name__ == "__mp_main__":
        cloudpickle.register_pickle_by_value(script)
    try:
        return Recipe(cloudpickle.dumps(bot))
    except Exception as error:
        remedy = "name it as FILE.py:CLASS" if isinstance(bot, type) else "pass its class"
        raise InputError(
            f"{name_of(bot)} cannot be copied to a worker ({error}); {remedy} instead"
        ) from None


class Launcher:
    """Starts hosts' processes, in the quickest way that this system has."""

    def __init__(self) -> None:
        # With our `sys.path`, so that it runs this very mexitrain, however we found it.
        start = (
            "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
            f"import {guest.__name__} as guest; guest.main(as_server={CAN_FORK})"
        )
        self._command = [sys.executable, "-P", "-c", start, *map(str, sys.path)]
        self._environment = _DEFAULTS | dict(os.environ)
        self._server = ForkServer(self._command, self._environment) if CAN_FORK else None

    def start(self) -> BotProcess:
        return BotProcess(self._server or self._command, self._environment)

    def close(self) -> None:
        if self._server:
            self._server.close()


class Host(Remote):
    """The bots of one process."""

    def __init__(self, launcher: Launcher, recipe: Recipe, time_limit: float | None) -> None:
        super().__init__(launcher.start)
        self._recipe = recipe
        self._time_limit = time_limit or math.inf
        self._is_loaded = False
        self._is_on_the_clock = False

    def load(self) -> tuple[Method | None, bool]:
        """Make the bot. Return how it is asked for moves, and whether it is cheap to copy."""
        recipe = self._recipe
        claims = {} if isinstance(recipe.source, str) else dict(CLAIMS)
        loaded = guest.Loaded(*self._call("load", recipe.source, claims, spare=SECONDS_TO_START))
        if recipe.version not in (None, loaded.version):
            raise CannotStart(_EDITED)
        if loaded.problem and recipe.version:  # it loaded before, so the input is not to blame
            raise BotError(f"failed to start again: {loaded.problem}")
        if loaded.problem:
            raise CannotStart(loaded.problem)
        recipe.version = loaded.version
        self._is_loaded = True
        return loaded.method, loaded.is_light

    def files_read(self) -> list[str]:
        """Make the bot, and return the files that it read. Afterwards this process is slow."""
        return self._call("files_read", self._recipe.source, spare=SECONDS_TO_START)

    def begin(self, rules: Rules, sittings: list[guest.Sitting]) -> None:
        """Forget all matches, and sit down to these."""
        if not self._is_loaded:
            self.load()
        if not self._call("begin", rules, sittings):
            raise CannotStart(_EDITED)

    def act(self, report: Report) -> tuple[list[int | str], float]:
        """For each row, a move's code or text that names no legal one; and the bot's seconds."""
        answers, seconds = self._call("act", report)
        return answers, seconds

    def _call(self, method: str, *arguments: object, spare: float = 0) -> list:
        request = pickle.dumps((method, arguments), protocol=5)
        return self._ask(request, self._time_limit + spare, "result")

    def _line(self, request: bytes, seconds: float) -> bytes:
        while True:
            line = self.start().ask(request, seconds if self._is_on_the_clock else math.inf)
            if line not in (guest.STOP_CLOCK, guest.START_CLOCK):
                return line
            request = b""
            self._is_on_the_clock = line == guest.START_CLOCK
