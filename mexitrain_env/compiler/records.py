"""Records: the named fields of NumPy's structured arrays, which compiled code reads."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Record: TypeAlias = Any  # one element of a structured array; compiled code reads `record.field`
Array: TypeAlias = NDArray[Any]


def record(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    return np.dtype([_field(*field) for field in fields], align=True)


def _field(name: str, kind: Any, shape: int | tuple[int, ...] = ()) -> tuple[Any, ...]:
    # NumPy 1 takes a bare length of 1 to mean a scalar.
    return name, kind, shape if isinstance(shape, tuple) else (shape,)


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
