"""The conversation of `mexitrain replay`: stepping back and forth through a record."""

import contextlib
import re

from rich.text import Text

from mexitrain_env import Game, InputError
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.values import check_int

from ...formats.records import MatchRecord
from .board import Board, move_label, spaced
from .screen import Screen
from .timeline import Timeline

_PROMPT = "Enter: next, b: back, N: move N, r N: round N, e: end, s: scores, q: quit > "
_JUMP = re.compile(r"(m|move|r|round|) ?([0-9]{1,9})")


class Stepper:
    """Shows the table before each move of a round, then as the round ended, then its scores."""

    def __init__(self, record: MatchRecord, screen: Screen, seat: int | None) -> None:
        """With `seat`, only that hand is shown."""
        self._record = record
        self._screen = screen
        self._seat = seat
        self._timeline = Timeline(record.game)
        # Each page, as its round and the moves made. A finished round has one more, its scores.
        self._steps = [
            (round_index, made)
            for round_index, positions in self._timeline.rounds.items()
            for made in range(len(positions) + positions[-1].over)
        ]
        self._at = 0

    def go_to(self, round_index: int | None, move_number: int) -> None:
        positions = self._timeline.positions(round_index)
        check_int("the move", move_number, 1, len(positions))
        self._at = self._steps.index((positions[0].round, move_number - 1))

    def run(self, remark: str | None) -> None:
        self._show()
        if remark:
            self._screen.say(f"Note: {remark}")
        with contextlib.suppress(EOFError):
            while True:
                try:
                    self._obey(self._screen.ask(_PROMPT))
                except InputError as error:
                    self._screen.complain(str(error))

    @property
    def _board(self) -> Board:
        return Board(self._record.players, self._screen.width)

    def _obey(self, typed: str) -> None:
        round_index = self._steps[self._at][0]
        if typed in ("s", "score", "scores"):
            self._screen.show(self._board.score_sheet(self._record.game))
            return
        if typed in ("", "n", "next"):
            if self._at == len(self._steps) - 1:
                raise InputError("the record ends here")
            self._at += 1
        elif typed in ("b", "back"):
            self._at = max(self._at - 1, 0)
        elif typed in ("e", "end"):
            self.go_to(round_index, len(self._timeline.rounds[round_index]))
        elif jump := _JUMP.fullmatch(typed):
            word, number = jump.groups()
            if word.startswith("r"):
                self.go_to(int(number), 1)
            else:
                self.go_to(round_index, int(number))
        else:
            raise InputError(f"{quote(typed)} is none of the commands below")
        self._show()

    def _show(self) -> None:
        round_index, made = self._steps[self._at]
        positions = self._timeline.rounds[round_index]
        if made < len(positions):
            sections = self._table_page(positions, made)
        else:
            sections = self._scores_page(positions[-1])
        self._screen.page(spaced(sections, self._screen.height))

    def _table_page(self, positions: list[Game], made: int) -> list[list[Text]]:
        board = self._board
        game = positions[made]
        history = positions[-1].histories[-1]
        view = game.view(game.seat)
        if made < len(history):
            seat, move = history[made]
            mover = f"Move {made + 1} of {len(history)} is next, by {board.who(seat)}: "
            status = Text.assemble((mover, "bold"), move_label(move, seat))
        else:
            status = board.round_result(view) if game.over else Text("Play stopped here.", "bold")
        trains = board.trains(view, fresh=history[:made][-1:])
        seats = range(game.rules.num_players) if self._seat is None else [self._seat]
        hands = board.hands(game, seats)
        if self._seat is None and len(trains) + len(hands) >= self._screen.height:
            hands = board.hands(game, [game.seat])
        return [trains, hands, [status]]

    def _scores_page(self, position: Game) -> list[list[Text]]:
        board = self._board
        match = self._record.game
        is_last = match.over and position.round == match.round
        verdict = [board.match_result(match)] if is_last else []
        return [[board.round_result(position.view(0))], board.score_sheet(position), verdict]
