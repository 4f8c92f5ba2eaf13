"""All that one seat knows."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from ..compiler.records import Array, Record
from ..engine.options import Rules
from ..engine.state import MAX_MOVES, MEXICAN, Phase
from ..inputs.errors import IllegalMoveError, InputError, quote
from ..inputs.values import check_int, check_seed
from . import stepping
from .move_lookup import find_move
from .moves import Event, Move, Tile, Train, move_from_code, tiles_in, train_from_index
from .position import POSITION_FORMAT, Position, read_position, write_position
from .view_json import check_derived, parse_text, read_view_fields, replay_view, write_view

if TYPE_CHECKING:
    from .game import Game


def legal_moves_of(games: Array) -> tuple[Move, ...]:
    codes = np.empty(MAX_MOVES, np.int16)
    return tuple(map(move_from_code, codes[: stepping.list_moves(games, codes)].tolist()))


def _on_table(field: str, doc: str) -> Any:
    return property(lambda view: int(view._table[field]), doc=doc)


class View:
    """A snapshot of what `seat` knows. It holds no hidden tile and no link to its game.

    Trains are named by their seat's number, or "M". Get one from `Game.view`, `from_json` or
    `from_position`. It cannot be changed.
    """

    rules: Rules
    seat: int
    history: tuple[Event, ...]
    """Every move of this round, oldest first. A position has none."""
    drawn: tuple[Tile, ...]
    """The tiles that this seat has drawn in this round, in order."""
    past_rounds: tuple[tuple[Event, ...], ...]
    """The histories of the earlier rounds."""
    round_scores: tuple[tuple[int, ...], ...]
    """The scores of the finished rounds, as [round][seat]."""
    round: Final[int] = _on_table("round", "The round in play, from 0.")
    rounds_left: Final[int] = _on_table("rounds_left", "How many rounds follow this one.")
    engine: Final[int] = _on_table("engine", "The number on the double in the middle.")
    starter: Final[int] = _on_table("starter", "Whose turn it was to start this round.")
    first_seat: Final[int] = _on_table("first_seat", "Who laid the engine, or else the starter.")
    engine_draws: Final[int] = _on_table("engine_draws", "Tiles drawn to find the engine.")
    to_move: Final[int] = _on_table("seat", "The seat whose move it is.")
    boneyard_size: Final[int] = _on_table("boneyard_size", "How many tiles are left to draw.")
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
    def over(self) -> bool:
        """Whether play has ended."""
        return int(self._table["phase"]) == Phase.ROUND_OVER

    @property
    def totals(self) -> tuple[int, ...]:
        """Each seat's score over the finished rounds."""
        return self._by_seat(self._known["sheet"]["totals"][0])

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
        return self._by_seat(self._table["hand_sizes"])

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
            for may_hold in self._by_seat(self._table["may_hold"])
        )

    def best_train(self, number: int | None = None) -> tuple[Move, ...]:
        """The most valuable train that this hand could lay, as plays on its own train.

        It starts from `number`, or by default from an open end of the seat's own train. A tile
        is worth 30 plus its score. The search is exact up to 18 tiles, and bounded beyond.
        """
        ends = int(self._table["ends"][self.seat])
        if number is not None:
            ends = 1 << check_int("number", number, 0, self.rules.highest_double)
        codes = np.empty(MAX_MOVES, np.int16)
        count = stepping.plan_train(self._known, self.seat, ends, codes)
        return tuple(map(move_from_code, codes[:count].tolist()))

    def find_move(self, move: Move | str) -> Move:
        """The legal move that `move` names, however it is typed; else `IllegalMoveError`."""
        if self.over:
            raise IllegalMoveError("the match is over")
        if self.to_move != self.seat:
            raise IllegalMoveError(f"seat {self.to_move} is to move, not seat {self.seat}")
        return find_move(self._known, self.legal_moves, move)

    def sample_game(self, seed: int | None = None) -> "Game":
        """A game that this seat cannot tell from the real one: its view there equals this one.

        Every deal of this round that would have allowed the same moves is as likely. `seed`
        fixes the deal, and those of the rounds to come. See `docs/bots.md`.
        """
        from .game import Game  # it imports this module

        return Game._sample(self, check_seed(seed))

    def to_json(self) -> str:
        """This view as one line of JSON, which `from_json` reads: see `docs/formats.md`."""
        return write_position(self, self._position) if self._position else write_view(self)

    @classmethod
    def from_json(cls, source: str | Mapping[str, Any]) -> "View":
        """The view in JSON text, or in the object parsed from it, replayed and checked."""
        parsed = parse_text(source)
        if isinstance(parsed, Mapping) and parsed.get("format") == POSITION_FORMAT:
            return cls.from_position(parsed)
        fields = read_view_fields(parsed)
        view = cls(*replay_view(fields))
        check_derived(view, fields)
        return view

    @classmethod
    def from_position(cls, position: str | Mapping[str, Any]) -> "View":
        """The view of the seat to move, from what lies on the table: see `docs/positions.md`.

        `position` is JSON text or a mapping. What only the order of moves could tell is inferred.
        If it has `legal_moves`, they are the view's, whatever the rules say.
        """
        rules, seat, known, laid = read_position(parse_text(position))
        return cls(rules, seat, known, (), (), (), (), laid)

    @property
    def _numbers(self) -> range:
        return range(self.rules.highest_double + 1)

    def _by_seat(self, values: Array) -> tuple[Any, ...]:
        return tuple(values[: self.rules.num_players].tolist())

    def _facts(self) -> tuple[Any, ...]:
        if self._position:
            return (self.to_json(),)
        opening = self.round, self.rounds_left, self.starter, self.first_seat, self.engine_draws
        tiles = self.engine, self.seat, self.hand, self.drawn
        scores = self.round_scores, self.totals
        return self.rules, opening, tiles, self.history, self.past_rounds, scores

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._facts() == other._facts()

    def __hash__(self) -> int:
        return hash(self._facts())

    def __repr__(self) -> str:
        hand = " ".join(map(str, self.hand))
        return f"<View of seat {self.seat}, round {self.round}, move {len(self.history)}: {hand}>"


def require_turn(view: View) -> None:
    if not isinstance(view, View):
        raise InputError(f"an agent needs a View, from game.view(seat), not {quote(view)}")
    if not view.legal_moves:
        raise IllegalMoveError(f"seat {view.seat} has no move to make: it is not its turn")
