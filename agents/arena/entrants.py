"""The agents of a run: which play in this process, and which in processes of their own."""

import hashlib
import os
from collections.abc import Sequence
from typing import Any

from mexitrain_env import IllegalMoveError, InputError, Rules
from mexitrain_env.batch.players import Player, is_batch_agent
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.errors import blame
from mexitrain_env.seating.seating import player_for

from ..formats.text import warn
from ..players.loading import command_of, is_class_name, load_agent
from ..players.network_agent import NetworkAgent
from ..players.outside.client import Program
from ..players.outside.faults import BotError, describe_error, illegal_move
from ..players.outside.host import Host, recipe_for
from ..players.outside.protocol import reset
from ..players.outside.python_bots import source_file
from .pool import OutsideBot, Pool
from .schedule import derive

_NO_DEAL = -1


class BatchFault(BotError):
    def __init__(self, reason: str, player: "BatchBot") -> None:
        super().__init__(reason)
        self.player = player


class BatchBot:
    """The player of an agent with `act_batch`, whose errors are faults like any other bot's."""

    def __init__(self, agent: Any, player: Player) -> None:
        self.agent, self._player = agent, player

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        try:
            self._player._choose(games, rows, streams, moves)  # noqa: SLF001
        except IllegalMoveError as error:
            raise BatchFault(str(illegal_move(error)), self) from None
        except (Exception, SystemExit) as error:
            raise BatchFault(f"failed: {describe_error(error)}", self) from None


class Entrant:
    """An agent as the arena seats it. `player` plays here, unless it is an `OutsideBot`."""

    player: Player | OutsideBot

    def __init__(self, agent: Any, rules: Rules, time_limit: float | None, pool: Pool) -> None:
        def hosted(bot: Any) -> OutsideBot:
            recipe = recipe_for(bot)
            return OutsideBot(self.name, lambda: Host(recipe, rules, time_limit))

        # Only a process can be stopped, so under a limit a bot with `act_batch` gets one too.
        timed = time_limit is not None
        self.name = _name_of(agent)
        self.sha256: str | None = None
        if command := agent.command if isinstance(agent, Program) else command_of(agent):
            self.player = OutsideBot(self.name, lambda: Program(command, time_limit))
            return
        if is_class_name(agent):
            self.sha256 = _file_hash(agent)
            self.player = hosted(agent)
            if timed:
                return
            # Asked in a process of its own, since only a bot with `act_batch` may run in this one.
            with pool.lend(self.player, _NO_DEAL, 0) as host:
                assert isinstance(host, Host)
                if not host.load():
                    return
                host.close()
        if not isinstance(agent, type) or (is_batch_agent(agent) and not timed):
            agent = load_agent(agent)  # any other class is made by its host
        if isinstance(digest := getattr(agent, "sha256", None), str):
            self.sha256 = digest
        with blame(self.name):
            player = player_for(agent, [rules])
        if player is None:
            self.player = hosted(agent)
            return
        self.player = player if player is agent else BatchBot(agent, player)
        if timed and player is not agent and not isinstance(agent, NetworkAgent):
            try:
                self.player = hosted(agent)
            except InputError as error:
                warn(f"no time limit applies: {error}")
                self.player = Entrant(agent, rules, None, pool).player  # a class is not made yet


def reset_batch_bots(entrants: Sequence[Entrant], seed: int) -> None:
    for index, entrant in enumerate(entrants):
        if isinstance(entrant.player, BatchBot):
            try:
                reset(entrant.player.agent, int.from_bytes(derive("reset", seed, index, 4)))
            except Exception as error:
                raise InputError(f"cannot reset {entrant.name}: {describe_error(error)}") from error


def _name_of(agent: Any) -> str:
    if isinstance(agent, str | os.PathLike):
        # A file's name may hold bytes that are not text.
        return os.fsdecode(agent).encode(errors="replace").decode()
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
