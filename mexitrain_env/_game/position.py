"""Positions: read into the engine's arrays, and written back out. See docs/positions.md."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._compiler.records import Array, Record
from .._engine.state import MAX_TILES, UNSTATED, Phase, new_games, pack_play
from .._input.errors import InputError, blame, quote
from .._input.values import (
    check_bool,
    check_choice,
    check_int,
    check_version,
    list_of,
    tidy_fields,
    tidy_name,
)
from .._knowledge.position import lay_out
from .._rules import CHOICES, MAX_SEATS, Rules, hand_sizes, most_pips, write_rules
from .fault_text import explain, int_array, new_fault
from .moves import Move, move_from_code, read_code, read_tiles, read_train, train_index

POSITION_FORMAT = "mexitrain-position"
POSITION_VERSION = 1

POSITION_FIELDS: dict[str, type] = (
    {"format": str, "version": int, "rules": dict, "seat": int, "engine": int, "trains": dict}
    | dict.fromkeys(("hand", "hand_sizes", "markers", "open_doubles", "legal_moves"), list)
    | {"phase": str, "has_drawn": bool, "had_turn": list, "mexican_start": int}
    | {"totals": list, "rounds_left": int}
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
    rules = _read_rules(fields.get("rules", {}), len(list_of("hand_sizes", fields["hand_sizes"])))
    known, fault = new_games(rules, 1), new_fault()
    _read_table(rules, known[0], fields)
    highest, seats = rules.highest_double, rules.num_players
    hand = int_array(pack_play(0, *tile) for tile in read_tiles("hand", fields["hand"], highest))
    plays = int_array(_read_trains(rules, fields["trains"]))
    start = check_int("mexican_start", fields.get("mexican_start", fields["engine"]), 0, highest)
    open_trains, moves = [UNSTATED], []
    if "open_doubles" in fields:
        listed = list_of("open_doubles", fields["open_doubles"])
        with blame("open_doubles"):
            open_trains = [train_index(read_train(train, seats)) for train in listed]
    if "legal_moves" in fields:
        listed = list_of("legal_moves", fields["legal_moves"])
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
    for name in ("seat", "engine", "hand", "trains", "hand_sizes"):
        if name not in fields:
            raise InputError(f"the position lacks {name}")
    return fields


def _read_rules(given: Any, seats: int) -> Rules:
    """The rules for this many seats. A position needs no `hand_size`, even where none is usual."""
    if not 2 <= seats <= MAX_SEATS:
        raise InputError(f"hand_sizes must have 2 to {MAX_SEATS} entries, not {seats}")
    given = {"preset": given} if isinstance(given, str) else given
    highest = Rules.from_dict(given, num_players=seats, hand_size=2).highest_double
    usual, largest = hand_sizes(seats, highest)
    stated = {tidy_name(name): value for name, value in given.items() if value is not None}
    return Rules.from_dict(
        {"num_players": seats, "hand_size": usual or min(largest, ANY_HAND)} | stated
    )


def _read_table(rules: Rules, game: Record, fields: dict[str, Any]) -> None:
    table, seats, last_round = game["table"], rules.num_players, rules.rounds - 1
    table["seat"] = check_int("seat", fields["seat"], 0, seats - 1)
    table["engine"] = engine = check_int("engine", fields["engine"], 0, rules.highest_double)
    left = check_int("rounds_left", fields.get("rounds_left", 0), 0, last_round)
    table["rounds_left"], table["round"] = (
        left,
        min(rules.highest_double - engine, last_round - left),
    )
    table["hand_sizes"][:seats] = _read_numbers("hand_sizes", fields, MAX_TILES, seats)
    if "totals" in fields:
        most = rules.rounds * most_pips(rules)
        game["sheet"]["totals"][:seats] = _read_numbers("totals", fields, most, seats)
    for name, absent in (("markers", 0), ("had_turn", UNSTATED)):
        listed = _read_numbers(name, fields, seats - 1) if name in fields else None
        table[name] = absent if listed is None else sum(1 << seat for seat in set(listed))
    table["phase"] = table["has_drawn"] = UNSTATED
    if "phase" in fields:
        phase = tidy_name(fields["phase"]) if isinstance(fields["phase"], str) else fields["phase"]
        table["phase"] = PHASES[check_choice("phase", phase, PHASES)]
    if "has_drawn" in fields:
        table["has_drawn"] = check_bool("has_drawn", fields["has_drawn"])


def _read_numbers(
    name: str, fields: dict[str, Any], highest: int, length: int | None = None
) -> Sequence[int]:
    typed = (
        tidy_fields({name: n}, {name: int}, "")[name] for n in list_of(name, fields[name], length)
    )
    return [check_int(f"each of {name}", number, 0, highest) for number in typed]


def _read_trains(rules: Rules, trains: Any) -> list[int]:
    if not isinstance(trains, Mapping):
        raise InputError(f'trains must be a table, as {{"0": ["12-5"]}}, not {quote(trains)}')
    plays: dict[int, list[int]] = {}
    for name, tiles in trains.items():
        with blame("trains"):
            train = read_train(name, rules.num_players)
        index = train_index(train)
        if index in plays:
            raise InputError(f"train {train} is given twice")
        halves = read_tiles(f"train {train}", tiles, rules.highest_double)
        plays[index] = [pack_play(index, *tile) for tile in halves]
    return [play for index in sorted(plays) for play in plays[index]]


def write_position(view: Any, position: Position) -> str:
    """The JSON of a view that was read from a position, with its guesses about the turn."""
    table, phases = view._table, {int(phase): name for name, phase in PHASES.items()}
    trains: dict[str, list[str]] = {str(train): [] for train in view.open_ends}
    for play in position.plays:
        trains.setdefault(str(play.train), []).append(f"{play.inner}-{play.outer}")
    fields = {
        "format": POSITION_FORMAT,
        "version": POSITION_VERSION,
        "rules": write_rules(view.rules),
        "seat": view.seat,
        "engine": view.engine,
        "hand": list(map(str, view.hand)),
        "trains": trains,
        "mexican_start": position.mexican_start,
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
