"""The parts of a run that are code. A file only names them; the caller must bring them."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from mexitrain_env import Agent, InputError
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.values import is_list

from ..players.loading import is_code, load_agent
from ..players.outside.python_bots import find_class, names_class
from .settings import Settings


@dataclasses.dataclass
class UserCode:
    network: Any = None  # a module, or what makes one
    critic: Any = None
    agents: dict[str, Any] = dataclasses.field(default_factory=dict)  # by their names in settings
    shares_layers: bool = True  # whether those that the network and the critic share stay so

    def take(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Keep the code among the keywords of `train`, and return them with names in its place."""
        named = dict(given)
        for part in ("network", "critic"):
            if (code := named.pop(part, None)) is not None:
                code = _find(part, code) if isinstance(code, str) else code
                setattr(self, part, code)
                named[part] = getattr(code, "__name__", type(code).__name__)
        if isinstance(opponents := named.get("opponents"), Mapping):
            named["opponents"] = {self._name(agent): weight for agent, weight in opponents.items()}
        elif opponents is not None:
            listed = opponents if is_list(opponents) else [opponents]
            named["opponents"] = [self._name(agent) for agent in listed]
        if "measure_against" in named:
            named["measure_against"] = self._name(named["measure_against"])
        return named

    def _name(self, agent: Any) -> str:
        if isinstance(agent, str | os.PathLike):
            if is_code(name := os.fspath(agent)):
                self.agents[name] = name
            return name
        agent = load_agent(agent, seed=0) if isinstance(agent, type) else agent
        name = f"<{type(agent).__name__} {len(self.agents) + 1}>"
        self.agents[name] = agent
        return name

    def check(self, settings: Settings) -> None:
        for part in ("network", "critic"):
            if (name := getattr(settings, part)) and getattr(self, part) is None:
                raise _not_given(f"the {part} {quote(name)}", f"{part}= or --{part} FILE.py:CLASS")

    def agent(self, name: str) -> Agent:
        """The agent of this name in the settings."""
        if name not in self.agents and (name.startswith("<") or is_code(name)):
            raise _not_given(f"the agent {quote(name)}", "its keyword or flag")
        return load_agent(self.agents.get(name, name), seed=0)


def _find(part: str, name: str) -> Any:
    if not names_class(name):
        raise InputError(f"name the {part} as FILE.py:CLASS or MODULE:CLASS, not {quote(name)}")
    return find_class(name)


def _not_given(what: str, how: str) -> InputError:
    return InputError(f"the settings name {what}, but a file never runs code; give it by {how}")
