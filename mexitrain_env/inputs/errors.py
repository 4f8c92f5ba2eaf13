"""The errors that bad input raises."""

import contextlib
import difflib
import reprlib
from collections.abc import Iterable, Iterator


class InputError(ValueError):
    """A value, file or line of text cannot be used. The message says why, in one line."""


class IllegalMoveError(InputError):
    """The rules forbid this move here. The game is unchanged."""


class NewerFileError(InputError):
    """The file is sound, but a later release wrote it."""


class UnexpectedKeywordError(InputError, TypeError):
    """Libraries that try options in turn, as TorchRL does, look for Python's own error."""


class _ShortRepr(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        return "a huge number" if x.bit_length() > 256 else super().repr_int(x, level)


_SHORT = _ShortRepr()
_SHORT.maxstring = _SHORT.maxother = 60


def quote(value: object) -> str:
    """`repr`, cut to a length that suits an error message, on one line."""
    return " ".join(line.strip() for line in _SHORT.repr(value).splitlines())


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest."""
    return InputError(f"unknown {kind} {quote(name)}; {_alternatives(name, list(known))}")


def unexpected_keyword(function: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a keyword that `function` does not take: Python's, suggesting the nearest."""
    complaint = f"{function}() got an unexpected keyword argument {quote(name)}"
    return UnexpectedKeywordError(f"{complaint}; {_alternatives(name, list(known))}")


def _alternatives(name: object, known: list[str]) -> str:
    nearest = difflib.get_close_matches(name[:100], known, n=1) if isinstance(name, str) else []
    hint = f"did you mean {nearest[0]!r}? " if nearest else ""
    return f"{hint}allowed: {', '.join(known)}"


@contextlib.contextmanager
def blame(source: object) -> Iterator[None]:
    """Prefix any `InputError` with the place that the input came from."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}: {error}") from None
