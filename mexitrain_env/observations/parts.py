"""The kinds of observation by name, and the arrays that one is made of."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from ..compiler.records import Array
from ..inputs.errors import InputError
from ..inputs.values import check_choice

OBSERVATIONS = ("flat", "moves", "tiles", "history")

Observation: TypeAlias = dict[str, Array]


class Part(NamedTuple):
    """One array. If `per_move`, it has a row of this shape for each legal move, then zeros."""

    shape: tuple[int, ...]
    dtype: Any
    low: Any
    high: Any
    per_move: bool = False


def read_kinds(observation: Any) -> tuple[str, ...]:
    """An `observation=` argument, which is one name or several, in the order of OBSERVATIONS."""
    several = isinstance(observation, Sequence) and not isinstance(observation, str) and observation
    names = {
        check_choice("observation", name, OBSERVATIONS)
        for name in (observation if several else [observation])
    }
    if "flat" in names and len(names) > 1:
        raise InputError("observation 'flat' has its own actions, so it cannot go with another")
    return tuple(name for name in OBSERVATIONS if name in names)
