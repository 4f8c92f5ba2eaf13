"""A view as plain text, for the `ansi` and `human` render modes."""

import textwrap

from ..game import View
from ..moves import Train

WIDTH = 80
_RECENT_MOVES = 4
_COLUMNS = "{:2}{:<8}{:>5}{:>7}  {:<8}{:>4}  "


def render_text(view: View, *, show_hand: bool = True) -> str:
    """The table as `view.seat` sees it, in 80 columns of ASCII."""
    status = "round over" if view.over else f"seat {view.to_move} to move"
    engine = f"{view.engine}-{view.engine}"
    lines = [
        f"Round {view.round}, engine {engine}, boneyard {view.boneyard_size}, {status}",
        _COLUMNS.format("", "train", "tiles", "total", "marker", "end") + "laid",
    ]
    for train, plays in view.trains.items():
        lines += _train_lines(view, train, [f"{play.inner}-{play.outer}" for play in plays])
    lines += _listing("Open doubles", [f"{n}-{n}@{train}" for train, n in view.open_doubles])
    recent = view.history[-_RECENT_MOVES:]
    lines += _listing("Last moves", [f"{seat}:{move}" for seat, move in recent])
    if show_hand:
        lines += _listing(f"Hand of seat {view.seat}", [*map(str, view.hand)] or ["empty"])
        lines += _listing("Legal moves", [*map(str, view.legal_moves)])
    return "\n".join(lines)


def _train_lines(view: View, train: Train, tiles: list[str]) -> list[str]:
    first_end, *other_ends = view.open_ends[train]
    if train == "M":
        row = _COLUMNS.format("", "Mexican", "", "", "", first_end)
    else:
        row = _COLUMNS.format(
            ">" if train == view.to_move and not view.over else "",
            f"seat {train}",
            view.hand_sizes[train],
            view.totals[train],
            "marker" if train in view.markers else "",
            first_end,
        )
    laid = " ".join(tiles)
    if len(row) + len(laid) > WIDTH:  # the newest tiles matter most
        laid = "... " + laid[len(row) + len("...") - WIDTH :].partition(" ")[2]
    return [(row + laid).rstrip(), *_listing("    also ends in", [*map(str, other_ends)])]


def _listing(label: str, items: list[str]) -> list[str]:
    return textwrap.wrap(
        " ".join(items),
        WIDTH,
        initial_indent=f"{label}: ",
        subsequent_indent=" " * (len(label) + 2),
        break_on_hyphens=False,
    )
