"""What every version of the features is made of: records of named float32 columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..state import record

FEATURE_BOUND = 100.0  # no feature is further from 0
PER_TILE = 1 / 5
PER_PIP = 1 / 50


def floats(*names: str | tuple[str, np.dtype[Any]]) -> np.dtype[Any]:
    """A record of float32 fields and of other such records."""
    return record(*((name, "f4") if isinstance(name, str) else name for name in names))


def feature_names(layout: np.dtype[Any]) -> tuple[str, ...]:
    """The name of each column, dotted where records nest."""
    return tuple(_leaves(layout, ""))


def _leaves(layout: np.dtype[Any], prefix: str) -> Iterator[str]:
    for name in layout.names or ():
        if layout[name].names:
            yield from _leaves(layout[name], f"{prefix}{name}.")
        else:
            yield prefix + name
