"""Several agents at mixed tables."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from mexitrain_env import InputError, Rules
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.files import PathLike
from mexitrain_env.inputs.values import check_int, is_list
from mexitrain_env.seating.interfaces import AgentLike, name_of

from ..formats.writing import output_folder
from ..players.outside.faults import BotError
from ..players.outside.protocol import TIME_LIMIT
from .contest import Contest
from .evaluation import DEFAULT_MATCHES
from .leaderboard import PUBLISHED, publish
from .runner import Arena, rules_for
from .standings import Tournament
from .store import RESULTS, Settings, open_store, stored_seed

MAX_AGENTS = 64
MAX_MATCHES = 1_000_000

_SECONDS_BETWEEN_LEADERBOARDS = 10.0
_PLAY_TO_PUBLISHING = 20  # the least ratio of their times

Progress = Callable[[Callable[[], Tournament], int, int], None]


def tournament(
    agents: Sequence[AgentLike] | Mapping[str, AgentLike],
    rules: Rules | PathLike | None = None,
    matches: int = DEFAULT_MATCHES,
    seed: int | None = 0,
    workers: int | None = None,
    *,
    players: int | None = None,
    out: PathLike | None = None,
    on_error: str = "stop",
    time_limit: float | None = None,
    record: PathLike | None = None,
    fault_folder: PathLike | None = None,
    progress: Progress | None = None,
) -> Tournament:
    """Rate several agents at mixed tables, with each deal played from every seat.

        for standing in tournament(["champion", "planner", MyBot], matches=60).standings:
            print(standing.name, standing.rating, standing.rating_ci)

    Args:
        agents: From 2 to 64 of whatever `load_agent` takes: a list, or a dict by their names.
        rules: A `Rules`, a preset's name or a rule file; by default, the standard rules.
        matches: How many deals to play in all, rounded up so that everyone sits equally often.
        seed: Fixes the deals and the bots' seeds. None is any seed, or the one that `out` has.
        workers: How many blocks of deals are played at once; by default, one for each core.
        players: The number of seats, if not the rules' own.
        out: A folder that keeps the results as they come, and a leaderboard. Only the games that it
            lacks are played, so a tournament can be resumed, lengthened or joined late.
        on_error: Whether a bot's fault should "stop" the tournament, or "forfeit" that match. The
            others are then rated as if that bot had not entered.
        time_limit: Seconds for each answer. By default it is 10, but a Python bot has no limit
            unless faults forfeit.
        record: A new file, to which every match of this call is written.
        fault_folder: Where to save the position of each bot's first fault.
        progress: After each block of deals, is given a function that returns the result so far, and
            the deals done and planned.

    Raises:
        BotError: A bot's fault has stopped the tournament. Its `result` has the finished games.
    """
    entrants = _by_name(agents)
    matches = check_int("matches", matches, 1, MAX_MATCHES)
    if "://" in str(out):
        raise InputError(f"cannot keep a tournament in {out}: name a folder on this machine")
    folder = None if out is None else output_folder(out)
    if folder and seed is None:
        seed = stored_seed(folder)
    rules = rules_for(rules, players)
    with contextlib.ExitStack() as stack:
        arena = Arena([], rules, seed, workers, on_error, time_limit, record, fault_folder)
        if folder:
            _prepare(folder)
        settings = Settings(rules, arena.seed, arena.time_limit or TIME_LIMIT)
        store = stack.enter_context(open_store(folder, settings))
        stack.enter_context(arena)
        contest = Contest(arena, store, matches)
        contest.admit(entrants, lasts=bool(folder))
        return _Reporter(contest, folder, progress).play()


def with_names(agents: Iterable[tuple[str | None, AgentLike]]) -> dict[str, AgentLike]:
    """An agent with no name is called as it was given, with a number if that is taken."""
    pairs = list(agents)
    given = [name for name, _ in pairs if name is not None]
    named: dict[str, AgentLike] = {}
    for name, agent in pairs:
        if name is None:
            name, copy = name_of(agent), 1
            while name in named or name in given:
                copy += 1
                name = f"{name_of(agent)} ({copy})"
        elif not isinstance(name, str) or not name.strip():
            raise InputError(f"an entrant's name must be some text, not {quote(name)}")
        elif name in named:
            raise InputError(f"two entrants are called {quote(name)}")
        named[name_of(name)] = agent
    return named


def _by_name(agents: Sequence[AgentLike] | Mapping[str, AgentLike]) -> dict[str, AgentLike]:
    if not (isinstance(agents, Mapping) or is_list(agents)) or not 2 <= len(agents) <= MAX_AGENTS:
        given = list(agents) if isinstance(agents, Mapping) else agents
        raise InputError(
            f"a tournament needs from 2 to {MAX_AGENTS} agents, not {quote(given)}; "
            "name them all, including any that have played already"
        )
    if isinstance(agents, Mapping):
        return with_names(agents.items())
    return with_names((None, agent) for agent in agents)


def _prepare(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    for name in PUBLISHED:
        if os.path.lexists(folder / name) and not os.path.lexists(folder / RESULTS):
            raise InputError(f"{folder / name} is not a tournament's; choose another folder")


class _Reporter:
    """Tells of a contest as it is played, and however it ends."""

    def __init__(self, contest: Contest, folder: Path | None, progress: Progress | None) -> None:
        self._contest = contest
        self._folder = folder
        self._progress = progress
        self._final: Tournament | None = None
        self._next_leaderboard = 0.0

    def play(self) -> Tournament:
        try:
            self._contest.play(self._report)
        except BaseException as error:
            with contextlib.suppress(Exception):  # a full disk must not hide the first error
                self._finish(is_whole=False)
            if isinstance(error, BotError):
                error.result = self._final
            raise
        return self._finish(is_whole=True)

    def _so_far(self) -> Tournament:
        return self._final or self._contest.result()

    def _report(self, done: int, planned: int) -> None:
        if self._folder and (began := time.monotonic()) > self._next_leaderboard:
            with contextlib.suppress(PermissionError):  # on Windows, a spreadsheet has it open
                publish(self._folder, self._so_far(), is_whole=False)
            pause = _PLAY_TO_PUBLISHING * (time.monotonic() - began)
            self._next_leaderboard = began + max(pause, _SECONDS_BETWEEN_LEADERBOARDS)
        if self._progress:
            self._progress(self._so_far, done, planned)

    def _finish(self, is_whole: bool) -> Tournament:
        self._final = self._contest.result()
        if self._folder:
            publish(self._folder, self._final, is_whole)
        return self._final
