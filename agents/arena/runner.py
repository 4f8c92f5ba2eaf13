"""Spreads deals over workers, and hands back their outcomes in order."""

import collections
import contextlib
import importlib.metadata
import platform
import threading
import time
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple, Self, TextIO, TypeVar

import numpy as np

import mexitrain_env
from mexitrain_env import Game, InputError, Rules
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.files import PathLike, user_path
from mexitrain_env.inputs.values import check_choice, check_float, check_int, check_seed, tidy_name

from ..formats.records import MatchRecord, record_line
from ..formats.text import LONGEST_MESSAGE, printable, warn
from ..formats.writing import check_outputs, numbered, write_new
from ..players.outside.faults import BotError
from ..system.cores import usable_cores
from .entrants import BatchFault, Entrant, reset_batch_bots
from .matches import play_match, play_matches
from .pool import OutsideBot, Pool
from .schedule import by_member, replays

MAX_MATCHES = 10**9
MAX_WORKERS = 256

_BATCH_MATCHES = 512  # as many games as stay in a core's cache
_BATCH_SECONDS = 1.0  # so that slow agents too show progress and keep every worker busy
_STUDIED_ROUNDS = 13  # in a block of `play_once`

_Result = TypeVar("_Result")


class Replay(NamedTuple):
    seat: int  # of the lineup's first member
    seed: int  # as `Game` takes it
    game: Game


class _FaultReport(NamedTuple):
    agent: int
    message: str
    position: str | None  # a record's line


class _Block(NamedTuple):
    outcomes: Array  # [match, seat]
    records: Sequence[str] = ()
    faults: Sequence[_FaultReport] = ()
    repeats: bool = False  # whether two replays went alike
    replays: Sequence[Replay] = ()


class Arena:
    """A run's checked settings, workers, processes and files. Use it in a `with` statement."""

    def __init__(
        self,
        agents: Sequence[Any],
        rules: Rules | PathLike | None,
        seed: int | None,
        workers: int | None,
        on_error: str,
        time_limit: float | None,
        record: PathLike | None,
        fault_folder: PathLike | None,
        untimed: Container[int] = (),
    ) -> None:
        """`time_limit` does not hold for the agents at the indices in `untimed`."""
        self.rules = Rules.load(rules)
        self.seed = check_seed(seed)
        workers = min(usable_cores(), MAX_WORKERS) if workers is None else workers
        self._workers = check_int("workers", workers, 1, MAX_WORKERS)
        self._on_error = check_choice("on_error", tidy_name(str(on_error)), ("stop", "forfeit"))
        if time_limit is not None:
            time_limit = check_float("time_limit", time_limit, 0.001, 86_400)
        check_outputs([record])
        self._pool = Pool(self.rules.num_players, self._workers)
        try:
            self.entrants = [
                Entrant(agent, self.rules, None if index in untimed else time_limit, self._pool)
                for index, agent in enumerate(agents)
            ]
            reset_batch_bots(self.entrants, self.seed)
        except BaseException:
            self._pool.close()
            raise
        outside = any(isinstance(entrant.player, OutsideBot) for entrant in self.entrants)
        self._in_batches = record is None and not outside
        self._record_path, self._fault_folder = record, fault_folder
        self._record: TextIO | None = None
        self.first_faults: dict[int, str] = {}
        self._deals_a_block = 1
        self._has_repeated = False
        self.stop = threading.Event()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            # These run from last to first.
            cleanup.callback(self._pool.close)
            if self._record_path is not None:
                self._record = cleanup.enter_context(_new_file(self._record_path))
            self._threads = ThreadPoolExecutor(self._workers)
            cleanup.callback(self._threads.shutdown, cancel_futures=True)
            cleanup.callback(self._pool.stop)
            cleanup.callback(self.stop.set)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def play(self, deals: range, lineups: Callable[[range], Array]) -> Iterator[Array]:
        """The outcomes of `deals`, some at a time, as [deal, member of its lineup]."""
        for done in self._in_order(deals, lambda block: self._play_block(block, lineups(block))):
            self._write(done)
            for fault in done.faults:
                self._note(fault)
            yield by_member(done.outcomes)

    def play_once(
        self, deals: range, lineup: list[int], study: Callable[[Sequence[Replay]], _Result]
    ) -> Iterator[_Result]:
        """Play one replay of each deal, and yield what the workers' `study` makes of them."""

        def work(block: range) -> tuple[Sequence[_FaultReport], _Result]:
            done = self._play_singly(block, np.tile(lineup, (len(block), 1)), once=True)
            return done.faults, study(done.replays)

        self._deals_a_block = -(-_STUDIED_ROUNDS // self.rules.rounds)
        for faults, result in self._in_order(deals, work):
            for fault in faults:
                self._note(fault)
            yield result

    def _in_order(self, deals: range, work: Callable[[range], _Result]) -> Iterator[_Result]:
        pending: collections.deque[Future[_Result]] = collections.deque()
        while deals or pending:
            while deals and len(pending) < 2 * self._workers:
                size = min(self._deals_a_block, -(-len(deals) // self._workers))
                block, deals = deals[:size], deals[size:]
                pending.append(self._threads.submit(work, block))
            while not wait([pending[0]], 0.25).done:  # on Windows, Ctrl-C ends no wait
                pass
            yield pending.popleft().result()

    def _play_block(self, deals: range, lineups: Array) -> _Block:
        if not self._in_batches:
            return self._play_singly(deals, lineups)
        began = time.monotonic()
        players: Any = [entrant.player for entrant in self.entrants]
        matches = replays(self.seed, deals, lineups)
        try:
            block = _Block(play_matches(self.rules, players, matches, self.stop))
        except BatchFault as fault:
            block = self._play_singly(deals, lineups)  # to find the matches at fault
            agent = players.index(fault.player)
            message = f"{self.entrants[agent].name} {fault} (in a batch, but not game by game)"
            block = block._replace(faults=block.faults or [_FaultReport(agent, message, None)])
        in_time = len(deals) * _BATCH_SECONDS / (time.monotonic() - began + 1e-6)
        self._deals_a_block = max(1, int(min(in_time, _BATCH_MATCHES / self.rules.num_players)))
        return block

    def _play_singly(self, deals: range, lineups: Array, once: bool = False) -> _Block:
        outcomes, records, faults, histories, finished = [], [], [], set(), []
        matches = zip(*replays(self.seed, deals, lineups), strict=True)
        for index, (seed, agents, luck) in enumerate(matches):
            nth, replay = divmod(index, self.rules.num_players)
            deal, seated = deals[nth], [self.entrants[agent] for agent in agents]
            if once and replay != (self.seed + deal) % self.rules.num_players:
                continue
            game = Game(self.rules, int(seed))
            outcome, fault = play_match(game, deal, seated, luck, self._pool, self.stop)
            outcomes.append(outcome)
            if self._record or fault:
                notes: dict[str, Any] = {"seed": self.seed, "deal": deal, "replay": replay}
                notes |= {"fault": fault._asdict()} if fault else {}
                records.append(record_line(MatchRecord(game, tuple(e.name for e in seated), notes)))
                histories.add(game.histories)
            if fault:
                seat, reason, _ = fault
                place = f"seat {seat}, round {game.round}, move {len(game.histories[-1]) + 1}"
                message = f"{seated[seat].name} {reason} (deal {deal}, {place})"
                faults.append(_FaultReport(int(agents[seat]), message, records[-1]))
                if self._on_error == "stop":
                    break
            elif once:
                finished.append(Replay(replay, int(seed), game))
        for deal in deals:
            self._pool.forget(deal)
        repeats = not faults and len(histories) < len(records)
        return _Block(np.array(outcomes), records, faults, repeats, finished)

    def _write(self, block: _Block) -> None:
        if self._record:
            if block.repeats and not self._has_repeated:
                self._has_repeated = True
                warn(
                    "the agents play alike, so a deal's replays repeat each other in the record; "
                    "for one match of each deal, keep those whose notes have replay 0"
                )
            try:
                self._record.write("".join(block.records))
                self._record.flush()
            except OSError as error:
                raise OSError(error.errno, error.strerror, self._record.name) from None

    def _note(self, fault: _FaultReport) -> None:
        if fault.agent in self.first_faults:
            return
        message = fault.message
        if self._fault_folder is not None and fault.position:
            message += f"; {_save_position(self._fault_folder, fault.position)}"
        message = printable(message, LONGEST_MESSAGE)
        if self._on_error == "stop":
            raise BotError(message)
        self.first_faults[fault.agent] = message


@contextlib.contextmanager
def _new_file(path: PathLike) -> Iterator[TextIO]:
    """A file that replaces none, and that is removed again if nothing is written to it."""
    target = user_path(path).resolve()
    try:
        file = target.open("x", encoding="utf-8", newline="\n")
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
    try:
        path = write_new(numbered(user_path(folder) / "mexitrain-fault.jsonl"), line.encode())
    except (InputError, OSError) as error:
        return f"the position is not saved: {error}"
    return f"the position is saved in {path}"


def versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in ("numpy", "numba")}
    return {"mexitrain": mexitrain_env.__version__, "python": platform.python_version()} | libraries
