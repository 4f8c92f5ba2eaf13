"""Spreads blocks of deals over workers, and hands back their outcomes in order."""

import collections
import contextlib
import importlib.metadata
import itertools
import math
import platform
import threading
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

import mexitrain_env
from mexitrain_env import Rules
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.files import PathLike
from mexitrain_env.inputs.values import check_choice, check_float, check_int, check_seed, tidy_name
from mexitrain_env.seating.interfaces import AgentLike

from ..formats.text import LONGEST_MESSAGE, printable
from ..formats.writing import check_outputs
from ..players.outside.faults import NO_ANSWER, BotError
from ..system.cores import usable_cores
from .entrants import Entrant
from .matches import FaultAmongDeals, Played, play_matches
from .pool import Pool
from .recording import RecordFile, has_repeats, new_record, record_of, save_position
from .schedule import Matches, by_member, replays

MAX_MATCHES = 10**9
MAX_WORKERS = 256

_FEWEST_BLOCKS = 4  # of a run with outside bots, so that even a short one has work to share
_STUDIED_ROUNDS = 13  # in a block of `play_once`

_Result = TypeVar("_Result")


class FaultReport(NamedTuple):
    agent: int
    message: str
    position: str | None = None  # a record's line
    is_overrun: bool = False


class Outcomes(NamedTuple):
    deals: list[int]
    by_member: Array  # [deal, member of its lineup]
    records: str
    repeats: bool


# A block of deals as it was played: all at once or, after a fault, one by one.
Parts: TypeAlias = list[tuple[_Result, list[FaultReport]]]


class Arena:
    """A run's checked settings, workers, processes and files. Use it in a `with` statement."""

    def __init__(
        self,
        agents: Sequence[AgentLike],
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
        self.on_error = check_choice("on_error", tidy_name(str(on_error)), ("stop", "forfeit"))
        if time_limit is not None:
            time_limit = check_float("time_limit", time_limit, 0.001, 86_400)
        self.time_limit = time_limit
        check_outputs([record])
        self._record_path = record
        self._record: RecordFile | None = None
        self._fault_folder = fault_folder
        self.first_faults: dict[int, str] = {}
        self.where_saved: dict[int, str] = {}  # the words that end those
        self.stop = threading.Event()
        self._pool = Pool(self._workers)
        try:
            self.entrants = [
                Entrant(agent, self.rules, None if index in untimed else time_limit, self._pool)
                for index, agent in enumerate(agents)
            ]
        except BaseException:
            self._pool.close()
            raise

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            # These run from last to first.
            cleanup.callback(self._pool.close)
            if self._record_path is not None:
                self._record = cleanup.enter_context(new_record(self._record_path))
            self._threads = ThreadPoolExecutor(self._workers)
            cleanup.callback(lambda: self._threads.shutdown(cancel_futures=True))
            cleanup.callback(self._pool.stop)
            cleanup.callback(self.stop.set)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def load(self, agent: AgentLike, time_limit: float | None) -> Entrant:
        """An entrant that may be added to `entrants`."""
        return Entrant(agent, self.rules, time_limit, self._pool)

    def play(self, deals: range, lineups: Callable[[range], Array]) -> Iterator[Array]:
        """The outcomes of `deals`, some at a time, as [deal, member of its lineup]."""

        def matches_of(block: range) -> Matches:
            return replays(self.seed, block, lineups(block))

        blocks = self._blocks(deals, self._block_size(len(deals)))
        for parts in self._in_order(map(matches_of, blocks), self._outcomes):
            for outcomes, faults in parts:
                self.accept(outcomes, faults)
                yield outcomes.by_member

    @contextlib.contextmanager
    def playing(
        self, blocks: Iterable[Matches], ends_block: Callable[[FaultReport], bool]
    ) -> Iterator[Iterator[Parts[Outcomes]]]:
        """Yield the blocks' results, which are to be `accept`ed. Any that are not may be replayed.

        The deals of a block after a fault for which `ends_block` is true are left out.
        """
        results = self._in_order(blocks, self._outcomes, ends_block=ends_block)
        yield results
        self.stop.set()
        self._pool.stop()
        self._threads.shutdown(cancel_futures=True)
        self._pool.start_afresh()
        self.stop.clear()
        self._threads = ThreadPoolExecutor(self._workers)

    def accept(self, outcomes: Outcomes, faults: Sequence[FaultReport]) -> None:
        """Record these matches and note their faults, which may stop the run."""
        if self._record:
            self._record.write(outcomes.records, outcomes.repeats)
        self._note(faults)

    def play_once(
        self, deals: range, lineup: list[int], study: Callable[[Played], _Result]
    ) -> Iterator[_Result]:
        """Play one replay of each deal, and yield what the workers' `study` makes of them."""
        seats = self.rules.num_players

        def matches_of(block: range) -> Matches:
            matches = replays(self.seed, block, np.tile(lineup, (len(block), 1)))
            return matches.select(matches.replays == (self.seed % seats + matches.deals) % seats)

        def study_if_whole(played: Played) -> list[_Result]:
            return [] if played.faults else [study(played)]

        blocks = self._blocks(deals, math.ceil(_STUDIED_ROUNDS / self.rules.rounds))
        for parts in self._in_order(map(matches_of, blocks), study_if_whole, keep_games=True):
            for results, faults in parts:
                self._note(faults)
                yield from results

    def _in_order(
        self,
        blocks: Iterable[Matches],
        digest: Callable[[Played], _Result],
        keep_games: bool = False,
        ends_block: Callable[[FaultReport], bool] = lambda fault: False,
    ) -> Iterator[Parts[_Result]]:
        """Have the workers play the blocks and `digest` them."""

        def work(block: Matches) -> Parts[_Result]:
            parts = self._play_block(block, keep_games or bool(self._record), ends_block)
            return [(digest(played), faults) for played, faults in parts]

        submitted = (self._threads.submit(work, block) for block in blocks)
        pending = collections.deque(itertools.islice(submitted, 2 * self._workers))
        while pending:
            while not wait([pending[0]], 0.25).done:  # on Windows, Ctrl-C ends no wait
                pass
            yield pending.popleft().result()
            pending.extend(itertools.islice(submitted, 1))

    def _blocks(self, deals: range, size: int) -> Iterator[range]:
        size = min(size, *(entrant.most_deals for entrant in self.entrants))
        return (deals[start : start + size] for start in range(0, len(deals), size))

    def _block_size(self, deals: int) -> int:
        """A user's code may sense which deals it plays together, so workers must not set that."""
        if any(entrant.is_outside for entrant in self.entrants):
            return math.ceil(deals / _FEWEST_BLOCKS)
        if any(entrant.sees_batches for entrant in self.entrants):
            return deals
        return math.ceil(deals / self._workers)

    def can_seat(self, entrants: Iterable[Entrant]) -> bool:
        """Whether one block has the processes for these, when each is one member of a lineup."""
        outside = sum(entrant.is_outside for entrant in entrants)
        seats = self.rules.num_players
        return outside <= max(seats, self._pool.most_for_a_block // seats)

    def _play_block(
        self, matches: Matches, keep_games: bool, ends_block: Callable[[FaultReport], bool]
    ) -> Parts[Played]:
        """Play all the deals at once or, if a bot then fails, one by one to find where."""

        def play(chosen: Matches) -> tuple[Played, list[FaultReport]]:
            played = play_matches(
                self.rules, self.entrants, chosen, self._pool, self.stop, keep_games
            )
            return played, [self._report(played, match) for match in sorted(played.faults)]

        try:
            return [play(matches)]
        except FaultAmongDeals as fault:
            message = f"{self.entrants[fault.agent].name} {fault.reason}"
            unexplained = FaultReport(fault.agent, f"{message} (in a batch, but not game by game)")
        parts = []
        for deal in _deals_of(matches):
            played, faults = play(matches.select(matches.deals == deal))
            parts.append((played, faults))
            if (faults and self.on_error == "stop") or any(map(ends_block, faults)):
                break
        if all(fault.agent != unexplained.agent for _, faults in parts for fault in faults):
            parts[-1][1].append(unexplained)
        return parts

    def _outcomes(self, played: Played) -> Outcomes:
        outcomes = Outcomes(_deals_of(played.matches), by_member(played.outcomes), "", False)
        if not self._record:
            return outcomes
        lines = [self._record_of(played, match) for match in range(len(played.outcomes))]
        return outcomes._replace(records="".join(lines), repeats=has_repeats(played))

    def _record_of(self, played: Played, match: int) -> str:
        return record_of(played, match, [entrant.name for entrant in self.entrants], self.seed)

    def _report(self, played: Played, match: int) -> FaultReport:
        fault = played.faults[match]
        game = played.batch.game(match)
        agent = int(played.matches.agents[match, fault.seat])
        place = (
            f"deal {played.matches.deals[match]}, seat {fault.seat}, "
            f"round {game.round}, move {len(game.histories[-1]) + 1}"
        )
        message = f"{self.entrants[agent].name} {fault.reason} ({place})"
        is_overrun = fault.reason.startswith(NO_ANSWER)
        return FaultReport(agent, message, self._record_of(played, match), is_overrun)

    def _note(self, faults: Sequence[FaultReport]) -> None:
        """Keep each agent's first fault, or raise the first of all if that stops the run."""
        for agent, message, position, _ in faults:
            if agent in self.first_faults:
                continue
            if self._fault_folder is not None and position:
                self.where_saved[agent] = f"; {save_position(self._fault_folder, position)}"
                message += self.where_saved[agent]
            message = printable(message, LONGEST_MESSAGE)
            if self.on_error == "stop":
                raise BotError(message)
            self.first_faults[agent] = message


def _deals_of(matches: Matches) -> list[int]:
    return list(dict.fromkeys(matches.deals.tolist()))


def rules_for(rules: Rules | PathLike | None, players: int | None) -> Rules:
    return Rules.load(rules) if players is None else Rules.load(rules, num_players=players)


def versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in ("numpy", "numba")}
    return {"mexitrain": mexitrain_env.__version__, "python": platform.python_version()} | libraries
