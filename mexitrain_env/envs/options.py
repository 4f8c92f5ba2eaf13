"""The options that every environment takes, once they are checked."""

from collections.abc import Mapping

from ..batch.batch import Batch
from ..engine.options import Rules
from ..engine.rewards import REWARDS
from ..features.registry import DEFAULT_FEATURES, FEATURES
from ..inputs.errors import InputError, quote
from ..inputs.values import check_bool, check_choice
from ..observations.parts import read_kinds
from .keywords import EnvOptions, RuleOptions

RENDER_MODES = ("ansi", "human", "rgb_array")
_RULE_NAMES = RuleOptions.__annotations__


class Options:
    """`EnvOptions` explains each. Gymnasium, with its `one_learner`, has other defaults."""

    def __init__(self, given: EnvOptions, one_learner: bool) -> None:
        changes = {name: value for name, value in given.items() if name in _RULE_NAMES}
        self.rules = Rules.load(given.get("rules"), **changes)
        self.episode = check_choice("episode", given.get("episode", "round"), ("round", "match"))
        self.reward = check_choice("reward", given.get("reward", "margin"), REWARDS)
        self.observation = read_kinds(given.get("observation", "flat"))
        self.features = check_choice("features", given.get("features", DEFAULT_FEATURES), FEATURES)
        self.skip_forced = check_bool("skip_forced", given.get("skip_forced", one_learner))
        self.illegal_action = check_choice(
            "illegal_action",
            given.get("illegal_action", "terminate" if one_learner else "raise"),
            ("raise", "terminate"),
        )
        self.render_mode = given.get("render_mode")
        if self.render_mode is not None:
            check_choice("render_mode", self.render_mode, RENDER_MODES)

    def new_batch(self, count: int) -> Batch:
        return Batch(
            [self.rules],
            count,
            episode=self.episode,
            reward=self.reward,
            skip_forced=self.skip_forced,
            keep_rounds=True,
        )


def given_deals(options: Mapping[str, object] | None) -> object:
    """The deals among the options of a `reset`, or None. Other keys are ignored."""
    if options is not None and not hasattr(options, "get"):
        raise InputError(
            f'options must be a dict, such as {{"deals": [...]}}, not {quote(options)}'
        )
    return None if options is None else options.get("deals")
