"""The agents of a run: which play in this process, and which in processes of their own."""

import hashlib
import os
from collections.abc import Sequence
from typing import Any

import cloudpickle

from mexitrain_env import Agent, InputError, Rules
from mexitrain_env._internal import Player, blame, is_batch_agent, is_compiled, quote

from .._loading import command_of, load_agent
from .._outside.client import Program
from .._outside.faults import describe_error
from .._outside.host import Host, Recipe
from .._outside.protocol import reset
from .._outside.python_bots import BatchBot, make_bot, names_class, source_file
from .pool import OutsideBot, Pool
from .schedule import derive

_NO_DEAL = -1


class Entrant:
    """An agent as the arena seats it. `player` plays here, unless it is an `OutsideBot`."""

    player: Player | OutsideBot

    def __init__(self, agent: Any, rules: Rules, time_limit: float, pool: Pool) -> None:
        self.name = _name_of(agent)
        self.sha256: str | None = None
        if command := agent.command if isinstance(agent, Program) else command_of(agent):
            self.player = OutsideBot(self.name, lambda: Program(command, time_limit))
            return
        if names_class(agent):
            self.sha256 = _file_hash(agent)
            self.player = self._hosted(Recipe(agent), rules)
            # Asked in a process of its own, since only a bot with `act_batch` may run in this one.
            with pool.lend(self.player, _NO_DEAL, 0) as host:
                assert isinstance(host, Host)
                if not host.load():
                    return
                host.close()
        if isinstance(agent, type) and is_batch_agent(agent):
            agent = make_bot(agent)
        elif not (isinstance(agent, Agent) or is_batch_agent(agent)):
            agent = load_agent(agent)
        if isinstance(digest := getattr(agent, "sha256", None), str):
            self.sha256 = digest
        if is_compiled(agent):
            self.player = agent
        elif is_batch_agent(agent):
            with blame(self.name):
                self.player = BatchBot(agent, rules)
        else:
            self.player = self._hosted(Recipe(_pickle(agent)), rules)

    def _hosted(self, recipe: Recipe, rules: Rules) -> OutsideBot:
        return OutsideBot(self.name, lambda: Host(recipe, rules))


def prepare_batch_bots(entrants: Sequence[Entrant], seed: int) -> None:
    """Reset each once. An object that is entered twice gets one player, and so one lock."""
    players: dict[int, BatchBot] = {}
    for index, entrant in enumerate(entrants):
        if isinstance(entrant.player, BatchBot):
            agent: Any = entrant.player.agent
            entrant.player = players.setdefault(id(agent), entrant.player)
            try:
                reset(agent, int.from_bytes(derive("reset", seed, index, 4)))
            except Exception as error:
                raise InputError(f"cannot reset {entrant.name}: {describe_error(error)}") from error


def _name_of(agent: Any) -> str:
    if isinstance(agent, str | os.PathLike):
        # A file's name may hold bytes that are not text.
        return str(agent).encode(errors="replace").decode()
    if isinstance(agent, type):
        return agent.__name__
    shown = repr(agent)
    # A network's `repr` lists its layers.
    plain = type(agent).__repr__ is object.__repr__ or "\n" in shown
    return type(agent).__name__ if plain else shown


def _file_hash(spec: str) -> str | None:
    source = source_file(spec)
    readable = source and os.access(source, os.R_OK) and source.is_file()
    return hashlib.sha256(source.read_bytes()).hexdigest() if source and readable else None


def _pickle(bot: Any) -> bytes:
    try:
        return cloudpickle.dumps(bot)
    except Exception as error:
        raise InputError(
            f"{quote(bot)} cannot be copied to a worker ({error}); give its class instead"
        ) from None
