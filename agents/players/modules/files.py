"""Between policy files and the torch modules of our own that they can hold."""

import dataclasses
import importlib
from collections.abc import Callable, Mapping

import torch
from torch import nn

from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.errors import NewerFileError, quote

from ...formats.policy_file import (
    OUR_NETWORKS,
    POLICY_HEADING,
    PolicyFile,
    check_weights,
    is_our_network,
    networks_of,
    widths_of,
)
from ...formats.runs import Snapshot
from ...formats.tensor_file import weights_sha256
from .copies import arrays_of, copy_of
from .inputs import Inputs
from .stock import StockNetwork


def network_in(file: PolicyFile) -> nn.Module:
    """The file's network, with its weights."""
    with torch.random.fork_rng(devices=[]):  # its first weights are drawn, and then replaced
        module = our_network(file.network) if file.network else _stock_network(file)
    load_weights(module, file.weights)
    vars(module)["policy_file"] = file  # for `file_for`
    if file.network:
        vars(module)["knows_matches"] = file.knows_matches
    return module.float().eval()


def network_of_run(snapshot: Snapshot, make: Callable[[], nn.Module] | None) -> nn.Module:
    """A user's own network, with the weights of its run."""
    if make is None:
        name = snapshot.network if snapshot.network.isidentifier() else "MyNet"
        raise InputError(
            "a file never runs code, so give the class of this run's network too, as in "
            f"load_network(run, network={name})"
        )
    with torch.random.fork_rng(devices=[]):
        module = copy_of(make if isinstance(make, nn.Module) else make())
    load_weights(module, snapshot.part("policy"))
    vars(module)["knows_matches"] = snapshot.knows_matches
    return module.eval()


def load_weights(module: nn.Module, weights: Mapping[str, Array]) -> None:
    try:
        module.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})
    except RuntimeError as error:
        cause = str(error).splitlines()[-1].strip()
        raise InputError(f"its weights do not fit {type(module).__name__}: {cause}") from None


def file_for(module: nn.Module, inputs: Inputs) -> PolicyFile | None:
    """The module as a policy file; None if it is not one of ours, or has been rebuilt."""
    name = f"{type(module).__module__}:{type(module).__name__}"
    about = POLICY_HEADING | {"features": inputs.features}
    if is_our_network(name):
        about |= {"network": name, "knows_matches": inputs.knows_matches}
    elif type(module) is not StockNetwork or not inputs.knows_matches:
        return None
    file = PolicyFile(arrays_of(module), about, sha256="")
    try:
        check_weights(file)
        twin = network_in(file)
    except InputError:
        return None
    sample = inputs.sample()
    with torch.no_grad():
        if repr(twin) != repr(module) or not torch.equal(twin(sample), module(sample)):
            return None
    return _with_history(file, getattr(module, "policy_file", None))


def _with_history(file: PolicyFile, source: PolicyFile | None) -> PolicyFile:
    """The source's description is true only of the source's weights."""
    if source is None:
        return file
    theirs = weights_sha256(source.weights)
    same_match = not file.network or source.knows_matches == file.knows_matches
    if theirs == weights_sha256(file.weights) and same_match:
        return source
    provenance = {"parent": {"weights_sha256": theirs}}
    return dataclasses.replace(file, about=file.about | {"provenance": provenance})


def _stock_network(file: PolicyFile) -> StockNetwork:
    usual, *special = (
        StockNetwork(file.features_name, *widths_of(weights))
        for weights in networks_of(file.weights)
    )
    if special:
        usual.chickenfoot = special[0]
    return usual


def our_network(name: str) -> nn.Module:
    """A file may name only a network of ours, so it never runs anyone else's code."""
    networks = importlib.import_module(OUR_NETWORKS)
    if (class_name := name.partition(":")[2]) not in networks.__all__:
        raise NewerFileError(f"it needs the network {quote(name)}, which this mexitrain lacks")
    return getattr(networks, class_name)()
