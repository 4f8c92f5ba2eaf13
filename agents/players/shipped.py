"""Finds a trained network: by a shipped policy's name, in a file, or in a user's torch module."""

import functools
import importlib.resources
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from mexitrain_env import InputError
from mexitrain_env.inputs.errors import blame, quote
from mexitrain_env.inputs.files import PathLike, user_path
from mexitrain_env.inputs.values import tidy_name

from ..formats.onnx_file import MAX_ONNX_BYTES
from ..formats.policy_file import POLICY_FORMAT, PolicyFile, read_policy
from ..formats.runs import Snapshot, snapshot_at, weights_path
from ..formats.tensor_file import read_bytes
from .network_agent import NetworkAgent, OnnxPolicy
from .policy import Policy, file_of

if TYPE_CHECKING:
    from torch import nn

_PICKLES = ".zip", ".pt", ".pth"  # as Stable-Baselines3 and torch save a model


def shipped_policies() -> dict[str, Path]:
    folder = Path(str(importlib.resources.files("mexitrain_agents.checkpoints")))
    policies = {path.stem: path for path in sorted(folder.glob("*.safetensors"))}
    # Programs give `champion.act_batch` the default features, so it must keep reading those.
    return {"champion": policies["champion-v1"]} | policies


def agent_name(agent: object) -> str:
    """A name as we spell it; empty for what is not text."""
    return tidy_name(agent).replace("_", "-") if isinstance(agent, str) else ""


@functools.cache
def champion() -> Policy:
    return Policy(shipped_policies()["champion"])


def load_policy(policy: object, role: str = "this") -> Policy | NetworkAgent:
    """As `load_agent`, where only a trained network will do. No name runs a user's code."""
    if isinstance(policy, Policy | NetworkAgent):
        return policy
    return _agent_of_module(policy) or open_policy(path_of(policy, role))


def as_network_agent(source: object) -> Policy | NetworkAgent | None:
    """The agent for a torch module, its class, or a model of Stable-Baselines3; else None.

    A module whose class has `act` or `act_batch` plays by that, as any other bot does.
    """
    kind = source if isinstance(source, type) else type(source)
    if hasattr(kind, "act") or hasattr(kind, "act_batch"):
        return None
    return _agent_of_module(source)


def load_network(
    source: PathLike | Policy | NetworkAgent, network: "Callable[[], nn.Module] | None" = None
) -> "nn.Module":
    """A trained policy as a new torch module, on the CPU and in `eval()` mode.

    The module turns a dict of observations into logits of shape [batch, rows]. It is an agent
    itself, and `train` and `export` take it.

    Args:
        source: A shipped policy's name, a policy file, a run, a snapshot, or a loaded policy.
        network: For a run of your own network, its class. The run holds only the weights.
    """
    _require_torch()
    from .modules.agent import TorchAgent
    from .modules.copies import copy_of
    from .modules.files import network_in, network_of_run

    if isinstance(source, TorchAgent):
        return copy_of(source.module)
    if isinstance(source, Policy):
        return network_in(file_of(source))
    if not isinstance(source, OnnxPolicy):
        path = path_of(source, "what load_network reads")
        if (snapshot := snapshot_at(path)) and (snapshot.needs_onnx or network):
            with blame(path):
                return network_of_run(snapshot, network)
        if network is None and not isinstance(policy := open_policy(path), OnnxPolicy):
            return load_network(policy)
    raise InputError(f"to load a network of your own, name its run, not {quote(source)}")


def open_policy(path: Path) -> Policy | NetworkAgent:
    """The policy in a policy file, an ONNX file, a snapshot or a run's folder."""
    path = weights_path(path)
    if snapshot := snapshot_at(path):
        return policy_in(snapshot, path)
    if path.suffix.lower() == ".onnx":
        data = read_bytes(path, POLICY_FORMAT, MAX_ONNX_BYTES)
        with blame(path):
            return OnnxPolicy(data)
    if path.suffix.lower() in _PICKLES:
        raise InputError(
            f"{path} would run code as it loads; load it yourself in Python, and pass the model"
        )
    file = read_policy(path)
    with blame(path):
        return _agent_of_file(file)


def policy_in(snapshot: Snapshot, source: Path) -> Policy | NetworkAgent:
    with blame(source):
        if snapshot.needs_onnx:
            return OnnxPolicy(snapshot.onnx(), snapshot.sha256)
        return _agent_of_file(snapshot.stock_policy())


def path_of(policy: object, role: str) -> Path:
    """The file or the run that this names. `role` says what it is for, in a refusal."""
    if shipped := shipped_policies().get(agent_name(policy)):
        return shipped
    if isinstance(policy, str | os.PathLike):
        path = user_path(policy)
        is_name = path.suffix.startswith(".py") or (path.name == policy and not path.suffix)
        if os.path.exists(path) or not (is_name or str(policy).startswith(("cmd:", "search:"))):
            return path
    raise InputError(
        f"{role} must be a policy, not {quote(policy)}: give one of "
        f"{', '.join(shipped_policies())}, or a policy file, a run, a snapshot or a torch module"
    )


def _agent_of_file(file: PolicyFile) -> Policy | NetworkAgent:
    if not file.network:
        return Policy(file)
    _require_torch()
    from .modules.loading import file_agent

    return file_agent(file)


def _agent_of_module(source: object) -> Policy | NetworkAgent | None:
    """Whoever has such an object has imported its library, so we never need to."""
    sb3 = sys.modules.get("stable_baselines3.common")
    if sb3 and isinstance(source, sb3.base_class.BaseAlgorithm | sb3.policies.BasePolicy):
        from .modules.sb3 import sb3_agent

        return sb3_agent(source)
    torch = sys.modules.get("torch")
    if torch and issubclass(source if isinstance(source, type) else type(source), torch.nn.Module):
        from .modules.loading import module_agent

        return module_agent(source)  # type: ignore[arg-type]
    return None


def _require_torch() -> None:
    try:
        importlib.import_module("torch")
    except ImportError:
        raise InputError("this needs torch, which is not installed: pip install torch") from None
