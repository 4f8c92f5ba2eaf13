"""Means and their 95% intervals."""

import dataclasses
import math
from typing import Any

from mexitrain_env.compiler.records import Array

_Z = 1.959963984540054
_FEW_DEGREES = {1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764, 5: 2.5706}


def t_quantile(degrees: int) -> float:
    """The 97.5th percentile of Student's t (Abramowitz and Stegun, 26.7.5)."""
    terms = (
        _Z,
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
        (79 * _Z**9 + 776 * _Z**7 + 1482 * _Z**5 - 1920 * _Z**3 - 945 * _Z) / 92160,
    )
    return _FEW_DEGREES.get(degrees) or sum(t / degrees**power for power, t in enumerate(terms))


@dataclasses.dataclass
class Mean:
    """The mean of whole-number samples, over `unit`. Exact, so batching cannot change it."""

    unit: int
    count: int = 0
    total: int = 0
    squares: int = 0

    def add(self, samples: Array) -> None:
        for sample in samples.tolist():
            self.count += 1
            self.total += sample
            self.squares += sample * sample

    @property
    def value(self) -> float:
        return self.total / (self.count * self.unit)

    @property
    def squared_deviations(self) -> float:
        return (self.count * self.squares - self.total**2) / (self.count * self.unit**2)

    @property
    def half_width(self) -> float:
        if self.count < 2:
            return math.inf
        error = math.sqrt(self.squared_deviations / (self.count - 1) / self.count)
        return t_quantile(self.count - 1) * error


class Rate(Mean):
    """A mean from 0 to 1."""

    @property
    def half_width(self) -> float:
        return rate_width(self.value, super().half_width, self.count)


def rate_width(rate: float, half_width: float, samples: int) -> float:
    """The half-width for a rate, given that of Student's t, which is too narrow for a rare one.

    A sample with too few events also shows too little spread. Wilson's interval allows for that.
    It is lopsided, and we report one figure, so this is its longer side.
    """
    if rate in (0, 1):  # what has never happened may yet be this common (Clopper and Pearson)
        return 1 - 0.025 ** (1 / samples)
    if half_width >= 1:
        return 1.0
    # z squared, over the number of independent trials that would have shown this spread.
    pull = half_width**2 / (rate * (1 - rate))
    wilson = (abs(0.5 - rate) * pull + math.hypot(half_width, pull / 2)) / (1 + pull)
    return max(half_width, wilson)


def interval_name(figure: str) -> str:
    return f"{figure.removesuffix('_rate')}_ci"


def for_json(value: Any) -> Any:
    """`value` with null for each figure that too few deals leave unknown: JSON has no infinity."""
    if isinstance(value, dict):
        return {key: for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [for_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def with_interval(value: float, half_width: float, style: str) -> str:
    """`+3.41 ± 0.30`, for `style` "+.2f"."""
    if math.isnan(value):
        return ""
    spread = format(half_width, style.lstrip("+")) if math.isfinite(half_width) else "?"
    return f"{value:{style}} ± {spread}"
