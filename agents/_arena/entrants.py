"""The agents of a run, and the processes that keep outside bots from seeing a deal twice."""

import contextlib
import hashlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle

from mexitrain_env import Agent, InputError, Rules
from mexitrain_env._internal import Player, is_compiled, quote

from .._formats.text import printable
from .._loading import command_of, load_agent
from .._outside.host import Host
from .._outside.protocol import Program
from .._outside.python_bots import names_class, source_file
from .._players.policy import Policy
from .._players.search import Search

# Enough for the opponents of a four-player table, which sit twelve times at each deal.
_PROCESSES_A_DEAL = 12

Outsider = Host | Program


class Pool:
    """The processes of one outside bot.

    No process ever meets a deal from two seats. Up to `_PROCESSES_A_DEAL`, none meets a deal
    twice at all, since one replay would show it tiles that are hidden in the next.
    """

    def __init__(self, name: str, start: Callable[[], Outsider]) -> None:
        self._name, self._start = name, start
        self._has_warned = False
        self._lock = threading.Lock()
        self._seats: dict[Outsider, dict[int, int]] = {}  # where each has sat, by deal
        self._idle: list[Outsider] = []
        self._stopped = False

    @contextlib.contextmanager
    def lend(self, deal: int, seat: int) -> Iterator[Outsider]:
        with self._lock:
            bot = self._take(deal, seat)
            self._seats.setdefault(bot, {})[deal] = seat
        try:
            yield bot
        finally:
            with self._lock:
                if bot.broken:
                    del self._seats[bot]
                else:
                    self._idle.append(bot)

    def _take(self, deal: int, seat: int) -> Outsider:
        if self._stopped:
            raise CancelledError
        fit = [bot for bot in self._idle if deal not in self._seats[bot]]
        if not fit and sum(deal in sat for sat in self._seats.values()) >= _PROCESSES_A_DEAL:
            fit = [bot for bot in self._idle if self._seats[bot][deal] == seat]
            if fit and not self._has_warned:
                self._has_warned = True
                print(
                    f"mexitrain: {printable(self._name)} fills so many seats that its processes "
                    "replay a deal from the same seat; it must keep nothing between matches",
                    file=sys.stderr,
                )
        if not fit:
            return self._start()
        self._idle.remove(fit[0])
        return fit[0]

    def forget(self, deal: int) -> None:
        """This deal will not be played again."""
        with self._lock:
            for seats in self._seats.values():
                seats.pop(deal, None)

    def stop(self) -> None:
        """Kill the processes in use, which frees the workers that wait for them."""
        with self._lock:
            self._stopped = True
            for bot in self._seats:
                if bot in self._idle:
                    bot.process.hang_up()
                else:
                    bot.process.kill()

    def close(self) -> None:
        for bot in self._seats:
            bot.process.close()


class Entrant:
    """An agent as the arena seats it: `player` is a built-in agent, or an outside bot's pool."""

    def __init__(self, agent: Any, rules: Rules, time_limit: float) -> None:
        self.name = _name_of(agent)
        self.player: Player | Pool
        self.sha256: str | None = None
        if command := agent.command if isinstance(agent, Program) else command_of(agent):
            self.player = Pool(self.name, lambda: Program(command, time_limit))
        elif names_class(agent):
            self.player = Pool(self.name, lambda: Host(agent, rules))
            source = source_file(agent)
            if source and os.access(source, os.R_OK) and source.is_file():
                self.sha256 = hashlib.sha256(source.read_bytes()).hexdigest()
        else:
            loaded = agent if isinstance(agent, Agent) else load_agent(agent)
            if isinstance(loaded, Policy | Search):
                self.sha256 = loaded.sha256
            if is_compiled(loaded):
                self.player = loaded
            else:
                recipe = _pickle(loaded)
                self.player = Pool(self.name, lambda: Host(recipe, rules))


def _name_of(agent: Any) -> str:
    if isinstance(agent, str | os.PathLike):
        # A file's name may hold bytes that are not text.
        return str(agent).encode(errors="replace").decode()
    if isinstance(agent, type):
        return agent.__name__
    return type(agent).__name__ if type(agent).__repr__ is object.__repr__ else repr(agent)


def _pickle(bot: Any) -> bytes:
    try:
        return cloudpickle.dumps(bot)
    except Exception as error:
        raise InputError(
            f"{quote(bot)} cannot be copied to a worker ({error}); give its class instead"
        ) from None
