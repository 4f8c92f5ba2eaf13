"""Plays what a tournament's schedule needs and its store lacks.

Deals are stored in the order of the schedule, a block at a time, and the schedule depends only on
the entrants and the store. So a run that is killed and resumed stores just what an unbroken one
would. When an entrant first forfeits, the others' rings close up without it.
"""

import collections
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array
from mexitrain_env.seating.interfaces import AgentLike

from ..formats.text import LONGEST_MESSAGE, printable, warn
from ..players.outside.faults import BotError
from ..players.outside.protocol import TIME_LIMIT
from .fingerprints import Fingerprint
from .matches import forfeit
from .publishing import public_record, without_folders
from .runner import Arena, FaultReport, Outcomes, Parts
from .schedule import OUTCOME, Matches, replays
from .standings import NOBODY, Incident, Scoreboard, TableResult, Tournament
from .store import Store
from .tables import Field, Table, seat_order, tables

_YARDSTICK = "planner"  # rates the entrants if every one of them has forfeited
# Each overrun costs the whole time limit, so an entrant is withdrawn once it reaches both of these.
_MOST_OVERRUNS = 3
_MOST_OVERRUNS_A_MATCH = 0.05
_FIRST_DEALS = 2  # in a block with outside bots


class _Deal(NamedTuple):
    number: int
    members: tuple[int, ...]
    offender: int | None
    is_played: bool


class Contest:
    def __init__(self, arena: Arena, store: Store, matches: int) -> None:
        self._arena = arena
        self._store = store
        self._matches = matches
        self._fingerprints: list[Fingerprint] = []
        self._numbers = {"": 0}  # by name; the yardstick has none
        self._not_loaded: dict[str, str] = {}
        self._stopped_by: FaultReport | None = None
        self._named = 0  # how many entrants there are without the yardstick

    def admit(self, agents: Mapping[str, AgentLike], lasts: bool) -> None:
        """Load the entrants. If the store `lasts`, it is told which version of each this is."""
        earlier = self._store.names()
        with self._store.saving():
            self._numbers |= {name: self._store.number(name) for name in agents}
        for name in sorted(agents, key=self._numbers.__getitem__):  # or rounding could differ
            try:
                is_new = self._admit(name, agents[name], lasts)
            except (InputError, BotError) as error:
                if self._arena.on_error == "stop":
                    raise
                self._not_loaded[name] = without_folders(printable(error, LONGEST_MESSAGE))
                continue
            if is_new and without_folders(name) in earlier:
                warn(f"{name} has changed, so its games are played anew")
        self._named = len(self._arena.entrants)
        if not self._named:
            raise InputError(f"no entrant can be loaded: {'; '.join(self._load_faults())}")
        if absent := sorted(earlier - {"", *map(without_folders, agents)}):
            warn(f"left out of the standings, though their games are kept: {', '.join(absent)}")

    def _admit(self, name: str, agent: AgentLike, lasts: bool) -> bool:
        arena = self._arena
        forfeits = arena.on_error == "forfeit"
        # With a limit, every user's bot has processes of its own, which may crash or be stopped.
        entrant = arena.load(agent, arena.time_limit or (TIME_LIMIT if forfeits else None))
        entrant.name = name
        if forfeits:
            entrant.try_out()
        fingerprint = entrant.fingerprint() if lasts else Fingerprint(name)
        entrant.tell_note()
        entrant.start_stopwatch()
        arena.entrants.append(entrant)
        self._fingerprints.append(fingerprint)
        with self._store.saving():
            return self._store.enter(without_folders(name), str(fingerprint))

    def play(self, report: Callable[[int, int], None]) -> None:
        """`report` is given the deals done and planned, after each block."""
        while not self._play_until_news(report):
            pass

    def _play_until_news(self, report: Callable[[int, int], None]) -> bool:
        """Return whether all is played. If not, a fault may have changed the schedule."""
        field = self._field()
        field = field._replace(offenders=[e for e in field.offenders if not self._is_withdrawn(e)])
        counts = collections.Counter(deal.is_played for deal in self._deals(field))
        done, planned = counts[True], counts.total()
        members: dict[int, tuple[int, ...]] = {}  # of the deals that are being played

        def is_news(fault: FaultReport) -> bool:
            return bool(fault.position) and (fault.agent in field.sound or fault.is_overrun)

        def matches_of(block: list[_Deal]) -> Matches:
            members.update((deal.number, deal.members) for deal in block)
            lineups = [np.take(deal.members, self._seat_order(deal.number)) for deal in block]
            return replays(self._arena.seed, [deal.number for deal in block], np.array(lineups))

        blocks = map(matches_of, self._blocks(field))
        with self._arena.playing(blocks, is_news) as results:
            for parts in results:
                self._save(parts, members)
                done += sum(len(outcomes.deals) for outcomes, _ in parts)
                report(done, planned)
                if any(is_news(fault) for _, faults in parts for fault in faults):
                    return False
        return True

    def _field(self) -> Field:
        entrants = range(self._named)
        offenders = [entrant for entrant in entrants if self._store.account(entrant).forfeits]
        sound = [entrant for entrant in entrants if entrant not in offenders]
        if not sound and len(self._arena.entrants) == self._named:
            self._admit("", _YARDSTICK, lasts=False)
        numbers = [self._numbers[entrant.name] for entrant in self._arena.entrants]
        return Field(numbers, sound or [self._named], offenders)

    def _is_withdrawn(self, entrant: int) -> bool:
        account = self._store.account(entrant)
        return account.overruns >= max(_MOST_OVERRUNS, _MOST_OVERRUNS_A_MATCH * account.matches)

    def _tables(self, field: Field) -> Iterator[Table]:
        return tables(field, self._arena.rules.num_players, self._matches, self._arena.seed)

    def _seat_order(self, deal: int) -> Array:
        return seat_order(self._arena.seed, deal, self._arena.rules.num_players)

    def _deals(self, field: Field) -> Iterator[_Deal]:
        for table in self._tables(field):
            played = self._store.played(table)
            for deal in table.deals:
                yield _Deal(deal, table.members, table.offender, deal in played)

    def _blocks(self, field: Field) -> Iterator[list[_Deal]]:
        """The deals to play, cut where they would be if none had been played yet."""
        block: list[_Deal] = []
        seated: set[int] = set()
        for position, deal in enumerate(self._deals(field)):
            seated.update(deal.members)
            # A fault has its whole block replayed, so an offender's tables are kept apart.
            is_apart = block and block[0].offender != deal.offender
            if is_apart or len(block) >= self._room(seated, position):
                if wanted := [each for each in block if not each.is_played]:
                    yield wanted
                block = []
                seated = set(deal.members)
            block.append(deal)
        if wanted := [each for each in block if not each.is_played]:
            yield wanted

    def _room(self, seated: set[int], position: int) -> int:
        """How many deals a block of these entrants may have, this far into the schedule."""
        entrants = [self._arena.entrants[entrant] for entrant in seated]
        most = min(entrant.most_deals for entrant in entrants)
        if not any(entrant.is_outside for entrant in entrants):
            return most
        # Small blocks come first, so that even a short run has work to share and to save.
        return min(most, _FIRST_DEALS + position // 4) if self._arena.can_seat(entrants) else 0

    def _save(self, parts: Parts[Outcomes], members: dict[int, tuple[int, ...]]) -> None:
        """Store a block. If a fault stops the tournament, store the deals before it."""
        stops = self._arena.on_error == "stop"
        kept = itertools.takewhile(lambda part: not (stops and part[1]), parts)
        seated = {entrant for part, _ in parts for deal in part.deals for entrant in members[deal]}
        for entrant in seated:
            if path := self._fingerprints[entrant].changed_file():
                raise InputError(
                    f"{path} has changed during the run; start it again to rate the new "
                    f"{self._arena.entrants[entrant].name} (a bot's log must be named *.log)"
                )
        with self._store.saving():
            for outcomes, faults in kept:
                self._save_deals(outcomes, members)
                for fault in faults:
                    self._save_fault(fault)
            for entrant in seated:
                stopwatch = self._arena.entrants[entrant].stopwatch
                assert stopwatch
                seconds, moves = stopwatch.take()
                self._store.add_to_account(entrant, seconds=seconds, moves=moves)
        for outcomes, faults in parts:
            self._stopped_by = faults[0] if faults and stops else None
            self._arena.accept(outcomes, faults)

    def _save_deals(self, outcomes: Outcomes, members: dict[int, tuple[int, ...]]) -> None:
        sittings = collections.Counter[int]()
        for deal, by_seat in zip(outcomes.deals, outcomes.by_member, strict=True):
            sittings.update(members[deal])
            by_member = by_seat[np.argsort(self._seat_order(deal))]
            self._store.add_deal(deal, members.pop(deal), by_member)
        for entrant, count in sittings.items():
            self._store.add_to_account(entrant, matches=count * self._arena.rules.num_players)

    def _save_fault(self, fault: FaultReport) -> None:
        self._store.add_fault(fault.agent, *_public(fault))
        if fault.position:  # or else it did not happen again when the deals were played one by one
            self._store.add_to_account(fault.agent, forfeits=1, overruns=fault.is_overrun)

    def result(self) -> Tournament:
        """The standings by what is stored so far."""
        arena = self._arena
        seats = arena.rules.num_players
        field = self._field()
        deals = sum(len(self._store.played(table)) for table in self._tables(field))
        board = Scoreboard(self._table_results(field), len(field.numbers), arena.rules)
        if len(field.sound) == 1:
            board.stand_alone(field.sound[0])
        standings = [
            board.standing(index, entrant.name, entrant.sha256)
            for index, entrant in enumerate(arena.entrants[: self._named])
        ]

        def rank(entrant: int) -> tuple[float, str]:
            rating = standings[entrant].rating
            return math.inf if math.isnan(rating) else -rating, standings[entrant].name

        order = sorted(range(self._named), key=rank)
        margins = board.head_to_head(order)
        incidents = {entrant: self._incidents(entrant) for entrant in order}
        first_faults = [
            each[0].message + arena.where_saved.get(entrant, "")
            for entrant, each in incidents.items()
            if each
        ]
        result = Tournament(
            standings=tuple(standings[entrant] for entrant in order),
            head_to_head=margins.value.tolist(),
            head_to_head_ci=margins.half_width.tolist(),
            even_share=1 / seats,
            matches=deals,
            rounds=deals * seats * arena.rules.rounds,
            faults=(*first_faults, *self._load_faults()),
            seed=arena.seed,
            rules=arena.rules,
            not_loaded=dict(sorted(self._not_loaded.items())),
        )
        times = {arena.entrants[e].name: self._store.account(e).seconds_a_move for e in order}
        object.__setattr__(result, "seconds_a_move", times)
        by_name = {arena.entrants[e].name: each for e, each in incidents.items() if each}
        object.__setattr__(result, "incidents", by_name)
        return result

    def _table_results(self, field: Field) -> Iterator[TableResult]:
        seats = self._arena.rules.num_players
        withdrawn = set(filter(self._is_withdrawn, field.offenders))
        unpunished = set(field.offenders)
        for table in self._tables(field):
            deals, outcomes = self._store.totals(table)
            if table.offender in withdrawn:
                unplayed = len(table.deals) - deals
                lost = self._forfeits(table.members.index(table.offender), unplayed * seats)
                outcomes = (outcomes.view(np.int64) + lost.view(np.int64)).view(OUTCOME)
                deals += unplayed
            if outcomes["forfeits"].any():
                unpunished.discard(table.offender)
            if deals:
                offender = NOBODY if table.offender is None else table.offender
                yield TableResult(table.members, offender, deals * seats, outcomes)
        # Its first forfeit may have been at a table that has left the schedule. That must not pay.
        for offender in sorted(unpunished):
            rival = min(field.sound)
            yield TableResult([offender] + [rival] * (seats - 1), offender, 1, self._forfeits(0, 1))

    def _forfeits(self, member: int, matches: int) -> Array:
        return (forfeit(self._arena.rules, member).view(np.int64) * matches).view(OUTCOME)

    def _incidents(self, entrant: int) -> list[Incident]:
        faults = self._store.faults(entrant)
        if self._stopped_by and self._stopped_by.agent == entrant:
            faults.append(_public(self._stopped_by))
        incidents = [Incident(message, record) for message, record in faults]
        if self._is_withdrawn(entrant):
            name = without_folders(self._arena.entrants[entrant].name)
            notice = f"{name} ran out of time so often that it was withdrawn, and forfeits the rest"
            incidents.append(Incident(notice))
        return incidents

    def _load_faults(self) -> list[str]:
        return [f"{name} cannot be loaded: {why}" for name, why in sorted(self._not_loaded.items())]


def _public(fault: FaultReport) -> tuple[str, str | None]:
    message = without_folders(printable(fault.message, LONGEST_MESSAGE))
    return message, public_record(fault.position) if fault.position else None
