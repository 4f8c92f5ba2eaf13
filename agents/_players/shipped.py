"""The policies that come with the package."""

import functools
import importlib.resources
from pathlib import Path

from .policy import Policy

# Programs give `champion.act_batch` the default features, so it must keep reading those.
_ALIASES = {"champion": "champion-v1"}


def shipped_policies() -> dict[str, Path]:
    folder = Path(str(importlib.resources.files("mexitrain_agents.checkpoints")))
    policies = {path.stem: path for path in sorted(folder.glob("*.safetensors"))}
    return {
        alias: policies[name] for alias, name in _ALIASES.items() if name in policies
    } | policies


@functools.cache
def champion() -> Policy:
    return Policy(shipped_policies()["champion"])
