"""Spreads deals over workers, and hands back their outcomes in order."""

import collections
import contextlib
import importlib.metadata
import itertools
import os
import platform
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, Self, TextIO

import numpy as np

import mexitrain_env
from mexitrain_env import Game, InputError, Rules
from mexitrain_env._internal import (
    Array,
    PathLike,
    check_choice,
    check_float,
    check_int,
    check_seed,
    read_rules,
    tidy_name,
    user_path,
)

from .._formats.records import MatchRecord, record_line
from .._formats.text import printable
from .._outside.process import BotError
from .entrants import Entrant, Pool
from .many_matches import play_matches
from .one_match import Played, play_match
from .schedule import Matches, by_member, replays

MAX_MATCHES = 10**9
MAX_WORKERS = 256

_BATCH_MATCHES = 512  # as many games as stay in a core's cache
_BATCH_SECONDS = 1.0  # so that slow agents too show progress and keep every worker busy


class _FaultReport(NamedTuple):
    agent: int
    message: str
    position: str  # a record's line


class _Block(NamedTuple):
    outcomes: Array  # [match, seat]
    records: Sequence[str] = ()
    faults: Sequence[_FaultReport] = ()


class Arena:
    """A run's checked settings, workers, processes and files. Use it in a `with` statement."""

    def __init__(
        self,
        agents: Sequence[Any],
        rules: Rules | PathLike | None,
        seed: int | None,
        workers: int | None,
        on_error: str,
        time_limit: float,
        record: PathLike | None,
        fault_folder: PathLike | None,
    ) -> None:
        self.rules = read_rules(rules)
        self.seed = check_seed(seed)
        workers = min(usable_cores(), MAX_WORKERS) if workers is None else workers
        self._workers = check_int("workers", workers, 1, MAX_WORKERS)
        self._on_error = check_choice("on_error", tidy_name(str(on_error)), ("stop", "forfeit"))
        time_limit = check_float("time_limit", time_limit, 0.001, 86_400)
        self.entrants = [Entrant(agent, self.rules, time_limit) for agent in agents]
        self._pools = [e.player for e in self.entrants if isinstance(e.player, Pool)]
        self._record_path, self._fault_folder = record, fault_folder
        self._record: TextIO | None = None
        self.first_faults: dict[int, str] = {}
        self._deals_a_block = 1
        self._stop = threading.Event()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            if self._record_path is not None:
                self._record = cleanup.enter_context(_new_file(self._record_path))
            self._threads = ThreadPoolExecutor(self._workers)
            # These run from last to first.
            for pool in self._pools:
                cleanup.callback(pool.close)
            cleanup.callback(self._threads.shutdown, cancel_futures=True)
            for pool in self._pools:
                cleanup.callback(pool.stop)
            cleanup.callback(self._stop.set)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def play(self, deals: range, lineups: Callable[[range], Array]) -> Iterator[Array]:
        """The outcomes of `deals`, some at a time, as [deal, member of its lineup]."""
        pending: collections.deque[Future[_Block]] = collections.deque()
        while deals or pending:
            while deals and len(pending) < 2 * self._workers:
                size = min(self._deals_a_block, -(-len(deals) // self._workers))
                block, deals = deals[:size], deals[size:]
                pending.append(self._threads.submit(self._play_block, block, lineups(block)))
            done = pending.popleft().result()
            self._write(done.records)
            for fault in done.faults:
                self._note(fault)
            yield by_member(done.outcomes)

    def _play_block(self, deals: range, lineups: Array) -> _Block:
        matches = replays(self.seed, deals, lineups)
        if self._pools or self._record:
            return self._play_deal(deals[0], matches)
        began = time.monotonic()
        agents: Any = [entrant.player for entrant in self.entrants]
        outcomes = play_matches(self.rules, agents, matches, self._stop)
        in_time = len(deals) * _BATCH_SECONDS / (time.monotonic() - began + 1e-6)
        self._deals_a_block = max(1, int(min(in_time, _BATCH_MATCHES / self.rules.num_players)))
        return _Block(outcomes)

    def _play_deal(self, deal: int, matches: Matches) -> _Block:
        outcomes, records, faults = [], [], []
        for replay, (seed, agents, agent_seeds) in enumerate(zip(*matches, strict=True)):
            seated = [self.entrants[agent] for agent in agents]
            played = play_match(Game(self.rules, int(seed)), deal, seated, agent_seeds, self._stop)
            outcomes.append(played.outcomes)
            if self._record or played.fault:
                records.append(self._record_of(played, seated, deal, replay))
            if played.fault:
                game, (seat, reason, _) = played.game, played.fault
                place = f"seat {seat}, round {game.round}, move {len(game.histories[-1]) + 1}"
                message = f"{printable(seated[seat].name)} {reason} (deal {deal}, {place})"
                faults.append(_FaultReport(int(agents[seat]), message, records[-1]))
                if self._on_error == "stop":
                    break
        for pool in self._pools:
            pool.forget(deal)
        return _Block(np.array(outcomes), records, faults)

    def _record_of(self, played: Played, seated: list[Entrant], deal: int, replay: int) -> str:
        notes: dict[str, Any] = {"seed": self.seed, "deal": deal, "replay": replay}
        if played.fault:
            notes["fault"] = played.fault._asdict()
        return record_line(MatchRecord(played.game, tuple(e.name for e in seated), notes))

    def _write(self, lines: Sequence[str]) -> None:
        if self._record:
            try:
                self._record.write("".join(lines))
                self._record.flush()
            except OSError as error:
                raise OSError(error.errno, error.strerror, self._record.name) from None

    def _note(self, fault: _FaultReport) -> None:
        if fault.agent in self.first_faults:
            return
        message = fault.message
        if self._fault_folder is not None:
            message += f"; {_save_position(self._fault_folder, fault.position)}"
        if self._on_error == "stop":
            raise BotError(message)
        self.first_faults[fault.agent] = message


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def _new_file(path: PathLike) -> Iterator[TextIO]:
    """A file that replaces none, and that is removed again if nothing is written to it."""
    target = user_path(path)
    try:
        file = target.open("x", encoding="utf-8", newline="\n")
    except FileExistsError:
        raise InputError(f"{path} exists already; choose another name, or remove it") from None
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    try:
        yield file
    finally:
        with contextlib.suppress(OSError):  # a failed write has been reported already
            file.close()
            if not target.stat().st_size:
                target.unlink()


def _save_position(folder: PathLike, line: str) -> str:
    paths = (user_path(folder) / f"mexitrain-fault-{n}.jsonl" for n in itertools.count(1))
    path = next(path for path in paths if not os.path.lexists(path))
    try:
        with _new_file(path) as file:
            file.write(line)
            file.flush()
    except (InputError, OSError) as error:
        return f"the position is not saved: {error}"
    return f"the position is saved in {path}"


def versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in ("numpy", "numba")}
    return {"mexitrain": mexitrain_env.__version__, "python": platform.python_version()} | libraries
