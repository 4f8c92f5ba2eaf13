"""Records: the named fields of NumPy's structured arrays, which compiled code reads."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Record: TypeAlias = Any  # one element of a structured array; compiled code reads `record.field`
Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = int | tuple[int, ...]


def record(*fields: tuple[str, DTypeLike] | tuple[str, DTypeLike, Shape]) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


def floats(*names: str | tuple[str, np.dtype[np.void]]) -> np.dtype[np.void]:
    """A record of float32 fields and of other such records."""
    return record(*((name, "f4") if isinstance(name, str) else name for name in names))


def feature_names(layout: np.dtype[np.void]) -> tuple[str, ...]:
    """The name of each column, dotted where records nest."""
    return tuple(_leaves(layout, ""))


def _leaves(layout: np.dtype[np.void], prefix: str) -> Iterator[str]:
    for name in layout.names or ():
        if layout[name].names:
            yield from _leaves(layout[name], f"{prefix}{name}.")
        else:
            yield prefix + name
