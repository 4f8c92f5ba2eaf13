"""Results as one HTML page that needs no other file and runs no script."""

import base64
import html
import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from mexitrain_env import Rules

from ..formats.text import LONGEST_MESSAGE, printable
from .runner import versions
from .summaries import Cells, describe_run, head_to_head_rows, ranked_names, standings_rows
from .tournament import Tournament

_INK, _MUTED, _AHEAD, _BEHIND = "#1f2933", "#7b8794", "#1b7f79", "#c8553d"
_LONGEST_LABEL = 28

_STYLE = f"""
body {{ font: 15px/1.5 system-ui, sans-serif; color: {_INK}; background: #fff;
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }}
h1 {{ margin-bottom: 0 }} h2 {{ margin: 2rem 0 0 }} p {{ color: #52606d; margin-top: .25rem }}
img {{ width: 100%; min-width: 40rem; margin-top: 1rem }} .wide {{ overflow-x: auto }}
table {{ border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }}
th, td {{ padding: .4rem .7rem; border-bottom: 1px solid #e4e7eb; text-align: right;
         white-space: nowrap }}
th:first-child {{ text-align: left; white-space: normal; min-width: 9rem }}
thead th {{ border-bottom: 2px solid {_INK} }} tbody th {{ font-weight: 500 }}
"""


def tournament_html(result: Tournament, interrupted: bool = False) -> bytes:
    faults = "".join(f"<li>{escaped(fault)}</li>" for fault in result.faults)
    body = f"""<p>{"Interrupted after " * interrupted}{escaped(describe_run(result))}.</p>
<h2>Standings</h2>
<p>A rating is how many pips a round an agent scores below the average entrant. Each ± is a 95%
interval, bootstrapped over deals. An even share of the matches is {result.even_share:.1%}.</p>
{table(standings_rows(result))}
{chart("Ratings and matches won", len(result.standings), lambda figure: _plot(figure, result))}
<h2>Head to head</h2>
<p>In pips a round, at the tables where both sat. A cell is shaded if its interval excludes 0.</p>
{table(head_to_head_rows(result), _shades(result))}
{f"<h2>First fault of each agent</h2><ul>{faults}</ul>" if faults else ""}"""
    hashes = {standing.name: standing.sha256 for standing in result.standings}
    return page("Mexican Train tournament", body, result.rules, hashes)


def page(title: str, body: str, rules: Rules, hashes: dict[str, str | None]) -> bytes:
    settings = rules.to_dict() | versions()
    settings |= {f"SHA-256 of {name}": digest for name, digest in hashes.items() if digest}
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escaped(title)}</title>
<style>{_STYLE}</style>
<h1>{escaped(title)}</h1>
{body}
<h2>Settings</h2>
<p>{" · ".join(escaped(f"{name}: {value}") for name, value in settings.items())}</p>
</html>
""".encode()


def escaped(words: str) -> str:
    return html.escape(printable(words, LONGEST_MESSAGE))


def table(rows: Cells, shades: dict[tuple[int, int], str] | None = None) -> str:
    heading = "".join(f'<th scope="col">{escaped(cell)}</th>' for cell in rows[0])
    body = ""
    for row, (name, *cells) in enumerate(rows[1:]):
        body += f'<tr><th scope="row">{escaped(name)}</th>'
        for column, cell in enumerate(cells):
            body += f"<td{(shades or {}).get((row, column), '')}>{escaped(cell)}</td>"
        body += "</tr>\n"
    return f'<div class="wide"><table><thead><tr>{heading}</tr></thead>\n{body}</table></div>'


def _shades(result: Tournament) -> dict[tuple[int, int], str]:
    leads = np.nan_to_num(result.head_to_head)
    shades = {}
    for row, column in np.argwhere(abs(leads) > result.head_to_head_ci).tolist():
        opacity = int(24 + 100 * abs(leads[row, column]) / abs(leads).max())
        colour = _AHEAD if leads[row, column] > 0 else _BEHIND
        shades[row, column] = f' style="background: {colour}{opacity:02x}"'
    return shades


def _plot(figure: Figure, result: Tournament) -> None:
    labels = [
        name if len(name) <= _LONGEST_LABEL else f"{name[:12]}…{name[13 - _LONGEST_LABEL :]}"
        for name in ranked_names(result)
    ]
    ratings, wins = figure.subplots(1, 2, sharey=True)
    bars(ratings, [(s.rating, s.rating_ci) for s in result.standings], 0, (-np.inf, np.inf))
    rates = [(s.match_win_rate, s.match_win_ci) for s in result.standings]
    bars(wins, rates, result.even_share, (0, 1))
    wins.set_xlim(0, min(wins.get_xlim()[1], 1))
    ratings.set_title("Rating, pips a round", loc="left", fontsize=11)
    wins.set_title("Matches won, against the even share", loc="left", fontsize=11)
    wins.xaxis.set_major_formatter(PercentFormatter(1))
    ratings.set_yticks(range(len(labels)), labels)
    ratings.invert_yaxis()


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
    colours = [_AHEAD if better * (value - even) > 0 else _BEHIND for value in values]
    axes.barh(range(len(values)), values - even, 0.6, even, xerr=reach, color=colours, capsize=3)
    axes.use_sticky_edges = False
    axes.axvline(even, color=_MUTED, linewidth=1)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
