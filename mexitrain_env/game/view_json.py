"""Views: written as JSON, and read back for the engine to replay and check. See docs/formats.md."""

import functools
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from ..compiler.records import Record
from ..engine import faults
from ..engine.options import Rules, most_pips
from ..engine.state import MAX_TILES, PENALTY, UNSTATED, Phase, new_games, pack_entry
from ..inputs.errors import InputError, quote
from ..inputs.files import parse_json
from ..inputs.values import check_int, check_version, is_list, list_of, tidy_fields
from ..knowledge import replay
from . import stepping
from .fault_text import explain, int_array, new_fault, tile_codes
from .moves import Event, Tile, event_from_code, move_from_code, read_code, read_tiles, tile_of
from .view import Facts

Fields: TypeAlias = dict[str, Any]  # of a view or a position; each is checked as it is read
AnyView = TypeVar("AnyView", bound=Facts)

FORMAT = "mexitrain-view"
VERSION = 1
MAX_VIEW_CHARS = 1_000_000

_OPENING = ("round", "rounds_left", "starter", "first_seat", "engine_draws", "engine")
_LISTS = ("hand", "drawn", "history", "past_rounds", "round_scores", "earlier_totals")


def write_view(view: Facts) -> str:
    # A match that was taken up from a position has totals that no round of it explains.
    seats = zip(view.totals, *view.round_scores, strict=True)
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "rules": view.rules.to_dict(),
        "seat": view.seat,
        "round": view.round,
        "rounds_left": view.rounds_left,
        "starter": view.starter,
        "first_seat": view.first_seat,
        "engine_draws": view.engine_draws,
        "engine": view.engine,
        "hand": list(map(str, view.hand)),
        "drawn": list(map(str, view.drawn)),
        **{name: derive(view) for name, derive in _DERIVED.items()},
        "round_scores": view.round_scores,
        "earlier_totals": [total - sum(scores) for total, *scores in seats],
    }
    # The histories are most of a view, so their text is joined from pieces that are kept.
    past_rounds = ",".join(_write_past_round(_ByIdentity(history)) for history in view.past_rounds)
    histories = f'"history":{_write_history(view.history)},"past_rounds":[{past_rounds}]'
    return f"{json.dumps(fields, separators=(',', ':'))[:-1]},{histories}}}"


# What follows from the other fields, written out so that a bot need not know the rules.
_DERIVED: dict[str, Callable[[Facts], Any]] = {
    "to_move": lambda view: view.to_move,
    "legal_moves": lambda view: list(map(str, view.legal_moves)),
    "open_ends": lambda view: {str(train): list(ends) for train, ends in view.open_ends.items()},
    "open_doubles": lambda view: [[str(train), number] for train, number in view.open_doubles],
    "markers": lambda view: sorted(view.markers),
    "hand_sizes": lambda view: list(view.hand_sizes),
    "boneyard_size": lambda view: view.boneyard_size,
    "totals": lambda view: list(view.totals),
}
VIEW_FIELDS: dict[str, type] = (
    {"format": str, "rules": dict}
    | dict.fromkeys((*_LISTS, *_DERIVED), list)
    | dict.fromkeys(("version", "seat", *_OPENING, "to_move", "boneyard_size"), int)
)


def _write_history(history: tuple[Event, ...]) -> str:
    return f"[{','.join([_write_event(seat, move._code) for seat, move in history])}]"


@functools.cache
def _write_event(seat: int, code: int) -> str:
    return f'[{seat},"{move_from_code(code)}"]'


class _ByIdentity:
    """A cache key for a history, which would take longer to hash than to write."""

    def __init__(self, history: tuple[Event, ...]) -> None:
        self.history = history

    def __hash__(self) -> int:
        return id(self.history)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other.history is self.history


@functools.lru_cache(maxsize=512)
def _write_past_round(key: _ByIdentity) -> str:
    return _write_history(key.history)


def parse_text(source: object) -> object:
    """What JSON text holds. Anything else is taken to be parsed already."""
    if not isinstance(source, str):
        return source
    if len(source) > MAX_VIEW_CHARS:
        raise InputError(f"a view or position is limited to {MAX_VIEW_CHARS:,} characters")
    return parse_json(source.removeprefix("\ufeff"))


def read_view(kind: type[AnyView], source: object) -> AnyView:
    """The view that parsed JSON holds, replayed and checked."""
    fields = _read_fields(source)
    view = _replay(kind, fields)
    _check_derived(view, fields)
    return view


def _read_fields(source: object) -> Fields:
    """The fields of a view, with their names and version checked."""
    if isinstance(source, Mapping) and isinstance(source.get("version"), int):
        check_version("view", source["version"], VERSION)
    fields = tidy_fields(source, VIEW_FIELDS, "view field")
    fields = {name: value for name, value in fields.items() if value is not None}
    if fields.get("format") != FORMAT:
        raise InputError(f'not a view: it lacks "format": "{FORMAT}"')
    check_version("view", fields.get("version"), VERSION)
    for name in ("seat", "round", "hand", "history"):
        if name not in fields:
            raise InputError(f"the view lacks {name}")
    return fields


def _check_derived(view: Facts, fields: Fields) -> None:
    """Refuse any stated field that disagrees with what the view's history gives."""
    for name, derive in _DERIVED.items():
        if name in fields:
            stated = fields[name]
            actual = derive(view)
            if name in ("legal_moves", "markers") and is_list(stated):
                stated, actual = sorted(stated, key=str), sorted(actual, key=str)
            if stated != actual:
                raise InputError(f"{name} is {quote(stated)}, but the history gives {actual}")


def _replay(kind: type[AnyView], fields: Fields) -> AnyView:
    rules = Rules.from_dict(fields.get("rules", {}))
    seat = check_int("seat", fields["seat"], 0, rules.num_players - 1)
    hand = _read_set(rules, "hand", fields["hand"])
    drawn = _read_set(rules, "drawn", fields.get("drawn", []))
    history = _read_history(rules, "history", fields["history"])
    known = new_games(rules, 1)
    table = known["table"][0]
    _read_opening(rules, table, fields)

    fault = new_fault()
    entries = int_array(pack_entry(0, event.seat, event.move._code) for event in history)
    if replay.replay_view(known, seat, tile_codes(hand), tile_codes(drawn), entries, fault):
        if number := fault[faults.AT_MOVE]:
            raise InputError(f"history, move {number}: {explain(fault, history[number - 1].move)}")
        raise InputError(explain(fault))

    earlier = int(table["round"])
    over = int(table["phase"]) == Phase.ROUND_OVER
    past_rounds = tuple(
        _read_history(rules, f"past round {index}", entries)
        for index, entries in enumerate(_rounds("past_rounds", fields, earlier))
    )
    round_scores = tuple(
        _read_scores(rules, scores) for scores in _rounds("round_scores", fields, earlier + over)
    )
    seats = rules.num_players
    most = rules.rounds * most_pips(rules)
    totals = list_of("earlier_totals", fields.get("earlier_totals", [0] * seats), seats)
    known["sheet"]["totals"][0, :seats] = [check_int("a total", n, 0, most) for n in totals]
    for scores in round_scores:
        stepping.enter_scores(known, int_array(scores))
    return kind(rules, seat, known, history, drawn, past_rounds, round_scores)


def _read_set(rules: Rules, name: str, texts: object) -> tuple[Tile, ...]:
    tiles: dict[Tile, None] = {}
    for halves in read_tiles(name, texts, rules.highest_double):
        if (tile := tile_of(*halves)) in tiles:
            raise InputError(f"{name}: the {tile} is repeated")
        tiles[tile] = None
    return tuple(tiles)


def _read_history(rules: Rules, name: str, entries: object) -> tuple[Event, ...]:
    events: list[Event] = []
    seats, highest = rules.num_players, rules.highest_double
    for entry in list_of(name, entries):
        try:
            listed = type(entry) is list or is_list(entry)  # the first test is the quick one
            seat, text = entry if listed and len(entry) == 2 else (0, 0)
            if type(seat) is not int or not isinstance(text, str):
                raise InputError(f'expected [seat, move], as [2, "12-5@M"], not {quote(entry)}')
            if not 0 <= seat < seats:
                check_int("the seat", seat, 0, seats - 1)
            code = PENALTY if text == "penalty" else read_code(text, seats, highest)
            events.append(event_from_code(seat, code))
        except InputError as error:
            raise InputError(f"{name}, move {len(events) + 1}: {error}") from None
    return tuple(events)


def _read_opening(rules: Rules, table: Record, fields: Fields) -> None:
    def read(name: str, usual: int, highest: int) -> int:
        table[name] = check_int(name, fields[name], 0, highest) if name in fields else usual
        return int(table[name])

    seats = rules.num_players
    last_round = rules.rounds - 1
    index = read("round", 0, last_round)
    read("rounds_left", last_round - index, last_round - index)
    read("starter", index % seats, seats - 1)
    read("engine_draws", 0, MAX_TILES)
    read("first_seat", UNSTATED, seats - 1)
    read("engine", UNSTATED, rules.highest_double)


def _rounds(name: str, fields: Fields, finished: int) -> list[object]:
    rounds = list(list_of(name, fields.get(name, [])))
    if len(rounds) > finished:
        raise InputError(f"{name} has {len(rounds)} entries, but only {finished} rounds have ended")
    return rounds


def _read_scores(rules: Rules, scores: object) -> tuple[int, ...]:
    listed = list_of("a round's scores", scores, rules.num_players)
    return tuple(check_int("a score", score, 0, most_pips(rules)) for score in listed)
