"""What one seat knows, read from the engine's record of the game.

`View` adds JSON and samples to this. It is in game.py, since a view and a game each make the other.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..compiler.records import Array, Record
from ..engine.options import Rules
from ..engine.state import MAX_MOVES, MEXICAN, Phase
from ..inputs.errors import IllegalMoveError, InputError, quote
from ..inputs.values import check_int
from . import stepping
from .move_lookup import find_move
from .moves import Event, Move, Tile, Train, move_from_code, tiles_in, train_from_index


class Position(NamedTuple):
    """What a position says that the engine's record does not keep."""

    plays: tuple[Move, ...]
    mexican_start: int
    # Totals that no agent may play by, since the rounds left are unknown. The record has zeros.
    unused_totals: tuple[int, ...] = ()


def legal_moves_of(games: Array) -> tuple[Move, ...]:
    codes = np.empty(MAX_MOVES, np.int16)
    count = stepping.list_moves(games, codes)
    return tuple(map(move_from_code, codes[:count].tolist()))


class Facts:
    """The base of `View`: all that can be read from it."""

    rules: Rules
    """The options of the game."""
    seat: int
    """Whose view this is."""
    history: tuple[Event, ...]
    """Every move of this round, oldest first. A position has none."""
    drawn: tuple[Tile, ...]
    """The tiles that this seat has drawn in this round, in order."""
    past_rounds: tuple[tuple[Event, ...], ...]
    """The histories of the earlier rounds."""
    round_scores: tuple[tuple[int, ...], ...]
    """The scores of the finished rounds, as `[round][seat]`."""
    _known: Array  # an array of one engine game, its secrets zeroed
    _position: Position | None

    def __init__(
        self,
        rules: Rules,
        seat: int,
        known: Array,
        history: tuple[Event, ...],
        drawn: tuple[Tile, ...],
        past_rounds: tuple[tuple[Event, ...], ...],
        round_scores: tuple[tuple[int, ...], ...],
        position: Position | None = None,
    ) -> None:
        vars(self).update(
            rules=rules,
            seat=seat,
            history=history,
            drawn=drawn,
            past_rounds=past_rounds,
            round_scores=round_scores,
            _known=known,
            _position=position,
        )

    # Compiled code trusts `rules` and `seat` to agree with `_known`, and checks no bounds.
    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"a View cannot be changed, so {name} cannot be set")

    __delattr__ = __setattr__

    @property
    def _table(self) -> Record:
        return self._known["table"][0]

    @property
    def round(self) -> int:
        """The round in play, from 0."""
        return int(self._table["round"])

    @property
    def rounds_left(self) -> int:
        """How many rounds follow this one."""
        return int(self._table["rounds_left"])

    @property
    def engine(self) -> int:
        """The number on the double in the middle."""
        return int(self._table["engine"])

    @property
    def starter(self) -> int:
        """Whose turn it was to start this round."""
        return int(self._table["starter"])

    @property
    def first_seat(self) -> int:
        """Who laid the engine, or else the starter."""
        return int(self._table["first_seat"])

    @property
    def engine_draws(self) -> int:
        """Tiles drawn to find the engine."""
        return int(self._table["engine_draws"])

    @property
    def to_move(self) -> int:
        """The seat whose move it is."""
        return int(self._table["seat"])

    @property
    def boneyard_size(self) -> int:
        """How many tiles are left to draw."""
        return int(self._table["boneyard_size"])

    @property
    def over(self) -> bool:
        """Whether play has ended."""
        return int(self._table["phase"]) == Phase.ROUND_OVER

    @property
    def totals(self) -> tuple[int, ...]:
        """Each seat's score over the finished rounds."""
        totals = self._known["sheet"]["totals"][0, : self.rules.num_players]
        if self._position and self._position.unused_totals:
            totals = totals + self._position.unused_totals
        return tuple(totals.tolist())

    @cached_property
    def hand(self) -> tuple[Tile, ...]:
        """This seat's tiles, highest first."""
        return tiles_in(self._known["hands"][0, self.seat].tolist())

    @cached_property
    def legal_moves(self) -> tuple[Move, ...]:
        """Empty unless this seat is to move."""
        return legal_moves_of(self._known) if self.to_move == self.seat else ()

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        """How many tiles each seat holds."""
        return tuple(self._table["hand_sizes"][: self.rules.num_players].tolist())

    @property
    def markers(self) -> frozenset[int]:
        """The seats whose trains have a marker."""
        markers = int(self._table["markers"])
        return frozenset(seat for seat in range(self.rules.num_players) if markers >> seat & 1)

    @property
    def open_ends(self) -> dict[Train, tuple[int, ...]]:
        """The numbers at each train's open ends. Only chickenfoot gives a train several."""
        ends = self._table["ends"].tolist()
        return {
            train_from_index(index): tuple(n for n in self._numbers if ends[index] >> n & 1)
            for index in range(MEXICAN + 1)
            if ends[index]
        }

    @property
    def open_doubles(self) -> tuple[tuple[Train, int], ...]:
        """Each open double's train and number, oldest first."""
        table = self._table
        return tuple(
            (train_from_index(index), int(table["open_double"][index]).bit_length() - 1)
            for index in table["open_trains"][: table["open_count"]].tolist()
        )

    @property
    def trains(self) -> dict[Train, tuple[Move, ...]]:
        """The plays on each train, in order."""
        moves = self._position.plays if self._position else [move for _, move in self.history]
        return {
            train: tuple(move for move in moves if move.train == train) for train in self.open_ends
        }

    @cached_property
    def unseen(self) -> tuple[Tile, ...]:
        """The tiles in the other hands and the boneyard, highest first."""
        seen = self._table["played"] | self._known["hands"][0, self.seat]
        return tiles_in((~seen)[: len(self._numbers)].tolist())

    @property
    def lacks(self) -> tuple[frozenset[int], ...]:
        """For each seat, the numbers that its draws and passes prove it does not hold now.

        A position proves none, unless a hand is empty.
        """
        return tuple(
            frozenset(number for number in self._numbers if not may_hold[number])
            for may_hold in self._table["may_hold"][: self.rules.num_players].tolist()
        )

    def best_train(self, number: int | None = None) -> tuple[Move, ...]:
        """The most valuable train that this hand could lay, as plays on its own train.

        A tile is worth 30 plus its score.

        Args:
            number: Where the train starts. By default, at an open end of the seat's own train.
        """
        ends = int(self._table["ends"][self.seat])
        if number is not None:
            ends = 1 << check_int("number", number, 0, self.rules.highest_double)
        codes = np.empty(MAX_MOVES, np.int16)
        count = stepping.plan_train(self._known, self.seat, ends, codes)
        return tuple(map(move_from_code, codes[:count].tolist()))

    def find_move(self, move: Move | str) -> Move:
        """The legal move that `move` names; else `IllegalMoveError`, which names the rule.

        Args:
            move: A `Move`, or its text in any of the usual forms.
        """
        if self.over:
            raise IllegalMoveError("the match is over")
        if self.to_move != self.seat:
            raise IllegalMoveError(f"seat {self.to_move} is to move, not seat {self.seat}")
        return find_move(self._known, self.legal_moves, move)

    @property
    def _numbers(self) -> range:
        return range(self.rules.highest_double + 1)

    def __repr__(self) -> str:
        hand = " ".join(map(str, self.hand))
        return f"<View of seat {self.seat}, round {self.round}, move {len(self.history)}: {hand}>"


def require_turn(view: Facts) -> None:
    if not isinstance(view, Facts):
        raise InputError(f"an agent needs a View, from game.view(seat), not {quote(view)}")
    if not view.legal_moves:
        raise IllegalMoveError(f"seat {view.seat} has no move to make: it is not its turn")
