"""How the views of many matches reach a bot's process quickly.

A view is what its seat knows of the table, which is one record, and the story so far. The arena
sends the record, with the *news* since that seat last moved. The other end keeps the story.
"""

from typing import NamedTuple

import numpy as np

from mexitrain_env import Event, Rules, Tile, View
from mexitrain_env.batch.batch import Batch
from mexitrain_env.compiler.intrinsics import overwrite
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record
from mexitrain_env.engine.match import deal, following_move, play, shuffle
from mexitrain_env.engine.options import MAX_SEATS
from mexitrain_env.engine.state import DRAW, GAME, MAX_TILES
from mexitrain_env.game.moves import event_from_code, tile_from_code
from mexitrain_env.game.stepping import copy_known

# An item of news is `subject << _SHIFT | value`. A seat's number as the subject has its move.
_SHIFT = 15
_OWN_DRAW = MAX_SEATS  # with the tile
_SCORE = MAX_SEATS + 1  # of each seat in turn, which ends a round
# The bot is asked for every move, so in one round no seat can pass twice between two reports.
_MOST_IN_A_ROUND = 3 * MAX_TILES + 3 * MAX_SEATS


class Report(NamedTuple):
    """For each of some rows in turn: what its seat knows, and its news."""

    rows: list[int]
    known: bytearray  # GAME records
    news: list[int]
    ends: list[int]  # of each row's part of `news`


class Reporter:
    """The arena's end, for one seat in each of some matches that have just been dealt."""

    def __init__(self, batch: Batch, rows: Array) -> None:
        self._batch = batch
        self._told = np.empty(batch.count, GAME)  # each game as it stood at its last report
        self._is_first = np.ones(batch.count, np.bool_)
        self._news = np.empty(len(rows) * batch.rule_sets[0].rounds * _MOST_IN_A_ROUND, np.int32)
        _copy_rows(batch.games, rows, self._told)

    def report(self, rows: Array) -> Report:
        """On rows in which the seat is to move."""
        batch = self._batch
        known = bytearray(len(rows) * GAME.itemsize)
        ends = np.empty(len(rows), np.int64)
        _report(
            batch.games,
            batch.arrays.histories,
            self._told,
            self._is_first,
            rows,
            np.frombuffer(known, GAME),
            self._news,
            ends,
        )
        return Report(rows.tolist(), known, self._news[: ends[-1]].tolist(), ends.tolist())


class Story:
    """The bot's end: all that one seat has heard of one match."""

    def __init__(self, rules: Rules, seat: int) -> None:
        self._rules = rules
        self._seat = seat
        self._history: list[Event] = []
        self._drawn: tuple[Tile, ...] = ()
        self._scores: list[int] = []
        self._past_rounds: tuple[tuple[Event, ...], ...] = ()
        self._round_scores: tuple[tuple[int, ...], ...] = ()

    def view(self, known: Array, news: list[int]) -> View:
        for item in news:
            subject, value = divmod(item, 1 << _SHIFT)
            if subject == _OWN_DRAW:
                self._drawn += (tile_from_code(value),)
            elif subject == _SCORE:
                self._add_score(value)
            else:
                self._history.append(event_from_code(subject, value))
        story = tuple(self._history), self._drawn, self._past_rounds, self._round_scores
        return View(self._rules, self._seat, known, *story)

    def _add_score(self, score: int) -> None:
        self._scores.append(score)
        if len(self._scores) == self._rules.num_players:
            self._round_scores += (tuple(self._scores),)
            self._past_rounds += (tuple(self._history),)
            self._scores = []
            self._history = []
            self._drawn = ()


def views_in(report: Report, stories: dict[int, Story]) -> dict[int, View]:
    known = np.frombuffer(report.known, GAME)
    starts = [0, *report.ends]
    return {
        row: stories[row].view(known[index : index + 1], report.news[starts[index] : end])
        for index, (row, end) in enumerate(zip(report.rows, report.ends, strict=True))
    }


@jit
def _copy_rows(games: Array, rows: Array, copies: Array) -> None:
    for row in rows:
        overwrite(copies[row], games[row])


@jit
def _report(
    games: Array,
    histories: Array,
    told: Array,
    is_first: Array,
    rows: Array,
    known: Array,
    news: Array,
    ends: Array,
) -> None:
    """Bring `told` up to `games`, and note on the way what the seat to move has seen."""
    count = 0
    for index, row in enumerate(rows):
        game, seat = told[row], games[row].table.seat
        if is_first[row]:
            is_first[row] = False
            count = _note_engine_draws(game, seat, news, count)
        while game.table.round < games[row].table.round:
            count = _note_moves(game, histories[row, game.table.round], seat, news, count)
            table = game.table
            for other in range(table.rules.num_players):
                news[count] = _SCORE << _SHIFT | game.sheet.scores[other]
                count += 1
            following = table.round + 1
            shuffle(game, following)
            deal(game, following, following % table.rules.num_players, table.rounds_left - 1)
            count = _note_engine_draws(game, seat, news, count)
        count = _note_moves(game, games[row].history, seat, news, count)
        ends[index] = count
        copy_known(games[row : row + 1], seat, known[index : index + 1])


@jit
def _note_moves(game: Record, history: Record, own_seat: int, news: Array, count: int) -> int:
    while game.history.moves < history.moves:
        seat, move = following_move(history, game)
        news[count] = seat << _SHIFT | move
        count += 1
        if move == DRAW and seat == own_seat:
            news[count] = _OWN_DRAW << _SHIFT | game.deck[game.next_draw]
            count += 1
        play(game, move)
    return count


@jit
def _note_engine_draws(game: Record, own_seat: int, news: Array, count: int) -> int:
    table, seats = game.table, game.table.rules.num_players
    for draw in range(table.engine_draws):
        if (table.starter + draw) % seats == own_seat:
            news[count] = _OWN_DRAW << _SHIFT | game.deck[seats * table.rules.hand_size + draw]
            count += 1
    return count
