"""The move features: a module for each version, and the registry of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba.extending import overload

from ..compiler.records import Array, Record, feature_names
from .critic import SECRETS
from .v1 import describe as v1
from .v1 import layout as v1_layout
from .v2 import describe as v2
from .v2 import layout as v2_layout


class Features(NamedTuple):
    """One version. Saved policies name theirs, so a released version never changes."""

    position: np.dtype[np.void]
    move: np.dtype[np.void]
    describe: Callable[..., None]
    bound: float = 100.0  # no feature is further from 0
    secrets_size: int = SECRETS.itemsize // 4  # how many more inputs the stock critic has

    @property
    def position_names(self) -> tuple[str, ...]:
        return feature_names(self.position)

    @property
    def move_names(self) -> tuple[str, ...]:
        return feature_names(self.move)

    @property
    def position_size(self) -> int:
        return self.position.itemsize // 4

    @property
    def move_size(self) -> int:
        return self.move.itemsize // 4


FEATURES = {
    "v1": Features(v1_layout.POSITION, v1_layout.MOVE, v1.describe),
    "v2": Features(v2_layout.POSITION, v2_layout.MOVE, v2.describe),
}
DEFAULT_FEATURES = "v1"


def describe(game: Record, seat: int, codes: Array, position: Record, moves: Array) -> None:
    """Describe a decision, in the version whose records these are. Compiled code may call it."""
    _version_of(position.dtype).describe(game, seat, codes, position, moves)


def _version_of(position: np.dtype[np.void]) -> Features:
    return next(features for features in FEATURES.values() if features.position == position)


@overload(describe, inline="always")
def _describe(
    game: Record, seat: int, codes: Array, position: Record, moves: Array
) -> Callable[..., None]:
    chosen = _version_of(position.dtype).describe

    def call(game: Record, seat: int, codes: Array, position: Record, moves: Array) -> None:
        chosen(game, seat, codes, position, moves)

    return call
