"""The policy file: a network's weights in safetensors, with a JSON description in its header."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from mexitrain_env._engine.feature_layout import FEATURE_VERSION, MOVE, POSITION, feature_names
from mexitrain_env._engine.state import Array
from mexitrain_env._errors import InputError, quote
from mexitrain_env._reading import PathLike, blame, parse_json, user_path

from ._files import write_atomically

POLICY_FORMAT = "mexitrain-policy"
POLICY_VERSION = 1
MAX_WIDTH = 1024
MAX_POLICY_BYTES = 64 * 2**20

POSITION_SIZE = len(feature_names(POSITION))
MOVE_SIZE = len(feature_names(MOVE))


@dataclasses.dataclass(frozen=True)
class PolicyFile:
    weights: dict[str, Array]
    about: dict[str, Any]
    """Format and feature versions, the rules trained on, and provenance."""
    sha256: str


def weight_shapes(context: int, first: int, second: int) -> dict[str, tuple[int, ...]]:
    """The tensors of a network with these widths; a weight is [outputs, inputs], as in torch."""
    return {
        "position.weight": (context, POSITION_SIZE),
        "position.bias": (context,),
        "context.weight": (first, context),
        "context.bias": (first,),
        "move.weight": (first, MOVE_SIZE),
        "hidden.weight": (second, first),
        "hidden.bias": (second,),
        "score.weight": (1, second),
    }


def write_policy(path: PathLike, weights: dict[str, Array], about: dict[str, Any]) -> None:
    header = {"format": POLICY_FORMAT, "version": POLICY_VERSION, "features": FEATURE_VERSION}
    write_atomically(path, pack_tensors(weights, header | about))


def read_policy(path: PathLike) -> PolicyFile:
    weights, about, digest = read_tensors(path, POLICY_FORMAT, POLICY_VERSION, MAX_POLICY_BYTES)
    with blame(path):
        _check_weights(weights)
    return PolicyFile(weights, about, digest)


def _check_weights(weights: dict[str, Array]) -> None:
    widths = [
        np.size(weights.get(f"{layer}.bias", ())) for layer in ("position", "context", "hidden")
    ]
    if {name: tensor.shape for name, tensor in weights.items()} != weight_shapes(*widths):
        raise InputError("its tensors do not form a policy network")
    if not all(1 <= width <= MAX_WIDTH for width in widths):
        raise InputError(f"its layers have widths {widths}; allowed: 1 to {MAX_WIDTH}")
    if not all(w.dtype == np.float32 and np.isfinite(w).all() for w in weights.values()):
        raise InputError("its weights are not all finite float32 numbers")


def pack_tensors(tensors: dict[str, Array], about: dict[str, Any]) -> bytes:
    """The bytes of a safetensors file that describes itself and can tell if it is damaged."""
    tensors = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
    # One metadata key, because safetensors writes several in an order that varies.
    description = about | {"checksum": _checksum(tensors, about)}
    return safetensors.numpy.save(tensors, {"mexitrain": json.dumps(description)})


def read_tensors(
    path: PathLike, kind: str, newest: int, max_bytes: int
) -> tuple[dict[str, Array], dict[str, Any], str]:
    """The tensors, description and SHA-256 of a file that `pack_tensors` made."""
    try:
        with user_path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    with blame(path):
        if len(data) > max_bytes:
            raise InputError(f"larger than the limit of {max_bytes >> 20} MiB for a {kind} file")
        try:
            tensors = safetensors.numpy.load(data)
        except (safetensors.SafetensorError, KeyError, ValueError, TypeError):
            raise InputError(f"not a {kind} file, or cut short: expected safetensors") from None
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        about = parse_json((header.get("__metadata__") or {}).get("mexitrain", "{}"))
        _check_description(about, kind, newest)
        if about.pop("checksum", None) != _checksum(tensors, about):
            raise InputError("damaged: its contents do not match its checksum")
    return tensors, about, hashlib.sha256(data).hexdigest()


def _check_description(about: Any, kind: str, newest: int) -> None:
    found = about.get("format") if isinstance(about, dict) else None
    if found != kind:
        what = f"a {quote(found)} file" if found else "a safetensors file of another program"
        raise InputError(f"{what}, not a {kind} file")
    if about.get("version") not in range(1, newest + 1):
        raise InputError(
            f"format version {quote(about.get('version'))} is newer than this mexitrain reads "
            f"(up to {newest}); upgrade mexitrain"
        )
    if about.get("features") != FEATURE_VERSION:
        raise InputError(
            f"it needs features {quote(about.get('features'))}, but this mexitrain has "
            f"{FEATURE_VERSION!r}; upgrade mexitrain"
        )


def _checksum(tensors: dict[str, Array], about: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(about, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].tobytes())
    return digest.hexdigest()
