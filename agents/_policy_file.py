"""The policy file: a network's weights in safetensors, with a JSON description in its header."""

import dataclasses
from typing import Any

import numpy as np

from mexitrain_env._engine.feature_layout import FEATURE_VERSION, MOVE, POSITION, feature_names
from mexitrain_env._engine.state import Array
from mexitrain_env._errors import InputError
from mexitrain_env._reading import PathLike, blame

from ._files import write_atomically
from ._tensor_file import pack_tensors, part_of, read_tensors

POLICY_FORMAT = "mexitrain-policy"
POLICY_VERSION = 1
MAX_WIDTH = 1024
MAX_POLICY_BYTES = 64 * 2**20

_SPECIALIST = "chickenfoot"  # names a second network's tensors, and its description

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


def networks_of(weights: dict[str, Array]) -> list[dict[str, Array]]:
    """The usual network, and then the one for chickenfoot if there is one."""
    usual = {name: weights[name] for name in weights if not name.startswith(f"{_SPECIALIST}.")}
    special = part_of(weights, _SPECIALIST)
    return [usual, special] if special else [usual]


def widths_of(weights: dict[str, Array]) -> list[int]:
    layers = "position", "context", "hidden"
    return [np.size(weights.get(f"{layer}.bias", ())) for layer in layers]


def write_policy(
    path: PathLike,
    weights: dict[str, Array],
    about: dict[str, Any],
    chickenfoot: PolicyFile | None = None,
) -> None:
    if chickenfoot:
        special = networks_of(chickenfoot.weights)[-1]
        weights = weights | {f"{_SPECIALIST}.{name}": special[name] for name in special}
        about = about | {_SPECIALIST: chickenfoot.about.get(_SPECIALIST, chickenfoot.about)}
    _check_weights(weights)
    header = {"format": POLICY_FORMAT, "version": POLICY_VERSION, "features": FEATURE_VERSION}
    write_atomically(path, pack_tensors(weights, header | about))


def read_policy(path: PathLike) -> PolicyFile:
    weights, about, digest = read_tensors(path, POLICY_FORMAT, POLICY_VERSION, MAX_POLICY_BYTES)
    with blame(path):
        _check_weights(weights)
    return PolicyFile(weights, about, digest)


def _check_weights(weights: dict[str, Array]) -> None:
    for network in networks_of(weights):
        _check_network(network)


def _check_network(weights: dict[str, Array]) -> None:
    widths = widths_of(weights)
    if {name: tensor.shape for name, tensor in weights.items()} != weight_shapes(*widths):
        raise InputError("its tensors do not form a policy network")
    if not all(1 <= width <= MAX_WIDTH for width in widths):
        raise InputError(f"its layers have widths {widths}; allowed: 1 to {MAX_WIDTH}")
    if not all(w.dtype == np.float32 and np.isfinite(w).all() for w in weights.values()):
        raise InputError("its weights are not all finite float32 numbers")
