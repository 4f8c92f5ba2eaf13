"""What every version of the features is made of: records of named float32 columns."""

from typing import Any

import numpy as np

from .._compiler.records import record

FEATURE_BOUND = 100.0  # no feature is further from 0
PER_TILE = 1 / 5
PER_PIP = 1 / 50


def floats(*names: str | tuple[str, np.dtype[Any]]) -> np.dtype[Any]:
    """A record of float32 fields and of other such records."""
    return record(*((name, "f4") if isinstance(name, str) else name for name in names))
