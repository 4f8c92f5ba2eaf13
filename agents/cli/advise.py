"""`mexitrain advise`."""

from typing import Annotated

from typer import Argument, Option

from mexitrain_env import InputError

from .terminal import real_table


def advise(
    file: Annotated[
        str | None, Argument(help="A position, in JSON or TOML, whose moves to rank.")
    ] = None,
    hand: Annotated[
        str | None, Option(help='In place of a file, only your tiles: "12-5 5-3 9-9".')
    ] = None,
    start: Annotated[
        int | None,
        Option("--from", help="The number that your train needs; with --hand, 12 if unset."),
    ] = None,
) -> None:
    """Find a hand's best train, or rank the moves of a position at a real table."""
    if file is not None and hand is None:
        lines = real_table.advise_position(file, start)
    elif hand is not None and file is None:
        lines = real_table.advise_hand(hand, start)
    else:
        raise InputError('give a position file, or --hand "12-5 5-3 9-9" in quotes, and not both')
    print(*lines, sep="\n")
