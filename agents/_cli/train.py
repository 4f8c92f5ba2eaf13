"""`mexitrain train`."""

import os
import shlex
import sys
from typing import Annotated, Any

import typer

from mexitrain_env import InputError
from mexitrain_env._internal import quote

from .._training.folder import RunFolder, TrainingError
from .._training.launch import launch
from .._training.settings import Settings, read_config
from ._rule_flags import load_rules

_SIGNAL_STATUS = 128


def train(
    config: Annotated[
        str | None, typer.Option(help="A TOML file of settings, or a shipped one's name.")
    ] = None,
    out: Annotated[str, typer.Option(help="The run's folder.")] = "runs/latest",
    minutes: Annotated[float | None, typer.Option(help="How long to train; 2 if unset.")] = None,
    steps: Annotated[int | None, typer.Option(help="Or how many decisions to learn from.")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the first weights and the deals.")] = None,
    rules: Annotated[str | None, typer.Option(help="A preset's name or a rule file.")] = None,
    players: Annotated[int | None, typer.Option(help="The size of the table.")] = None,
    against: Annotated[
        list[str] | None, typer.Option(help="A fixed opponent in place of self-play; repeatable.")
    ] = None,
    start_from: Annotated[str | None, typer.Option(help="A policy to start from.")] = None,
    device: Annotated[str | None, typer.Option(help="cpu, cuda or cuda:N.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", help="Any setting, as NAME=VALUE; repeatable.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
) -> int:
    """Train a policy by PPO self-play, and leave it in OUT/policy.safetensors."""
    named: dict[str, Any] = {"minutes": minutes, "steps": steps, "seed": seed, "device": device}
    named |= {"opponents": against, "start_from": start_from}
    flags = {name: value for name, value in named.items() if value is not None}

    def apply_flags(settings: Settings) -> Settings:
        if config is not None:
            settings = read_config(config, settings)
        for assignment in assignments or []:
            name, equals, value = assignment.partition("=")
            if not equals:
                raise InputError(f"--set takes NAME=VALUE, not {quote(assignment)}")
            settings = settings.updated({name: value})
        settings = settings.updated(flags)
        if rules is not None:
            return settings.updated({"rules": load_rules(rules, players)})
        return settings if players is None else settings.with_players(players)

    folder = RunFolder(out)
    resuming = f"mexitrain train --out {shlex.quote(out)} --resume"
    try:
        stopped_by = launch(folder, apply_flags, resume, bool(config or minutes or steps))
    except (TrainingError, OSError) as error:
        cause = error.strerror or error if isinstance(error, OSError) else error
        print(
            f"mexitrain: stopped: {cause}. To go on from the last snapshot: {resuming}",
            file=sys.stderr,
        )
        return 1
    if stopped_by:
        print(f"mexitrain: stopped and saved. To go on: {resuming}", file=sys.stderr)
    elif os.environ.get("RANK", "0") == "0":
        print(folder.policy)
    return _SIGNAL_STATUS + stopped_by if stopped_by else 0
