"""Plays a network of any design: from an ONNX file, or as it trains."""

import abc
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mexitrain_env import InputError, Move, View
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.errors import blame
from mexitrain_env.inputs.files import parse_json
from mexitrain_env.observations.parts import read_kinds
from mexitrain_env.seating.batch_agents import StatelessAgent

from ..formats.onnx_file import MAX_ONNX_BYTES, METADATA_KEY, check_onnx, require
from ..formats.policy_file import POLICY_FORMAT, POLICY_VERSION
from ..formats.runs import Snapshot, snapshot_at, weights_path
from ..formats.tensor_file import check_heading, read_bytes
from .policy import Policy, batch_arrays, ranking


class NetworkAgent(StatelessAgent, abc.ABC):
    """An agent whose move is the legal one with the highest logit."""

    observation: tuple[str, ...]
    trim: bool

    def act(self, view: View) -> Move:
        """The move that this agent makes for the view's seat."""
        return view.legal_moves[int(self.logits(view).argmax())]

    def act_batch(self, observation: Mapping[str, Any]) -> Array:
        """The action for each row of a batch of observations."""
        return masked_logits(self, observation).argmax(1)

    def logits(self, view: View) -> Array:
        """The network's score for each of `view.legal_moves`."""
        return masked_logits(self, self.observe(view))[0, : len(view.legal_moves)]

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

    def __init__(self, data: bytes, sha256: str = "") -> None:
        check_onnx(data)
        runtime = require("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # the arena's workers supply the parallelism
        options.log_severity_level = 4  # its errors are raised as well
        try:
            self._session = runtime.InferenceSession(data, options, ["CPUExecutionProvider"])
            metadata = self._session.get_modelmeta().custom_metadata_map
            about = parse_json(metadata.get(METADATA_KEY, "0"))
        except Exception as error:  # its errors have no other common base
            raise InputError(
                "damaged, cut short or not an ONNX policy, or else it needs a later onnxruntime "
                f"than {runtime.__version__}"
            ) from error
        if not isinstance(about, dict) or about.get("format") != POLICY_FORMAT:
            raise InputError(f"an ONNX file of another program, not a {POLICY_FORMAT} file")
        check_heading(about, POLICY_FORMAT, POLICY_VERSION)
        self.about, self.data = about, data
        self.sha256 = sha256 or hashlib.sha256(data).hexdigest()
        self.observation, self.features = read_kinds(about.get("observation")), about["features"]
        self._inputs = {i.name: (i.shape, _TYPES.get(i.type)) for i in self._session.get_inputs()}
        self.trim = about.get("trim") is not False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data, self.sha256)

    def _run(self, observation: Mapping[str, Any]) -> Array:
        inputs, arrays = {}, batch_arrays(observation, [*self._inputs])
        for (name, (shape, dtype)), array in zip(self._inputs.items(), arrays, strict=True):
            sizes = zip(array.shape, shape, strict=False)
            if array.ndim != len(shape) or any(isinstance(b, int) and a != b for a, b in sizes):
                advice = "play it with the players and the set that it was trained for"
                if name in ("position", "moves") and [*array.shape[-1:]] != shape[-1:]:
                    advice = f"it reads features={self.features!r}"
                raise InputError(
                    f"this policy reads {name} of shape {shape}, not {[*array.shape]}; {advice}"
                )
            inputs[name] = np.ascontiguousarray(array, dtype)
        try:
            return self._session.run(None, inputs)[0]
        except Exception as error:
            raise InputError(
                "this policy's network fails on what it is shown; play it with the players and "
                "the set that it was trained for"
            ) from error


_TYPES = {f"tensor({name})": name for name in ("int8", "int16", "int32", "int64")} | {
    "tensor(float)": "float32"
}


def open_policy(path: Path) -> Policy | OnnxPolicy:
    """The policy in a policy file, an ONNX file, a snapshot or a run's folder."""
    path = weights_path(path)
    if snapshot := snapshot_at(path):
        return policy_in(snapshot, path)
    if path.suffix.lower() == ".onnx":
        data = read_bytes(path, POLICY_FORMAT, MAX_ONNX_BYTES)
        with blame(path):
            return OnnxPolicy(data)
    return Policy(path)


def policy_in(snapshot: Snapshot, source: Path) -> Policy | OnnxPolicy:
    with blame(source):
        if snapshot.network:
            return OnnxPolicy(snapshot.onnx(), snapshot.sha256)
        return Policy(snapshot.stock_policy())
