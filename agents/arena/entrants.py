"""The agents of a run: which play in this process, and which in processes of their own."""

import hashlib
import os

from mexitrain_env import Game, Rules
from mexitrain_env.batch.batch import Batch
from mexitrain_env.inputs.errors import blame
from mexitrain_env.seating.interfaces import AgentLike, method_of, name_of
from mexitrain_env.seating.seat import Prepared, UserAgent, player_for, prepare

from ..formats.policy_file import other_rules_note
from ..formats.text import warn
from ..players.loading import command_of, is_class_name, load_agent
from ..players.network_agent import NetworkAgent
from ..players.outside.client import Program
from ..players.outside.host import Host, recipe_for
from ..players.outside.python_bots import spec_of
from ..players.policy import Policy
from ..players.search.search import Search
from .pool import OutsideBot, Pool

_BATCH_MATCHES = 512  # as many games as stay in a core's cache
_HOSTED_DEALS = 64  # each needs a bot in memory, and more would save little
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
        self.sha256: str | None = None
        self._note: str | None = None  # that it is a policy trained under other rules
        if command := agent.command if isinstance(agent, Program) else command_of(agent):
            self.agent = OutsideBot(self.name, pool, lambda: Program(command, time_limit))
            self.most_deals = 1
            return

        is_named_class = is_class_name(agent)
        if not (is_named_class or method_of(agent)):
            agent = load_agent(agent, seed=0)
        digest = _file_hash(str(agent)) if is_named_class else getattr(agent, "sha256", None)
        self.sha256 = digest if isinstance(digest, str) else None
        hosted_methods = ("act",) if time_limit is None else ("act", "act_batch")
        if is_named_class or method_of(agent) in hosted_methods:
            recipe = recipe_for(agent)
            launcher = pool.launcher
            Game(rules).legal_moves()  # start Numba here while the launcher starts it there
            bot = OutsideBot(self.name, pool, lambda: Host(launcher, recipe, time_limit))
            # A file's class is first made in a process too, since it may not be fit to run here.
            with pool.loans(self, 1):
                host = pool.lend(bot, self)
                assert isinstance(host, Host)
                if host.load() in hosted_methods:
                    self.agent = bot
                    self.most_deals = _HOSTED_DEALS
                    return
                host.close()

        self.agent = prepare(agent)
        if isinstance(self.agent, Policy | NetworkAgent):
            self._note = other_rules_note(self.agent.about, rules)
        is_search = isinstance(self.agent, Search)
        self.most_deals = _SEARCHED_DEALS if is_search else _BATCH_MATCHES // rules.num_players
        with blame(self.name):
            player_for(self.agent, Batch([rules], 1))  # refuses a network made for other tables

    def tell_note(self) -> None:
        if self._note:
            warn(f"{self.name} {self._note}")

    @property
    def is_outside(self) -> bool:
        return isinstance(self.agent, OutsideBot)

    @property
    def sees_batches(self) -> bool:
        """Whether its moves may depend on which other games are played at the same time."""
        return isinstance(self.agent, UserAgent | NetworkAgent)


def _file_hash(name: str) -> str | None:
    source = spec.file if (spec := spec_of(name)) else None
    readable = source and os.access(source, os.R_OK) and source.is_file()
    return hashlib.sha256(source.read_bytes()).hexdigest() if source and readable else None
