"""Turns what a user calls an agent into one."""

import os
import random
import re

from mexitrain_env import Agent, InputError
from mexitrain_env._internal import (
    PathLike,
    check_seed,
    quote,
    tidy_fields,
    tidy_name,
    unknown,
    user_path,
)

from ._formats.commands import split_command
from ._outside.client import Program
from ._outside.protocol import reset
from ._outside.python_bots import find_class, make_bot, names_class
from ._players.network_agent import load_policy
from ._players.policy import Policy
from ._players.shipped import champion, shipped_policies
from ._players.yardsticks import BOTS, Bot
from ._search.search import DEFAULT_BUDGET, Search

_SEARCH = re.compile(r"\s*search\s*(?::(.*))?", re.IGNORECASE)


def command_of(agent: object) -> list[str] | None:
    """The words of `cmd:PROGRAM ARGS`; None for any other agent."""
    is_command = isinstance(agent, str) and agent.lstrip()[:4].lower() == "cmd:"
    return split_command(str(agent).lstrip()[4:]) if is_command else None


def is_built_in(agent: str) -> bool:
    if _SEARCH.fullmatch(agent):
        return not names_class(agent)
    return _tidy(agent) in {*BOTS, *shipped_policies()}


def _tidy(agent: str) -> str:
    return tidy_name(agent).replace("_", "-")


def load_agent(agent: PathLike, seed: int | None = None) -> Agent:
    """The agent for a name, a policy file, `bot.py:Class`, `module:Class` or `cmd:PROGRAM ARGS`.

    The names are random, greedy, easy, planner, medium, champion, champion-v2, search and
    search:BUDGET. `seed` fixes the agent's random choices. The result has `act(view)`.
    """
    if not isinstance(agent, str | os.PathLike):
        hint = "; give a run's .agent" if agent is None or hasattr(agent, "agent") else ""
        raise InputError(f"an agent is named by text or a path, not {quote(agent)}{hint}")
    # From `random`, which the arena seeds, so that a bot built on another agent is repeatable.
    seed = random.getrandbits(32) if seed is None else check_seed(seed)
    if command := command_of(agent):
        bot: Agent = Program(command)
    elif names_class(agent):
        bot = make_bot(find_class(str(agent)))
    else:
        return _built_in(agent, seed)
    reset(bot, seed)
    return bot


def stand_in(agent: str) -> Agent | None:
    """A quick agent that runs the same compiled code as this one; None for a user's bot."""
    if command_of(agent) or names_class(agent):
        return None
    return _built_in("search:1" if _SEARCH.fullmatch(agent) else agent, seed=0)


def _built_in(agent: PathLike, seed: int) -> Agent:
    policies = shipped_policies()
    name = _tidy(agent) if isinstance(agent, str) else ""
    if isinstance(agent, str) and (search := _SEARCH.fullmatch(agent)):
        typed = tidy_fields({"budget": search[1] or DEFAULT_BUDGET}, {"budget": int}, "setting")
        return Search(champion(), typed["budget"], seed)
    if name in BOTS:
        return Bot(name, seed)
    if name in policies:
        return Policy(policies[name])
    path = user_path(agent)
    if path.suffix == ".py":
        raise InputError(f"name the bot's class too, as in {agent}:MyBot")
    if path.name == agent and not path.suffix and not os.path.exists(path):
        others = ["a policy file", "FILE.py:CLASS", "MODULE:CLASS", "cmd:PROGRAM"]
        raise unknown("agent", agent, [*BOTS, *policies, "search", "search:BUDGET", *others])
    if os.path.isdir(path):
        policy = next(path.glob("policy.onnx"), path / "policy.safetensors")
        raise InputError(f"{agent} is a folder; a run's policy is {policy}")
    return load_policy(path)
