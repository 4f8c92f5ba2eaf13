"""`mexitrain train`."""

import os
import shlex
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from mexitrain_env import InputError
from mexitrain_env._errors import quote

from .._training.folder import RunFolder, Snapshot, TrainingError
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
        if int(os.environ.get("RANK", 0)) and "WORLD_SIZE" in os.environ:
            from .._training.run import follow_run

            return _exit_status(follow_run())
        describes_run = bool(config or minutes or steps)
        stopped_by = _lead(folder, apply_flags, resume, describes_run)
    except (TrainingError, OSError) as error:
        cause = error.strerror or error if isinstance(error, OSError) else error
        print(
            f"mexitrain: stopped: {cause}. To go on from the last snapshot: {resuming}",
            file=sys.stderr,
        )
        return 1
    if stopped_by:
        print(f"mexitrain: stopped and saved. To go on: {resuming}", file=sys.stderr)
    else:
        print(folder.policy)
    return _exit_status(stopped_by)


def _exit_status(stopped_by: int) -> int:
    return _SIGNAL_STATUS + stopped_by if stopped_by else 0


def _lead(
    folder: RunFolder,
    apply_flags: Callable[[Settings], Settings],
    resume: bool,
    describes_run: bool,
) -> int:
    if not (resume and folder.holds_run()):
        # A run killed before it wrote anything resumes from its start, if the command says how.
        if resume and not describes_run:
            raise InputError(f"{folder.path} holds no run to resume; check --out")
        _check_device(apply_flags(Settings()).resolved())
    with folder.locked():
        if not folder.holds_run():
            settings, snapshot = apply_flags(Settings()).resolved(), None
        elif resume:
            snapshot = folder.latest()
            settings = _resumed(folder, snapshot, apply_flags)
            _check_device(settings)
        else:
            raise InputError(
                f"{folder.path} already holds a run; add --resume to continue it, "
                "or choose another --out"
            )
        if resume and snapshot is None:
            print(f"mexitrain: {folder.path} has no snapshot yet; starting", file=sys.stderr)
        folder.write_settings(settings)

        from .._training.run import lead_run  # torch is slow to import

        return lead_run(folder, settings, snapshot)


def _resumed(
    folder: RunFolder, snapshot: Snapshot | None, apply_flags: Callable[[Settings], Settings]
) -> Settings:
    if snapshot is None and folder.policy.exists():
        raise InputError(
            f"{folder.path} has no snapshot to resume from; to go on from its policy, "
            f"give --start-from {folder.policy} and another --out"
        )
    saved = folder.read_settings()
    if snapshot is None:
        return apply_flags(saved).continuing(saved, 0, 0)
    made = snapshot.about["provenance"]
    return apply_flags(saved).continuing(snapshot.settings, made["steps"], made["seconds"])


def _check_device(settings: Settings) -> None:
    if settings.device != "cpu":
        from .._training.ranks import pick_device

        pick_device(settings.device)
