"""The opponents of a single learner, seated in every row of a batch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..batch.batch import Batch
from ..batch.loop import CALLER, PLAYER_STREAM, SEAT, SEAT_STREAM, Rows
from ..batch.players import Agent, Player, is_compiled
from ..compiler.jit import jit
from ..compiler.records import Array
from ..compiler.rng import child_seed, random_below
from ..inputs.errors import InputError
from ..inputs.values import is_list
from ..seating.seating import ViewPlayer, load_opponent, player_for

ANY_SEAT = -1


class Opponents:
    """The lineup of each row. A row that is given a new one first finishes its episode."""

    def __init__(self, opponents: Any, batch: Batch, learner: int) -> None:
        self._batch, self._learner = batch, learner
        self._lineups = [_Lineup(opponents, batch, learner, range(batch.count))]  # all in use
        self._seated = self._lineups * batch.count  # by row
        self._waiting: dict[int, _Lineup] = {}
        self._settle()

    def latest(self, row: int) -> Any:
        """The opponents that this row was last given."""
        return self._waiting.get(row, self._seated[row]).opponents

    def swap(self, opponents: dict[int, Any]) -> None:
        """Give these rows new opponents. If any is refused, nothing changes."""
        groups = defaultdict(list)
        for row, value in opponents.items():
            groups[value if isinstance(value, str) else id(value)].append(row)
        try:
            waiting: dict[int, _Lineup] = {}
            for rows in groups.values():
                self._lineups.append(_Lineup(opponents[rows[0]], self._batch, self._learner, rows))
                waiting |= dict.fromkeys(rows, self._lineups[-1])
            self._waiting |= waiting
        finally:
            self._settle()

    def take_seats(self, rows: Array) -> None:
        """Seat the learner and the opponents for the episodes just dealt, and seed them."""
        if self._waiting:
            for row in self._waiting.keys() & rows.tolist():
                self._seated[row] = self._waiting.pop(row)
            self._settle()
        if len(self._lineups) == 1:
            return self._lineups[0].take_seats(rows)
        for lineup, own in _grouped(rows, [self._seated[row] for row in rows.tolist()]):
            lineup.take_seats(own)

    def close(self) -> None:
        for lineup in self._lineups:
            lineup.close()

    def _settle(self) -> None:
        """Close the lineups that no row needs, and give the batch its players."""
        needed = {*self._seated, *self._waiting.values()}
        for lineup in set(self._lineups) - needed:
            lineup.close()
        self._lineups = [lineup for lineup in self._lineups if lineup in needed]
        players = [player for lineup in self._lineups for player in lineup.players]
        self.in_python = not all(map(is_compiled, players))
        # A seating counts within its row's lineup. A batch asks a lone player for every seat.
        self._batch.players = players if len(self._lineups) == 1 else [self]

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        indices = self._batch.seating[rows, games["table"]["seat"][rows]].tolist()
        movers = zip([self._seated[row] for row in rows.tolist()], indices, strict=True)
        for (lineup, index), own in _grouped(rows, movers):
            lineup.players[index]._choose(games, own, streams, moves)


def _grouped(rows: Array, keys: Iterable[Any]) -> list[tuple[Any, Array]]:
    groups = defaultdict(list)
    for row, key in zip(rows.tolist(), keys, strict=True):
        groups[key].append(row)
    return [(key, np.array(own, np.int64)) for key, own in groups.items()]


class _Lineup:
    """A *place* is a seat if an opponent is given for each; else it counts on from the learner."""

    def __init__(self, opponents: Any, batch: Batch, learner: int, rows: Sequence[int]) -> None:
        seats = batch.seating.shape[1]
        given = list(opponents) if is_list(opponents) else [opponents] * (seats - 1)
        if len(given) not in (seats - 1, seats):
            raise InputError(
                f"opponents must list {seats - 1} agents, clockwise from the learner, "
                f"or {seats}, by seat; not {len(given)}"
            )
        self.opponents, self._rows = opponents, rows
        self._batch, self._learner, self._by_seat = batch, learner, len(given) == seats
        self._given = dict(enumerate(given, 0 if self._by_seat else 1))
        if self._by_seat and learner != ANY_SEAT:
            del self._given[learner]
        self._made: list[Agent] = []
        self._viewers: dict[int, ViewPlayer] = {}  # by place
        self._player_at = np.full(seats, CALLER, np.int8)  # by place
        self.players: list[Player] = []
        try:
            self._fill_places()
        except BaseException:
            self.close()
            raise

    def _fill_places(self) -> None:
        for place, opponent in self._given.items():
            if self._player_at[place] == CALLER:
                player = self._player(place)
                # A player that needs no views takes every place that names it.
                same = [other for other in self._given if self._given[other] is opponent]
                self._player_at[place if place in self._viewers else same] = len(self.players)
                self.players.append(player)

    def _player(self, place: int) -> Player:
        opponent = self._given[place]
        agent = load_opponent(opponent)
        if player := player_for(agent, self._batch.rule_sets):
            self._made += [] if agent is opponent else [agent]
            return player
        self._viewers[place] = player = ViewPlayer(opponent, agent, self._batch, place)
        for row in self._rows:  # now, while the user's object is as it was given
            player.agent_at(row, place)
        return player

    def take_seats(self, rows: Array) -> None:
        batch = self._batch
        _seat(batch.arrays, rows, self._learner, self._player_at, self._by_seat, batch.streams)
        for place, player in self._viewers.items():
            for row in rows.tolist():
                player.ready(row, place)

    def close(self) -> None:
        while self._made:
            getattr(self._made.pop(), "close", lambda: None)()
        for player in self._viewers.values():
            player.close()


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
