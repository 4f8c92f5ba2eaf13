"""What search needs of a maths library, in steps that every processor rounds alike."""

from mexitrain_env.compiler.jit import jit

_LIMIT = 100.0  # so that a product of several results is still a number
_HALVINGS = 10


@jit
def exp(x: float) -> float:
    """Within a millionth of `math.exp(x)`, for an `x` from -30 to 30."""
    y = min(max(x, -_LIMIT), _LIMIT) / (1 << _HALVINGS)
    result = 1 + y * (1 + y / 2 * (1 + y / 3 * (1 + y / 4)))
    for _ in range(_HALVINGS):
        result *= result
    return result
