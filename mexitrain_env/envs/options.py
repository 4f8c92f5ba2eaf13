"""The options that every environment takes."""

import dataclasses
import inspect
from collections.abc import Collection, Sequence
from typing import Any, Self

from ..batch.batch import Batch
from ..engine.options import Rules
from ..engine.rewards import REWARDS
from ..features.registry import DEFAULT_FEATURES, FEATURES
from ..inputs.errors import InputError, quote, unknown
from ..inputs.values import check_bool, check_choice
from ..observations.parts import read_kinds

_CHOICES: dict[str, Collection[str]] = {
    "episode": ("round", "match"),
    "reward": REWARDS,
    "features": FEATURES,
    "illegal_action": ("raise", "terminate"),
}


@dataclasses.dataclass(frozen=True)
class Options:
    """`docs/environments.md` explains each."""

    rules: Rules
    episode: str = "round"
    reward: str = "margin"
    observation: str | Sequence[str] = "flat"
    features: str = DEFAULT_FEATURES
    skip_forced: bool = False
    illegal_action: str = "raise"
    render_mode: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        object.__setattr__(self, "observation", read_kinds(self.observation))
        check_bool("skip_forced", self.skip_forced)

    @classmethod
    def read(cls, options: dict[str, Any], env: type) -> Self:
        """Sort keywords into options and rules. The class `env` has taken those that it names."""
        own = [field.name for field in dataclasses.fields(cls)]
        rule_names = [field.name for field in dataclasses.fields(Rules)]
        for name in options.keys() - {*own, *rule_names}:
            *named, _options = inspect.signature(env).parameters
            raise unknown("option", name, [*own, *named, *rule_names])
        changes = {name: options[name] for name in rule_names if name in options}
        chosen = {name: options[name] for name in own if name in options}
        return cls(Rules.load(chosen.pop("rules", None), **changes), **chosen)

    def new_batch(self, count: int) -> Batch:
        chosen = {name: getattr(self, name) for name in ("episode", "reward", "skip_forced")}
        return Batch([self.rules], count, keep_rounds=True, **chosen)


def given_deals(options: Any) -> Any:
    """The deals among the options of a `reset`, or None. Other keys are ignored."""
    if options is not None and not hasattr(options, "get"):
        raise InputError(
            f'options must be a dict, such as {{"deals": [...]}}, not {quote(options)}'
        )
    return None if options is None else options.get("deals")
