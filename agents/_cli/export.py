"""`mexitrain export`."""

from typing import Annotated

import typer

from mexitrain_env import InputError
from mexitrain_env._internal import user_path

from .._formats.policy_file import read_policy
from .._formats.writing import check_outputs
from .._training.folder import RunFolder, Snapshot


def export(
    source: Annotated[str, typer.Argument(help="A snapshot, or a run's folder for its newest.")],
    out: Annotated[str, typer.Option(help="The policy file to write.")] = "policy.safetensors",
    chickenfoot: Annotated[
        str | None, typer.Option(help="A policy file, to play in its place under chickenfoot.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace OUT if it exists.")
    ] = False,
) -> None:
    """Make a policy file from a snapshot of a training run."""
    snapshot = RunFolder(source).latest() if user_path(source).is_dir() else Snapshot.read(source)
    if snapshot is None:
        raise InputError(
            f"{source} has no snapshots/ with any in it; give a run's folder or a file"
        )
    check_outputs([out], overwrite, source)
    snapshot.export(out, None if chickenfoot is None else read_policy(chickenfoot))
    print(out)
