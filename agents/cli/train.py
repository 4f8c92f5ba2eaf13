"""`mexitrain train`. Besides the flags here, it has one for each setting of a run."""

import inspect
from typing import Annotated, Any

from typer import Option

from mexitrain_env import InputError
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.keywords import keywords_of
from mexitrain_env.inputs.values import check_choice, tidy_name

from ..formats.commands import join_command
from ..formats.text import printable, warn
from ..players.loading import is_code
from ..training import launch
from ..training.errors import Stopped, TrainingError
from ..training.options import TrainOptions
from ..training.settings import Settings
from . import FAILED

_SIGNAL_STATUS = 128
_LENGTHS = {"minutes", "steps"}  # giving either replaces both


def train(
    config: Annotated[
        str | None, Option(help="A TOML file of settings, or a shipped one's name.")
    ] = None,
    out: Annotated[str, Option(help="The run's folder.")] = "runs/latest",
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
    players: Annotated[int | None, Option(help="The size of the table.")] = None,
    against: Annotated[
        list[str] | None, Option(help="An opponent, or self or past; repeat it for a mix.")
    ] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", help="Any setting, as NAME=VALUE; repeatable.")
    ] = None,
    **flags: str | None,
) -> int:
    """Train a policy by PPO self-play, and leave it in OUT."""
    given: dict[str, object] = {name: value for name, value in flags.items() if value is not None}
    if against:
        given["opponents"] = against
    settings: dict[str, Any] = {}  # as typed; `Settings` reads and checks them
    for later in [*map(_read_assignment, assignments or []), given]:
        if later.keys() & _LENGTHS:
            settings = {name: value for name, value in settings.items() if name not in _LENGTHS}
        settings |= later

    words = ["mexitrain", "train", "--out", out, "--resume"]
    for name in ("network", "critic"):
        words += [f"--{name}", settings[name]] if name in settings else []
    opponents = against or [settings.get("opponents", "self")]
    if any(map(is_code, opponents)):
        words += [word for name in opponents for word in ("--against", name)]
    if (gauge := settings.get("measure_against")) and is_code(gauge):
        words += ["--measure-against", gauge]
    resuming = join_command(words)
    try:
        run = launch.train(out=out, config=config, resume=resume, players=players, **settings)
    except Stopped as stop:
        warn(f"stopped and saved. To go on: {resuming}")
        return _SIGNAL_STATUS + stop.signal
    except (TrainingError, OSError) as error:
        cause = error.strerror or error if isinstance(error, OSError) else error
        warn(f"stopped: {cause}. To go on from the last snapshot: {resuming}")
        return FAILED
    if run.policy:
        print(printable(run.policy))
    return 0


def _read_assignment(text: str) -> dict[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {quote(text)}")
    return {check_choice("setting", tidy_name(name), Settings.__annotations__): value}


def _with_setting_flags(signature: inspect.Signature) -> inspect.Signature:
    """`**flags`, spelt out for Typer. The flag for `opponents` is --against."""
    *parameters, _ = signature.parameters.values()
    defaults = Settings().to_dict() | {"rules": "standard"}
    for name, keyword in keywords_of(TrainOptions).items():
        if name != "opponents":
            usual = f" By default, {defaults[name]}." if defaults.get(name) else ""
            option = Option(
                help=keyword.meaning + usual, metavar="VALUE", rich_help_panel="Settings"
            )
            kind, annotation = inspect.Parameter.KEYWORD_ONLY, Annotated[str | None, option]
            parameters.append(inspect.Parameter(name, kind, default=None, annotation=annotation))
    return signature.replace(parameters=parameters)


train.__signature__ = _with_setting_flags(inspect.signature(train))  # type: ignore[attr-defined]
