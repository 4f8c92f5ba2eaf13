"""The JavaScript module as a folder: its sources, the compiled engine, and each agent's weights.

A policy's weights are all float32. They begin with the version of the features, their own length,
and where the network for chickenfoot begins. A network is its three widths, then the tensors of
`Weights`.
"""

import os
from pathlib import Path

import numpy as np

from mexitrain_env import InputError
from mexitrain_env._internal import PathLike, user_path

from .._formats.policy_file import networks_of, widths_of
from .._formats.writing import write_atomically
from .._players.policy import Policy, arrange, file_of
from .._players.shipped import shipped_policies

SOURCES = Path(__file__).with_name("js")
LEVELS = ("beginner", "easy", "medium", "champion", "master")
CHICKENFOOT_AT, HEADER = 2, 3


def pack_weights(policy: Policy) -> bytes:
    """The contents of an agent's `.bin` file."""
    file = file_of(policy)
    networks = [
        np.concatenate([widths_of(network), *(tensor.ravel() for tensor in arrange(network))])
        for network in networks_of(file.weights)
    ]
    length = HEADER + sum(map(len, networks))
    version = int(file.features_name.removeprefix("v"))
    header = [version, length, length - len(networks[-1])]
    return np.concatenate([header, *networks]).astype("<f4").tobytes()


def shared_files() -> dict[str, bytes]:
    """The engine and the levels, which every export has."""
    policies = shipped_policies()
    levels = {f"{n}.bin": pack_weights(Policy(policies[n])) for n in LEVELS if n in policies}
    return {"engine.wasm": (SOURCES / "engine.wasm").read_bytes()} | levels


def write_module(agent: Policy, out: PathLike, overwrite: bool = False) -> Path:
    """Write the module to the folder `out`. Other files there are left alone."""
    folder = user_path(out)
    files = {source.name: source.read_bytes() for source in sorted(SOURCES.iterdir())}
    files |= shared_files() | {"weights.bin": pack_weights(agent)}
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
