"""Safetensors files that describe themselves and can tell if they are damaged. No pickle."""

import contextlib
import hashlib
import json
import os
from typing import Any, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy

from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array
from mexitrain_env.features.registry import FEATURES
from mexitrain_env.inputs.errors import NewerFileError, blame, quote
from mexitrain_env.inputs.files import PathLike, parse_json, user_path
from mexitrain_env.inputs.values import check_version

About: TypeAlias = dict[str, Any]  # a file's description, as JSON holds it


def part_of(tensors: dict[str, Array], part: str) -> dict[str, Array]:
    """The tensors named `part.NAME`, by NAME."""
    prefix = f"{part}."
    return {
        name.removeprefix(prefix): tensor
        for name, tensor in tensors.items()
        if name.startswith(prefix)
    }


def pack_tensors(tensors: dict[str, Array], about: About) -> bytes:
    tensors = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
    # One metadata key, because safetensors writes several in an order that varies.
    description = about | {"checksum": weights_sha256(tensors, about)}
    return safetensors.numpy.save(tensors, {"mexitrain": json.dumps(description)})


def read_tensors(
    path: PathLike, kind: str, newest: int, max_bytes: int
) -> tuple[dict[str, Array], About, str]:
    """The tensors, description and SHA-256 of a file that `pack_tensors` made."""
    data = read_bytes(path, kind, max_bytes)
    with blame(path):
        return *unpack_tensors(data, kind, newest), hashlib.sha256(data).hexdigest()


def format_of(path: PathLike) -> object:
    """What a file says that it is, unchecked; None if it does not say."""
    with contextlib.suppress(Exception), safetensors.safe_open(user_path(path), "np") as file:
        return json.loads(file.metadata()["mexitrain"])["format"]
    return None


def read_bytes(path: PathLike, kind: str, max_bytes: int) -> bytes:
    try:
        with user_path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = file.read((size or max_bytes) + 1) if size <= max_bytes else None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if data is None or len(data) > max_bytes:
        limit = f"the limit of {max_bytes >> 20} MiB for a {kind} file"
        raise InputError(f"{path}: larger than {limit}")
    return data


def check_heading(about: About, kind: str, newest: int) -> None:
    """Refuse what only a later release could read."""
    check_version(kind, about.get("version"), newest)
    if (features := about.get("features")) not in list(FEATURES):
        known = ", ".join(FEATURES)
        raise NewerFileError(f"it needs features {quote(features)}; this mexitrain has {known}")


def unpack_tensors(data: bytes, kind: str, newest: int) -> tuple[dict[str, Array], About]:
    try:
        tensors = safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError):
        raise InputError(f"not a {kind} file, or cut short: expected safetensors") from None
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    about = parse_json((header.get("__metadata__") or {}).get("mexitrain", "{}"))
    found = about.get("format") if isinstance(about, dict) else None
    if found != kind:
        what = f"a {quote(found)} file" if found else "a safetensors file of another program"
        raise InputError(f"{what}, not a {kind} file")
    is_whole = about.pop("checksum", None) == weights_sha256(tensors, about)
    try:
        check_heading(about, kind, newest)
    except NewerFileError as error:
        raise error if is_whole else InputError(f"{error}, or the file is damaged") from None
    if not is_whole:
        raise InputError("damaged: its contents do not match its checksum")
    return tensors, about


def weights_sha256(weights: dict[str, Array], about: About | None = None) -> str:
    """Of any `about`, and then each tensor's name and bytes, in the order of the names."""
    digest = hashlib.sha256(b"" if about is None else json.dumps(about, sort_keys=True).encode())
    for name in sorted(weights):
        digest.update(name.encode() + weights[name].tobytes())
    return digest.hexdigest()
