"""The settings of a training run, as read from TOML and saved beside the run."""

import dataclasses
import importlib.resources
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import tomli_w

from mexitrain_env import InputError, Rules
from mexitrain_env.engine.options import hand_sizes
from mexitrain_env.engine.rewards import REWARDS
from mexitrain_env.features.registry import DEFAULT_FEATURES, FEATURES
from mexitrain_env.inputs.errors import blame, quote, unknown
from mexitrain_env.inputs.files import PathLike, read_fields, user_path
from mexitrain_env.inputs.values import (
    check_bool,
    check_choice,
    check_float,
    check_int,
    is_list,
    read_as,
    tidy_fields,
    tidy_name,
)

from ..formats.policy_file import MAX_WIDTH, is_our_network
from ..formats.runs import Snapshot

SELF, PAST = "self", "past"  # among the opponents: the learner, and its earlier policies
PAST_POLICIES = 8  # at most
_MOST_OPPONENTS = 127 - PAST_POLICIES  # a batch numbers its players in one signed byte

# The settings that may change when a run resumes.
_CHANGEABLE = (
    *("minutes", "steps", "learning_rate", "critic_learning_rate", "batch_rounds", "minibatch"),
    *("device", "threads", "precision", "snapshot_seconds", "snapshot_steps", "keep_snapshots"),
    *("export", "measure_against", "measure_rounds", "measure_seconds", "measure_steps"),
)
WIDTHS = "context_width", "first_width", "second_width", "critic_width"

_CHOICES = {
    "features": tuple(FEATURES),
    "episode": ("round", "match"),
    "reward": tuple(REWARDS),
    "optimiser": ("soap", "adam"),
    "precision": ("auto", "float32", "bfloat16"),
}

_MAX_TOML_INT = 2**63 - 1
_USUALLY_KEPT = 3  # snapshots

# Earlier releases stored the names of wrappers, in place of those of the classes within them.
_WRAPPED_OPPONENT = re.compile(r"<_OneAtATime \d+>")
_WRAPPED_NETWORK = "OptimizedModule"


class Retention(NamedTuple):
    """Which snapshots a run is told to keep."""

    most: int  # of the newest; 0 is all
    every_steps: int


class Yardstick(NamedTuple):
    """How a run is measured. Two measurements compare only if this is the same."""

    opponents: tuple[tuple[str, float], ...]
    rounds: int
    rules: tuple[tuple[Rules, float], ...]
    episode: str
    reward: str


def _within(default: float | None, low: float, high: float) -> Any:
    return dataclasses.field(default=default, metadata={"range": (low, high)})


@dataclasses.dataclass(frozen=True)
class Settings:
    """Everything that decides a run. `TrainOptions` says what each means."""

    # The length: one of these is above 0.
    minutes: float = _within(2.0, 0, 1e6)
    steps: int = _within(0, 0, _MAX_TOML_INT)  # the learner's decisions, over all ranks

    # Who plays what.
    rules: tuple[tuple[Rules, float], ...] = ((Rules(), 1.0),)  # each with its share of the rounds
    opponents: tuple[tuple[str, float], ...] = ()  # with their weights; none means self-play
    start_from: str = ""  # a policy, a run or a snapshot, whose widths then replace those below
    start_sha256: str = ""  # of the weights that the run was given, which a replay must be too
    start_chickenfoot: bool = False  # from the network that it plays chickenfoot with
    episode: str = "round"
    reward: str = "margin"
    features: str = DEFAULT_FEATURES  # or those of `start_from`, if they are later
    position_share: float = _within(0.0, 0, 1)  # of the episodes, shown with no history
    seed: int = _within(0, 0, _MAX_TOML_INT)

    # The networks. A user's own is only named here, since reading a file must run no code.
    network: str = ""
    critic: str = ""
    context_width: int = _within(64, 1, MAX_WIDTH)
    first_width: int = _within(64, 1, MAX_WIDTH)
    second_width: int = _within(64, 1, MAX_WIDTH)
    critic_width: int = _within(128, 2, MAX_WIDTH)

    # PPO. Batch sizes are for each rank.
    batch_rounds: int = _within(1024, 1, 65_536)
    minibatch: int = _within(2048, 16, 2**20)
    optimiser: str = "soap"
    learning_rate: float = _within(3e-3, 0, 1e30)  # falls linearly to 0
    critic_learning_rate: float = _within(3e-3, 0, 1e30)
    weight_decay: float = _within(0.0, 0, 10)
    step_limit: float = _within(2.5, 0.01, 1e30)  # in learning rates, for each coordinate
    critic_warmup: float | None = _within(None, 0, 1)  # if None, settled as the run begins
    gae_lambda: float = _within(0.2, 0, 1)
    critic_lambda: float = _within(0.5, 0, 1)  # for the critic's targets
    clip: float = _within(0.2, 0, 10)
    entropy: float = _within(0.1, 0, 10)  # moves linearly to final_entropy
    final_entropy: float = _within(0.02, 0, 10)

    # Housekeeping.
    device: str = "cpu"
    threads: int = _within(0, 0, 1024)  # 0: the machine's cores, shared between its ranks
    precision: str = "auto"  # settled anew on each machine
    snapshot_seconds: float = _within(30.0, 0, 1e9)
    snapshot_steps: int = _within(0, 0, _MAX_TOML_INT)  # if above 0, in place of the seconds
    keep_snapshots: int = _within(0, 0, 10**6)  # 0: three, or with snapshot_steps all
    export: bool = True  # whether a user's network must end as an ONNX file
    measure_against: str = ""
    measure_rounds: int = _within(2000, 0, 10**7)
    measure_seconds: float = _within(10.0, 0, 1e9)  # at least, between two measurements
    measure_steps: int = _within(0, 0, _MAX_TOML_INT)  # if above 0, in place of the seconds

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if "range" in field.metadata and (value is not None or field.default is not None):
                check = check_int if field.type is int else check_float
                value = check(field.name, value, *field.metadata["range"])
            elif field.type is bool:
                value = check_bool(field.name, value)
            object.__setattr__(self, field.name, value)
        if (self.minutes > 0) == (self.steps > 0):
            raise InputError(
                f"exactly one of minutes and steps must be above 0, not minutes = "
                f"{self.minutes:g} and steps = {self.steps}"
            )
        if self.keep_snapshots == 1:
            raise InputError("keep_snapshots must be 2 or more, as the newest may be damaged")
        for name in ("start_from", "start_sha256", "measure_against", "network", "critic"):
            if not isinstance(value := getattr(self, name), str):
                raise InputError(f"{name} must be a name or a path, not {quote(value)}")
        for name, choices in _CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        if not (isinstance(self.device, str) and re.fullmatch(r"cpu|cuda(:\d+)?", self.device)):
            raise unknown("device", self.device, ("cpu", "cuda", "cuda:N"))

    @property
    def rule_sets(self) -> list[Rules]:
        return [rules for rules, _ in self.rules]

    @property
    def fixed_opponents(self) -> list[str]:
        return [name for name, _ in self.opponents if name not in (SELF, PAST)]

    @property
    def episodes(self) -> int:
        """How many each rank plays for an update."""
        rounds = max(rules.rounds for rules in self.rule_sets) if self.episode == "match" else 1
        return -(-self.batch_rounds // rounds)

    @property
    def knows_matches(self) -> bool:
        """Whether the learner ever sees totals, or rounds to come."""
        return self.episode == "match" and any(rules.rounds > 1 for rules in self.rule_sets)

    @property
    def needs_onnx(self) -> bool:
        """Whether the network is a user's, which no policy file can name."""
        return bool(self.network) and not is_our_network(self.network)

    @property
    def exports(self) -> bool:
        """Whether the run ends with a policy file."""
        return self.export or not self.needs_onnx

    @property
    def is_stock_on_cpu(self) -> bool:
        return self.device == "cpu" and not (self.network or self.critic)

    @property
    def retention(self) -> Retention:
        most = self.keep_snapshots or (0 if self.snapshot_steps else _USUALLY_KEPT)
        return Retention(most, self.snapshot_steps)

    @property
    def yardstick(self) -> Yardstick:
        """A run is measured against the opponents that it trains against, unless told otherwise."""
        fixed = tuple((name, w) for name, w in self.opponents if name not in (SELF, PAST))
        if self.measure_against or not fixed:
            fixed = ((self.measure_against or "planner", 1.0),)
        return Yardstick(fixed, self.measure_rounds, self.rules, self.episode, self.reward)

    def updated(self, fields: Mapping[str, object]) -> Self:
        """These settings with `fields`, as people type it, on top."""
        given = tidy_fields(fields, Settings.__annotations__ | {"critic_warmup": float}, "setting")
        if given.keys() & {"minutes", "steps"}:
            given = {"minutes": 0, "steps": 0} | given
        if "rules" in given:
            given["rules"] = _read_rule_sets(given["rules"])
        if "opponents" in given:
            given["opponents"] = _read_opponents(given["opponents"])
        for name in given.keys() & {"device", *_CHOICES}:
            given[name] = tidy_name(given[name]) if isinstance(given[name], str) else given[name]
        if isinstance(given.get("start_from"), os.PathLike):
            given["start_from"] = os.fspath(given["start_from"])
        if given.get("start_from", self.start_from) != self.start_from:
            given.setdefault("start_sha256", "")
        return dataclasses.replace(self, **given)

    def with_players(self, num_players: int) -> Self:
        """These settings at tables of another size."""
        rule_sets = tuple((_resized(rules, num_players), share) for rules, share in self.rules)
        return dataclasses.replace(self, rules=rule_sets)

    def continuing(self, earlier: "Settings", steps: int, seconds: float) -> Self:
        """These settings, checked as those of a run that has come so far under `earlier`."""
        widths = {name: getattr(earlier, name) for name in WIDTHS}
        settings = self.starting_from(widths, earlier.features) if earlier.start_from else self
        for name, value in vars(settings).items():
            if name not in _CHANGEABLE and not _is_same(name, value, getattr(earlier, name)):
                raise InputError(
                    f"{name} differs from what the run began with; "
                    f"with --resume only these may change: {', '.join(_CHANGEABLE)}"
                )
        is_new_length = (self.minutes, self.steps) != (earlier.minutes, earlier.steps)
        if is_new_length and self.steps <= steps and 60 * self.minutes <= seconds:
            raise InputError(
                f"the run has already made {steps:,} steps in {seconds / 60:.2f} minutes; "
                "the length is a total, so give a greater one"
            )
        return settings

    def starting_from(self, widths: dict[str, int], features: str) -> Self:
        """These settings for weights of those widths, which read those features."""
        later = max(self.features, features, key=list(FEATURES).index)
        return self.updated(widths | {"features": later})

    def to_dict(self) -> dict[str, Any]:
        rule_sets = [rules.to_dict() | {"share": share} for rules, share in self.rules]
        is_weighted = any(weight != 1 for _, weight in self.opponents)
        opponents = dict(self.opponents) if is_weighted else [name for name, _ in self.opponents]
        fields = vars(self) | {"rules": rule_sets, "opponents": opponents}
        return {name: value for name, value in fields.items() if value is not None}

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_dict())


def settings_of(snapshot: Snapshot) -> Settings:
    return settings_in(snapshot.about["settings"], snapshot.about["provenance"])


def settings_in(stored: Mapping[str, object], provenance: Mapping[str, object]) -> Settings:
    """What a run of any release has stored."""
    # The first releases name no precision, and had float32.
    settings = Settings(precision="float32", critic_warmup=0.0).updated(stored)
    # The next stored the choice that "auto" had made, which is slow on other processors.
    was_auto = "precision" not in provenance and settings.is_stock_on_cpu
    if was_auto and settings.precision == "bfloat16":
        return dataclasses.replace(settings, precision="auto")
    return settings


def _is_same(name: str, asked: Any, stored: Any) -> bool:
    """Whether a setting is unchanged, but for the name of a wrapper."""
    if name == "opponents" and len(asked) == len(stored):
        return all(
            weight == old_weight
            and (agent == old or (agent.startswith("<") and _WRAPPED_OPPONENT.fullmatch(old)))
            for (agent, weight), (old, old_weight) in zip(asked, stored, strict=True)
        )
    return asked == stored or (name in ("network", "critic") and stored == _WRAPPED_NETWORK)


def _resized(rules: Rules, num_players: int) -> Rules:
    """A usual hand becomes the usual one for that many players; a chosen one stays."""
    usual, _ = hand_sizes(rules.num_players, rules.highest_double)
    hand_size = None if rules.hand_size == usual else rules.hand_size
    return Rules.from_dict(rules.to_dict(), num_players=num_players, hand_size=hand_size)


def _read_rule_sets(value: object) -> tuple[tuple[Rules, float], ...]:
    """A preset or rule file, a table of options with an optional `share`, or a list of those."""
    rule_sets = []
    for entry in value if is_list(value) and value else [value]:
        if isinstance(entry, Rules | str | os.PathLike):
            rule_sets.append((Rules.load(entry), 1.0))
        elif isinstance(entry, Mapping):
            options = {key: entry[key] for key in entry if tidy_name(key) != "share"}
            rest = {key: entry[key] for key in entry if key not in options}
            share = tidy_fields(rest, {"share": float}, "setting").get("share", 1.0)
            rule_sets.append((Rules.from_dict(options), check_float("share", share, 1e-6, 1e6)))
        else:
            raise InputError(f"rules must be a preset, a file or a table, not {quote(entry)}")
    return tuple(rule_sets)


def _read_opponents(value: Any) -> tuple[tuple[str, float], ...]:
    """A name, a list of names, or a table of names and weights."""
    names = list(value) if is_list(value) or isinstance(value, Mapping) else [value]
    if not all(isinstance(name, str) for name in names) or len(names) > _MOST_OPPONENTS:
        raise InputError(
            f"opponents must be a list of up to {_MOST_OPPONENTS} names or paths, or a table of "
            f"their weights, not {quote(value)}"
        )
    opponents = []
    for name in names:
        weight = read_as(float, value[name]) if isinstance(value, Mapping) else 1
        if weight := check_float(f"the weight of the opponent {quote(name)}", weight, 0, 1e6):
            opponents.append((tidy_name(name) if tidy_name(name) in (SELF, PAST) else name, weight))
    if names and not opponents:
        raise InputError("some opponent must have a weight above 0")
    return tuple(opponents)


def read_config(config: PathLike, base: Settings) -> Settings:
    """`base` under the settings of a shipped configuration's name, or of a file."""
    folder = Path(str(importlib.resources.files("mexitrain_agents.configs")))
    shipped = {tidy_name(path.stem): path for path in sorted(folder.glob("*.toml"))}
    name = tidy_name(config) if isinstance(config, str) else ""
    path = shipped.get(name) or user_path(config)
    if path.name == config and not path.suffix and not os.path.exists(path):
        raise unknown("configuration", config, [path.stem for path in shipped.values()])
    fields = read_fields(path)
    with blame(config):
        return base.updated(fields)
