"""Seats an agent that plays in processes of its own: a Python bot, or a program."""

import dataclasses
import time
from collections.abc import Callable

from mexitrain_env import Move, View
from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.players import Player
from mexitrain_env.compiler.records import Array
from mexitrain_env.game.moves import move_from_code
from mexitrain_env.seating.by_views import ByViews, make_moves
from mexitrain_env.seating.copies import Copies, Copy

from ..players.outside.client import Program
from ..players.outside.guest import Sitting
from ..players.outside.host import Host
from ..players.outside.news import Reporter
from .pool import Pool, Process
from .stopwatch import Stopwatch


@dataclasses.dataclass
class OutsideBot:
    name: str
    pool: Pool
    make: Callable[[], Process]
    stopwatch: Stopwatch = dataclasses.field(default_factory=Stopwatch)

    def _as_player(self, batch: Batch) -> Player:
        def new_copy() -> Copy:
            process = self.pool.lend(self.make, batch)
            if isinstance(process, Host):
                return _Hosted(batch, process, self.stopwatch)
            return ByViews(batch, _OneMatch(process, self.stopwatch))

        return Copies(batch, self.name, new_copy)


class _Hosted:
    """A Python bot's process as a `Copy`. It plays all its rows at once."""

    def __init__(self, batch: Batch, host: Host, stopwatch: Stopwatch) -> None:
        self._batch = batch
        self._host = host
        self._stopwatch = stopwatch

    def begin(self, rows: Array, seats: Array, seeds: Array) -> None:
        self._batch.ask_for_forced_moves(rows, seats)
        self._reporter = Reporter(self._batch, rows)
        sittings = map(Sitting, rows.tolist(), seats.tolist(), seeds.tolist())
        self._host.begin(self._batch.rule_sets[0], list(sittings))

    def move(self, rows: Array) -> None:
        answers, seconds = self._host.act(self._reporter.report(rows))
        self._stopwatch.add(seconds, len(rows))
        moves = [each if isinstance(each, str) else move_from_code(each) for each in answers]
        make_moves(self._batch, rows, moves)

    def close(self) -> None:
        """The pool takes it back."""


class _OneMatch:
    """A program as `Bots`. The protocol has it play one match at a time."""

    def __init__(self, program: Program, stopwatch: Stopwatch) -> None:
        self._program = program
        self._stopwatch = stopwatch

    def begin(self, seeds: dict[int, int]) -> None:
        (seed,) = seeds.values()
        self._program.reset(seed)

    def act(self, views: dict[int, View]) -> list[Move]:
        began = time.perf_counter()
        moves = [self._program.act(view) for view in views.values()]
        self._stopwatch.add(time.perf_counter() - began, len(moves))
        return moves

    def close(self) -> None:
        """The pool takes it back."""
