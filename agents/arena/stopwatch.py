"""Measures the time that a tournament's entrants take for their moves."""

import threading
import time

from mexitrain_env import InputError
from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.players import Player, SlowPlayer
from mexitrain_env.compiler.records import Array


class Stopwatch:
    def __init__(self) -> None:
        self.is_warm = False
        self._lock = threading.Lock()
        self._seconds = 0.0
        self._moves = 0

    def add(self, seconds: float, moves: int) -> None:
        with self._lock:
            self._seconds += seconds
            self._moves += moves

    def take(self) -> tuple[float, int]:
        """The seconds and the moves since they were last taken."""
        with self._lock:
            taken = self._seconds, self._moves
            self._seconds, self._moves = 0.0, 0
        return taken


class Timed:
    """A player in this process. Its first call does not count, since that loads compiled code."""

    def __init__(self, player: Player, stopwatch: Stopwatch) -> None:
        self._player = player
        self._stopwatch = stopwatch

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        counts = self._stopwatch.is_warm
        began = time.thread_time()
        self._player._choose(games, rows, streams, moves)  # noqa: SLF001
        if counts:
            self._stopwatch.add(time.thread_time() - began, len(rows))
        self._stopwatch.is_warm = True


class TimedSlow(Timed, SlowPlayer):
    """The same for one that may fail, as a network does that gives a move no finite score."""

    def __init__(self, player: Player, stopwatch: Stopwatch, batch: Batch) -> None:
        super().__init__(player, stopwatch)
        self._batch = batch

    def take_seats(self, index: int) -> None:
        if isinstance(self._player, SlowPlayer):
            self._player.take_seats(index)

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        try:
            super()._choose(games, rows, streams, moves)
        except InputError as error:
            assert self._batch.on_fault
            self._batch.on_fault(rows, games["table"]["seat"][rows], error)
            self._batch.given_up[rows] = True

    def close(self) -> None:
        if isinstance(self._player, SlowPlayer):
            self._player.close()
