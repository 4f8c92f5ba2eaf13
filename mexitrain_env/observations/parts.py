"""The kinds of observation by name, and the arrays that one is made of."""

from typing import NamedTuple, TypeAlias

import numpy as np

from ..compiler.records import Array
from ..inputs.errors import InputError
from ..inputs.values import check_choice, is_list

OBSERVATIONS = ("flat", "moves", "tiles", "history")

Observation: TypeAlias = dict[str, Array]


class Part(NamedTuple):
    """One array. If `per_move`, it has a row of this shape for each legal move, then zeros."""

    shape: tuple[int, ...]
    dtype: type[np.integer] | type[np.floating]
    low: float | Array
    high: float | Array
    per_move: bool = False


def read_kinds(observation: object) -> tuple[str, ...]:
    """An `observation=` argument, which is one name or several, in the order of OBSERVATIONS."""
    given = observation if is_list(observation) and observation else [observation]
    names = {check_choice("observation", name, OBSERVATIONS) for name in given}
    if "flat" in names and len(names) > 1:
        raise InputError("observation 'flat' has its own actions, so it cannot go with another")
    return tuple(name for name in OBSERVATIONS if name in names)
