"""The JavaScript module as a folder: its sources, the compiled engine, and each agent's weights.

An agent's file is all float32: a policy as `pack_networks` writes it, and for a search over that
policy, what `pack_search` writes.
"""

import contextlib
import json
import os
import tempfile
from pathlib import Path

import numpy as np

from mexitrain_env import InputError
from mexitrain_env.inputs.files import PathLike

from ..formats.writing import output_folder, write_atomically
from ..players.loading import load_agent
from ..players.network_agent import OnnxPolicy
from ..players.policy import Policy, weights_of
from ..players.search.belief import shipped_belief
from ..players.search.search import Search

SOURCES = Path(__file__).with_name("js")
LEVELS = ("beginner", "easy", "medium", "champion", "master")
BUDGET_UNIT = 2**16  # a budget takes two floats, since one would round it


def pack_weights(agent: object) -> bytes:
    """The contents of an agent's `.bin` file."""
    if isinstance(agent, Search):
        return pack_weights(agent._policy) + pack_search(agent)  # noqa: SLF001
    if not isinstance(agent, Policy):
        raise InputError("here only the stock network can play; export this one as onnx or js")
    return weights_of(agent).tobytes()


def pack_search(search: Search) -> bytes:
    """Whether `champion.bin` plays in the play-outs, the aim, the budget and the belief network."""
    with_champion = search._stand_in is not search._policy  # noqa: SLF001
    settings = with_champion, search._for_match, *divmod(search._budget, BUDGET_UNIT)  # noqa: SLF001
    return np.concatenate([settings, shipped_belief()]).astype("<f4").tobytes()


def shared_files() -> dict[str, bytes]:
    """The engine and the levels, which every export has."""
    levels = {f"{level}.bin": pack_weights(load_agent(level, seed=0)) for level in LEVELS}
    return {"engine.wasm": (SOURCES / "engine.wasm").read_bytes()} | levels


def write_module(agent: object, out: PathLike, overwrite: bool = False) -> Path:
    """Write the module to the folder `out`. Other files there are left alone."""
    folder = output_folder(out)
    files = {source.name: source.read_bytes() for source in sorted(SOURCES.iterdir())}
    files |= shared_files() | _own_files(agent)
    taken = [name for name in files if os.path.lexists(folder / name)]
    if taken and not overwrite:
        raise InputError(
            f"{folder / taken[0]} exists already; choose another folder, or add --overwrite"
        )
    for name in taken:
        if os.path.isdir(folder / name):
            raise InputError(f"{folder / name} is a folder, and the module has a file of that name")
    try:
        _write_all_or_none(Path(os.path.realpath(folder)), files)
    except OSError as error:
        raise InputError(f"cannot use {out} as a folder: {error.strerror}") from None
    return folder


def _own_files(agent: object) -> dict[str, bytes]:
    if not isinstance(agent, OnnxPolicy):
        return {"weights.bin": pack_weights(agent)}
    reads = {"observation": agent.observation, "features": agent.features, "trim": agent.trim}
    return {
        "network.onnx": agent.data,
        "network.json": json.dumps(reads).encode(),
        "weights.bin": b"",  # bundlers expect the file, and an earlier export's must not play on
    }


def _write_all_or_none(folder: Path, files: dict[str, bytes]) -> None:
    """Write the files aside, and then move them in. If that fails, the folder is as it was."""
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    with (
        tempfile.TemporaryDirectory(
            ".partial", ".", nearest, ignore_cleanup_errors=True
        ) as staging,
        contextlib.ExitStack() as undo,
    ):
        new = Path(staging, "new")
        new.mkdir()
        for name, data in files.items():
            write_atomically(new / name, data)
        if nearest != folder:
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)
            return
        for name in files:
            if os.path.lexists(folder / name):
                _move(folder / name, Path(staging, name), undo)
            _move(new / name, folder / name, undo)
        undo.pop_all()


def _move(source: Path, target: Path, undo: contextlib.ExitStack) -> None:
    source.replace(target)
    undo.callback(target.replace, source)
