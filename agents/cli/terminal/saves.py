"""The file that keeps a match in play. It replaces nothing but its own last contents."""

import itertools
import os
from pathlib import Path
from typing import Self

from mexitrain_env import InputError
from mexitrain_env.inputs.files import PathLike, user_path

from ...formats.record_texts import record_texts
from ...formats.records import MatchRecord, parse_record, record_line
from ...formats.text import warn
from ...formats.writing import numbered, write_atomically, write_new

FOLDER = Path("runs", "play")


class SaveFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = _stamp(path)

    @classmethod
    def new(cls, path: PathLike | None, record: MatchRecord) -> Self:
        """Save a new match as `path`, or by default under the next free name in `FOLDER`."""
        name = FOLDER / "match.jsonl" if path is None else user_path(path)
        name.parent.mkdir(parents=True, exist_ok=True)
        names = numbered(name) if path is None else [name]
        try:
            return cls(write_new(names, record_line(record).encode()))
        except FileExistsError:
            remedy = "add --resume to continue it, or choose another name"
            raise InputError(f"{path} exists; {remedy}") from None

    @classmethod
    def reopen(cls, path: PathLike | None) -> tuple[Self, MatchRecord]:
        """The match in `path`, or by default the unfinished one last saved in `FOLDER`."""
        if path is not None:
            return cls(user_path(path)), _only_record(path)
        for saved in sorted(FOLDER.glob("*.jsonl"), key=os.path.getmtime, reverse=True):
            try:
                if saved.stat().st_size and not (record := _only_record(saved)).game.over:
                    return cls(saved), record
            except InputError as error:
                warn(f"skipping {error}")
        raise InputError(f"no unfinished match in {FOLDER}; name one with --resume FILE")

    def write(self, record: MatchRecord) -> None:
        """Save. If something else has written the file meanwhile, move to a new name beside it."""
        line = record_line(record).encode()
        is_ours = _stamp(self.path) == self._stamp
        try:
            if is_ours:
                write_atomically(self.path, line)
            else:
                self.path = write_new(numbered(self.path), line)
                is_ours = True
        finally:
            if is_ours:
                self._stamp = _stamp(self.path)


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _only_record(path: PathLike) -> MatchRecord:
    texts = list(itertools.islice(record_texts(path), 2))
    if len(texts) != 1:
        held = "several matches" if texts else "no match"
        raise InputError(f"{path} holds {held}; a saved match is a file of exactly one")
    return parse_record(path, *texts[0])
