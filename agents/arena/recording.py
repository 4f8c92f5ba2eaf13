"""What a run writes as it goes: the record of every match, and the position of a fault."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import TextIO

from mexitrain_env import InputError
from mexitrain_env.inputs.files import PathLike, user_path

from ..formats.records import MatchRecord, record_line
from ..formats.text import warn
from ..formats.writing import numbered, write_new
from .matches import Played


def record_of(played: Played, match: int, names: Sequence[str], seed: int) -> str:
    """The line for one match. `names` are the entrants', and `seed` is the run's."""
    matches = played.matches
    notes: dict[str, object] = {
        "seed": seed,
        "deal": int(matches.deals[match]),
        "replay": int(matches.replays[match]),
    }
    if fault := played.faults.get(match):
        notes["fault"] = fault._asdict()
    players = tuple(names[agent] for agent in matches.agents[match])
    return record_line(MatchRecord(played.batch.game(match), players, notes))


def has_repeats(played: Played) -> bool:
    """Whether the first two replays of a deal went alike."""
    return not played.faults and played.batch.game(0).histories == played.batch.game(1).histories


class RecordFile:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._has_told_of_repeats = False

    def write(self, lines: str, repeats: bool) -> None:
        if repeats and not self._has_told_of_repeats:
            self._has_told_of_repeats = True
            warn(
                "the agents play alike, so a deal's replays repeat each other in the record; "
                "for one match of each deal, keep those whose notes have replay 0"
            )
        try:
            self._file.write(lines)
            self._file.flush()
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._file.name) from None


@contextlib.contextmanager
def new_record(path: PathLike) -> Iterator[RecordFile]:
    """A file that replaces none, and that is removed again if nothing is written to it."""
    target = user_path(path).resolve()
    try:
        file = target.open("x", encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    try:
        yield RecordFile(file)
    finally:
        with contextlib.suppress(OSError):  # a failed write has been reported already
            file.close()
            if not target.stat().st_size:
                target.unlink()


def save_position(folder: PathLike, line: str) -> str:
    """Write a fault's record, and say where."""
    try:
        path = write_new(numbered(user_path(folder) / "mexitrain-fault.jsonl"), line.encode())
    except (InputError, OSError) as error:
        return f"the position is not saved: {error}"
    return f"the position is saved in {path}"
