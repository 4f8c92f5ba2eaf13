"""The policies that come with the package, and finding a policy by its name or path."""

import functools
import importlib.resources
import os
from pathlib import Path
from typing import Any

from mexitrain_env import InputError
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.files import user_path
from mexitrain_env.inputs.values import tidy_name

from .network_agent import NetworkAgent, open_policy
from .policy import Policy


def shipped_policies() -> dict[str, Path]:
    folder = Path(str(importlib.resources.files("mexitrain_agents.checkpoints")))
    policies = {path.stem: path for path in sorted(folder.glob("*.safetensors"))}
    # Programs give `champion.act_batch` the default features, so it must keep reading those.
    return {"champion": policies["champion-v1"]} | policies


def agent_name(agent: object) -> str:
    """A name as we spell it; empty for what is not text."""
    return tidy_name(agent).replace("_", "-") if isinstance(agent, str) else ""


def load_policy(policy: Any, role: str = "this") -> Policy | NetworkAgent:
    """As `load_agent`, where only a trained network will do. No code is run to find out."""
    if isinstance(policy, Policy | NetworkAgent):
        return policy
    if path := shipped_policies().get(agent_name(policy)):
        return Policy(path)
    if isinstance(policy, str | os.PathLike):
        path = user_path(policy)
        is_name = path.suffix.startswith(".py") or (path.name == policy and not path.suffix)
        if os.path.exists(path) or not (is_name or str(policy).startswith(("cmd:", "search:"))):
            return open_policy(path)
    raise InputError(
        f"{role} must be a policy, not {quote(policy)}: give one of "
        f"{', '.join(shipped_policies())}, or a policy file, a run or a snapshot"
    )


@functools.cache
def champion() -> Policy:
    return Policy(shipped_policies()["champion"])
