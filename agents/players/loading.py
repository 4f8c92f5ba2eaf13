"""Decides what an agent is. Whatever takes an agent asks `load_agent` or `load_policy`."""

import functools
import os
import random
import re
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder

from mexitrain_env import Agent, InputError
from mexitrain_env.inputs.errors import quote, unknown
from mexitrain_env.inputs.files import user_path
from mexitrain_env.inputs.values import check_seed, tidy_fields
from mexitrain_env.seating.interfaces import AgentLike, as_agent, reset

from ..formats.commands import split_command
from .outside.client import Program
from .outside.python_bots import find_class, make_bot, names_class, spec_of
from .search.search import DEFAULT_BUDGET, Master, Search
from .shipped import agent_name, as_network_agent, open_policy, shipped_policies
from .shipped import load_policy as load_policy
from .yardsticks import BOTS, Bot

_SEARCH = re.compile(
    r"\s*search\s*(?::\s*(?P<budget>[-+]?\.?\d[\d_,.e+ ]*))?(?::\s*(?P<policy>.*))?", re.IGNORECASE
)


def load_agent(agent: AgentLike, seed: int | None = None) -> Agent:
    """The agent, with `act(view)`, for any of these:

    - a name: random, greedy, beginner, easy, planner, medium, graph, champion, champion-v2, master,
      search, search:BUDGET, search:POLICY or search:BUDGET:POLICY;
    - a policy file, an ONNX file or a snapshot;
    - a run or its folder, which stands for its newest snapshot;
    - `FILE.py:CLASS`, `MODULE:CLASS` or `cmd:PROGRAM ARGS`, which run that code. `CLASS` may be a
      function, and may have literal arguments, as in `bot.py:Bot(depth=2)`;
    - a torch module that `train` would take, or a Stable-Baselines3 model;
    - a class or an object with `act(view)` or `act_batch(observation)`;
    - a function from a view to a move.

    Args:
        agent: Any of those.
        seed: Fixes the agent's random choices. Without one, an object is left as it is.
    """
    agent = as_network_agent(agent) or agent
    if (bot := as_agent(agent)) is None:
        bot = maker_of(agent)()
        # From `random`, which the arena seeds, so that a bot built on another agent is repeatable.
        seed = random.getrandbits(32) if seed is None else seed
    if seed is not None:
        reset(bot, check_seed(seed))
    return bot


def maker_of(agent: AgentLike) -> Callable[[], Agent]:
    """What makes a new agent of this name or class. A bot's file is read now, and only once."""
    if is_class_name(agent):
        return functools.partial(make_bot, find_class(str(agent)))
    return functools.partial(_make, agent)


def is_code(agent: object) -> bool:
    """Whether loading the agent of this name would run a user's program. No file may ask that."""
    return bool(command_of(agent)) or is_class_name(agent)


def command_of(agent: object) -> list[str] | None:
    """The words of `cmd:PROGRAM ARGS`; None for any other agent."""
    is_command = isinstance(agent, str) and agent.lstrip()[:4].lower() == "cmd:"
    return split_command(str(agent).lstrip()[4:]) if is_command else None


def is_class_name(agent: object) -> bool:
    return names_class(agent) and not _search_in(agent)


def is_search(agent: object) -> bool:
    return isinstance(agent, Search) or bool(_search_in(agent)) or agent_name(agent) == "master"


def is_built_in(agent: object) -> bool:
    """Whether this is a name that reads no user's file, and so always means the same."""
    if search := _search_in(agent):
        return is_built_in(search["policy"] or "champion")
    return agent_name(agent) in {*BOTS, *shipped_policies(), "master"}


def stand_in(agent: str) -> Agent | None:
    """A quick agent that runs the same compiled code as this one; None for a user's bot."""
    if search := _search_in(agent):
        agent = f"search:1:{search['policy'] or ''}"
    return None if is_code(agent) else load_agent(agent, seed=0)


def _make(agent: AgentLike) -> Agent:
    if isinstance(agent, type):
        return make_bot(agent)
    if bot := as_network_agent(agent) or as_agent(agent):
        return bot
    if not isinstance(agent, str | os.PathLike):
        raise InputError(
            "an agent is a name, a path, a function, or a class or object with act(view) or "
            f"act_batch(observation), not {quote(agent)}"
        )
    if command := command_of(agent):
        return Program(command)
    if search := _search_in(agent):
        given = {"budget": search["budget"] or DEFAULT_BUDGET}
        budget = tidy_fields(given, {"budget": int}, "setting")["budget"]
        return Search(search["policy"] or "champion", budget)
    name, policies, path = agent_name(agent), shipped_policies(), user_path(agent)
    if name == "master":
        return Master()
    if name in BOTS:
        return Bot(name)
    if name in policies:
        return open_policy(policies[name])
    if path.suffix == ".py":
        raise InputError(f"name the bot's class too, as in {agent}:MyBot")
    if path.name == agent and not path.suffix and not os.path.exists(path):
        searches = ["search", "search:BUDGET", "search:POLICY", "search:BUDGET:POLICY"]
        others = ["a policy file", "a run", "FILE.py:CLASS", "MODULE:CLASS", "cmd:PROGRAM"]
        raise unknown("agent", agent, [*BOTS, *policies, "master", *searches, *others])
    return open_policy(path)


def _search_in(agent: object) -> re.Match[str] | None:
    """The parts of `search:BUDGET:POLICY`, unless this names a class in the user's `search.py`."""
    search = _SEARCH.fullmatch(agent) if isinstance(agent, str) else None
    if search and (spec := spec_of(agent)) and not is_built_in(search["policy"]):
        places = [os.getcwd(), *sys.path]
        is_module = spec.place.isidentifier() and PathFinder.find_spec(spec.place, places)
        return None if is_module else search
    return search
