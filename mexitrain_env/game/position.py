"""Positions: read into the engine's arrays, and written back out. See docs/positions.md."""

import contextlib
import dataclasses
import json
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

from ..compiler.records import Record
from ..engine.options import CHOICES, MAX_SEATS, Rules, hand_sizes, most_pips
from ..engine.state import MAX_TILES, UNSTATED, Phase, new_games, pack_play
from ..inputs.errors import InputError, blame, quote
from ..inputs.values import (
    check_bool,
    check_choice,
    check_int,
    check_version,
    list_of,
    read_as,
    tidy_fields,
    tidy_name,
)
from ..knowledge.position import lay_out
from .fault_text import explain, int_array, new_fault, tile_codes
from .moves import (
    Train,
    move_from_code,
    read_code,
    read_tile,
    read_tiles,
    read_train,
    train_index,
)
from .view import Facts, Position
from .view_json import AnyView, Fields

POSITION_FORMAT = "mexitrain-position"
POSITION_VERSION = 1

POSITION_FIELDS: dict[str, type] = (
    {"format": str, "version": int, "rules": dict, "seat": int, "engine": int, "trains": dict}
    | dict.fromkeys(("hand", "hand_sizes", "markers", "open_doubles", "legal_moves"), list)
    | {"phase": str, "has_drawn": bool, "had_turn": list, "mexican_start": int}
    | {"open_ends": dict, "totals": list, "rounds_left": int}
)
PHASES = {"start": Phase.TURN, "after_double": Phase.EXTRA, "building": Phase.BUILDING}
ANY_HAND = 15  # taken to have been dealt, or as near as can be, where no hand is usual


def read_position(kind: type[AnyView], source: object) -> AnyView:
    """The view of the seat to move in a position."""
    fields = _read_fields(source)
    rules = _read_rules(fields.get("rules", {}), len(_listed("hand_sizes", fields["hand_sizes"])))
    highest = rules.highest_double
    fields["engine"] = _read_engine(fields["engine"], highest)
    known = new_games(rules, 1)
    table = known["table"][0]
    _read_table(rules, table, fields)
    totals = _read_standings(rules, known[0], fields)
    hand = tile_codes(read_tiles("hand", fields["hand"], highest))
    plays = int_array(_read_trains(rules, fields))
    start = check_int("mexican_start", fields.get("mexican_start", fields["engine"]), 0, highest)
    open_trains = int_array(_read_open_trains(rules, fields))
    moves = int_array(_read_moves(rules, fields))

    fault = new_fault()
    if lay_out(known, hand, plays, start, open_trains, moves, fault):
        raise InputError(explain(fault))
    rules = dataclasses.replace(rules, doubles=CHOICES["doubles"][table["rules"]["doubles"]])
    unused_totals = totals if any(totals) and not known["sheet"]["totals"].any() else ()
    position = Position(tuple(map(move_from_code, plays.tolist())), start, unused_totals)
    return kind(rules, int(table["seat"]), known, (), (), (), (), position)


def _read_fields(source: object) -> Fields:
    if isinstance(source, Mapping) and isinstance(source.get("version"), int):
        check_version("position", source["version"], POSITION_VERSION)
    fields = tidy_fields(source, POSITION_FIELDS, "position field")
    fields = {name: value for name, value in fields.items() if value is not None}
    check_choice("format", fields.get("format", POSITION_FORMAT), [POSITION_FORMAT])
    check_version("position", fields.get("version", POSITION_VERSION), POSITION_VERSION)
    for name in ("seat", "engine", "hand", "hand_sizes"):
        if name not in fields:
            raise InputError(f"the position lacks {name}")
    return fields


def _read_rules(given: Any, seats: int) -> Rules:
    """The rules for this many seats. A position needs no `hand_size`, even where none is usual."""
    if not 2 <= seats <= MAX_SEATS:
        raise InputError(f"hand_sizes must have 2 to {MAX_SEATS} entries, not {seats}")
    if isinstance(given, str):
        given = {"preset": given}
    elif isinstance(given, Mapping):
        given = {name: value for name, value in given.items() if value is not None}
    highest = Rules.from_dict(given, num_players=seats, hand_size=2).highest_double
    usual, largest = hand_sizes(seats, highest)
    stated = {tidy_name(name): value for name, value in given.items()}
    return Rules.from_dict(
        {"num_players": seats, "hand_size": usual or min(largest, ANY_HAND)} | stated
    )


def _read_engine(typed: object, highest: int) -> int:
    """Its number, given alone or as the double."""
    with contextlib.suppress(InputError):
        if (tile := read_tile(typed)).is_double:
            typed = tile.high
    return check_int("engine", typed, 0, highest)


def _read_standings(rules: Rules, game: Record, fields: Fields) -> tuple[int, ...]:
    """Enter the rounds left and the totals, and return those."""
    seats = rules.num_players
    left = UNSTATED if "totals" in fields else 0  # with neither, it is a round played alone
    if "rounds_left" in fields:
        left = check_int("rounds_left", fields["rounds_left"], 0, rules.rounds - 1)
    game["table"]["rounds_left"] = left
    most = rules.rounds * most_pips(rules)
    totals = _read_numbers("totals", fields.get("totals", [0] * seats), most, seats)
    game["sheet"]["totals"][:seats] = totals
    return tuple(totals)


def _read_table(rules: Rules, table: Record, fields: Fields) -> None:
    seats = rules.num_players
    table["seat"] = check_int("seat", fields["seat"], 0, seats - 1)
    table["engine"] = fields["engine"]
    sizes = _read_numbers("hand_sizes", fields["hand_sizes"], MAX_TILES, seats)
    table["hand_sizes"][:seats] = sizes
    table["markers"] = _read_mask("markers", fields.get("markers", []), seats - 1)
    for train, ends in _by_train("open_ends", fields, seats).items():
        name = f"open_ends of train {train}"
        table["ends"][train_index(train)] = mask = _read_mask(name, ends, rules.highest_double)
        if not mask:
            raise InputError(f"{name} is empty; to close a train, leave it out of legal_moves")
    table["had_turn"] = table["phase"] = table["has_drawn"] = UNSTATED
    if "had_turn" in fields:
        table["had_turn"] = _read_mask("had_turn", fields["had_turn"], seats - 1)
    if "phase" in fields:
        phase = tidy_name(fields["phase"]) if isinstance(fields["phase"], str) else fields["phase"]
        table["phase"] = PHASES[check_choice("phase", phase, PHASES)]
    if "has_drawn" in fields:
        table["has_drawn"] = check_bool("has_drawn", fields["has_drawn"])


def _listed(name: str, value: object, length: int | None = None) -> Sequence[object]:
    """A list, which may be typed as one number, or as a line such as "2, 15"."""
    if isinstance(value, str):
        value = value.replace(",", " ").replace(";", " ").split()
    alone = isinstance(value, numbers.Real) and not isinstance(value, bool)
    items = list_of(name, [value] if alone else value, length)
    return [read_as(int, item) for item in items]


def _read_numbers(name: str, value: object, highest: int, length: int | None = None) -> list[int]:
    return [check_int(f"each of {name}", n, 0, highest) for n in _listed(name, value, length)]


def _read_mask(name: str, value: object, highest: int) -> int:
    return sum(1 << number for number in set(_read_numbers(name, value, highest)))


def _by_train(name: str, fields: Fields, seats: int) -> dict[Train, object]:
    given = fields.get(name, {})
    found = {}
    if not isinstance(given, Mapping):
        raise InputError(f'{name} must be a table, as {{"0": [...]}}, not {quote(given)}')
    for key, value in given.items():
        with blame(name):
            train = read_train(key, seats)
            if train in found:
                raise InputError(f"train {train} is given twice")
        found[train] = value
    return {t: found[t] for t in sorted(found, key=train_index) if found[t] is not None}


def _read_trains(rules: Rules, fields: Fields) -> list[int]:
    plays = []
    for train, tiles in _by_train("trains", fields, rules.num_players).items():
        halves = read_tiles(f"train {train}", tiles, rules.highest_double)
        from_engine = halves[:1] == [(fields["engine"],) * 2]
        plays += [pack_play(train_index(train), *tile) for tile in halves[from_engine:]]
    return plays


def _read_open_trains(rules: Rules, fields: Fields) -> list[int]:
    if "open_doubles" not in fields:
        return [UNSTATED]
    listed = _listed("open_doubles", fields["open_doubles"])
    with blame("open_doubles"):
        return [train_index(read_train(train, rules.num_players)) for train in listed]


def _read_moves(rules: Rules, fields: Fields) -> list[int]:
    if "legal_moves" not in fields:
        return []
    listed = _listed("legal_moves", fields["legal_moves"])
    if not listed:
        raise InputError('legal_moves is empty; a seat that can do nothing has ["pass"]')
    with blame("legal_moves"):
        return [read_code(str(move), rules.num_players, rules.highest_double) for move in listed]


def write_position(view: Facts, position: Position) -> str:
    """The JSON of a view that was read from a position, with what was inferred of the turn."""
    table = view._table
    phases = {int(phase): name for name, phase in PHASES.items()}
    trains: dict[str, list[str]] = {str(train): [] for train in view.open_ends}
    for play in position.plays:
        trains.setdefault(str(play.train), []).append(f"{play.inner}-{play.outer}")
    starts = [play.inner for play in position.plays if play.train == "M"]
    ends = {str(train): each for train, each in view.open_ends.items()}
    fields = {
        "format": POSITION_FORMAT,
        "version": POSITION_VERSION,
        "rules": view.rules.to_dict(),
        "seat": view.seat,
        "engine": view.engine,
        "hand": list(map(str, view.hand)),
        "trains": trains,
        "mexican_start": (starts or ends.get("M") or [position.mexican_start])[0],
        "open_ends": ends,
        "hand_sizes": view.hand_sizes,
        "markers": sorted(view.markers),
        "open_doubles": [str(train) for train, _ in view.open_doubles],
        "legal_moves": list(map(str, view.legal_moves)),
        "phase": phases.get(int(table["phase"]), "start"),
        "has_drawn": bool(table["has_drawn"]),
        "had_turn": [s for s in range(view.rules.num_players) if table["had_turn"] >> s & 1],
        "totals": view.totals,
        "rounds_left": None if position.unused_totals else view.rounds_left,
    }
    return json.dumps(fields, separators=(",", ":"))
