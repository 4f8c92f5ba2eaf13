"""Plays a network of any design: from an ONNX file, or as it trains."""

import abc
import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from mexitrain_env import InputError, Move, View
from mexitrain_env._internal import (
    Array,
    PathLike,
    blame,
    observe_alone,
    parse_json,
    read_kinds,
    user_path,
)

from .._formats.onnx_file import MAX_ONNX_BYTES, METADATA_KEY, require
from .._formats.policy_file import POLICY_FORMAT, POLICY_VERSION
from .._formats.tensor_file import check_heading, read_bytes
from .._formats.text import printable
from .policy import Policy, batch_arrays, ranking


class NetworkAgent(abc.ABC):
    """An agent whose move is the legal one with the highest logit."""

    observation: tuple[str, ...]
    trim: bool
    _thread_safe = True

    def act(self, view: View) -> Move:
        """The move that this agent makes for the view's seat."""
        return view.legal_moves[int(self.logits(view).argmax())]

    def act_batch(self, observation: Mapping[str, Any]) -> Array:
        """The action for each row of a batch of observations."""
        return masked_logits(self, observation).argmax(1)

    def logits(self, view: View) -> Array:
        """The network's score for each of `view.legal_moves`."""
        return masked_logits(self, observe_alone(self, view))[0, : len(view.legal_moves)]

    def rank(self, view: View) -> list[tuple[Move, float]]:
        """The legal moves with their probabilities, most likely first."""
        return ranking(view, self.logits(view))

    @abc.abstractmethod
    def _run(self, observation: Mapping[str, Any]) -> Array: ...


def masked_logits(agent: NetworkAgent, observation: Mapping[str, Any]) -> Array:
    legal = batch_arrays(observation, ["action_mask"])[0] != 0
    logits = agent._run(observation)  # noqa: SLF001
    if logits.shape != legal.shape or not np.isfinite(logits[legal]).all():
        raise InputError("the policy does not give a finite score to each legal move")
    return np.where(legal, logits, -np.inf)


class OnnxPolicy(NetworkAgent):
    """A policy from an ONNX file. It needs neither torch nor the network's source.

    `about` says how it was trained, and `sha256` is its file's hash.
    """

    def __init__(self, data: bytes) -> None:
        runtime = require("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # the arena's workers supply the parallelism
        options.log_severity_level = 4  # its errors are raised as well
        try:
            self._session = runtime.InferenceSession(data, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no other common base
            raise InputError(f"not an ONNX policy, or cut short: {printable(error)}") from None
        about = parse_json(self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY, "0"))
        if not isinstance(about, dict) or about.get("format") != POLICY_FORMAT:
            raise InputError(f"an ONNX file of another program, not a {POLICY_FORMAT} file")
        check_heading(about, POLICY_FORMAT, POLICY_VERSION)
        self.about, self.sha256, self._data = about, hashlib.sha256(data).hexdigest(), data
        self.observation, self.features = read_kinds(about.get("observation")), about["features"]
        self._shapes = {each.name: each.shape for each in self._session.get_inputs()}
        self._types = {each.name: _TYPES.get(each.type) for each in self._session.get_inputs()}
        self.trim = about.get("trim") is not False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._data,)

    def _run(self, observation: Mapping[str, Any]) -> Array:
        inputs = {}
        for name, array in zip(
            self._shapes, batch_arrays(observation, [*self._shapes]), strict=True
        ):
            shape = self._shapes[name]
            sizes = zip(array.shape, shape, strict=False)
            if array.ndim != len(shape) or any(isinstance(b, int) and a != b for a, b in sizes):
                advice = "play it with the players and the set that it was trained for"
                if name in ("position", "moves") and [*array.shape[-1:]] != shape[-1:]:
                    advice = f"it reads features={self.features!r}"
                raise InputError(
                    f"this policy reads {name} of shape {shape}, not {[*array.shape]}; {advice}"
                )
            inputs[name] = np.ascontiguousarray(array, self._types[name])
        return self._session.run(None, inputs)[0]


_TYPES = {f"tensor({name})": name for name in ("int8", "int16", "int32", "int64")} | {
    "tensor(float)": "float32"
}


def load_policy(path: PathLike) -> Policy | OnnxPolicy:
    """The policy in a file of either kind."""
    if user_path(path).suffix.lower() != ".onnx":
        return Policy(path)
    data = read_bytes(path, POLICY_FORMAT, MAX_ONNX_BYTES)
    with blame(path):
        return OnnxPolicy(data)
