"""Turns what a user calls an agent into one."""

import importlib.resources
import os
from pathlib import Path

from mexitrain_env import Agent
from mexitrain_env._errors import unknown
from mexitrain_env._reading import PathLike, check_seed, tidy_name, user_path

from ._bots import BOTS, Bot
from ._policy import Policy

_ALIASES = {"champion": "champion-v1"}


def shipped_policies() -> dict[str, Path]:
    folder = Path(str(importlib.resources.files("mexitrain_agents.checkpoints")))
    policies = {path.stem: path for path in sorted(folder.glob("*.safetensors"))}
    return {
        alias: policies[name] for alias, name in _ALIASES.items() if name in policies
    } | policies


def load_agent(agent: PathLike, seed: int | None = None) -> Agent:
    """The agent with this name, or the policy in this file."""
    seed = check_seed(seed)
    policies = shipped_policies()
    name = tidy_name(agent).replace("_", "-") if isinstance(agent, str) else None
    if name in BOTS:
        return Bot(name, seed)
    if name in policies:
        return Policy(policies[name])
    path = user_path(agent)
    if path.name == agent and not path.suffix and not os.path.exists(path):
        raise unknown("agent", agent, [*BOTS, *policies])
    return Policy(path)
