"""Keeps a user's agent from meeting a deal twice, or from two seats.

A bot that met a deal again would know hidden tiles. So each *sitting*, which is one seat of one
row, goes to a copy of the agent that has no other sitting at that deal. A copy serves many deals.
"""

import collections
import contextlib
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from ..batch.batch import Batch
from ..batch.players import SlowPlayer
from ..compiler.records import Array
from ..inputs.errors import blame


class Copy(Protocol):
    """An object or a process of a user's, with one seat in each of some rows."""

    def begin(self, rows: Array, seats: Array, seeds: Array) -> None:
        """Sit down to new episodes."""

    def move(self, rows: Array) -> None:
        """Write the batch's `moves` for these rows."""

    def close(self) -> None: ...


class Copies(SlowPlayer):
    """The player of a user's agent: its first sitting at a deal goes to copy 0, the next to 1...

    `is_shared` gives them all to one copy.
    """

    def __init__(
        self,
        batch: Batch,
        name: str,
        make: Callable[[], Copy],
        is_shared: bool = False,
        has_reset: bool = True,
    ) -> None:
        self._batch = batch
        self._name = name
        self._make = make
        self._is_shared = is_shared
        self._has_reset = has_reset
        self._copies: list[Copy] = []
        self._copy_at = np.zeros(batch.seating.shape, np.int64)  # [row, seat]
        self._episodes = np.zeros(batch.count, np.int64)  # the latest that it has seen in each row

    def take_seats(self, index: int) -> None:
        batch = self._batch
        is_new = self._episodes != batch.episodes["number"]
        if not is_new.any():
            return
        self._episodes[:] = batch.episodes["number"]
        rows, seats = np.nonzero(is_new[:, None] & (batch.seating == index))
        is_a_seat = seats < batch.games["table"]["rules"]["num_players"][rows]
        rows, seats = rows[is_a_seat], seats[is_a_seat]
        numbers = np.zeros_like(rows) if self._is_shared else self._count_sittings(rows)
        self._copy_at[rows, seats] = numbers
        seeds = batch.streams[rows, seats] % 2**32  # which suits every language's generators
        while len(self._copies) <= numbers.max(initial=-1):
            self._copies.append(self._make())
        for number in np.unique(numbers).tolist():
            own = numbers == number
            with self._at_fault(rows[own], seats[own]):
                self._copies[number].begin(rows[own], seats[own], seeds[own])

    def _count_sittings(self, rows: Array) -> Array:
        """For each sitting, how many before it are at the same deal."""
        met = collections.Counter[bytes]()
        numbers = np.empty(len(rows), np.int64)
        for sitting, deck in enumerate(map(bytes, self._batch.games["deck"][rows])):
            numbers[sitting] = met[deck]
            met[deck] += 1
        return numbers

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        seats = games["table"]["seat"][rows]
        numbers = self._copy_at[rows, seats]
        for number in sorted(set(numbers.tolist())):
            own = numbers == number
            with self._at_fault(rows[own], seats[own]):
                self._copies[number].move(rows[own])

    @contextlib.contextmanager
    def _at_fault(self, rows: Array, seats: Array) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            if self._batch.on_fault is None:
                places = " or ".join(map(str, np.unique(seats)))
                with blame(f"the opponent {self._name} in seat {places}"):
                    raise
            self._batch.on_fault(rows, seats, error)
            self._batch.given_up[rows] = True

    def start_afresh(self) -> None:
        if not self._has_reset:
            self.close()

    def close(self) -> None:
        while self._copies:
            self._copies.pop().close()
