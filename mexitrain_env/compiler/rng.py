"""Random numbers that are the same on every machine (SplitMix64)."""

import numpy as np

from .jit import jit

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@jit
def _scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@jit
def child_seed(seed: np.uint64, index: int) -> np.uint64:
    """The `index`th seed derived from `seed`. Neighbouring seeds have unrelated children."""
    return _scramble(_scramble(np.uint64(seed) + _STRIDE) + np.uint64(index + 1) * _STRIDE)


@jit
def random_below(state: np.uint64, bound: int) -> tuple[np.uint64, int]:
    """The stream's next state, and a number from 0 to `bound` - 1."""
    state = np.uint64(state) + _STRIDE
    fraction = _scramble(state) >> np.uint64(24)
    return state, int(np.int64(fraction * np.uint64(bound) >> np.uint64(40)))
