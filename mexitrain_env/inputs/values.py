"""Names and values as people type them, and the checks that arguments must pass."""

import contextlib
import math
import numbers
import os
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np

from .errors import InputError, NewerFileError, quote, unknown

MAX_SEED = 2**64 - 1

_YES = ("true", "yes", "y", "on", "1")
_NO = ("false", "no", "n", "off", "0")


def tidy_name(name: str) -> str:
    """`Num-Players` and `num players` are both `num_players`."""
    return "_".join(unicodedata.normalize("NFKC", name).lower().replace("-", " ").split())


def tidy_fields(fields: object, types: Mapping[str, type], kind: str) -> dict[str, Any]:
    """`fields` under the names in `types`, with text such as "4" or "yes" read as its type.

    A value that cannot be read so is left alone, for the caller's checks to name.
    """
    if not isinstance(fields, Mapping):
        raise InputError(f"expected a table of {kind}s, not {quote(fields)}")
    tidy: dict[str, Any] = {}
    for key, value in fields.items():
        name = tidy_name(key) if isinstance(key, str) else key
        if name not in types:
            raise unknown(kind, name, types)
        if name in tidy:
            raise InputError(f"{kind} {name!r} is given twice")
        tidy[name] = read_as(types[name], value)
    return tidy


def read_as(wanted: type, value: object) -> Any:
    """`value` as the type `wanted`, if it can be read so; else as it is."""
    if wanted is bool and type(value) in (int, float) and value in (0, 1):
        return bool(value)
    if wanted is bool and isinstance(value, str) and tidy_name(value) in _YES + _NO:
        return tidy_name(value) in _YES
    if wanted in (int, float) and isinstance(value, str):
        for number in (int, float):
            with contextlib.suppress(ValueError):
                return read_as(wanted, number(value))
    if wanted is int and isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def check_int(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int. A count may be typed as `1e6`, so use what this returns."""
    if not (_is_number(value) and low <= value < high + 1 and value == int(value)):
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {quote(value)}")
    return int(value)


def check_float(name: str, value: object, low: float, high: float = math.inf) -> float:
    if not (_is_number(value) and low <= value <= min(high, 1e300)):
        span = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a number {span}, not {quote(value)}")
    return float(value)


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def check_bool(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {quote(value)}")
    return bool(value)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise unknown(name, value, choices)
    return value


def check_seed(seed: object) -> int:
    """The seed, or a fresh one for None."""
    if seed is None:
        return int.from_bytes(os.urandom(8))
    return check_int("seed", seed, 0, MAX_SEED)


def is_list(value: object) -> TypeGuard[Sequence[Any]]:
    """Whether `value` will do for a list: any sequence, such as Hydra's, but text."""
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def list_of(name: str, value: object, length: int | None = None) -> Sequence[Any]:
    if not is_list(value):
        raise InputError(f"{name} must be a list, not {quote(value)}")
    if length is not None and len(value) != length:
        raise InputError(f"{name} must have {length} entries under these rules, not {len(value)}")
    return value


def check_version(kind: str, version: object, newest: int) -> None:
    """Check this before anything else, since a later version may have other fields."""
    if check_int("version", version, 1, 1_000_000) > newest:
        raise NewerFileError(
            f"version {version} is newer than this release reads (up to {newest}): "
            f"{kind} version {version} needs a newer mexitrain"
        )
