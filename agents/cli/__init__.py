"""The `mexitrain` command. A subcommand is the function of its name, in the module of its name."""

import contextlib
import importlib
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, get_args, get_type_hints

import typer

from mexitrain_env import InputError, Rules, __version__
from mexitrain_env.inputs.errors import quote, unknown
from mexitrain_env.inputs.values import read_as

from ..formats.text import LONGEST_MESSAGE, failure_of, forgiving_streams, printable, warn
from ..system.signals import INTERRUPTED, stoppable_command

COMMANDS = (
    "train",
    "evaluate",
    "compare",
    "benchmark",
    "judge",
    "tournament",
    "export",
    "play",
    "replay",
    "advise",
    "serve",
    "compile",
)
FAILED, BAD_INPUT = 1, 2


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Bad input and failed writes end in one line, not a traceback."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        with stoppable_command(), forgiving_streams(), _plain_warnings():
            status = _run(words)
            failure = failure_of(sys.stdout)
            # A reader may leave early, as `head` does, but a full disk has lost the result.
            if failure and not isinstance(failure, BrokenPipeError):
                return _fail(f"cannot write the output: {failure}", status or FAILED)
            return status
    except KeyboardInterrupt:
        return INTERRUPTED


def _run(words: list[str]) -> int:
    try:
        # Not `app()`, which takes any EOFError for Ctrl-C, and any broken pipe for its own.
        command = typer.main.get_command(_app(words[0]))
        with command.make_context("mexitrain", words, token_normalize_func=_hyphenated) as context:
            return command.invoke(context) or 0
    except typer.Exit as leaving:
        return leaving.exit_code
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except typer.TyperException as error:
        return _fail(getattr(error, "format_message", error.__str__)(), BAD_INPUT)
    except OSError as error:
        return _fail(describe_failure(error), FAILED)


def _app(first_word: str) -> typer.Typer:
    """The application, with only the commands that are needed, so that each starts quickly."""
    if first_word not in COMMANDS and not first_word.startswith("-"):
        raise unknown("command", first_word, COMMANDS)
    app = typer.Typer(add_completion=False)
    app.callback()(_mexitrain)
    for name in [first_word] if first_word in COMMANDS else COMMANDS:
        command = getattr(importlib.import_module(f"{__name__}.{name}"), name)
        _allow_exponents(command)
        app.command()(command)
    return app


def _hyphenated(option: str) -> str:
    """Sweep tools write `--time_limit=5` for `--time-limit 5`."""
    return option.replace("_", "-")


def _allow_exponents(command: Callable[..., object]) -> None:
    """Have each of a command's whole-number options take `1e6`."""
    for hint in get_type_hints(command, include_extras=True).values():
        match get_args(hint):
            case kind, typer.models.ParameterInfo() as option if kind in (int, int | None):
                option.parser = _whole_number
                option.metavar = option.metavar or "N"


def _whole_number(typed: str | int) -> int:
    number = read_as(int, typed)
    if not isinstance(number, int):
        raise typer.BadParameter(f"{quote(typed)} is not a whole number")
    return number


def _print_version(asked: bool) -> None:
    if asked:
        print("mexitrain", __version__)
        raise typer.Exit


def _mexitrain(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train, measure and play Mexican Train agents."""


@contextlib.contextmanager
def _plain_warnings() -> Iterator[None]:
    """A warning to the user is one line, without the source that raised it."""

    def one_line(
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        line: str | None = None,
    ) -> str:
        if issubclass(category, UserWarning):
            return f"mexitrain: {printable(message, LONGEST_MESSAGE)}\n"
        return usual(message, category, filename, lineno, line)

    usual = warnings.formatwarning
    warnings.formatwarning = one_line
    try:
        yield
    finally:
        warnings.formatwarning = usual


def load_rules(source: str, players: int | None, rounds: int | None = None) -> Rules:
    """The rules that a command's `--rules`, `--players` and `--rounds` ask for."""
    flags = {"num_players": players, "rounds": rounds}
    return Rules.load(source, **{name: value for name, value in flags.items() if value is not None})


def describe_failure(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def _fail(message: str, status: int) -> int:
    warn(message)
    return status
