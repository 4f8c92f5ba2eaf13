"""Rebuilds the generated files of js/ (`make wasm`); `--check` fails if they are stale."""

import hashlib
import json
import sys
from collections.abc import Iterable

import numpy as np

from mexitrain_agents import Search
from mexitrain_agents.web.module import LEVELS, SOURCES, pack_search
from mexitrain_env.compiler.cache import fingerprint
from mexitrain_env.compiler.rng import child_seed
from mexitrain_env.engine.state import MAX_MOVES
from mexitrain_env.features.registry import FEATURES

from . import interface, linker, observing
from .interface import EntryPoint, Pointer, Room
from .scoring import choose, price, score

ENGINE = SOURCES / "engine.wasm"


def entry_points() -> dict[str, EntryPoint]:
    game = interface.ONE_GAME
    floats = Pointer(np.float32, None)
    logits = Pointer(np.float32, MAX_MOVES)
    costs = Pointer(np.float64, 2 * MAX_MOVES)
    points = interface.ENTRY_POINTS | {"child_seed": (child_seed, np.uint64, int)}
    for name, features in FEATURES.items():
        rooms = Room(features.position, 1), Room(features.move, MAX_MOVES)
        points |= {
            f"score_{name}": (score, game, floats, interface.MOVE_ROOM, logits, *rooms),
            f"choose_{name}": (choose, game, logits, floats, floats, np.uint64, *rooms),
            f"price_{name}": (price, game, logits, floats, floats, np.uint64, costs, *rooms),
        }
    return points | observing.entry_points()


def tables_for(engine: bytes) -> str:
    """The text of tables.js. Its `BUILD` ties these bytes to all that they are compiled from."""
    digest = hashlib.sha256(engine + fingerprint(linker.compile_module).encode())
    for name, (function, *parameters) in entry_points().items():
        digest.update(f"{name}{fingerprint(function)}{parameters}".encode())
    agents = {"LEVELS": LEVELS, "SEARCH_FLOATS": len(pack_search(Search())) // 4}
    tables = interface.host_tables() | agents | {"BUILD": digest.hexdigest()}
    lines = (f"export const {name} = {json.dumps(value)};\n" for name, value in tables.items())
    return "// Generated with engine.wasm. Each value is JSON.\n" + "".join(lines)


def rule_types() -> str:
    """The text of rule_types.d.ts."""

    def either(values: Iterable[object]) -> str:
        return " | ".join(map(json.dumps, values))

    tables = interface.host_tables()
    fields = [
        f"  {option['name']}: {either(option['choices']) if 'choices' in option else 'number'};\n"
        for option in tables["RULE_OPTIONS"]
    ]
    return (
        "// Generated with engine.wasm.\n"
        f"export type Preset = {either(tables['PRESETS'])};\n"
        f"export interface FullRules {{\n{''.join(fields)}}}\n"
    )


def main() -> None:
    check = sys.argv[1:] == ["--check"]
    if not check:
        ENGINE.write_bytes(linker.compile_module(entry_points()))
    texts = {
        "tables.js": tables_for(ENGINE.read_bytes()),
        "shapes.js": observing.shapes(),
        "rule_types.d.ts": rule_types(),
    }
    for name, text in texts.items():
        if not check:
            (SOURCES / name).write_text(text, newline="\n")
        elif (SOURCES / name).read_text() != text:
            sys.exit(f"{SOURCES / name} is stale; run `make wasm`, and commit what it changes")


if __name__ == "__main__":
    main()
