"""Advice for someone at a real table: on a hand alone, or on a whole position."""

from mexitrain_env import InputError, Move, Tile, View
from mexitrain_env.engine.options import MAX_DOUBLE
from mexitrain_env.game.moves import read_tiles
from mexitrain_env.game.view import require_turn
from mexitrain_env.inputs.errors import blame
from mexitrain_env.inputs.files import PathLike, read_fields
from mexitrain_env.inputs.values import check_int

from ...players.search.search import Cost, master
from ...players.shipped import champion

USUAL_START = 12


def advise_hand(typed: str, start: int | None) -> list[str]:
    tiles = read_tiles("--hand", typed, MAX_DOUBLE)
    if not tiles:
        raise InputError('--hand has no tiles; write them as "12-5 5-3 9-9"')
    # Any table will do that has the largest set, and an engine that is not in this hand.
    engine = next((n for n in range(MAX_DOUBLE + 1) if (n, n) not in tiles), 0)
    table = {"rules": {"highest_double": MAX_DOUBLE}, "seat": 0, "engine": engine}
    view = View.from_position(table | {"hand": typed, "hand_sizes": [len(tiles), 0]})
    return _train_lines(view, USUAL_START if start is None else start)


def advise_position(path: PathLike, start: int | None) -> list[str]:
    fields = read_fields(path)
    with blame(path):
        view = View.from_json(fields) if "history" in fields else View.from_position(fields)
        require_turn(view)
    odds = dict(champion().rank(view))
    costs = master().costs(view)
    note = "Pips lost are averages over likely hidden hands, with 95% intervals."
    return [
        f"{'move':10}{'champion':>8}  {'pips lost' if costs else ''}".rstrip(),
        *(_move_line(move, odds[move], costs.get(move), view.seat) for move in costs or odds),
        "A percentage is the champion's preference for a move, not a chance to win.",
        note if costs else f"These moves cannot be played out: {master().why_no_costs(view)}.",
        "",
        *_train_lines(view, start),
    ]


def _move_line(move: Move, odds: float, cost: Cost | None, seat: int) -> str:
    named = {None: "", "M": "on the Mexican train", seat: "on your train"}
    place = named.get(move.train, f"on seat {move.train}'s train")
    return f"{move!s:10}{odds:8.0%}  {cost or ''!s:12}{place}".rstrip()


def _train_lines(view: View, start: int | None) -> list[str]:
    if start is not None:
        check_int("--from", start, 0, view.rules.highest_double)
    train = view.best_train(start)
    laid = [move.tile for move in train if move.tile]
    spares = [tile for tile in view.hand if tile not in laid]
    ends = " or ".join(map(str, view.open_ends[view.seat] if start is None else [start]))
    texts = [f"{move.inner}-{move.outer}" for move in train]
    return [
        f"Best train from {train[0].inner if train else ends}: {_listed(texts, laid)}",
        f"Spare tiles: {_listed(list(map(str, spares)), spares)}",
    ]


def _listed(texts: list[str], tiles: list[Tile]) -> str:
    if not tiles:
        return "none"
    pips = sum(tile.pips for tile in tiles)
    return f"{' '.join(texts)}  ({_counted(len(tiles), 'tile')}, {_counted(pips, 'pip')})"


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
