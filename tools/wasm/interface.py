"""What a host in another language needs: the engine's entry points, and its tables as data."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from mexitrain_agents.formats import records
from mexitrain_env.engine import faults, referee, state
from mexitrain_env.engine import options as _rules
from mexitrain_env.engine.options import (
    CHOICES,
    FLAGS,
    LIMITS,
    PRESETS,
    Rules,
    hand_sizes,
)
from mexitrain_env.engine.round_rules import CHICKENFOOT_TOES
from mexitrain_env.game import moves, stepping, view_json
from mexitrain_env.game.position import ANY_HAND, PHASES, POSITION_FIELDS
from mexitrain_env.knowledge import app_moves, position, replay


class Pointer(NamedTuple):
    """An array that the host passes by its address; and by its length too, if that is None."""

    dtype: Any
    length: int | None


class Shaped(NamedTuple):
    """An array that the host passes by its address, and then the size of each of its axes."""

    dtype: Any
    axes: int


ONE_GAME = Pointer(state.GAME, 1)
MOVE_ROOM = Pointer(np.int16, state.MAX_MOVES)
_LIST = Pointer(np.int32, None)
_FAULT = Pointer(np.int32, faults.FAULT_SIZE)

# Each compiled function, with its parameters.
ENTRY_POINTS: dict[str, tuple[Any, ...]] = {
    "begin_round": (stepping.begin_round, ONE_GAME, np.uint64, bool, int, int, int),
    "list_moves": (stepping.list_moves, ONE_GAME, MOVE_ROOM),
    "try_move": (stepping.try_move, ONE_GAME, int),
    "try_penalty": (stepping.try_penalty, ONE_GAME),
    "winners": (stepping.winners, ONE_GAME),
    "plan_train": (stepping.plan_train, ONE_GAME, int, int, MOVE_ROOM),
    "why_not": (referee.why_not, ONE_GAME, int, int, int, int, _FAULT),
    "replay_view": (replay.replay_view, ONE_GAME, int, _LIST, _LIST, _LIST, _FAULT),
    "enter_scores": (stepping.enter_scores, ONE_GAME, _LIST),
    "lay_out": (position.lay_out, ONE_GAME, _LIST, _LIST, int, _LIST, _LIST, _FAULT),
    "why_not_ours": (app_moves.why_not_ours, ONE_GAME, _FAULT),
}

_CONSTANTS = {
    state: "DRAW PASS PENALTY MEXICAN NO_TRAIN UNSTATED NUMBERS MAX_TILES MAX_MOVES",
    faults: "FAULT_SIZE AT_MOVE YOUR_TRAIN",
    stepping: "ILLEGAL",
    _rules: "MAX_SEATS",
    moves: "MAX_MOVE_CHARS MAX_TILES_CHARS",
    view_json: "MAX_VIEW_CHARS",
}


def host_tables() -> dict[str, Any]:
    """All that a host may know of the rules and formats, as JSON holds it."""
    constants = {
        name: getattr(module, name)
        for module, names in _CONSTANTS.items()
        for name in names.split()
    }
    seats, sets = (range(LIMITS[name][1] + 1) for name in ("num_players", "highest_double"))
    return constants | {
        "ROUND_OVER": state.Phase.ROUND_OVER,
        "CHICKENFOOT_TOES": CHICKENFOOT_TOES,
        "GAME_BYTES": state.GAME.itemsize,
        "GAME_FIELDS": _fields_of(state.GAME),
        "MESSAGES": faults.MESSAGES,
        "NOTATION": {
            "tile": moves._TILE_TEXT.pattern,
            "play": moves._PLAY_TEXT.pattern,
            "train": moves._TRAIN_TEXT.pattern,
            "next_tile": moves._NEXT_TILE.pattern,
            "double": moves._DOUBLE.pattern,
            "words": moves._WORDS,
        },
        "RULE_OPTIONS": [_option(field.name, field.default) for field in dataclasses.fields(Rules)],
        "PRESETS": PRESETS,
        "USUAL_HANDS": {
            highest: [hand_sizes(max(count, 2), highest)[0] for count in seats]
            for highest in sets
            if hand_sizes(2, highest)[0]
        },
        "ANY_HAND": ANY_HAND,
        "PHASES": PHASES,
        "VIEW_FIELDS": _type_names(view_json.VIEW_FIELDS),
        "POSITION_FIELDS": _type_names(POSITION_FIELDS),
        "RECORD_FIELDS": _type_names(records._FIELDS),
        "ROUND_FIELDS": _type_names(records._ROUND_FIELDS),
        "RULE_TYPES": _type_names(_rules._TYPES | {"preset": str}),
        "MAX_RECORD_CHARS": records.MAX_RECORD_CHARS,
    }


def _type_names(fields: dict[str, type]) -> dict[str, str]:
    return {name: kind.__name__ for name, kind in fields.items()}


def _fields_of(record: np.dtype[Any], prefix: str = "", start: int = 0) -> dict[str, Any]:
    """Each field's offset in bytes, type and count, by its dotted name."""
    fields: dict[str, Any] = {}
    for name, (kind, offset, *_) in (record.fields or {}).items():
        if kind.names:
            fields |= _fields_of(kind, f"{prefix}{name}.", start + offset)
        else:
            fields[prefix + name] = (
                start + offset,
                kind.base.name,
                kind.itemsize // kind.base.itemsize,
            )
    return fields


def _option(name: str, default: Any) -> dict[str, Any]:
    """The engine takes a choice as its index, so no comes before yes."""
    option = {"name": name, "default": default}
    if name in LIMITS:
        return option | dict(zip(("low", "high"), LIMITS[name], strict=True))
    if name in CHOICES or name in FLAGS:
        return option | {"choices": CHOICES.get(name, (False, True))}
    return option
