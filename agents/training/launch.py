"""`train`: begins a run, or resumes one."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Unpack

from mexitrain_env import InputError, Rules
from mexitrain_env.inputs.errors import quote, unexpected_keyword
from mexitrain_env.inputs.files import PathLike
from mexitrain_env.inputs.keywords import describe_keywords
from mexitrain_env.inputs.values import check_bool, tidy_name

from ..formats.runs import Snapshot, latest_snapshot, policy_paths, snapshot_paths
from ..formats.text import warn
from ..players.loading import load_policy
from .errors import minding_memory
from .folder import RunFolder
from .options import TrainOptions
from .parents import fitted_to_parent
from .results import Run
from .settings import Settings, read_config, settings_of
from .user_code import UserCode


def train(
    *,
    out: PathLike | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    players: int | None = None,
    callback: Callable[[dict[str, float]], object] | None = None,
    **settings: Unpack[TrainOptions],
) -> Run:
    """Train a policy by PPO self-play, as `mexitrain train` does.

    Ctrl-C, or any other request to stop, saves the run and then raises `KeyboardInterrupt`.

    Args:
        out: The run's folder; by default the first free one of runs/run-1, runs/run-2 and so on.
        config: A TOML file of settings, or a shipped one's name. Keywords override it.
        resume: Continue the run in `out`. Whatever is your own code must be given again.
        players: The number of seats, in place of the rules' own.
        callback: Gets each update's metrics, and figures that it adds to them are logged too. If
            it returns False, the run ends there.
        **settings: Any of the run's settings. docs/training.md has their defaults.
    """
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function, not {quote(callback)}")
    if check_bool("resume", resume) and out is None:
        raise InputError("resume needs out, the folder of the run")
    if "against" in settings:
        raise InputError("the flag --against is the keyword opponents")
    for name in settings:
        if tidy_name(name) not in TrainOptions.__annotations__:
            raise unexpected_keyword("train", name, TrainOptions.__annotations__)
    code = UserCode()
    given = code.take({name: value for name, value in settings.items() if value is not None})
    configure = functools.partial(_configure, config=config, given=given, players=players)
    folder = None if out is None else RunFolder(out)
    if not resume:  # before torch, which is slow to import
        _fresh(folder, configure)

    try:
        from .isolation import torch_for_training
        from .ranks import join_ranks
        from .run import follow_run, join_leader, lead_run
        from .saving import start_trainer
    except ModuleNotFoundError as error:
        raise InputError(
            f"training needs {error.name}, which is not installed: pip install torch tensorboard"
        ) from None

    with torch_for_training(), minding_memory(), join_ranks() as ranks:
        ranks.elect(folder.claim() if folder and resume else 0)
        if folder is None:
            made = RunFolder.new() if ranks.leads else None
            folder_name = ranks.bytes_from_leader(os.fsencode(made.path) if made else b"")
            folder = made or RunFolder(os.fsdecode(folder_name))
        if not ranks.leads:
            with contextlib.closing(join_leader(ranks, code)) as trainer:
                outcome = follow_run(trainer, code)
        else:
            # A run killed before it wrote anything resumes from its start, if the call says how.
            if resume and not (folder.claim() or config or given.keys() & {"minutes", "steps"}):
                raise InputError(f"{folder.path} holds no run to resume; check --out")
            with folder.locked():
                chosen, start = (_resumed if resume else _fresh)(folder, configure)
                with contextlib.closing(start_trainer(chosen, ranks, code, start)) as trainer:
                    outcome = lead_run(folder, trainer, start, code, callback, config)
        learner = trainer.learner
        return Run(
            folder=folder.path,
            agent=load_policy(outcome.policy) if outcome.policy else learner.agent(),
            policy=outcome.policy,
            settings=outcome.settings.to_dict(),
            metrics=outcome.metrics,
            snapshots=snapshot_paths(folder.path) if ranks.leads else [],
            _network=learner.modules["policy"],
        )


train.__doc__ = f"{inspect.getdoc(train)}\n\n{describe_keywords(TrainOptions)}"


def _configure(
    base: Settings, config: PathLike | None, given: Mapping[str, object], players: int | None
) -> Settings:
    settings = base if config is None else read_config(config, base)
    if players is None:
        return settings.updated(given)
    if isinstance(rules := given.get("rules"), str | os.PathLike):
        # Read for that many players, since a file may choose a hand that happens to be usual.
        return settings.updated({**given, "rules": Rules.load(rules, num_players=players)})
    return settings.updated(given).with_players(players)


def _fresh(
    folder: RunFolder | None, configure: Callable[[Settings], Settings]
) -> tuple[Settings, None]:
    if folder and folder.has_weights():
        raise InputError(
            f"{folder.path} already holds a run; add --resume to continue it, "
            "or choose another --out"
        )
    return fitted_to_parent(configure(Settings())), None


def _resumed(
    folder: RunFolder, configure: Callable[[Settings], Settings]
) -> tuple[Settings, Snapshot | None]:
    if snapshot := latest_snapshot(folder.path):
        made = snapshot.about["provenance"]
        asked = configure(folder.asked_settings(snapshot))
        return asked.continuing(settings_of(snapshot), made["steps"], made["seconds"]), snapshot
    for policy in policy_paths(folder.path):
        raise InputError(
            f"{folder.path} has no snapshot to resume from; to go on from its policy, "
            f"give --start-from {policy} and another --out"
        )
    settings = fitted_to_parent(configure(folder.asked_settings(None)))
    warn(f"{folder.path} has no snapshot yet; starting")
    return settings, None
