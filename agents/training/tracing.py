"""A user's network as it plays outside training: in torch, and traced to ONNX."""

import contextlib
import logging
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array
from mexitrain_env.features.registry import FEATURES

from ..formats.onnx_file import pack_onnx, require
from ..formats.text import printable
from ..players.network_agent import NetworkAgent, OnnxPolicy, masked_logits
from .isolation import using_torch_alone
from .user_networks import CLOSE, UserNetwork, copy_of, stirred


class Standalone(nn.Module):
    """Only the logits. A network that knows no match is shown none, as it was in training."""

    def __init__(self, module: nn.Module, network: UserNetwork) -> None:
        """`module` is a copy of the network's."""
        super().__init__()
        self.network, self._knows_matches = module, network.knows_matches
        names = FEATURES[network.features].position_names
        kept = torch.tensor([not name.startswith("match.") for name in names], dtype=torch.float32)
        self.register_buffer("kept", kept)

    def forward(self, observation: dict[str, Tensor]) -> Tensor:
        inputs = dict(observation)
        if "position" in inputs and not self._knows_matches:
            inputs["position"] = inputs["position"] * self.get_buffer("kept")
        if "match" in inputs and not self._knows_matches:
            inputs["match"] = torch.zeros_like(inputs["match"])
        output = self.network(inputs)
        logits = output if isinstance(output, Tensor) else output[0]
        return logits.float().reshape(observation["action_mask"].shape)


class TorchAgent(NetworkAgent):
    """A copy of a network with these weights, which plays on the CPU with no ONNX file."""

    def __init__(self, network: UserNetwork, weights: dict[str, Array]) -> None:
        self.observation, self.features, self.trim = network.kinds, network.features, network.trim
        self._module = Standalone(copy_of(network.module), network).eval()
        self._module.network.load_state_dict({k: torch.tensor(w) for k, w in weights.items()})

    @torch.no_grad()
    def _run(self, observation: Mapping[str, Any]) -> Array:
        inputs = {name: torch.tensor(each) for name, each in observation.items()}
        return self._module(inputs).numpy()


@using_torch_alone()
def trace(network: UserNetwork) -> bytes:
    """The network's ONNX graph, shown to give its logits at another size and with other weights."""
    for package in ("onnx", "onnxscript", "onnxruntime"):
        require(package)
    try:
        graph = _export(network)
        _verify(network, graph)
    except Exception as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(
            f"{network.name} cannot be exported as ONNX ({printable(cause)}); "
            "change it, or set export to false and keep only the snapshots"
        ) from error
    return graph


def describe_network(network: UserNetwork) -> dict[str, Any]:
    """What a policy file says of the network's inputs."""
    return {"observation": list(network.kinds), "features": network.features, "trim": network.trim}


def _export(network: UserNetwork) -> bytes:
    inputs = network.sample(trim=False)
    per_move = {"action_mask", *(name for name, p in network.observer.parts.items() if p.per_move)}
    rows = {1: "rows"} if network.trim else {}
    sizes = {name: {0: "batch"} | (rows if name in per_move else {}) for name in inputs}
    with _quietly():
        # Unoptimised, each weight keeps its name and value, so later weights can take its place.
        program = torch.onnx.export(
            Standalone(copy_of(network.module), network).eval(),
            (),
            kwargs={"observation": inputs},
            input_names=list(inputs),
            output_names=["logits"],
            dynamic_shapes={"observation": sizes},
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    used = {name for node in model.graph.node for name in node.input}
    for unused in [each for each in model.graph.input if each.name not in used]:
        model.graph.input.remove(unused)
    for node in model.graph.node:  # stack traces, with the paths of the user's files
        del node.metadata_props[:]
    return model.SerializeToString()


@torch.no_grad()
def _verify(network: UserNetwork, graph: bytes) -> None:
    module = Standalone(stirred(network.module), network)
    weights = {name: tensor.numpy() for name, tensor in module.network.state_dict().items()}
    policy = OnnxPolicy(pack_onnx(graph, weights, describe_network(network)))
    for count in (1, 16):
        inputs = network.sample(network.trim, count)
        found = masked_logits(policy, {name: tensor.numpy() for name, tensor in inputs.items()})
        legal = inputs["action_mask"] != 0
        torch.testing.assert_close(torch.tensor(found)[legal], module(inputs)[legal], **CLOSE)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter has much to say of its own workings."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
