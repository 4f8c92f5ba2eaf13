"""Positions: read into the engine's arrays, and written back out. See docs/positions.md."""

import contextlib
import dataclasses
import json
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..compiler.records import Array, Record
from ..engine.options import CHOICES, MAX_SEATS, Rules, hand_sizes, most_pips, write_rules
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
from .fault_text import explain, int_array, new_fault
from .moves import (
    Move,
    Train,
    move_from_code,
    read_code,
    read_tile,
    read_tiles,
    read_train,
    train_index,
)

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


class Position(NamedTuple):
    """What a position says that the engine's table does not keep."""

    plays: tuple[Move, ...]
    mexican_start: int


def read_position(source: Any) -> tuple[Rules, int, Array, Position]:
    """The rules, the seat to move, the engine's array of one game, and the rest."""
    fields = _read_fields(source)
    rules = _read_rules(fields.get("rules", {}), len(_listed("hand_sizes", fields["hand_sizes"])))
    fields["engine"] = _read_engine(fields["engine"], rules.highest_double)
    known, fault = new_games(rules, 1), new_fault()
    _read_table(rules, known[0], fields)
    highest, seats = rules.highest_double, rules.num_players
    hand = int_array(pack_play(0, *tile) for tile in read_tiles("hand", fields["hand"], highest))
    plays = int_array(_read_trains(rules, fields))
    start = check_int("mexican_start", fields.get("mexican_start", fields["engine"]), 0, highest)
    open_trains, moves = [UNSTATED], []
    if "open_doubles" in fields:
        listed = _listed("open_doubles", fields["open_doubles"])
        with blame("open_doubles"):
            open_trains = [train_index(read_train(train, seats)) for train in listed]
    if "legal_moves" in fields:
        listed = _listed("legal_moves", fields["legal_moves"])
        if not listed:
            raise InputError('legal_moves is empty; a seat that can do nothing has ["pass"]')
        with blame("legal_moves"):
            moves = [read_code(str(move), seats, highest) for move in listed]

    if lay_out(known, hand, plays, start, int_array(open_trains), int_array(moves), fault):
        raise InputError(explain(fault))
    table = known["table"][0]
    rules = dataclasses.replace(rules, doubles=CHOICES["doubles"][table["rules"]["doubles"]])
    laid = Position(tuple(map(move_from_code, plays.tolist())), start)
    return rules, int(table["seat"]), known, laid


def _read_fields(source: Any) -> dict[str, Any]:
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


def _read_engine(typed: Any, highest: int) -> int:
    """Its number, given alone or as the double."""
    with contextlib.suppress(InputError):
        if (tile := read_tile(typed)).is_double:
            typed = tile.high
    return check_int("engine", typed, 0, highest)


def _read_table(rules: Rules, game: Record, fields: dict[str, Any]) -> None:
    table, seats, last_round = game["table"], rules.num_players, rules.rounds - 1
    table["seat"] = check_int("seat", fields["seat"], 0, seats - 1)
    table["engine"] = engine = fields["engine"]
    left = check_int("rounds_left", fields.get("rounds_left", 0), 0, last_round)
    table["rounds_left"] = left
    table["round"] = min(rules.highest_double - engine, last_round - left)
    sizes, totals = fields["hand_sizes"], fields.get("totals", [0] * seats)
    table["hand_sizes"][:seats] = _read_numbers("hand_sizes", sizes, MAX_TILES, seats)
    most = rules.rounds * most_pips(rules)
    game["sheet"]["totals"][:seats] = _read_numbers("totals", totals, most, seats)
    for name, absent in (("markers", 0), ("had_turn", UNSTATED)):
        table[name] = _read_mask(name, fields[name], seats - 1) if name in fields else absent
    for train, ends in _by_train("open_ends", fields, seats).items():
        name = f"open_ends of train {train}"
        table["ends"][train_index(train)] = mask = _read_mask(name, ends, rules.highest_double)
        if not mask:
            raise InputError(f"{name} is empty; to close a train, leave it out of legal_moves")
    table["phase"] = table["has_drawn"] = UNSTATED
    if "phase" in fields:
        phase = tidy_name(fields["phase"]) if isinstance(fields["phase"], str) else fields["phase"]
        table["phase"] = PHASES[check_choice("phase", phase, PHASES)]
    if "has_drawn" in fields:
        table["has_drawn"] = check_bool("has_drawn", fields["has_drawn"])


def _listed(name: str, value: Any, length: int | None = None) -> Sequence[Any]:
    """A list, which may be typed as one number, or as a line such as "2, 15"."""
    if isinstance(value, str):
        value = value.replace(",", " ").replace(";", " ").split()
    alone = isinstance(value, numbers.Real) and not isinstance(value, bool)
    items = list_of(name, [value] if alone else value, length)
    return [read_as(int, item) for item in items]


def _read_numbers(name: str, value: Any, highest: int, length: int | None = None) -> list[int]:
    return [check_int(f"each of {name}", n, 0, highest) for n in _listed(name, value, length)]


def _read_mask(name: str, value: Any, highest: int) -> int:
    return sum(1 << number for number in set(_read_numbers(name, value, highest)))


def _by_train(name: str, fields: dict[str, Any], seats: int) -> dict[Train, Any]:
    given, found = fields.get(name, {}), {}
    if not isinstance(given, Mapping):
        raise InputError(f'{name} must be a table, as {{"0": [...]}}, not {quote(given)}')
    for key, value in given.items():
        with blame(name):
            train = read_train(key, seats)
            if train in found:
                raise InputError(f"train {train} is given twice")
        found[train] = value
    return {t: found[t] for t in sorted(found, key=train_index) if found[t] is not None}


def _read_trains(rules: Rules, fields: dict[str, Any]) -> list[int]:
    plays = []
    for train, tiles in _by_train("trains", fields, rules.num_players).items():
        halves = read_tiles(f"train {train}", tiles, rules.highest_double)
        from_engine = halves[:1] == [(fields["engine"],) * 2]
        plays += [pack_play(train_index(train), *tile) for tile in halves[from_engine:]]
    return plays


def write_position(view: Any, position: Position) -> str:
    """The JSON of a view that was read from a position, with what was inferred of the turn."""
    table, phases = view._table, {int(phase): name for name, phase in PHASES.items()}
    trains: dict[str, list[str]] = {str(train): [] for train in view.open_ends}
    for play in position.plays:
        trains.setdefault(str(play.train), []).append(f"{play.inner}-{play.outer}")
    starts = [play.inner for play in position.plays if play.train == "M"]
    ends = {str(train): each for train, each in view.open_ends.items()}
    fields = {
        "format": POSITION_FORMAT,
        "version": POSITION_VERSION,
        "rules": write_rules(view.rules),
        "seat": view.seat,
        "engine": view.engine,
        "hand": list(map(str, view.hand)),
        "trains": trains,
        "mexican_start": (starts or ends.get("M") or [position.mexican_start])[0],
        # Otherwise the tiles give them, and earlier releases refuse the field.
        **({"open_ends": ends} if view.rules.doubles == "chickenfoot" else {}),
        "hand_sizes": view.hand_sizes,
        "markers": sorted(view.markers),
        "open_doubles": [str(train) for train, _ in view.open_doubles],
        "legal_moves": list(map(str, view.legal_moves)),
        "phase": phases.get(int(table["phase"]), "start"),
        "has_drawn": bool(table["has_drawn"]),
        "had_turn": [s for s in range(view.rules.num_players) if table["had_turn"] >> s & 1],
        "totals": view.totals,
        "rounds_left": view.rounds_left,
    }
    return json.dumps(fields, separators=(",", ":"))
