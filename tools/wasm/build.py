"""Rebuilds js/engine.wasm and js/tables.js (`make wasm`); `--check` fails if they are stale."""

import hashlib
import json
import sys
from typing import Any

import numpy as np

from mexitrain_agents._web.module import SOURCES
from mexitrain_agents._web.scoring import score
from mexitrain_env._compiler.cache import fingerprint
from mexitrain_env._internal import FEATURES, MAX_MOVES

from . import interface, linker

ENGINE, TABLES = SOURCES / "engine.wasm", SOURCES / "tables.js"


def entry_points() -> dict[str, tuple[Any, ...]]:
    weights, logits = interface.Pointer(np.float32, None), interface.Pointer(np.float32, MAX_MOVES)
    given = interface.ONE_GAME, weights, interface.MOVE_ROOM, logits
    return interface.ENTRY_POINTS | {
        f"score_{name}": (
            score,
            *given,
            linker.Room(features.position, 1),
            linker.Room(features.move, MAX_MOVES),
        )
        for name, features in FEATURES.items()
    }


def tables_for(engine: bytes) -> str:
    """The text of tables.js. Its `BUILD` ties these bytes to all that they are compiled from."""
    digest = hashlib.sha256(engine + fingerprint(linker.compile_module).encode())
    for name, (function, *parameters) in entry_points().items():
        digest.update(f"{name}{fingerprint(function.py_func)}{parameters}".encode())
    tables = interface.host_tables() | {"BUILD": digest.hexdigest()}
    lines = (f"export const {name} = {json.dumps(value)};\n" for name, value in tables.items())
    return "// Generated with engine.wasm. Each value is JSON.\n" + "".join(lines)


def main() -> None:
    if sys.argv[1:] == ["--check"]:
        if TABLES.read_text() != tables_for(ENGINE.read_bytes()):
            sys.exit(f"{ENGINE} is stale; run `make wasm`, and commit what it changes")
        return
    engine = linker.compile_module(entry_points())
    ENGINE.write_bytes(engine)
    TABLES.write_text(tables_for(engine), newline="\n")


if __name__ == "__main__":
    main()
