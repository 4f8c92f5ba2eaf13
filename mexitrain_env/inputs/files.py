"""Text, JSON and TOML as people save them. Every file reader starts here."""

import contextlib
import io
import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO, TypeVar

from .errors import InputError, blame, quote

PathLike = str | os.PathLike[str]
_Value = TypeVar("_Value")

MAX_FILE_CHARS = 1_000_000
MAX_NESTING = 32

_TOO_DEEP = f"nested more than {MAX_NESTING} levels deep"
_PLAIN_MARKS = str.maketrans("\u201c\u201d\u201e\u2018\u2019\u00a0", '"""\'\' ')
_BARE_WORDS = re.compile(
    r"(?m)^([\w \t-]++=[ \t]*+)"  # a name and its equals sign
    r"(?!(?:true|false)\b)([a-zA-Z][\w-]*+(?: [\w-]++)*+)"  # words that TOML wants quoted
    r"(?=[ \t]*+(?:#|$))"
)
# tomllib needs quadratic time and memory for a dotted key, so a long one must not reach it.
_DEEP_KEY = re.compile(
    r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+)""" f"{{{MAX_NESTING}}}"
)


def user_path(path: PathLike) -> Path:
    """A path as typed, with `~` expanded."""
    try:
        usable = path != "" and b"\0" not in os.fsencode(path)
    except (TypeError, UnicodeError):
        usable = False
    if not usable:
        raise InputError(f"{quote(path)} is not a path; give the name of a file or folder")
    return Path(os.path.expanduser(os.fsdecode(path)))


@contextlib.contextmanager
def open_text(path: PathLike) -> Iterator[TextIO]:
    """Open UTF-8 or UTF-16 text, with or without a byte-order mark, with any line ends."""
    try:
        file = user_path(path).open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    with file, io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4])) as text:
        try:
            yield text
        except UnicodeError:
            raise InputError(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from None


def parse_json(text: str) -> Any:
    """One JSON value, of limited depth and with no repeated keys."""
    try:
        return _shallow(json.loads(text, object_pairs_hook=_without_repeats))
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except InputError:
        raise
    except ValueError as error:
        if isinstance(error, json.JSONDecodeError) and text.startswith(("/", "#"), error.pos):
            raise InputError(f"not valid JSON, which has no comments: {error}") from None
        raise InputError(f"not valid JSON: {error}") from None


def parse_toml(text: str) -> dict[str, Any]:
    """One TOML document, of limited depth. Words may have curly quotes, or none."""
    try:
        return _parse_strict_toml(text)
    except InputError:
        return _parse_strict_toml(_BARE_WORDS.sub(r'\1"\2"', text.translate(_PLAIN_MARKS)))


def _parse_strict_toml(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):
        raise InputError(_TOO_DEEP)
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError as error:
        raise InputError(f'not valid TOML (write name = 4 or name = "text"): {error}') from None
    return _shallow(table)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        if key in fields:
            raise InputError(f"{quote(key)} is given twice")
        fields[key] = value
    return fields


def _shallow(value: _Value) -> _Value:
    """`value`, unless its lists and tables are nested too deep."""
    level: list[object] = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return value
    raise InputError(_TOO_DEEP)


def read_fields(path: PathLike) -> dict[str, Any]:
    """The settings in a TOML file, or in a JSON file that holds one object."""
    with open_text(path) as file:
        text = file.read(MAX_FILE_CHARS + 1)
    with blame(path):
        if len(text) > MAX_FILE_CHARS:
            raise InputError(f"longer than the limit of {MAX_FILE_CHARS:,} characters")
        if not text.lstrip().startswith("{"):
            try:
                return parse_toml(text)
            except InputError:
                if user_path(path).suffix.lower() != ".json":
                    raise
        if not isinstance(fields := parse_json(text), dict):
            raise InputError(f"expected one JSON object, not {quote(fields)}")
        return fields
