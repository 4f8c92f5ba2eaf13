"""`mexitrain export`."""

from typing import Annotated

import typer

from mexitrain_env import InputError
from mexitrain_env._reading import user_path

from .._training.folder import RunFolder, Snapshot


def export(
    source: Annotated[str, typer.Argument(help="A snapshot, or a run's folder for its newest.")],
    out: Annotated[str, typer.Option(help="The policy file to write.")] = "policy.safetensors",
    force: Annotated[bool, typer.Option("--force", help="Replace OUT if it exists.")] = False,
) -> None:
    """Make a policy file from a snapshot of a training run."""
    snapshot = RunFolder(source).latest() if user_path(source).is_dir() else Snapshot.read(source)
    if snapshot is None:
        raise InputError(f"{source} holds no snapshot; give a run's folder or a snapshot file")
    target = user_path(out)
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"--out must name a file in a folder that exists, not {out}")
    if target.exists() and not force:
        raise InputError(f"{out} already exists; choose another --out, or add --force")
    snapshot.export(target)
    print(target)
