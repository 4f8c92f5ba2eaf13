"""Lets `help()` list the keywords that a function takes as `**options: Unpack[SomeTypedDict]`."""

import ast
import functools
import inspect
import itertools
import sys
import textwrap
from typing import NamedTuple


class Keyword(NamedTuple):
    kind: str  # its type, as the source has it
    meaning: str


def describe_keywords(options: type) -> str:
    """A docstring's section with each key of a `TypedDict`, its type and its own docstring."""
    lines = ["Keyword Args:"]
    for name, (kind, meaning) in keywords_of(options).items():
        lines += textwrap.wrap(
            f"{name} ({kind}): {meaning}", 92, initial_indent=" " * 4, subsequent_indent=" " * 8
        )
    return "\n".join(lines)


def keywords_of(options: type) -> dict[str, Keyword]:
    """Editors read the docstring under a key, but Python drops it, so it is taken from the source.

    Any `TypedDict` that this one extends must be in the same module.
    """
    return {name: _keywords_in(options.__module__)[name] for name in options.__annotations__}


@functools.cache
def _keywords_in(module: str) -> dict[str, Keyword]:
    """Each attribute that has a docstring in a module's classes."""
    keywords = {}
    for node in ast.parse(inspect.getsource(sys.modules[module])).body:
        for pair in itertools.pairwise(node.body if isinstance(node, ast.ClassDef) else ()):
            match pair:
                case ast.AnnAssign(ast.Name(name), kind), ast.Expr(ast.Constant(str(text))):
                    keywords[name] = Keyword(ast.unparse(kind), " ".join(text.split()))
    return keywords
