"""Asks bots that have `act`: each is shown its seat's view, and its answer is checked."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Protocol

from ..batch.batch import Batch
from ..batch.loop import CODES, COUNT
from ..batch.players import Agent
from ..compiler.records import Array
from ..game.game import View
from ..game.moves import Move
from .chance import Guard, seed_generators
from .interfaces import reset


class Bots(Protocol):
    """A bot for each of some rows. A bot may remember its game."""

    def begin(self, seeds: dict[int, int]) -> None:
        """An episode begins in each of these rows."""

    def act(self, views: dict[int, View]) -> Sequence[Move | str]:
        """An answer for each of these rows, in their order."""

    def close(self) -> None: ...


class ByViews:
    """The `Copy` that `bots` are in a batch."""

    def __init__(self, batch: Batch, bots: Bots, guard: Guard = contextlib.nullcontext) -> None:
        self._batch = batch
        self._bots = bots
        self._guard = guard

    def begin(self, rows: Array, seats: Array, seeds: Array) -> None:
        self._batch.ask_for_forced_moves(rows, seats)
        with self._guard():
            self._bots.begin(dict(zip(rows.tolist(), seeds.tolist(), strict=True)))

    def move(self, rows: Array) -> None:
        batch = self._batch
        views = {row: _movers_view(batch, row) for row in rows.tolist()}
        with self._guard():
            answers = self._bots.act(views)
        make_moves(batch, rows, answers)

    def close(self) -> None:
        self._bots.close()


def make_moves(batch: Batch, rows: Array, answers: Sequence[Move | str]) -> None:
    """Write each answer to the batch's `moves`, or raise `IllegalMoveError`."""
    for row, answer in zip(rows.tolist(), answers, strict=True):
        turn = batch.turns[row].tolist()
        if not (isinstance(answer, Move) and answer._code in turn[CODES : CODES + turn[COUNT]]):
            # On a view of its own, since the bot could have altered the one that it saw.
            answer = _movers_view(batch, row).find_move(answer)
        batch.moves[row] = answer._code


def _movers_view(batch: Batch, row: int) -> View:
    game = batch.game(row)
    return game.view(game.seat)


class LocalBots:
    """`Bots` in this process. A row keeps its bot, which is reset, from one episode to the next."""

    def __init__(self, make: Callable[[], Agent], discard: Callable[[Agent], None]) -> None:
        self._make = make
        self._discard = discard
        self._bots: dict[int, Agent] = {}
        self._seeds: dict[int, int] = {}
        self._answers: dict[int, int] = {}  # how many each has given in its episode

    def begin(self, seeds: dict[int, int]) -> None:
        for row, seed in seeds.items():
            if row not in self._bots:
                seed_generators(seed, call=-1)
                self._bots[row] = self._make()
            seed_generators(seed)
            reset(self._bots[row], seed)
            self._seeds[row] = seed
            self._answers[row] = 0

    def act(self, views: dict[int, View]) -> list[Move | str]:
        answers = []
        for row, view in views.items():
            self._answers[row] += 1
            seed_generators(self._seeds[row], self._answers[row])
            answers.append(self._bots[row].act(view))
        return answers

    def close(self) -> None:
        while self._bots:
            self._discard(self._bots.popitem()[1])
