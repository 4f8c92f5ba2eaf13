"""`mexitrain replay`."""

import sys
import warnings
from typing import Annotated

from typer import Argument, Option

from mexitrain_env import InputError
from mexitrain_env.inputs.values import check_int

from ..formats.record_texts import record_texts
from ..formats.records import CutShortWarning, MatchRecord, parse_record, read_records
from ..formats.text import warn
from ..formats.writing import check_outputs, write_output
from .terminal.advice import review_lines
from .terminal.board import Board
from .terminal.exports import round_gif, score_sheet_csv
from .terminal.live_match import read_play_notes
from .terminal.screen import Screen
from .terminal.stepping import Stepper
from .terminal.timeline import Timeline


def replay(
    file: Annotated[str, Argument(metavar="FILE", help="A file of match records.")],
    match: Annotated[int, Option(metavar="N", help="Which match of the file, from 1.")] = 1,
    round_index: Annotated[
        int | None, Option("--round", metavar="N", help="The round to open or draw, from 0.")
    ] = None,
    move: Annotated[int, Option(metavar="N", help="Open at this move of the round.")] = 1,
    seat: Annotated[int | None, Option(metavar="N", help="Show only this seat's hand.")] = None,
    gif: Annotated[str | None, Option(metavar="FILE", help="Write a round as a GIF.")] = None,
    csv: Annotated[str | None, Option(metavar="FILE", help="Write the score sheet.")] = None,
    review: Annotated[
        int | None, Option(metavar="SEAT", help="List this seat's costliest mistakes.")
    ] = None,
    check: Annotated[bool, Option("--check", help="Check every match of the file.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Let --gif and --csv replace a file.")
    ] = False,
) -> None:
    """Step through a recorded match, review it, or write it as a GIF or CSV."""
    check_outputs((gif, csv), overwrite, file)
    screen = Screen()
    stepping = gif is None and csv is None and review is None
    if check:
        _check_file(file, screen)
        if stepping:
            return
    record, remark = _pick(file, check_int("--match", match, 1, sys.maxsize))
    for option, value in (("--seat", seat), ("--review", review)):
        if value is not None:
            check_int(option, value, 0, len(record.players) - 1)
    if stepping:
        stepper = Stepper(record, screen, seat)
        stepper.go_to(round_index, move)
        stepper.run(remark)
        return
    timeline = Timeline(record.game)
    positions = timeline.positions(round_index)
    if remark:
        warn(remark)
    if csv is not None:
        warn(f"wrote {write_output(csv, score_sheet_csv(record), overwrite)}")
    if gif is not None:
        if seat is None:
            seat = notes.seat if (notes := read_play_notes(record)) else 0
        warn(f"wrote {write_output(gif, round_gif(positions, record.players, seat), overwrite)}")
    if review is not None:
        screen.show(review_lines(timeline, review, Board(record.players, screen.width).who(review)))


def _check_file(file: str, screen: Screen) -> None:
    with warnings.catch_warnings(record=True, action="always", category=CutShortWarning) as cuts:
        count = sum(1 for _ in read_records(file))
    if not count:
        raise InputError(f"{file} holds no match")
    screen.say(f"{file}: sound matches: {count}")
    for cut in cuts or ():
        warn(cut.message)


def _pick(file: str, number: int) -> tuple[MatchRecord, str | None]:
    """The chosen match, which alone is replayed, and any remark on what follows it."""
    texts = record_texts(file)
    count = 0
    for count, (line, text) in enumerate(texts, 1):
        if count == number:
            record = parse_record(file, line, text)
            try:
                more = next(texts, None) is not None and number == 1
            except InputError as error:
                return record, str(error)
            return record, "the file holds more matches; choose with --match" if more else None
    raise InputError(f"{file} has no match {number}: it holds {count or 'none'}")
