"""The opponents of a single learner, seated in every row of a batch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ..batch.batch import Batch
from ..batch.loop import CALLER, PLAYER_STREAM, SEAT, SEAT_STREAM, Rows
from ..compiler.jit import jit
from ..compiler.records import Array
from ..compiler.rng import child_seed, random_below
from ..inputs.errors import InputError
from ..inputs.values import is_list
from ..seating.interfaces import AgentLike
from ..seating.seat import player_for, prepare

ANY_SEAT = -1

Lineup: TypeAlias = AgentLike | Sequence[AgentLike]


class Opponents:
    """The lineup of each row. A row that is given a new one first finishes its episode.

    A *place* is a seat if an opponent is given for each; else it counts on from the learner.
    """

    def __init__(self, lineup: Lineup, batch: Batch, learner: int) -> None:
        self._batch = batch
        self._learner = learner
        self._lineups = [lineup] * batch.count  # by row, as the user gave them
        self._player_at = np.empty_like(batch.seating)  # [row, place]
        self._by_seat = np.empty(batch.count, np.bool_)
        self._player_at[:], self._by_seat[:] = self._add_players(lineup)
        self._has_leavers = False  # players that only finish their episodes

    @property
    def in_python(self) -> bool:
        return bool(self._batch.slow_players)

    def latest(self, row: int) -> Lineup:
        """The opponents that this row was last given."""
        return self._lineups[row]

    def swap(self, lineups: Mapping[int, Lineup]) -> None:
        """Give these rows new opponents. If any is refused, nothing changes."""
        groups = defaultdict(list)
        for row, lineup in lineups.items():
            groups[_identity(lineup)].append(row)
        try:
            added = [self._add_players(lineups[rows[0]]) for rows in groups.values()]
            for rows, (player_at, by_seat) in zip(groups.values(), added, strict=True):
                self._player_at[rows] = player_at
                self._by_seat[rows] = by_seat
            for row, lineup in lineups.items():
                self._lineups[row] = lineup
        finally:
            self._dismiss_idle_players()

    def take_seats(self, rows: Array) -> None:
        """Seat the learner and the opponents for the episodes just dealt, and seed them."""
        batch = self._batch
        _seat(batch.arrays, rows, self._learner, self._player_at, self._by_seat, batch.streams)
        if self._has_leavers:
            self._dismiss_idle_players()

    def close(self) -> None:
        self._batch.close()

    def _add_players(self, lineup: Lineup) -> tuple[list[int], bool]:
        """Return the index of each place's player, and whether the places are seats."""
        batch = self._batch
        seats = batch.seating.shape[1]
        agents = list(lineup) if is_list(lineup) else [lineup] * (seats - 1)
        if len(agents) not in (seats - 1, seats):
            raise InputError(
                f"opponents must list {seats - 1} agents, clockwise from the learner, "
                f"or {seats}, by seat; not {len(agents)}"
            )
        by_seat = len(agents) == seats
        player_at = [CALLER] * seats
        indices: dict[object, int] = {}
        for place, agent in enumerate(agents, 0 if by_seat else 1):
            if by_seat and place == self._learner:
                continue
            if _identity(agent) not in indices:
                indices[_identity(agent)] = len(batch.players)
                player = player_for(prepare(agent, in_environment=True), batch)
                batch.players = [*batch.players, player]
            player_at[place] = indices[_identity(agent)]
        return player_at, by_seat

    def _dismiss_idle_players(self) -> None:
        """Close the players that have no seat now or to come, and number the rest afresh."""
        batch = self._batch
        wanted = np.setdiff1d(self._player_at, CALLER)
        kept = np.union1d(wanted, np.setdiff1d(batch.seating, CALLER))
        for index, player in batch.slow_players.items():
            if index not in kept:
                player.close()
        new_index = np.full(len(batch.players) + 1, CALLER)  # whose last entry CALLER itself reads
        new_index[kept] = range(len(kept))
        batch.seating[:] = new_index[batch.seating]
        self._player_at[:] = new_index[self._player_at]
        batch.players = [batch.players[index] for index in kept]
        self._has_leavers = len(kept) > len(wanted)


def _identity(agent: object) -> object:
    return agent if isinstance(agent, str) else id(agent)


@jit
def _seat(
    batch: Rows, rows: Array, learner: int, player_at: Array, by_seat: Array, streams: Array
) -> None:
    seats = player_at.shape[1]
    for row in rows:
        seed = batch.games[row].seed
        _, drawn = random_below(child_seed(seed, SEAT_STREAM), seats)
        own = drawn if learner == ANY_SEAT else learner
        for seat in range(seats):
            place = seat if by_seat[row] else (seat - own + seats) % seats
            batch.seating[row, seat] = player_at[row, place]
            streams[row, seat] = child_seed(seed, PLAYER_STREAM + seat)
        batch.seating[row, own] = CALLER
        batch.turns[row, SEAT] = own
