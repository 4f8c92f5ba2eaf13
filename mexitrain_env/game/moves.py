"""Tiles and moves, their notation, and the one parser of that notation."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Sequence
from numbers import Integral
from typing import Literal, NamedTuple, TypeAlias

from ..engine import state
from ..engine.options import MAX_DOUBLE, MAX_SEATS
from ..inputs.errors import IllegalMoveError, InputError, blame, quote
from ..inputs.values import check_choice, check_int, is_list, list_of, read_as

Train: TypeAlias = int | Literal["M"]  # a seat's number, or "M" for the Mexican train

MAX_MOVE_CHARS = 200
MAX_TILES_CHARS = 4000

_WORD_CODES = {"draw": state.DRAW, "pass": state.PASS, "penalty": state.PENALTY}
_WORDS = {"d": "draw", "draw": "draw", "p": "pass", "pass": "pass"}
_DIVIDER = r"(?: ?[-|:/,x\u00d7\u2010-\u2015\u2212] ?| )"
_TILE = r"[\[(]? ?([0-9]{1,2})" + _DIVIDER + r"([0-9]{1,2})(?![0-9]) ?[\])]?"
_TRAIN = r"(?:the )?(?:(m|mex|mexican)|(?:seat |train )?([0-9]{1,2}))(?: train)?"
_TILE_TEXT = re.compile(_TILE)
_PLAY_TEXT = re.compile(f"{_TILE}(?: ?(?:@|on)? ?{_TRAIN})?")
_TRAIN_TEXT = re.compile(_TRAIN)
_NEXT_TILE = re.compile(rf"[ ,;\[]*{_TILE}[ ,;.\]]*")
_DOUBLE = re.compile(r"double[ -]?([0-9]+)")


class Tile(NamedTuple):
    """A domino. It prints as `12-5`.

    Attributes:
        high: The higher of its numbers.
        low: The lower.
    """

    high: int
    low: int

    def __str__(self) -> str:
        return f"{self.high}-{self.low}"

    @property
    def pips(self) -> int:
        """The sum of its two numbers."""
        return self.high + self.low

    @property
    def is_double(self) -> bool:
        """Whether its numbers are the same."""
        return self.high == self.low


@dataclasses.dataclass(frozen=True, slots=True)
class Move:
    """One move. It prints as `12-5@2`, `12-5@M`, `draw` or `pass`.

    Args:
        kind: "play", "draw" or "pass". A history may also hold a "penalty": the draw for a last
            tile that a person did not call.
        inner: For a play, the number that touches the train.
        outer: For a play, the number that it leaves open.
        train: For a play, a seat's number, or "M" for the Mexican train.
    """

    kind: str
    inner: int | None = None
    outer: int | None = None
    train: Train | None = None
    _code: int = dataclasses.field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if check_choice("kind of move", self.kind, ("play", *_WORD_CODES)) == "play":
            train = state.MEXICAN
            if self.train != "M":
                train = check_int("train", self.train, 0, MAX_SEATS - 1)
                object.__setattr__(self, "train", train)
            inner = check_int("inner", self.inner, 0, MAX_DOUBLE)
            outer = check_int("outer", self.outer, 0, MAX_DOUBLE)
            object.__setattr__(self, "inner", inner)
            object.__setattr__(self, "outer", outer)
            code = state.pack_play(train, inner, outer)
        elif (self.inner, self.outer, self.train) == (None, None, None):
            code = _WORD_CODES[self.kind]
        else:
            raise InputError(f"a {self.kind} has no tile and no train")
        object.__setattr__(self, "_code", code)

    def __str__(self) -> str:
        return f"{self.inner}-{self.outer}@{self.train}" if self.kind == "play" else self.kind

    def __repr__(self) -> str:
        return f"<Move {self}>"

    def __reduce__(self) -> tuple[object, tuple[int]]:
        return move_from_code, (self._code,)  # far quicker than a dataclass's own way

    @property
    def tile(self) -> Tile | None:
        """The tile laid, if this is a play."""
        if self.inner is None or self.outer is None:
            return None
        return tile_of(self.inner, self.outer)


class Event(NamedTuple):
    """One entry of a round's public history.

    Attributes:
        seat: Who moved.
        move: What it did.
    """

    seat: int
    move: Move


@functools.lru_cache(maxsize=1024)
def tile_of(a: int, b: int) -> Tile:
    return Tile(max(a, b), min(a, b))


@functools.cache
def tile_from_code(code: int) -> Tile:
    return tile_of(*state.unpack_play(code)[1:])


def tiles_in(masks: Sequence[int]) -> tuple[Tile, ...]:
    """The tiles of an engine tile set, highest first."""
    return tuple(
        Tile(high, low)
        for high in reversed(range(len(masks)))
        if masks[high]
        for low in range(high, -1, -1)
        if masks[high] >> low & 1
    )


def train_from_index(index: int) -> Train:
    return "M" if index == state.MEXICAN else index


def train_index(train: Train) -> int:
    return state.MEXICAN if train == "M" else train


@functools.cache
def move_from_code(code: int) -> Move:
    for kind, word_code in _WORD_CODES.items():
        if code == word_code:
            return Move(kind)
    train, inner, outer = state.unpack_play(code)
    return Move("play", inner, outer, train_from_index(train))


@functools.cache
def event_from_code(seat: int, code: int) -> Event:
    return Event(seat, move_from_code(code))


def _tidy(text: object, limit: int = MAX_MOVE_CHARS) -> str:
    if not isinstance(text, str) or len(text) > limit:
        return ""
    words = unicodedata.normalize("NFKC", text).replace("\ufeff", "").lower().split()
    return _DOUBLE.sub(r"\1-\1", " ".join(words))


def read_tile(text: object) -> Tile:
    """A tile as typed: `12-5`, `5-12`, `12x5`, `[12|5]`, `double 5`, or a pair of numbers."""
    return tile_of(*_read_halves(text))


def _read_halves(text: object) -> tuple[int, int]:
    pair = [read_as(int, half) for half in text] if is_list(text) and len(text) == 2 else []
    numbers = pair and all(isinstance(half, Integral) and abs(int(half)) < 100 for half in pair)
    found = _TILE_TEXT.fullmatch(_tidy("{}-{}".format(*pair) if numbers else text))
    if not found:
        raise InputError(f"{quote(text)} is not a tile; write it as 12-5")
    return int(found[1]), int(found[2])


def read_tiles(name: str, tiles: object, highest_double: int) -> list[tuple[int, int]]:
    """The numbers, in the order written, of a list of tiles or of a line such as "12-5, 5-3"."""
    listed = None if isinstance(tiles, str) else list_of(name, tiles)
    with blame(name):
        halves = _split_tiles(str(tiles)) if listed is None else list(map(_read_halves, listed))
        for a, b in halves:
            check_in_set(a, b, highest_double)
    return halves


def _split_tiles(line: str) -> list[tuple[int, int]]:
    if len(line) > MAX_TILES_CHARS:
        raise InputError(f"a line of tiles is limited to {MAX_TILES_CHARS:,} characters")
    rest = _tidy(line, MAX_TILES_CHARS)
    halves = []
    while found := _NEXT_TILE.match(rest):
        halves.append((int(found[1]), int(found[2])))
        rest = rest[found.end() :]
    if rest:
        raise InputError(f"{quote(rest.split()[0])} is not a tile; write it as 12-5")
    return halves


def check_in_set(a: int, b: int, highest_double: int) -> None:
    if max(a, b) > highest_double:
        raise InputError(f"the {tile_of(a, b)} is not in a double-{highest_double} set")


def read_train(text: object, seats: int) -> Train:
    """A train as typed: a seat's number, `M` or `mexican`."""
    found = _TRAIN_TEXT.fullmatch(_tidy(str(text) if isinstance(text, Integral) else text))
    if not found or (found[2] and int(found[2]) >= seats):
        raise InputError(f"{quote(text)} is not a train; write a seat from 0 to {seats - 1}, or M")
    return "M" if found[1] else int(found[2])


def read_move(text: object) -> str | tuple[int, int, Train | None]:
    """A move as typed: "draw", "pass", or two numbers and the train, if one is named."""
    tidy = _tidy(text)
    if tidy in _WORDS:
        return _WORDS[tidy]
    found = _PLAY_TEXT.fullmatch(tidy)
    if not found:
        raise IllegalMoveError(f"{quote(text)} is not a move; write 12-5@2, 12-5@M, draw or pass")
    first, second, mexican, seat = found.groups()
    return int(first), int(second), "M" if mexican else int(seat) if seat else None


@functools.lru_cache(maxsize=2**16)
def read_code(text: str, seats: int, highest_double: int) -> int:
    """The code of a move that names its train, as written and whether legal or not."""
    typed = read_move(text)
    if isinstance(typed, str):
        return _WORD_CODES[typed]
    inner, outer, train = typed
    check_in_set(inner, outer, highest_double)
    if train is None or (train != "M" and train >= seats):
        raise InputError(f"the train of {quote(text)} must be M, or a seat from 0 to {seats - 1}")
    return state.pack_play(train_index(train), inner, outer)
