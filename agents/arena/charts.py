"""Bar charts for an HTML report."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .report import AHEAD, BEHIND, MUTED


def chart(subject: str, rows: int, draw: Callable[[Figure], None]) -> str:
    """An image of what `draw` puts in a figure that is high enough for so many bars."""
    # The browser sets the names, so any script shows and `$` starts no formula.
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False}
    with matplotlib.rc_context(style | {"text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, picture = Figure(figsize=(9, 1 + 0.36 * rows), layout="constrained"), io.BytesIO()
        draw(figure)
        figure.savefig(picture, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"
    return f'<div class="wide"><img alt="{subject}, with 95% intervals"\nsrc="{source}"></div>'


def bars(
    axes: Axes,
    estimates: list[tuple[float, float]],
    even: float,
    possible: tuple[float, float],
    better: int = 1,
) -> None:
    """A bar from `even` to each value. An interval stops at what is `possible`, if it is known.

    `better` is the sign of the good side.
    """
    values, widths = np.nan_to_num(np.array(estimates).T, nan=np.nan, posinf=np.nan)
    reach = abs(np.clip([values - widths, values + widths], *possible) - values)
    values = np.nan_to_num(values, nan=even)
    colours = [AHEAD if better * (value - even) > 0 else BEHIND for value in values]
    axes.barh(range(len(values)), values - even, 0.6, even, xerr=reach, color=colours, capsize=3)
    axes.use_sticky_edges = False
    axes.axvline(even, color=MUTED, linewidth=1)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
