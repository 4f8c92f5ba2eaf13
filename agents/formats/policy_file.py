"""The policy file: a network's weights in safetensors, with a JSON description in its header."""

import dataclasses

import numpy as np

from mexitrain_env import InputError, Rules
from mexitrain_env.compiler.records import Array
from mexitrain_env.features.registry import FEATURES, Features
from mexitrain_env.inputs.errors import blame, quote
from mexitrain_env.inputs.files import PathLike

from .tensor_file import About, pack_tensors, part_of, read_tensors

POLICY_FORMAT = "mexitrain-policy"
POLICY_VERSION = 1
FIRST_FEATURES = "v1"  # those of a file that names none
POLICY_HEADING = {"format": POLICY_FORMAT, "version": POLICY_VERSION, "features": FIRST_FEATURES}
MAX_WIDTH = 1024
MAX_POLICY_BYTES = 64 * 2**20
OUR_NETWORKS = "mexitrain_agents.networks"  # the only module whose classes a file may name

_SPECIALIST = "chickenfoot"  # names a second network's tensors, and its description


@dataclasses.dataclass(frozen=True)
class PolicyFile:
    weights: dict[str, Array]
    about: About
    """Format and feature versions, the rules trained on, and provenance."""
    sha256: str

    @property
    def features_name(self) -> str:
        return self.about.get("features", FIRST_FEATURES)

    @property
    def features(self) -> Features:
        return FEATURES[self.features_name]

    @property
    def network(self) -> str:
        """`MODULE:CLASS` for a torch module of ours; empty for the stock network."""
        return self.about.get("network", "")

    @property
    def knows_matches(self) -> bool:
        return self.about.get("knows_matches", False)


def is_our_network(name: object) -> bool:
    """Whether this is the full name of a class in `mexitrain_agents.networks`."""
    return isinstance(name, str) and name.startswith(f"{OUR_NETWORKS}:")


def weight_shapes(
    context: int, first: int, second: int, features: Features = FEATURES[FIRST_FEATURES]
) -> dict[str, tuple[int, ...]]:
    """The tensors of a network with these widths; a weight is [outputs, inputs], as in torch."""
    return {
        "position.weight": (context, features.position_size),
        "position.bias": (context,),
        "context.weight": (first, context),
        "context.bias": (first,),
        "move.weight": (first, features.move_size),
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


def with_chickenfoot(file: PolicyFile, other: PolicyFile) -> PolicyFile:
    """`file`, with the network that `other` plays chickenfoot with as its second."""
    if other.features_name != file.features_name:
        raise InputError(
            f"the network for chickenfoot reads features {other.features_name}, "
            f"and the other {file.features_name}; one file holds only one version"
        )
    special = {f"{_SPECIALIST}.{name}": w for name, w in networks_of(other.weights)[-1].items()}
    about = file.about | {_SPECIALIST: other.about.get(_SPECIALIST, other.about)}
    return PolicyFile(file.weights | special, about, sha256="")


def other_rules_note(about: About, rules: Rules) -> str | None:
    """What to say, after its name, of a policy that was not trained under `rules`; else None."""
    if rules.doubles == "chickenfoot":
        about = about.get(_SPECIALIST, about)
    # Rounds are left out, since a policy learns each round alike.
    played = {name: value for name, value in rules.to_dict().items() if name != "rounds"}
    differences = []
    for table in about.get("rules") or ():
        trained = Rules().to_dict() | table  # a file may be older than an option
        differences.append(
            {name: trained[name] for name in played if trained[name] != played[name]}
        )
    nearest = min(differences, key=len, default=None)
    if not nearest:
        return None
    there = ", ".join(f"{name}={value}" for name, value in nearest.items())
    here = ", ".join(f"{name}={played[name]}" for name in nearest)
    return f"was not trained under these rules: its nearest table had {there}, and this has {here}"


def pack_policy(file: PolicyFile) -> bytes:
    check_weights(file)
    return pack_tensors(file.weights, POLICY_HEADING | file.about)


def read_policy(path: PathLike) -> PolicyFile:
    file = PolicyFile(*read_tensors(path, POLICY_FORMAT, POLICY_VERSION, MAX_POLICY_BYTES))
    with blame(path):
        check_weights(file)
    return file


def check_weights(file: PolicyFile) -> None:
    if file.network:  # its shapes are checked when torch loads it
        if not is_our_network(file.network):
            raise InputError(f"it names the network {quote(file.network)}; a file never runs code")
        if not all(np.isfinite(weight).all() for weight in file.weights.values()):
            raise InputError("its weights are not all finite")
        return
    for network in networks_of(file.weights):
        widths = widths_of(network)
        shapes = {name: w.shape for name, w in network.items()}
        if shapes != weight_shapes(widths[0], widths[1], widths[2], file.features):
            raise InputError("its tensors do not form a policy network")
        if not all(1 <= width <= MAX_WIDTH for width in widths):
            raise InputError(f"its layers have widths {widths}; allowed: 1 to {MAX_WIDTH}")
        if not all(w.dtype == np.float32 and np.isfinite(w).all() for w in network.values()):
            raise InputError("its weights are not all finite float32 numbers")
        if _highest_logit(network, file.features.bound) > float(np.finfo(np.float32).max):
            raise InputError("its weights are so large that a move's score could overflow")


def _highest_logit(network: dict[str, Array], largest_input: float) -> float:
    """A bound on every number that the network can compute."""
    size = {name: np.abs(tensor, dtype=float) for name, tensor in network.items()}
    situation = size["position.weight"].sum(1) * largest_input + size["position.bias"]
    first = size["context.weight"] @ situation + size["context.bias"]
    first += size["move.weight"].sum(1) * largest_input
    second = size["hidden.weight"] @ first + size["hidden.bias"]
    return max(layer.max() for layer in (situation, first, second, size["score.weight"] @ second))
