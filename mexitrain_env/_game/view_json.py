"""The fields of a view as JSON text, and back. See docs/formats.md."""

import functools
import json
from collections.abc import Mapping
from typing import Any

from .._input.errors import InputError, quote
from .._input.files import parse_json
from .._input.values import check_version, is_list, tidy_fields
from .._rules import write_rules
from .moves import Event, move_from_code

FORMAT = "mexitrain-view"
VERSION = 1
MAX_VIEW_CHARS = 1_000_000

_OPENING = ("round", "rounds_left", "starter", "first_seat", "engine_draws")
_LISTS = ("hand", "drawn", "history", "past_rounds", "round_scores", "earlier_totals")


def write_view(view: Any) -> str:
    """The JSON of anything with a view's attributes."""
    # A match that was taken up from a position has totals that no round of it explains.
    seats = zip(view.totals, *view.round_scores, strict=True)
    earlier = [total - sum(scores) for total, *scores in seats]
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "rules": write_rules(view.rules),
        "seat": view.seat,
        **{name: getattr(view, name) for name in _OPENING},
        # Otherwise the round gives it, and the first release refuses the field.
        **({"engine": view.engine} if view.rules.engine == "highest" else {}),
        "hand": list(map(str, view.hand)),
        "drawn": list(map(str, view.drawn)),
        **{name: derive(view) for name, derive in _DERIVED.items()},
        "round_scores": view.round_scores,
        **({"earlier_totals": earlier} if any(earlier) else {}),
    }
    past_rounds = ",".join(_write_past_round(_ByIdentity(history)) for history in view.past_rounds)
    histories = f'"history":{_write_history(view.history)},"past_rounds":[{past_rounds}]'
    return f"{json.dumps(fields, separators=(',', ':'))[:-1]},{histories}}}"


# What follows from the other fields, written out so that a bot need not know the rules.
_DERIVED = {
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
    | dict.fromkeys(("version", "seat", "engine", *_OPENING, "to_move", "boneyard_size"), int)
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


def parse_text(source: Any) -> Any:
    """What JSON text holds. Anything else is taken to be parsed already."""
    if not isinstance(source, str):
        return source
    if len(source) > MAX_VIEW_CHARS:
        raise InputError(f"a view or position is limited to {MAX_VIEW_CHARS:,} characters")
    return parse_json(source.removeprefix("\ufeff"))


def read_view_fields(source: Any) -> dict[str, Any]:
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


def check_derived(view: Any, fields: dict[str, Any]) -> None:
    """Refuse any stated field that disagrees with what the view's history gives."""
    for name, derive in _DERIVED.items():
        if name in fields:
            stated, actual = fields[name], derive(view)
            if name in ("legal_moves", "markers") and is_list(stated):
                stated, actual = sorted(stated, key=str), sorted(actual, key=str)
            if stated != actual:
                raise InputError(f"{name} is {quote(stated)}, but the history gives {actual}")
