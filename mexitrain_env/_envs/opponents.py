"""The opponents of a single learner, seated in every row of a batch."""

import copy
import dataclasses
import hashlib
import importlib.metadata
import os
import weakref
from typing import Any

import numpy as np

from .._batch.batch import Batch
from .._batch.loop import CALLER, PLAYER_STREAM, SEAT, SEAT_STREAM, Rows
from .._batch.players import Agent, Player, is_batch_agent, is_compiled
from .._engine.compiler import jit
from .._engine.rng import child_seed, random_below
from .._engine.state import Array
from .._input.errors import InputError, blame, quote
from .batch_agents import BatchPlayer

ANY_SEAT = -1
ENTRY_POINT_GROUP = "mexitrain_env.opponents"

# Where each of the users' own objects sits, by the object's id. Gymnasium and SB3 hand one object
# to many environments.
_SEATED: "weakref.WeakValueDictionary[int, Opponents]" = weakref.WeakValueDictionary()


class Opponents:
    """A *place* is a seat if an opponent is given for each; else it counts on from the learner."""

    def __init__(self, opponents: Any, batch: Batch, learner: int) -> None:
        seats = batch.seating.shape[1]
        given = (
            list(opponents) if isinstance(opponents, list | tuple) else [opponents] * (seats - 1)
        )
        if len(given) not in (seats - 1, seats):
            raise InputError(
                f"opponents must list {seats - 1} agents, clockwise from the learner, "
                f"or {seats}, by seat; not {len(given)}"
            )
        self._batch, self._learner, self._by_seat = batch, learner, len(given) == seats
        self._given = dict(enumerate(given, 0 if self._by_seat else 1))
        if self._by_seat and learner != ANY_SEAT:
            del self._given[learner]
        self._made: list[Agent] = []
        self._player_at = np.full(seats, CALLER, np.int8)  # by place
        players: list[Player] = []
        for place, opponent in self._given.items():
            if self._player_at[place] == CALLER:
                player = self._player(place)
                # A player that needs no views takes every place that names it.
                same = [other for other in self._given if self._given[other] is opponent]
                self._player_at[place if isinstance(player, _Viewers) else same] = len(players)
                players.append(player)
        batch.players = players
        self.in_python = not all(map(is_compiled, players))

    def _player(self, place: int) -> Player:
        opponent = self._given[place]
        agent = resolve_opponent(opponent)
        if is_compiled(agent):
            return agent
        if agent is not opponent:
            self._made.append(agent)
        if is_batch_agent(agent):
            return BatchPlayer(agent, *self._batch.rule_sets)
        if agent is opponent and id(agent) in _SEATED:
            agent = self._another(place)
        elif agent is opponent:
            _SEATED[id(agent)] = self
        agents = [agent, *(self._another(place) for _ in range(self._batch.count - 1))]
        return _Viewers(opponent, place, agents, self._batch)

    def _another(self, place: int) -> Agent:
        opponent = self._given[place]
        if not isinstance(opponent, Agent):
            self._made.append(resolve_opponent(opponent))
            return self._made[-1]
        try:
            return copy.deepcopy(opponent)
        except Exception as error:
            raise InputError(
                f"each seat of each game needs its own opponent, but {quote(opponent)} cannot be "
                f"copied ({error}); give it a __deepcopy__, or name it as 'file.py:Class'"
            ) from error

    def take_seats(self, rows: Array) -> None:
        """Seat the learner and the opponents for the episodes just dealt, and seed them."""
        batch = self._batch
        _seat(batch.arrays, rows, self._learner, self._player_at, self._by_seat, batch.streams)
        for player in batch.players:
            if isinstance(player, _Viewers):
                player.reset(rows)

    def close(self) -> None:
        """Close the agents that were loaded by name, and free the users' own for other games."""
        while self._made:
            getattr(self._made.pop(), "close", lambda: None)()
        for key, opponents in list(_SEATED.items()):
            if opponents is self:
                del _SEATED[key]


@dataclasses.dataclass
class _Viewers:
    """The player for a place whose agents, one for each row, are shown views."""

    opponent: Any
    place: int
    agents: list[Agent]
    batch: Batch

    def reset(self, rows: Array) -> None:
        for row in rows.tolist():
            if reset := getattr(self.agents[row], "reset", None):
                # One way, so that the seed says nothing of the deals.
                secret = self.batch.games["seed"][row].tobytes() + bytes([self.place])
                reset(int.from_bytes(hashlib.blake2b(secret, digest_size=4).digest()))

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        for row in rows.tolist():
            game = self.batch.game(row)
            move = self.agents[row].act(game.view(game.seat))
            # Checked on a view of its own, since the agent could have altered the first.
            with blame(f"the opponent {quote(self.opponent)} in seat {game.seat}"):
                moves[row] = game.view(game.seat).find_move(move)._code


@jit
def _seat(
    batch: Rows, rows: Array, learner: int, player_at: Array, by_seat: bool, streams: Array
) -> None:
    seats = len(player_at)
    for row in rows:
        seed = batch.games[row].seed
        _, drawn = random_below(child_seed(seed, SEAT_STREAM), seats)
        batch.turns[row, SEAT] = own = drawn if learner == ANY_SEAT else learner
        for seat in range(seats):
            batch.seating[row, seat] = player_at[seat if by_seat else (seat - own + seats) % seats]
            streams[row, seat] = child_seed(seed, PLAYER_STREAM + seat)
        batch.seating[row, own] = CALLER


def resolve_opponent(opponent: Any) -> Agent:
    """The agent itself, or the one that a name or path stands for."""
    if isinstance(opponent, str | os.PathLike):
        for loader in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP, name="load"):
            return loader.load()(opponent)
        raise InputError(f"cannot look up {quote(opponent)}: mexitrain is not installed with pip")
    if isinstance(opponent, type) or not (isinstance(opponent, Agent) or is_batch_agent(opponent)):
        raise InputError(
            "an opponent is a name, a path or an object with act(view) or act_batch(observation), "
            f"not {quote(opponent)}"
        )
    return opponent
