"""Sets of tiles, by the code of a tile or of any play of it."""

from ..compiler.intrinsics import count_bits
from ..compiler.jit import jit
from ..compiler.records import Array, record
from ..engine.state import NUMBERS, unpack_play

TILE_SET = record(("tiles", "i4", NUMBERS))


@jit
def has_tile(tiles: Array, code: int) -> bool:
    _, a, b = unpack_play(code)
    return tiles[a] >> b & 1 != 0


@jit
def add_tile(tiles: Array, code: int) -> None:
    _, a, b = unpack_play(code)
    tiles[a] |= 1 << b
    tiles[b] |= 1 << a


@jit
def remove_tile(tiles: Array, code: int) -> None:
    _, a, b = unpack_play(code)
    tiles[a] &= ~(1 << b)
    tiles[b] &= ~(1 << a)


@jit
def count_tiles(tiles: Array) -> int:
    count = 0
    for high in range(NUMBERS):
        count += count_bits(tiles[high] & (2 << high) - 1)
    return count
