"""The entry points that write the mover's observation, with the environments' own code.

The host passes each array with its shape, which it finds in shapes.js. A row for moves has no axis
for the game, and the others have one of size 1.
"""

import json
from typing import cast

import numpy as np

from mexitrain_agents.players.modules.inputs import every_table
from mexitrain_env import Rules
from mexitrain_env.batch.loop import CODES, COUNT, SEAT
from mexitrain_env.compiler.intrinsics import scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, record
from mexitrain_env.engine.options import most_moves
from mexitrain_env.engine.state import MAX_MOVES, ONLY_ROW
from mexitrain_env.features.registry import FEATURES
from mexitrain_env.knowledge.app_moves import sensible_moves
from mexitrain_env.observations import flat, moves, tiles, tokens
from mexitrain_env.observations.actions import flat_action
from mexitrain_env.observations.observer import Observer
from mexitrain_env.observations.parts import OBSERVATIONS

from .interface import MOVE_ROOM, ONE_GAME, EntryPoint, Pointer, Shaped

_TURNS = record(("turns", "i2", (1, CODES + MAX_MOVES)))


@jit
def list_actions(games: Array, actions: Array) -> int:
    """Write the flat action of each move that a network is shown, and return their count."""
    turns = scratch(_TURNS).turns[:]
    _list_turn(games, turns)
    for index in range(turns[0, COUNT]):
        move = int(turns[0, CODES + index])
        actions[index] = flat_action(games[0].table.rules, int(turns[0, SEAT]), move)
    return turns[0, COUNT]


@jit
def observe_flat(games: Array, observation: Array, mask: Array) -> None:
    turns = scratch(_TURNS).turns[:]
    _list_turn(games, turns)
    flat._fill(games, turns, ONLY_ROW, observation, mask)


@jit
def observe_moves(games: Array, position: Array, rows: Array) -> None:
    turns = scratch(_TURNS).turns[:]
    _list_turn(games, turns)
    moves._fill(games, turns, ONLY_ROW, ONLY_ROW, position, rows)


@jit
def observe_tiles(
    games: Array,
    grid: Array,
    ends: Array,
    lacks: Array,
    trains: Array,
    turn: Array,
    match: Array,
    legal_moves: Array,
) -> None:
    turns = scratch(_TURNS).turns[:]
    _list_turn(games, turns)
    arrays = tiles.TileArrays(grid, ends, lacks, trains, turn, match, legal_moves)
    tiles._fill(games, turns, ONLY_ROW, ONLY_ROW, arrays)


@jit
def observe_history(games: Array, history: Array) -> None:
    turns = scratch(_TURNS).turns[:]
    _list_turn(games, turns)
    tokens._fill(games, turns, ONLY_ROW, history)


@jit
def _list_turn(games: Array, turns: Array) -> None:
    turns[0, SEAT] = games[0].table.seat
    turns[0, COUNT] = sensible_moves(games[0], turns[0, CODES:])


def entry_points() -> dict[str, EntryPoint]:
    points: dict[str, EntryPoint] = {"list_actions": (list_actions, ONE_GAME, MOVE_ROOM)}
    observers = {"flat": observe_flat, "tiles": observe_tiles, "history": observe_history}
    for kind, function in observers.items():
        parts = Observer(Rules(), kind).parts.values()
        arrays = [Shaped(part.dtype, 1 + len(part.shape)) for part in parts]
        points[f"observe_{kind}"] = cast(EntryPoint, (function, ONE_GAME, *arrays))
    for name, features in FEATURES.items():
        records = Pointer(features.position, None), Pointer(features.move, None)
        points[f"observe_moves_{name}"] = observe_moves, ONE_GAME, *records
    return points


def shapes() -> str:
    """The text of shapes.js."""
    parts = {
        kind: [
            {"name": name, "type": np.dtype(part.dtype).name, "perMove": part.per_move}
            for name, part in Observer(Rules(), kind).parts.items()
        ]
        for kind in OBSERVATIONS
    }
    by_features = {name: _shapes_of(Observer(Rules(), "moves", name)) for name in FEATURES}
    by_table = {}
    for rules in every_table():
        key = f"{rules.num_players} {rules.highest_double}"
        key += " chickenfoot" * (rules.doubles == "chickenfoot")
        kinds = {kind: _shapes_of(Observer(rules, kind)) for kind in ("flat", "tiles", "history")}
        by_table[key] = {"rows": most_moves(rules)} | kinds
    for key, shapes in by_table.items():
        if key.endswith("chickenfoot"):  # it lists only what differs, to keep the file small
            usual = by_table[key.removesuffix(" chickenfoot")]
            by_table[key] = {name: each for name, each in shapes.items() if each != usual[name]}
    tables = {"PARTS": parts, "BY_FEATURES": by_features, "BY_TABLE": by_table}
    lines = [
        f"export const {name} = {json.dumps(table, separators=(',', ':'))};\n"
        for name, table in tables.items()
    ]
    return "// Generated with engine.wasm: each observation's arrays and shapes.\n" + "".join(lines)


def _shapes_of(observer: Observer) -> list[tuple[int, ...]]:
    return [part.shape for part in observer.parts.values()]
