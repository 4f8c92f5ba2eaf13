"""Lets `help()` list the keywords that a function takes as `**options: Unpack[SomeTypedDict]`."""

import ast
import functools
import inspect
import itertools
import sys
import textwrap


def describe_keywords(options: type) -> str:
    """A docstring's section with each key of a `TypedDict`, its type and its own docstring.

    Editors read the docstring under a key, but Python drops it, so it is taken from the source.
    Any `TypedDict` that this one extends must be in the same module.
    """
    meanings = _meanings(options.__module__)
    lines = ["Keyword Args:"]
    for name in options.__annotations__:
        lines += textwrap.wrap(
            meanings[name], 92, initial_indent=" " * 4, subsequent_indent=" " * 8
        )
    return "\n".join(lines)


@functools.cache
def _meanings(module: str) -> dict[str, str]:
    """`name (type): docstring` for each attribute that has a docstring in a module's classes."""
    meanings = {}
    for node in ast.parse(inspect.getsource(sys.modules[module])).body:
        for pair in itertools.pairwise(node.body if isinstance(node, ast.ClassDef) else ()):
            match pair:
                case ast.AnnAssign(ast.Name(name), kind), ast.Expr(ast.Constant(str(text))):
                    meanings[name] = f"{name} ({ast.unparse(kind)}): {' '.join(text.split())}"
    return meanings
