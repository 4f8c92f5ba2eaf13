"""Traces a torch module to ONNX, and shows that the graph gives the module's logits."""

import contextlib
import dataclasses
import logging
import warnings
from collections.abc import Iterator

import torch
from torch import nn

from mexitrain_env import InputError, Rules

from ...formats.onnx_file import pack_onnx, require
from ...formats.text import printable
from ..network_agent import OnnxPolicy, masked_logits
from .checks import check_shapes, is_close
from .copies import arrays_of, copy_of, ready_to_play, stirred
from .inputs import Inputs, Standalone

# A module that plays these too gets a graph with no fixed number of seats, or of numbers.
_OTHER_SEATS = 2, 7
_OTHER_SETS = 9, 15
_TOLERANCE = 1e-3


def trace(module: nn.Module, inputs: Inputs) -> bytes:
    """The module's ONNX graph, in which later weights can take the place of these."""
    for package in ("onnx", "onnxscript", "onnxruntime"):
        require(package)
    module = ready_to_play(module)
    if others := _other_tables(module, inputs):
        with contextlib.suppress(Exception):  # such as a loop over the seats, which a trace unrolls
            return _verified_graph(module, inputs, others)
    try:
        return _verified_graph(module, inputs, [])
    except Exception as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        name = type(module).__name__
        raise InputError(f"{name} cannot be exported as ONNX ({printable(cause)})") from error


def describe_network(inputs: Inputs) -> dict[str, object]:
    """What a policy file says of the network's inputs."""
    return {"observation": list(inputs.kinds), "features": inputs.features, "trim": inputs.trim}


def _other_tables(module: nn.Module, inputs: Inputs) -> list[Inputs]:
    """Those of other sizes that the module plays."""
    usual = inputs.rules
    sizes = [(seats, usual.highest_double) for seats in _OTHER_SEATS]
    sizes += [(usual.num_players, highest) for highest in _OTHER_SETS]
    others = []
    for seats, highest in sizes:
        with contextlib.suppress(InputError):
            other = dataclasses.replace(inputs, rules=Rules(seats, highest, hand_size=4))
            check_shapes(module, other)
            others.append(other)
    return others


def _verified_graph(module: nn.Module, inputs: Inputs, others: list[Inputs]) -> bytes:
    graph = _export(module, inputs, others)
    # With other weights, and at other sizes, than it was traced with.
    twin = stirred(module)
    policy = OnnxPolicy(pack_onnx(graph, arrays_of(twin), describe_network(inputs)))
    for table in inputs, *others:
        for count in (1, 16):
            sample = table.sample(count)
            legal = sample["action_mask"] != 0
            found = masked_logits(policy, {name: each.numpy() for name, each in sample.items()})
            with torch.no_grad():
                expected = Standalone(twin, table)(sample)
            if not is_close(torch.tensor(found)[legal], expected[legal], _TOLERANCE):
                raise ValueError("the traced graph gives other logits")
    return graph


def _export(module: nn.Module, inputs: Inputs, others: list[Inputs]) -> bytes:
    sample = dataclasses.replace(inputs, trim=False).sample()
    free_axes: dict[str, dict[int, object]] = {name: {0: "batch"} for name in sample}
    for other in others:
        for name, tensor in other.blank().items():
            for axis, size in enumerate(tensor.shape):
                if size != sample[name].shape[axis]:
                    free_axes[name][axis] = torch.export.Dim.AUTO
    if inputs.trim:
        per_move = [name for name, part in inputs.observer.parts.items() if part.per_move]
        for name in "action_mask", *per_move:
            free_axes[name][1] = "rows"
    with _quietly():
        # Unoptimised, each weight keeps its name and value, so later weights can take its place.
        program = torch.onnx.export(
            Standalone(copy_of(module), inputs),
            (),
            kwargs={"observation": sample},
            input_names=list(sample),
            output_names=["logits"],
            dynamic_shapes={"observation": free_axes},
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
