"""Plays a network of any design, and in particular one from an ONNX file."""

import abc
import hashlib
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from mexitrain_env import BatchEnv, InputError, Move, Rules, View
from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.players import Player
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.errors import blame
from mexitrain_env.inputs.files import parse_json
from mexitrain_env.observations.actions import actions_of
from mexitrain_env.observations.parts import read_kinds
from mexitrain_env.seating.by_observations import BatchPlayer, observe_alone, wants_of

from ..formats.onnx_file import METADATA_KEY, check_onnx, require
from ..formats.policy_file import POLICY_FORMAT, POLICY_VERSION, PolicyFile
from ..formats.tensor_file import About, check_heading
from .policy import batch_arrays, ranking

OTHER_TABLE = "play it with the players and the set that it was trained for"

_TRIAL_GAMES = 8
_TYPES = {f"tensor({name})": name for name in ("int8", "int16", "int32", "int64")}
_TYPES["tensor(float)"] = "float32"


class NetworkAgent(abc.ABC):
    """An agent whose move is the legal one with the highest logit. Threads may share one."""

    observation: tuple[str, ...]
    """The kinds of observation that it reads."""
    features: str
    """The version of the features in "moves"."""
    trim: bool
    """Whether it can do without the rows past the last legal move."""
    about: About
    """How it was trained, as far as its file says."""
    sha256: str
    """The hash of its file, or else of its weights."""

    _tables: frozenset[Rules] = frozenset()  # at which it has been tried

    def _as_player(self, batch: Batch) -> Player:
        for rules in set(batch.rule_sets) - self._tables:
            self.check_table(rules)
            self._tables |= {rules}
        return BatchPlayer(self, batch.rule_sets)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # it remembers nothing

    def act(self, view: View) -> Move:
        """The move that this agent makes for the view's seat."""
        return view.legal_moves[int(self.logits(view).argmax())]

    def act_batch(self, observation: Mapping[str, Array]) -> Array:
        """The action for each row of a batch of observations."""
        return masked_logits(self, observation).argmax(1)

    def logits(self, view: View) -> Array:
        """The network's score for each of `view.legal_moves`."""
        logits = masked_logits(self, observe_alone(view, wants_of(self)))[0]
        if "flat" in self.observation:
            return logits[actions_of(view, indexed=False)]
        return logits[: len(view.legal_moves)]

    def rank(self, view: View) -> list[tuple[Move, float]]:
        """The legal moves with their probabilities, most likely first."""
        return ranking(view, self.logits(view))

    def check_table(self, rules: Rules) -> None:
        """Raise an `InputError` that says why, if it cannot play under these rules."""
        table = f"{rules.num_players} players and a double-{rules.highest_double} set"
        # With every row, since a later decision may be wider than these.
        env = trial_env(rules, self.observation, self.features, trim=False, count=_TRIAL_GAMES)
        with blame(f"cannot play these rules, with {table}"):
            self.act_batch(env.reset(seed=0)[0])

    @abc.abstractmethod
    def to_onnx(self) -> bytes:
        """The contents of its ONNX file."""

    def to_policy_file(self) -> PolicyFile | None:
        """Its weights and description, if its network is one that a policy file can name."""
        return None

    @abc.abstractmethod
    def _run(self, observation: Mapping[str, Array]) -> Array:
        """The logits, as [batch, rows]."""


def masked_logits(agent: NetworkAgent, observation: Mapping[str, Array]) -> Array:
    legal = batch_arrays(observation, ["action_mask"])[0] != 0
    logits = agent._run(observation)  # noqa: SLF001
    if logits.shape != legal.shape:
        raise InputError(
            f"the policy must return logits of shape [batch, rows], here {[*legal.shape]}, "
            f"not {[*logits.shape]}"
        )
    if not np.isfinite(logits[legal]).all():
        raise InputError("the policy does not give a finite score to each legal move")
    return np.where(legal, logits, -np.inf)


def trial_env(
    rules: Rules, kinds: tuple[str, ...], features: str, trim: bool, count: int
) -> BatchEnv:
    """Games on which to try a network."""
    return BatchEnv(
        count, rules=rules, observation=kinds, features=features, trim=trim, skip_forced=True
    )


class _Input(NamedTuple):
    shape: list[int | str]  # an axis of any size has a name
    dtype: str | None

    def takes(self, array: Array) -> bool:
        return array.ndim == len(self.shape) and all(
            given == wanted or not isinstance(wanted, int)
            for given, wanted in zip(array.shape, self.shape, strict=True)
        )


class OnnxPolicy(NetworkAgent):
    """A policy from an ONNX file. It needs neither torch nor the network's source."""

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
        self.about = about
        self.data = data
        self.sha256 = sha256 or hashlib.sha256(data).hexdigest()
        self.observation = read_kinds(about.get("observation"))
        self.features = about["features"]
        self.trim = about.get("trim") is not False
        self._inputs = {
            each.name: _Input(each.shape, _TYPES.get(each.type))
            for each in self._session.get_inputs()
        }

    def __reduce__(self) -> tuple[type[Self], tuple[bytes, str]]:
        return type(self), (self.data, self.sha256)

    def to_onnx(self) -> bytes:
        return self.data

    def _run(self, observation: Mapping[str, Array]) -> Array:
        arrays = batch_arrays(observation, [*self._inputs])
        feed = {}
        for (name, wanted), array in zip(self._inputs.items(), arrays, strict=True):
            if not wanted.takes(array):
                advice = OTHER_TABLE
                if name in ("position", "moves") and [*array.shape[-1:]] != wanted.shape[-1:]:
                    advice = f"it reads features={self.features!r}"
                raise InputError(
                    f"this policy reads {name} of shape {wanted.shape}, not {[*array.shape]}; "
                    f"{advice}"
                )
            feed[name] = np.ascontiguousarray(array, wanted.dtype)
        try:
            return self._session.run(None, feed)[0]
        except Exception as error:
            raise InputError(
                f"this policy's network fails on what it is shown; {OTHER_TABLE}"
            ) from error
