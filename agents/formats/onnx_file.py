"""A policy as ONNX: a graph from observations to logits, with our description in its metadata."""

import hashlib
import importlib
import json
import os
import re
from types import ModuleType

from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array

from .policy_file import POLICY_HEADING, PolicyFile, networks_of
from .tensor_file import About

MAX_ONNX_BYTES = 2**30
METADATA_KEY = "mexitrain"
WEIGHT_PREFIX = "network."  # of the initializers that a snapshot's weights replace

# The description's last field is the hash of the whole file, as it was with zeros in that place.
# So it can be checked with no ONNX library, and before one is handed a damaged file.
_CHECKSUM = re.compile(rb'"onnx_checksum": "([0-9a-f]{64})"')
_BLANK = b"0" * 64

_STOCK_NETWORK = """
    {0}a = MatMul(position, {0}position_weight)
    {0}b = Add({0}a, {0}position_bias)
    {0}situation = Relu({0}b)
    {0}c = MatMul({0}situation, {0}context_weight)
    {0}d = Add({0}c, {0}context_bias)
    {0}context = Unsqueeze({0}d, one)
    {0}e = MatMul(moves, {0}move_weight)
    {0}f = Add({0}e, {0}context)
    {0}first = Relu({0}f)
    {0}g = MatMul({0}first, {0}hidden_weight)
    {0}h = Add({0}g, {0}hidden_bias)
    {0}second = Relu({0}h)
    {0}i = MatMul({0}second, {0}score_weight)
    {0}logits = Squeeze({0}i, two)
"""
_STOCK_GRAPH = """
<ir_version: 8, opset_import: ["" : 18]>
policy (float[batch, {position}] position, float[batch, rows, {move}] moves)
    => (float[batch, rows] logits)
<int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] column = {{{column}}}>
{{ {body} }}
"""
_EITHER_NETWORK = """
    flag = Gather<axis = 1>(position, column)
    chickenfoot = Cast<to = 9>(flag)
    logits = Where(chickenfoot, n{0}_logits, n0_logits)
"""


def require(package: str) -> ModuleType:
    """One of the packages of the `onnx` extra."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # onnxruntime reports its use by default
    try:
        return importlib.import_module(package)
    except ImportError:
        raise InputError(
            f"ONNX policies need the package {package}: install mexitrain's extra [onnx], "
            "or pip install onnx onnxruntime onnxscript"
        ) from None


def pack_onnx(graph: bytes, weights: dict[str, Array], about: About) -> bytes:
    """The policy file for a traced `graph`, with these weights in place of those it had."""
    onnx = require("onnx")
    model = onnx.load_from_string(graph)
    for tensor in model.graph.initializer:
        if (weight := weights.get(tensor.name.removeprefix(WEIGHT_PREFIX))) is not None:
            tensor.CopyFrom(onnx.numpy_helper.from_array(weight, tensor.name))
    about = POLICY_HEADING | about | {"onnx_checksum": _BLANK.decode()}
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(about)})
    data = model.SerializeToString()
    return _with_checksum(data, hashlib.sha256(data).hexdigest().encode())


def check_onnx(data: bytes) -> None:
    """Refuse a damaged file. Those of the first releases have no checksum, and pass."""
    if stated := _CHECKSUM.search(data):
        found = hashlib.sha256(_with_checksum(data, _BLANK)).hexdigest()
        if found != stated[1].decode():
            raise InputError("damaged or edited: its contents do not match its checksum")


def _with_checksum(data: bytes, checksum: bytes) -> bytes:
    return _CHECKSUM.sub(b'"onnx_checksum": "%s"' % checksum, data)


def stock_onnx(file: PolicyFile) -> bytes:
    """A stock policy as ONNX, with its second network if it has one."""
    onnx = require("onnx")
    networks = networks_of(file.weights)
    features = file.features
    body = "".join(_STOCK_NETWORK.format(f"n{index}_") for index in range(len(networks)))
    model = onnx.parser.parse_model(
        _STOCK_GRAPH.format(
            position=features.position_size,
            move=features.move_size,
            column=features.position_names.index("rules.chickenfoot"),
            body=body + _EITHER_NETWORK.format(len(networks) - 1),
        )
    )
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(weight.T, f"n{index}_{name.replace('.', '_')}")
        for index, network in enumerate(networks)
        for name, weight in network.items()
    )
    return pack_onnx(model.SerializeToString(), {}, file.about | {"observation": ["moves"]})
