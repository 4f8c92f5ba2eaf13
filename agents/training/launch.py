"""`train`: begins a run, or resumes one."""

import dataclasses
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mexitrain_env import InputError, Rules
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.files import PathLike
from mexitrain_env.inputs.values import check_bool

from ..formats.runs import Snapshot, latest_snapshot, policy_paths
from ..formats.text import warn
from ..players.loading import load_policy
from .folder import RunFolder, settings_of
from .settings import Settings, read_config
from .user_code import UserCode


@dataclasses.dataclass(frozen=True)
class Run:
    """What `train` returns. Under torchrun, only the leading rank has a policy and metrics."""

    agent: Any
    """The trained policy, ready for `evaluate`, an environment or `act(view)`."""
    policy: Path | None
    """The exported file: policy.safetensors, or policy.onnx for your own network."""
    metrics: list[dict[str, float]] = dataclasses.field(repr=False, hash=False)
    """A dict for each update, with "steps" and the figures that TensorBoard shows."""
    network: Any = dataclasses.field(repr=False)
    """The trained torch module."""
    folder: Path

    def __fspath__(self) -> str:
        """So a run is taken wherever its folder is."""
        return os.fspath(self.folder)


class Stopped(KeyboardInterrupt):
    """A signal has stopped a run, which is saved."""

    def __init__(self, signal: int) -> None:
        super().__init__("the run is saved; resume=True continues it")
        self.signal = signal


def train(
    *,
    out: PathLike | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    players: int | None = None,
    callback: Callable[[dict[str, float]], Any] | None = None,
    **settings: Any,
) -> Run:
    """Train a policy by PPO self-play, as `mexitrain train` does.

    Every setting of docs/training.md is a keyword, such as `minutes`, `steps`, `seed`, `rules` or
    `opponents`, and overrides `config`, which is a TOML file or a shipped one's name.

    network: a `torch.nn.Module`, or its class, that turns a dict of observations into a logit for
        each legal move; the stock network by default. If it has `extra_loss(obs)`, the losses
        which that returns by name are added to PPO's. See docs/training.md.
    opponents: who fills the other seats, as a list or as a dict of weights. Beside any agent,
        "self" is the learner, and "past" one of its earlier policies. By default, self-play.
    start_from: a policy, a run or a snapshot to go on from. The last two bring their critic.
    snapshot_steps, measure_steps: save and measure every so many decisions, and not by the clock.
    out: the run's folder; by default the first free one of runs/run-1, runs/run-2 and so on.
    resume: continue the run in `out`. Whatever is code, such as `network`, must be given again.
    players: the number of seats, in place of the rules' own.
    callback: gets each update's metrics, and figures that it adds to them are logged too. If it
        returns False, the run ends there.

    Ctrl-C saves the run and then raises `KeyboardInterrupt`.
    """
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function, not {quote(callback)}")
    if check_bool("resume", resume) and out is None:
        raise InputError("resume needs out, the folder of the run")
    if "against" in settings:
        raise InputError("the flag --against is the keyword opponents")
    code = UserCode()
    given = code.take({name: value for name, value in settings.items() if value is not None})
    configure = functools.partial(_configure, config=config, given=given, players=players)
    folder = None if out is None else RunFolder(out)
    if not resume:  # before torch, which is slow to import
        _fresh(folder, configure)

    try:
        from .isolation import torch_for_training
        from .ranks import join_ranks
        from .run import follow_run, lead_run, minding_memory
        from .saving import start_trainer
    except ModuleNotFoundError as error:
        raise InputError(
            f"training needs {error.name}, which is not installed: pip install torch tensorboard"
        ) from None

    with torch_for_training(), minding_memory(), join_ranks() as ranks:
        ranks.elect(folder.claim() if folder and resume else 0)
        if folder is None:
            made = RunFolder.new() if ranks.leads else None
            name = ranks.bytes_from_leader(os.fsencode(made.path) if made else b"")
            folder = made or RunFolder(os.fsdecode(name))
        if not ranks.leads:
            outcome = follow_run(ranks, code)
        else:
            # A run killed before it wrote anything resumes from its start, if the call says how.
            if resume and not (folder.claim() or config or given.keys() & {"minutes", "steps"}):
                raise InputError(f"{folder.path} holds no run to resume; check --out")
            with folder.locked():
                chosen, snapshot = (_resumed if resume else _fresh)(folder, configure)
                trainer = start_trainer(chosen, ranks, code, snapshot)
                outcome = lead_run(folder, trainer, code, callback, config)
    if outcome.stopped_by:
        raise Stopped(outcome.stopped_by)
    learner = outcome.trainer.learner
    agent = load_policy(outcome.policy) if outcome.policy else learner.agent()
    return Run(agent, outcome.policy, outcome.metrics, learner.modules["policy"], folder.path)


def _configure(
    base: Settings, config: PathLike | None, given: dict[str, Any], players: int | None
) -> Settings:
    settings = base if config is None else read_config(config, base)
    if players is None:
        return settings.updated(given)
    if isinstance(rules := given.get("rules"), str | os.PathLike):
        # Read for that many players, since a file may choose a hand that happens to be usual.
        return settings.updated(given | {"rules": Rules.load(rules, num_players=players)})
    return settings.updated(given).with_players(players)


def _fresh(
    folder: RunFolder | None, configure: Callable[[Settings], Settings]
) -> tuple[Settings, None]:
    if folder and folder.has_results():
        raise InputError(
            f"{folder.path} already holds a run; add --resume to continue it, "
            "or choose another --out"
        )
    return configure(Settings()).resolved(), None


def _resumed(
    folder: RunFolder, configure: Callable[[Settings], Settings]
) -> tuple[Settings, Snapshot | None]:
    if snapshot := latest_snapshot(folder.path):
        earlier, made = settings_of(snapshot), snapshot.about["provenance"]
        settings = configure(folder.read_settings(earlier))
        return settings.continuing(earlier, made["steps"], made["seconds"]), snapshot
    for policy in policy_paths(folder.path):
        raise InputError(
            f"{folder.path} has no snapshot to resume from; to go on from its policy, "
            f"give --start-from {policy} and another --out"
        )
    settings = configure(folder.read_settings(Settings())).resolved()
    warn(f"{folder.path} has no snapshot yet; starting")
    return settings, None
