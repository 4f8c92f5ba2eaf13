"""Splits a file of JSON objects, one to a line or pretty-printed, in flat memory."""

import codecs
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from mexitrain_env import InputError
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.files import PathLike, open_text, parse_json

MAX_OBJECT_CHARS = 4_000_000

# Between objects: the marks of a JSON array, and the byte-order marks of files joined end to end.
_GAP = re.compile(r"[\s,\[\]\ufeff\x1a]*")
_NEXT_BRACE = re.compile(r'(?:[^"{}]++|"(?:[^"\\]++|\\.)*+")*+([{}])')
_CUT_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+\\?|[\w.+-]*(?:\\\w*)?')


class CutShortWarning(UserWarning):
    """A file ends inside an object. The whole ones before it have been read."""


def _drop_cut_character(error: UnicodeError) -> tuple[str, int]:
    at_end = ("unexpected end of data", "truncated data")
    if isinstance(error, UnicodeDecodeError) and error.reason in at_end:
        return "", error.end
    raise error


codecs.register_error("mexitrain.drop_cut_character", _drop_cut_character)


def object_texts(path: PathLike, *, allow_cut: bool = True) -> Iterator[tuple[int, str]]:
    """The first line number and the unparsed text of each top-level object."""
    parts: list[str] = []
    depth = size = first_line = whole = 0
    for number, line in _lines(path):
        at = start = 0
        while True:
            if not depth:
                gap = _GAP.match(line, at)
                at = start = gap.end() if gap else at
                if at == len(line):
                    break
                if line[at] != "{":
                    found = quote(line[at:].strip())
                    raise InputError(f"{path}, line {number}: expected a JSON object, not {found}")
                parts, size, first_line = [], 0, number
            brace = _NEXT_BRACE.match(line, at)
            if not brace:
                parts.append(line[start:])
                size += len(parts[-1])
                break
            at = brace.end()
            depth += 1 if brace[1] == "{" else -1
            if not depth:
                whole += 1
                yield first_line, "".join(parts) + line[start:at]
        if depth and size > MAX_OBJECT_CHARS:
            raise _unclosed(path, first_line, "".join(parts)) or _too_long(path, first_line)
    if depth:
        if error := _unclosed(path, first_line, "".join(parts)):
            raise error
        message = f"{path}, line {first_line}: the file is cut short here"
        if not (whole and allow_cut):
            raise InputError(message)
        warnings.warn(f"{message}; read the {whole} before it", CutShortWarning, stacklevel=2)


def parse_object(path: PathLike, first_line: int, text: str) -> dict[str, Any]:
    """One of `object_texts`, parsed. A syntax error is placed by its line in the file."""
    try:
        return parse_json(text)
    except InputError as error:
        if isinstance(error.__context__, json.JSONDecodeError):
            raise _syntax_error(path, first_line, error.__context__) from None
        raise InputError(f"{path}, line {first_line}: {error}") from None


def _syntax_error(path: PathLike, first_line: int, error: json.JSONDecodeError) -> InputError:
    place = f"line {first_line + error.lineno - 1}, column {error.colno}"
    return InputError(f"{path}, {place}: not valid JSON: {error.msg.removesuffix(' at').lower()}")


def _lines(path: PathLike) -> Iterator[tuple[int, str]]:
    with open_text(path) as file:
        file.reconfigure(errors="mexitrain.drop_cut_character")  # type: ignore[attr-defined]
        for number, line in enumerate(iter(lambda: file.readline(MAX_OBJECT_CHARS + 1), ""), 1):
            if len(line) > MAX_OBJECT_CHARS:
                raise _too_long(path, number)
            yield number, line


def _too_long(path: PathLike, line: int) -> InputError:
    limit = f"the limit of {MAX_OBJECT_CHARS:,} characters"
    return InputError(f"{path}, line {line}: longer than {limit}")


def _unclosed(path: PathLike, first_line: int, text: str) -> InputError | None:
    """The error for an object that never closes, unless it is sound as far as it goes."""
    text = text.rstrip()
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        # An object that begins a later line is the next of the file, not a part of this one.
        if '\n{"' in text:
            return InputError(f"{path}, line {first_line}: cut short, though more lines follow")
        if not _CUT_TOKEN.fullmatch(text, error.pos):
            return _syntax_error(path, first_line, error)
    except (ValueError, RecursionError):
        return InputError(f"{path}, line {first_line}: not valid JSON")
    return None
