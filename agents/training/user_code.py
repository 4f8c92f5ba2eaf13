"""The parts of a run that are code. A file only names them; the caller must bring them."""

import dataclasses
import os
from collections.abc import Mapping

from mexitrain_env import InputError
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.values import is_list

from ..formats.policy_file import is_our_network
from ..players.loading import is_code, load_agent
from ..players.outside.python_bots import find_class, names_class
from .settings import Settings


@dataclasses.dataclass
class UserCode:
    network: object = None  # a module, or what makes one
    critic: object = None
    # The opponents that are code, as the user gave them, by their names in the settings.
    agents: dict[str, object] = dataclasses.field(default_factory=dict)
    shares_layers: bool = True  # whether those that the network and the critic share stay so

    def take(self, given: Mapping[str, object]) -> dict[str, object]:
        """Keep the code among the keywords of `train`, and return them with names in its place."""
        named = dict(given)
        if (network := named.pop("network", "")) != "":
            self.network = _found("network", network)
            named["network"] = _network_name(self.network)
        if (critic := named.pop("critic", "")) != "":
            self.critic = _found("critic", critic)
            named["critic"] = _network_name(self.critic)
        if isinstance(opponents := named.get("opponents"), Mapping):
            named["opponents"] = {self._name(agent): weight for agent, weight in opponents.items()}
        elif opponents is not None:
            listed = opponents if is_list(opponents) else [opponents]
            named["opponents"] = [self._name(agent) for agent in listed]
        if "measure_against" in named:
            named["measure_against"] = self._name(named["measure_against"])
        return named

    def _name(self, agent: object) -> str:
        if isinstance(agent, str | os.PathLike):
            if (name := os.fspath(agent)) and is_code(name):
                self.agents[name] = name
            return name
        kind = agent if isinstance(agent, type) else type(agent)
        name = f"<{kind.__name__} {len(self.agents) + 1}>"
        self.agents[name] = agent
        return name

    def network_for(self, settings: Settings) -> object:
        if self.network is None and is_our_network(settings.network):
            from ..players.modules.files import our_network

            return lambda: our_network(settings.network)
        return _required(self.network, "network", settings.network)

    def critic_for(self, settings: Settings) -> object:
        return _required(self.critic, "critic", settings.critic)

    def agent(self, name: str) -> object:
        """The agent of this name in the settings: a user's code as it was given, or else loaded."""
        if name in self.agents:
            return self.agents[name]
        if name.startswith("<") or is_code(name):
            raise _not_given(f"the agent {quote(name)}", "its keyword or flag")
        return load_agent(name, seed=0)


def _found(part: str, code: object) -> object:
    if not isinstance(code, str):
        return code
    if not names_class(code):
        raise InputError(f"name the {part} as FILE.py:CLASS or MODULE:CLASS, not {quote(code)}")
    return find_class(code)


def _network_name(code: object) -> str:
    """Only a class of ours gets its full name, by which a file can ask for it."""
    code = getattr(code, "_orig_mod", code)  # as before torch.compile
    name = getattr(code, "__name__", type(code).__name__)
    full_name = f"{code.__module__}:{name}" if isinstance(code, type) else ""
    return full_name if is_our_network(full_name) else name


def _required(code: object, part: str, name: str) -> object:
    if code is None:
        raise _not_given(f"the {part} {quote(name)}", f"{part}= or --{part} FILE.py:CLASS")
    return code


def _not_given(what: str, how: str) -> InputError:
    return InputError(f"the settings name {what}, but a file never runs code; give it by {how}")
