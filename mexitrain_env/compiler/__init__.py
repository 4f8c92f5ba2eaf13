"""The compiler's kit: `jit`, its cache, and what Numba lacks. It knows nothing of dominoes."""
