"""The `mexitrain` command. A subcommand is the function of its name, in the module of its name."""

import importlib
import sys
from collections.abc import Sequence

import typer

from mexitrain_env import InputError
from mexitrain_env._internal import unknown

COMMANDS = ("train", "evaluate", "tournament", "export", "play", "replay", "serve")
FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. Bad input and failed writes end in one line, not a traceback."""
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        return _app(words[0])(words, prog_name="mexitrain", standalone_mode=False) or 0
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except typer.TyperException as error:
        return _fail(getattr(error, "format_message", error.__str__)(), BAD_INPUT)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return _fail(cause, FAILED)


def _app(first_word: str) -> typer.Typer:
    """The application, with only the commands that are needed, so that each starts quickly."""
    if first_word not in COMMANDS and not first_word.startswith("-"):
        raise unknown("command", first_word, COMMANDS)
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Train, measure and play Mexican Train agents.")(lambda: None)
    for name in [first_word] if first_word in COMMANDS else COMMANDS:
        app.command()(getattr(importlib.import_module(f"{__name__}.{name}"), name))
    return app


def _fail(message: str, status: int) -> int:
    print("mexitrain:", " ".join(message.splitlines()), file=sys.stderr)
    return status
