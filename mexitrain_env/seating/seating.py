"""Turns any agent into a `Player` of a batch."""

import copy
import hashlib
import importlib.metadata
import warnings
import weakref
from collections.abc import Sequence
from typing import Any

from ..batch.batch import Batch
from ..batch.players import Agent, Player, is_agent, is_batch_agent, is_compiled
from ..compiler.records import Array
from ..engine.options import Rules
from ..inputs.errors import InputError, blame, quote
from .batch_agents import BatchPlayer, lock_of

ENTRY_POINT_GROUP = "mexitrain_env.opponents"

# Where each of the users' own objects sits, by the object's id. Gymnasium and SB3 hand one object
# to many environments.
_SEATED: "weakref.WeakValueDictionary[int, ViewPlayer]" = weakref.WeakValueDictionary()


def load_opponent(source: Any) -> Any:
    """The agent itself, or else the one that `mexitrain_agents.load_agent` makes of `source`."""
    if is_agent(source):
        return source
    for loader in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP, name="load"):
        return loader.load()(source)
    raise InputError(f"cannot look up {quote(source)}: mexitrain is not installed with pip")


def player_for(agent: Any, rule_sets: Sequence[Rules], batch: Batch | None = None) -> Player | None:
    """The agent as a player. One that must be shown views is None, unless it is given its `batch`.

    That batch must keep its rounds.
    """
    if is_compiled(agent):
        return agent
    if is_batch_agent(agent):
        return BatchPlayer(agent, *rule_sets)
    return None if batch is None else ViewPlayer(agent, agent, batch)


class ViewPlayer:
    """Shows views to an agent with `act`. Each seat of each row has its own, as it may remember.

    The first is `agent`. The rest are copies if that is `source` itself, and else loaded from it.
    """

    def __init__(self, source: Any, agent: Agent, batch: Batch, place: int | None = None) -> None:
        """With a `place`, it has one seat in each row, wherever the episode puts that."""
        self._source, self._batch, self._place = source, batch, place
        self._is_loaded = agent is not source
        is_free = self._is_loaded or _SEATED.setdefault(id(agent), self) is self
        self._unseated = [agent] if is_free else []
        self._agents: dict[tuple[int, int], Agent] = {}  # by row and place
        self._episodes: dict[tuple[int, int], int] = {}  # that each was last reset for
        self._is_shared = False

    def agent_at(self, row: int, place: int) -> Agent:
        if (row, place) not in self._agents:
            self._agents[row, place] = self._unseated.pop() if self._unseated else self._another()
        return self._agents[row, place]

    def _another(self) -> Agent:
        if self._is_loaded:
            return load_opponent(self._source)
        try:
            return self._source if self._is_shared else copy.deepcopy(self._source)
        except Exception as error:
            self._is_shared = True
            warnings.warn(
                f"{quote(self._source)} cannot be copied ({error}), so this one object plays all "
                "its seats and games at once, and must remember nothing between moves",
                stacklevel=1,
            )
            return self._source

    def ready(self, row: int, place: int) -> Agent:
        """That agent, reset if the row has begun another episode."""
        agent, episode = self.agent_at(row, place), int(self._batch.episodes["number"][row])
        if self._episodes.get((row, place)) != episode and hasattr(agent, "reset"):
            # One way, so that the seed says nothing of the deals.
            secret = self._batch.games["seed"][row].tobytes() + bytes([place])
            agent.reset(int.from_bytes(hashlib.blake2b(secret, digest_size=4).digest()))
            self._episodes[row, place] = episode
        return agent

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        # Copies may share parts with their source, but loaded agents need not wait for others.
        with lock_of(self if self._is_loaded else self._source):
            for row in rows.tolist():
                game = self._batch.game(row)
                agent = self.ready(row, game.seat if self._place is None else self._place)
                move = agent.act(game.view(game.seat))
                # Checked on a view of its own, since the agent could have altered the first.
                with blame(f"the opponent {quote(self._source)} in seat {game.seat}"):
                    moves[row] = game.view(game.seat).find_move(move)._code

    def close(self) -> None:
        """Close the agents that were loaded or copied, and free the user's own for other games."""
        while self._agents:
            if (agent := self._agents.popitem()[1]) is not self._source:
                getattr(agent, "close", lambda: None)()
        if _SEATED.get(id(self._source)) is self:
            del _SEATED[id(self._source)]
