"""Begins a run, or resumes one. Bad settings are refused here, before torch is imported."""

import os
import sys
from collections.abc import Callable

from mexitrain_env import InputError

from .folder import RunFolder, Snapshot
from .settings import Settings


def launch(
    folder: RunFolder,
    configure: Callable[[Settings], Settings],
    resume: bool,
    describes_run: bool,
) -> int:
    """Train. Return the signal that stopped the run, or 0 at its end."""
    if int(os.environ.get("RANK", 0)) and "WORLD_SIZE" in os.environ:
        from .run import follow_run

        return follow_run()
    if not (resume and folder.holds_run()):
        # A run killed before it wrote anything resumes from its start, if the command says how.
        if resume and not describes_run:
            raise InputError(f"{folder.path} holds no run to resume; check --out")
        _check_device(configure(Settings()).resolved())
    with folder.locked():
        if not folder.holds_run():
            settings, snapshot = configure(Settings()).resolved(), None
        elif resume:
            snapshot = folder.latest()
            settings = _resumed(folder, snapshot, configure)
            _check_device(settings)
        else:
            raise InputError(
                f"{folder.path} already holds a run; add --resume to continue it, "
                "or choose another --out"
            )
        if resume and snapshot is None:
            print(f"mexitrain: {folder.path} has no snapshot yet; starting", file=sys.stderr)
        folder.write_settings(settings)

        from .run import lead_run  # torch is slow to import

        return lead_run(folder, settings, snapshot)


def _resumed(
    folder: RunFolder, snapshot: Snapshot | None, configure: Callable[[Settings], Settings]
) -> Settings:
    if snapshot is None and folder.policy.exists():
        raise InputError(
            f"{folder.path} has no snapshot to resume from; to go on from its policy, "
            f"give --start-from {folder.policy} and another --out"
        )
    saved = folder.read_settings()
    if snapshot is None:
        return configure(saved).continuing(saved, 0, 0)
    made = snapshot.about["provenance"]
    return configure(saved).continuing(snapshot.settings, made["steps"], made["seconds"])


def _check_device(settings: Settings) -> None:
    if settings.device != "cpu":
        from .ranks import pick_device

        pick_device(settings.device)
