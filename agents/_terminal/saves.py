"""The file that keeps a match in play. It replaces nothing but its own last contents."""

import itertools
import os
import sys
from pathlib import Path
from typing import Self

from mexitrain_env import InputError
from mexitrain_env._internal import PathLike, user_path

from .._formats.json_stream import object_texts
from .._formats.records import MatchRecord, parse_record, record_line
from .._formats.text import printable
from .._formats.writing import write_atomically

FOLDER = Path("runs", "play")


class SaveFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = _stamp(path)

    @classmethod
    def new(cls, path: PathLike | None) -> Self:
        """Claim `path`, or by default the next free name in `FOLDER`."""
        if path is None:
            return cls(_claim_numbered(FOLDER / "match.jsonl"))
        if not _claim(user_path(path)):
            raise InputError(f"{path} exists; add --resume to continue it, or choose another name")
        return cls(user_path(path))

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
                print(f"mexitrain: skipping {printable(str(error))}", file=sys.stderr)
        raise InputError(f"no unfinished match in {FOLDER}; name one with --resume FILE")

    def write(self, record: MatchRecord) -> None:
        """Save. If something else has written the file meanwhile, move to a new name beside it."""
        if _stamp(self.path) != self._stamp:
            self.path = _claim_numbered(self.path)
        try:
            write_atomically(self.path, record_line(record).encode())
        finally:
            self._stamp = _stamp(self.path)


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _claim(path: Path) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _claim_numbered(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(1))
    return next(filter(_claim, names))


def _only_record(path: PathLike) -> MatchRecord:
    texts = list(itertools.islice(object_texts(path, allow_cut=False), 2))
    if len(texts) != 1:
        held = "several matches" if texts else "no match"
        raise InputError(f"{path} holds {held}; a saved match is a file of exactly one")
    return parse_record(path, *texts[0])
