"""The JavaScript module as a folder: its sources, the compiled engine, and a policy's weights."""

import os
from pathlib import Path

from mexitrain_env import InputError
from mexitrain_env._internal import PathLike, user_path

from .._formats.policy_file import PolicyFile
from .._formats.writing import write_atomically
from .._players.policy import Policy, file_of
from .scoring import pack_networks

SOURCES = Path(__file__).with_name("js")


def pack_weights(policy: Policy) -> bytes:
    """The contents of `weights.bin`."""
    return pack_networks(file_of(policy))


def write_module(file: PolicyFile, out: PathLike, overwrite: bool = False) -> Path:
    """Write the module to the folder `out`. Other files there are left alone."""
    folder = user_path(out)
    files = {source.name: source.read_bytes() for source in sorted(SOURCES.iterdir())}
    files["weights.bin"] = pack_networks(file)
    taken = [name for name in files if os.path.lexists(folder / name)]
    if taken and not overwrite:
        raise InputError(
            f"{folder / taken[0]} exists already; choose another folder, or add --overwrite"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {out} as a folder: {error.strerror}") from None
    for name, data in files.items():
        write_atomically(folder / name, data)
    return folder
