"""The program of a Python bot's process. `host.py` is the other end."""

import atexit
import builtins
import contextlib
import copy
import functools
import gc
import importlib.util
import io
import os
import pickle
import sys
import time
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple, cast

import cloudpickle
from numba.core import event

from mexitrain_env import Agent, Game, InputError, Move, Rules, View
from mexitrain_env.inputs.errors import quote
from mexitrain_env.seating.by_views import LocalBots
from mexitrain_env.seating.chance import seed_generators, seed_torch
from mexitrain_env.seating.interfaces import Method, as_agent, method_of

from ...formats.text import LONGEST_MESSAGE, describe_error, forgiving_streams, printable
from .faults import BotError
from .forks import serve_forks
from .neighbours import Claim, adopt_claims, code_version, is_unedited
from .news import Report, Story, views_in
from .python_bots import find_class, make_bot
from .server import claim_standard_streams, send

START_CLOCK, STOP_CLOCK = b"start", b"stop"

_LIGHT_BYTES = 2**21
_TICK_SECONDS = 0.01  # an answer may be charged this much of those before it


class Sitting(NamedTuple):
    row: int
    seat: int
    seed: int


class Loaded(NamedTuple):
    version: str  # of the bot's code
    problem: str | None
    method: Method | None = None
    is_light: bool = False


class _Clock(event.Listener):
    """Tells the host when an answer's time begins, and stops it while Numba compiles."""

    def __init__(self, replies: int) -> None:
        self._replies = replies
        self._depth = 0
        self.started = 0.0

    def start(self) -> None:
        os.write(self._replies, START_CLOCK + b"\n")
        self.started = time.monotonic()

    def next_answer(self) -> None:
        if time.monotonic() - self.started > _TICK_SECONDS:
            self.start()

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        if self._depth == 1:
            os.write(self._replies, STOP_CLOCK + b"\n")

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.start()


class _Guest:
    """A method for each request."""

    def __init__(self, clock: _Clock) -> None:
        self._clock = clock

    def load(self, source: str | bytes, claims: dict[str, Claim]) -> Loaded:
        adopt_claims(claims)
        seed_generators(0)
        try:
            make_anew = _maker_of(source)
            first = make_anew()
        except InputError as error:
            return Loaded(code_version(), printable(error, LONGEST_MESSAGE))
        self._method = method_of(first)
        is_light = _is_light(first)
        if not hasattr(first, "reset"):
            self._make = make_anew
        elif is_light:  # it may still be slow to make
            self._make = lambda: copy.deepcopy(first)
        else:  # and so it is given one match at a time
            self._make = lambda: first
        return Loaded(code_version(), None, self._method, is_light)

    def files_read(self, source: str) -> list[str]:
        paths: set[str] = set()

        def note(event: str, arguments: tuple) -> None:
            if event == "open" and isinstance(arguments[0], str | bytes):
                path, _, flags = arguments
                if not flags & (os.O_WRONLY | os.O_RDWR):
                    paths.add(_source_of(os.path.abspath(os.fsdecode(path))))

        sys.addaudithook(note)
        self.load(source, {})
        return sorted(paths)

    def begin(self, rules: Rules, sittings: list[Sitting]) -> bool:
        """Return whether the bot's files are still as they were loaded."""
        self._stories = {row: Story(rules, seat) for row, seat, _ in sittings}
        self._bots = LocalBots(self._make, discard=lambda bot: None)
        for row, _, seed in sittings:
            self._clock.next_answer()
            self._bots.begin({row: seed})
        return is_unedited()

    def act(self, report: Report) -> tuple[list[int | str], float]:
        views = views_in(report, self._stories)
        began = time.perf_counter()
        answers = [self._answer(row, view) for row, view in views.items()]
        return answers, time.perf_counter() - began

    def _answer(self, row: int, view: View) -> int | str:
        self._clock.next_answer()
        if self._method == "act_batch" and len(view.legal_moves) == 1:  # a batch would not ask
            move: Move | str = view.legal_moves[0]
        else:
            (move,) = self._bots.act({row: view})
        if isinstance(move, str):
            with contextlib.suppress(InputError):  # the arena will say what is wrong
                move = view.find_move(move)
        if isinstance(move, Move):
            return move._code  # noqa: SLF001
        if isinstance(move, str):
            return move[:LONGEST_MESSAGE]
        raise BotError(f"act returned {quote(move)}, not a Move or its text")


def _source_of(path: str) -> str:
    """An import reads either a module's source or its cached bytecode."""
    with contextlib.suppress(ValueError):
        return importlib.util.source_from_cache(path) if path.endswith(".pyc") else path
    return path


def _maker_of(source: str | bytes) -> Callable[[], Agent]:
    if isinstance(source, str):
        return functools.partial(make_bot, find_class(source))
    if isinstance(found := _unpickle(source), type):
        return functools.partial(make_bot, found)
    return lambda: cast(Agent, as_agent(_unpickle(source)))


def _is_light(bot: Agent) -> bool:
    """Whether a process can hold a copy for each of many matches."""
    try:
        return len(cloudpickle.dumps(copy.deepcopy(bot))) < _LIGHT_BYTES
    except Exception:
        return False


def _unpickle(source: bytes) -> object:
    try:
        return pickle.loads(source)
    except Exception as error:
        raise InputError(
            f"a bot cannot be copied to a worker ({describe_error(error)}); give FILE.py:CLASS"
        ) from None


def _seed_torch_when_imported() -> None:
    """A bot may first import torch in the middle of a move, after the generators were seeded."""
    usual_import = builtins.__import__

    def importing(*arguments: object, **options: object) -> ModuleType:
        had_torch = "torch" in sys.modules
        module = usual_import(*arguments, **options)  # type: ignore[arg-type]
        if not had_torch and "torch" in sys.modules:
            builtins.__import__ = usual_import
            seed_torch()
        return module

    builtins.__import__ = importing


def _warm_up() -> None:
    """Load the compiled code that most bots use, so that no fork has to."""
    view = Game(seed=0).view(0)
    view.find_move(view.legal_moves[0])
    view.best_train()
    for finalizer in list(vars(weakref.finalize)["_registry"]):
        finalizer.atexit = False  # Numba's, which would slow each fork's exit
    gc.freeze()  # or each fork's collector would touch, and so copy, all this memory


def _leave_quickly() -> None:
    """End a fork as Python would, but without taking apart the memory that it shares."""
    atexit._run_exitfuncs()  # noqa: SLF001
    for each in (*gc.get_objects(), sys.stderr):
        if issubclass(type(each), io.IOBase):
            with contextlib.suppress(OSError, ValueError):
                each.flush()
    os._exit(0)


def main(as_server: bool) -> None:
    if as_server:
        _warm_up()
        serve_forks()
    requests, replies = claim_standard_streams()
    clock = _Clock(replies.fileno())
    event.register("numba:compiler_lock", clock)
    clock.start()
    _seed_torch_when_imported()
    guest = _Guest(clock)
    with forgiving_streams():  # it is not the bot's fault if nobody reads what it prints
        while requests.peek(1):
            method, arguments = pickle.load(requests)
            clock.started = time.monotonic()  # the host's starts with each request
            try:
                send(replies, {"result": getattr(guest, method)(*arguments)})
            except Exception as error:
                is_ours = isinstance(error, BotError)
                send(replies, {"error": str(error) if is_ours else describe_error(error)})
    if as_server:
        _leave_quickly()
