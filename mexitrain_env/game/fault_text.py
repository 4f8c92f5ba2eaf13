"""Words the faults that compiled code reports."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from ..compiler.records import Array
from ..engine.faults import FAULT_SIZE, MESSAGES, YOUR_TRAIN
from ..engine.state import MEXICAN, pack_play
from .moves import Move, move_from_code, tile_from_code


def new_fault() -> Array:
    return np.zeros(FAULT_SIZE, np.int32)


def int_array(values: Iterable[int]) -> Array:
    """A list as the engine's checks take it."""
    return np.fromiter(values, np.int32)


def tile_codes(tiles: Iterable[tuple[int, int]]) -> Array:
    return int_array(pack_play(0, *tile) for tile in tiles)


def explain(fault: Array, refused: Move | str = "") -> str:
    """The fault's message. `refused` is the move that was asked for."""
    kind, *numbers = fault.tolist()
    deed = str(refused) if str(refused).isalpha() else f"play {refused}"
    message = MESSAGES[kind].replace("{refused}", deed)
    return _PLACE.sub(lambda place: str(_FORMS[place[2]](numbers[int(place[1])])), message)


def _numbers(mask: int) -> str:
    numbers = [number for number in range(mask.bit_length()) if mask >> number & 1]
    return " or ".join(f"{'an' if n in (8, 11, 18) else 'a'} {n}" for n in numbers)


_TRAINS = {MEXICAN: "the Mexican train", YOUR_TRAIN: "your train"}
_PLACE = re.compile(r"\{(\d):?(\w*)\}")
_FORMS: dict[str, Callable[[int], object]] = {
    "": int,
    "tile": tile_from_code,
    "move": move_from_code,
    "train": lambda index: _TRAINS.get(index, f"seat {index}'s train"),
    "numbers": _numbers,
}
