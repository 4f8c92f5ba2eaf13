"""The arrays that an observation is made of."""

from typing import Any, NamedTuple, TypeAlias

from ..._engine.state import Array

OBSERVATIONS = ("flat", "moves")

Observation: TypeAlias = dict[str, Array]


class Part(NamedTuple):
    """One array. If `per_move`, it has a row of this shape for each legal move, then zeros."""

    shape: tuple[int, ...]
    dtype: Any
    low: Any
    high: Any
    per_move: bool = False
