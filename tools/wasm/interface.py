"""What a host in another language needs: the engine's entry points, and its tables as data."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from mexitrain_agents.formats import records
from mexitrain_env.engine import faults, options, referee, state
from mexitrain_env.engine.options import CHOICES, FLAGS, LIMITS, PRESETS, Rules, hand_sizes
from mexitrain_env.engine.round_rules import CHICKENFOOT_TOES
from mexitrain_env.game import moves, stepping, view_json
from mexitrain_env.game.position import ANY_HAND, PHASES, POSITION_FIELDS
from mexitrain_env.knowledge import app_moves, position, replay


class Pointer(NamedTuple):
    """An array that the host passes by its address; and by its length too, if that is None."""

    dtype: DTypeLike
    length: int | None


class Shaped(NamedTuple):
    """An array that the host passes by its address, and then the size of each of its axes."""

    dtype: DTypeLike
    axes: int


class Room(NamedTuple):
    """An array that an entry point gets on the stack, and that the host never sees."""

    dtype: DTypeLike
    length: int


Parameter: TypeAlias = Pointer | Shaped | Room | type[int] | type[np.uint64]
EntryPoint: TypeAlias = tuple[Callable[..., object], *tuple[Parameter, ...]]  # a compiled function

ONE_GAME = Pointer(state.GAME, 1)
MOVE_ROOM = Pointer(np.int16, state.MAX_MOVES)
_LIST = Pointer(np.int32, None)
_FAULT = Pointer(np.int32, faults.FAULT_SIZE)

ENTRY_POINTS: dict[str, EntryPoint] = {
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


def host_tables() -> dict[str, Any]:
    """All that a host may know of the rules and formats, as JSON holds it."""
    seats = range(options.MAX_SEATS + 1)
    return {
        "DRAW": state.DRAW,
        "PASS": state.PASS,
        "PENALTY": state.PENALTY,
        "MEXICAN": state.MEXICAN,
        "NO_TRAIN": state.NO_TRAIN,
        "UNSTATED": state.UNSTATED,
        "NUMBERS": state.NUMBERS,
        "MAX_TILES": state.MAX_TILES,
        "MAX_MOVES": state.MAX_MOVES,
        "FAULT_SIZE": faults.FAULT_SIZE,
        "AT_MOVE": faults.AT_MOVE,
        "YOUR_TRAIN": faults.YOUR_TRAIN,
        "ILLEGAL": stepping.ILLEGAL,
        "MAX_SEATS": options.MAX_SEATS,
        "MAX_MOVE_CHARS": moves.MAX_MOVE_CHARS,
        "MAX_TILES_CHARS": moves.MAX_TILES_CHARS,
        "MAX_VIEW_CHARS": view_json.MAX_VIEW_CHARS,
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
            for highest in range(options.MAX_DOUBLE + 1)
            if hand_sizes(2, highest)[0]
        },
        "ANY_HAND": ANY_HAND,
        "PHASES": PHASES,
        "VIEW_FIELDS": _type_names(view_json.VIEW_FIELDS),
        "POSITION_FIELDS": _type_names(POSITION_FIELDS),
        "RECORD_FIELDS": _type_names(records._FIELDS),
        "ROUND_FIELDS": _type_names(records._ROUND_FIELDS),
        "RULE_TYPES": _type_names(options._TYPES | {"preset": str}),
        "MAX_RECORD_CHARS": records.MAX_RECORD_CHARS,
    }


def _type_names(fields: dict[str, type]) -> dict[str, str]:
    return {name: kind.__name__ for name, kind in fields.items()}


def _fields_of(record: np.dtype[np.void], prefix: str = "", start: int = 0) -> dict[str, object]:
    """Each field's offset in bytes, type and count, by its dotted name."""
    fields: dict[str, object] = {}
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


def _option(name: str, default: object) -> dict[str, object]:
    """The engine takes a choice as its index, so no comes before yes."""
    option = {"name": name, "default": default}
    if name in LIMITS:
        low, high = LIMITS[name]
        return option | {"low": low, "high": high}
    if name in CHOICES or name in FLAGS:
        return option | {"choices": CHOICES.get(name, (False, True))}
    return option
