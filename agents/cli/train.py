"""`mexitrain train`."""

from typing import Annotated, Any

from typer import Option

from mexitrain_env import InputError
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.values import check_choice, tidy_name

from ..formats.commands import join_command
from ..formats.text import printable, warn
from ..players.loading import is_code
from ..training import launch
from ..training.folder import TrainingError
from ..training.settings import Settings

_SIGNAL_STATUS = 128
_LENGTHS = {"minutes", "steps"}  # giving either replaces both


def train(
    config: Annotated[
        str | None, Option(help="A TOML file of settings, or a shipped one's name.")
    ] = None,
    out: Annotated[str, Option(help="The run's folder.")] = "runs/latest",
    minutes: Annotated[float | None, Option(help="How long to train; 2 if unset.")] = None,
    steps: Annotated[int | None, Option(help="Or how many decisions to learn from.")] = None,
    seed: Annotated[int | None, Option(help="Fixes the first weights and the deals.")] = None,
    rules: Annotated[str | None, Option(help="A preset's name or a rule file.")] = None,
    players: Annotated[int | None, Option(help="The size of the table.")] = None,
    against: Annotated[
        list[str] | None, Option(help="An opponent, or self or past; repeat it for a mix.")
    ] = None,
    start_from: Annotated[
        str | None, Option(help="A policy, run or snapshot to go on from.")
    ] = None,
    network: Annotated[
        str | None, Option(metavar="FILE.py:CLASS", help="Your own network.")
    ] = None,
    critic: Annotated[str | None, Option(metavar="FILE.py:CLASS", help="Your own critic.")] = None,
    device: Annotated[str | None, Option(help="cpu, cuda or cuda:N.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", help="Any setting, as NAME=VALUE; repeatable.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out.")] = False,
) -> int:
    """Train a policy by PPO self-play, and leave it in OUT."""
    named: dict[str, Any] = {"minutes": minutes, "steps": steps, "seed": seed, "rules": rules}
    named |= {"opponents": against, "start_from": start_from, "device": device}
    named |= {"network": network, "critic": critic}
    flags = {name: value for name, value in named.items() if value is not None}
    settings: dict[str, Any] = {}
    for later in [*map(_read_assignment, assignments or []), flags]:
        if later.keys() & _LENGTHS:
            settings = {name: value for name, value in settings.items() if name not in _LENGTHS}
        settings |= later

    words = ["mexitrain", "train", "--out", out, "--resume"]
    for name in ("network", "critic"):
        words += [f"--{name}", settings[name]] if name in settings else []
    opponents: list[Any] = against or [settings.get("opponents")]
    if any(map(is_code, opponents)):
        words += [word for name in opponents for word in ("--against", name)]
    if is_code(gauge := settings.get("measure_against")):
        words += ["--set", f"measure_against={gauge}"]
    resuming = join_command(words)
    try:
        run = launch.train(out=out, config=config, resume=resume, players=players, **settings)
    except launch.Stopped as stop:
        warn(f"stopped and saved. To go on: {resuming}")
        return _SIGNAL_STATUS + stop.signal
    except (TrainingError, OSError) as error:
        cause = error.strerror or error if isinstance(error, OSError) else error
        warn(f"stopped: {cause}. To go on from the last snapshot: {resuming}")
        return 1
    if run.policy:
        print(printable(run.policy))
    return 0


def _read_assignment(text: str) -> dict[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {quote(text)}")
    return {check_choice("setting", tidy_name(name), Settings.__annotations__): value}
