"""`mexitrain export`."""

from typing import Annotated

from typer import Argument, Option

from .. import exporting as _export
from ..formats.text import printable


def export(
    source: Annotated[
        str, Argument(help="A policy's name or file, a snapshot, or a run's folder.")
    ],
    form: Annotated[
        str | None,
        Option("--format", metavar="|".join(_export.FORMATS), help="By default, as OUT ends."),
    ] = None,
    out: Annotated[str | None, Option(help="The file or folder to write.")] = None,
    chickenfoot: Annotated[
        str | None, Option(help="A policy, to play in its place under chickenfoot.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace OUT if it exists.")] = False,
) -> None:
    """Write a policy, or a training run's, for use elsewhere."""
    written = _export.export(source, out, form, chickenfoot=chickenfoot, overwrite=overwrite)
    print(printable(written))
