"""Text, tables and values as people save and type them. Every file reader starts here."""

import codecs
import contextlib
import io
import json
import math
import numbers
import os
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ._errors import InputError, quote, unknown

PathLike = str | os.PathLike[str]

MAX_TABLE_CHARS = 1_000_000
MAX_NESTING = 32
MAX_SEED = 2**64 - 1

_YES_OR_NO = dict.fromkeys(("true", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "off", "0"), False
)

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
    with file, io.TextIOWrapper(file, _encoding(file.peek(2)[:2])) as text:
        try:
            yield text
        except UnicodeError:
            raise InputError(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from None


def _encoding(start: bytes) -> str:
    if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    if len(start) == 2 and start.count(0) == 1:
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8-sig"


def parse_json(text: str) -> Any:
    """One JSON value, of limited depth and with no repeated keys."""
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise _too_deep() from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}") from None
    _check_nesting(value)
    return value


def parse_toml(text: str) -> dict[str, Any]:
    """One TOML document, of limited depth. Words may have curly quotes, or none."""
    try:
        try:
            value = _load_toml(text)
        except tomllib.TOMLDecodeError:
            value = _load_toml(_BARE_WORDS.sub(r'\1"\2"', text.translate(_PLAIN_MARKS)))
    except InputError:
        raise
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise InputError(f'not valid TOML (write name = 4 or name = "text"): {error}') from None
    _check_nesting(value)
    return value


def _load_toml(text: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text):
        raise _too_deep()
    return tomllib.loads(text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise InputError(f"{quote(key)} is given twice")
        table[key] = value
    return table


def _check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise _too_deep()


def _too_deep() -> InputError:
    return InputError(f"nested more than {MAX_NESTING} levels deep")


@contextlib.contextmanager
def blame(source: object) -> Iterator[None]:
    """Prefix any `InputError` with the place that the input came from."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None


def read_table(path: PathLike) -> dict[str, Any]:
    """The settings in a TOML file, or in a JSON file that holds one object."""
    with open_text(path) as file:
        text = file.read(MAX_TABLE_CHARS + 1)
    with blame(path):
        if len(text) > MAX_TABLE_CHARS:
            raise InputError(f"longer than the limit of {MAX_TABLE_CHARS:,} characters")
        return parse_json(text) if text.lstrip().startswith("{") else parse_toml(text)


def tidy_name(name: str) -> str:
    """`Num-Players` and `num players` are both `num_players`."""
    return "_".join(unicodedata.normalize("NFKC", name).lower().replace("-", " ").split())


def tidy_table(table: object, types: Mapping[str, type], kind: str) -> dict[str, Any]:
    """`table` under the names in `types`, with text such as "4" or "yes" read as its type.

    A value that cannot be read so is left alone, for the caller's checks to name.
    """
    if not isinstance(table, Mapping):
        raise InputError(f"expected a table of {kind}s, not {quote(table)}")
    tidy: dict[str, Any] = {}
    for key, value in table.items():
        name = tidy_name(key) if isinstance(key, str) else key
        if name not in types:
            raise unknown(kind, name, types)
        if name in tidy:
            raise InputError(f"{kind} {name!r} is given twice")
        tidy[name] = _read_as(types[name], value)
    return tidy


def _read_as(wanted: type, value: Any) -> Any:
    if wanted is bool and type(value) is int and value in (0, 1):
        return bool(value)
    if wanted is bool and isinstance(value, str):
        return _YES_OR_NO.get(tidy_name(value), value)
    if wanted in (int, float) and isinstance(value, str):
        for number in (int, float):
            with contextlib.suppress(ValueError):
                return _read_as(wanted, number(value))
    if wanted is int and isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def check_int(name: str, value: Any, low: int, high: int) -> int:
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (whole and low <= int(value) <= high):
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {quote(value)}")
    return int(value)


def check_float(name: str, value: Any, low: float, high: float = math.inf) -> float:
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (real and low <= value <= min(high, 1e300)):
        span = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a number {span}, not {quote(value)}")
    return float(value)


def check_bool(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {quote(value)}")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise unknown(name, value, choices)
    return value


def check_seed(seed: Any) -> int:
    """The seed, or a fresh one for None."""
    if seed is None:
        return int.from_bytes(os.urandom(8))
    return check_int("seed", seed, 0, MAX_SEED)
