"""The agents of a run: which play in this process, and which in processes of their own."""

import contextlib
import functools
import hashlib
import os
from typing import cast

from mexitrain_env import Game, InputError, Rules
from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.players import Player, SlowPlayer
from mexitrain_env.inputs.errors import blame
from mexitrain_env.seating.interfaces import AgentLike, method_of, name_of
from mexitrain_env.seating.seat import Prepared, UserAgent, is_shared, player_for, prepare

from ..formats.policy_file import other_rules_note
from ..formats.text import warn
from ..players.loading import command_of, is_class_name, load_agent
from ..players.network_agent import NetworkAgent
from ..players.outside.client import Program
from ..players.outside.host import Host, recipe_for
from ..players.outside.python_bots import spec_of
from ..players.policy import Policy
from ..players.search.search import Search
from .fingerprints import Fingerprint
from .outside_bots import OutsideBot
from .pool import Pool
from .stopwatch import Stopwatch, Timed, TimedSlow

_BATCH_MATCHES = 512  # as many games as stay in a core's cache
_HOSTED_DEALS = 32  # each needs a bot in memory, and more would save little
_SEARCHED_DEALS = 2


class Entrant:
    """An agent as the arena seats it.

    A user's bot plays in processes of its own, where it cannot reach a hidden tile, and can crash
    or be stopped. One with `act_batch` plays here for speed, unless it has a time limit.
    """

    agent: Prepared
    most_deals: int  # that are played at once

    def __init__(
        self, agent: AgentLike, rules: Rules, time_limit: float | None, pool: Pool
    ) -> None:
        self.name = name_of(agent)
        self.stopwatch: Stopwatch | None = None
        self._pool = pool
        self._time_limit = time_limit
        self._note: str | None = None  # that it is a policy trained under other rules
        if command := command_of(agent):
            agent = Program(command)
        elif not (is_class_name(agent) or method_of(agent)):
            agent = load_agent(agent, seed=0)
        self._source = agent
        digest = _file_hash(agent) if isinstance(agent, str) else getattr(agent, "sha256", None)
        self.sha256 = digest if isinstance(digest, str) else None

        if isinstance(agent, Program):
            self.agent = OutsideBot(self.name, pool, lambda: Program(agent.command, time_limit))
            self.most_deals = 1
        elif not self._host(agent):
            self._keep_here(agent, rules)

    def _host(self, agent: AgentLike) -> bool:
        """Give a Python bot processes of its own, if it needs them."""
        methods = ("act",) if self._time_limit is None else ("act", "act_batch")
        if not (isinstance(agent, str) or method_of(agent) in methods):
            return False
        try:
            recipe = recipe_for(agent)
        except InputError:
            if self._time_limit is None and is_shared(agent):
                return False
            raise
        make = functools.partial(Host, self._pool.launcher, recipe, self._time_limit)
        Game().legal_moves()  # start Numba here while the launcher starts it there
        # A file's class is first made in a process too, since it may not be fit to run here.
        with self._pool.loans(self, 1):
            host = cast(Host, self._pool.lend(make, self))
            method, is_light = host.load()
            if method not in methods:
                host.close()
                return False
        self.agent = OutsideBot(self.name, self._pool, make)
        self.most_deals = _HOSTED_DEALS if is_light else 1
        return True

    def _keep_here(self, agent: AgentLike, rules: Rules) -> None:
        self.agent = prepare(agent)
        if isinstance(self.agent, Policy | NetworkAgent):
            self._note = other_rules_note(self.agent.about, rules)
        is_search = isinstance(self.agent, Search)
        self.most_deals = _SEARCHED_DEALS if is_search else _BATCH_MATCHES // rules.num_players
        with blame(self.name):
            player_for(self.agent, Batch([rules], 1))  # refuses a network made for other tables

    def try_out(self) -> None:
        """Raise now what a program would raise as it starts. Other agents have been loaded."""
        if isinstance(self.agent, OutsideBot) and isinstance(self._source, Program):
            with self._pool.loans(self, 1):
                cast(Program, self._pool.lend(self.agent.make, self)).reset(0)

    def fingerprint(self) -> Fingerprint:
        fingerprint = Fingerprint(self.name)
        if isinstance(self._source, Program):
            fingerprint.add_command(self._source.command)
        elif spec := spec_of(self._source):
            host = Host(self._pool.launcher, recipe_for(self._source), self._time_limit)
            with contextlib.closing(host):
                fingerprint.add_named_class(spec, host.files_read())
        else:
            fingerprint.add(self._source)
        return fingerprint

    def start_stopwatch(self) -> Stopwatch:
        self.stopwatch = Stopwatch()
        if isinstance(self.agent, OutsideBot):
            self.agent.stopwatch = self.stopwatch
        return self.stopwatch

    def player(self, batch: Batch) -> Player:
        player = player_for(self.agent, batch)
        if not self.stopwatch or self.is_outside:
            return player
        if self.sees_batches or isinstance(player, SlowPlayer):
            return TimedSlow(player, self.stopwatch, batch)
        return Timed(player, self.stopwatch)

    def tell_note(self) -> None:
        if self._note:
            warn(f"{self.name} {self._note}")

    @property
    def is_outside(self) -> bool:
        return isinstance(self.agent, OutsideBot)

    @property
    def sees_batches(self) -> bool:
        """Whether it plays here, and gains from being asked about many games at once."""
        return isinstance(self.agent, UserAgent | NetworkAgent)


def _file_hash(name: str) -> str | None:
    source = spec.file if (spec := spec_of(name)) else None
    readable = source and os.access(source, os.R_OK) and source.is_file()
    return hashlib.sha256(source.read_bytes()).hexdigest() if source and readable else None
