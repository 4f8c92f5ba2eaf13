"""Finds where each record of a file begins and ends, with the standard library's JSON decoder."""

import codecs
import json
import re
from collections.abc import Iterator

from mexitrain_env import InputError
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.files import PathLike, open_text

MAX_RECORD_CHARS = 4_000_000

_CHUNK_BYTES = 2**16
# Between records: the marks of a JSON array, and the byte-order marks of files joined end to end.
_BETWEEN_RECORDS = " \t\r\n,[]\ufeff\x1a"
# From where the decoder stops, text that is only cut short has at most one unfinished value.
_UNFINISHED = re.compile(r'(?:"(?:[^"\\]|\\.)*+\\?|[\w.+\\-]*+)\s*')


class CutShortError(InputError):
    """A file ends inside a record."""


def record_texts(path: PathLike) -> Iterator[tuple[int, str]]:
    """The number of each record's first line, and its text. Only one is in memory at a time."""
    unread = ""
    line = 1
    with open_text(path) as file:
        # Unlike `file.read`, this does not mind a last character that is cut in half.
        decode = codecs.getincrementaldecoder(file.encoding)().decode
        while chunk := file.buffer.read(max(len(unread), _CHUNK_BYTES)):
            unread += decode(chunk)
            while True:
                gap = len(unread) - len(unread.lstrip(_BETWEEN_RECORDS))
                line += unread.count("\n", 0, gap)
                unread = unread[gap:]
                end = _end_of_record(path, line, unread)
                if end is None:
                    break
                yield line, unread[:end]
                line += unread.count("\n", 0, end)
                unread = unread[end:]
    if unread:
        _refuse_if_followed(f"{path}, line {line}", unread)
        raise CutShortError(f"{path}, line {line}: the file is cut short here")


def _end_of_record(path: PathLike, line: int, text: str) -> int | None:
    """Where the JSON object at the start of `text` ends; None if it needs more text."""
    place = f"{path}, line {line}"
    if text and not text.startswith("{"):
        raise InputError(f"{place}: expected a JSON object, not {quote(text.splitlines()[0])}")
    try:
        return json.JSONDecoder().raw_decode(text[:MAX_RECORD_CHARS])[1]
    except json.JSONDecodeError as error:
        if not _UNFINISHED.fullmatch(error.doc, error.pos):
            _refuse_if_followed(place, text[: error.pos + 3])
            place = f"{path}, line {line + error.lineno - 1}, column {error.colno}"
            cause = error.msg.removesuffix(" at").lower()
            raise InputError(f"{place}: not valid JSON: {cause}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{place}: a number is too long, or the nesting too deep") from None
    if len(text) > MAX_RECORD_CHARS:
        raise InputError(f"{place}: longer than the limit of {MAX_RECORD_CHARS:,} characters")
    return None


def _refuse_if_followed(place: str, broken: str) -> None:
    """In a record that does not parse, an object that begins a line is the next record."""
    if '\n{"' in broken:
        raise InputError(f"{place}: cut short, though more lines follow") from None
