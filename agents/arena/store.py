"""A tournament's results on disk, in SQLite. docs/formats.md describes the file.

It only remembers how deals went between given versions of given entrants. Which of those count is
the schedule's business, so nothing here is ever changed or deleted.
"""

import contextlib
import hashlib
import json
import math
import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mexitrain_env import InputError, Rules
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.errors import NewerFileError

from .schedule import OUTCOME
from .tables import Table

RESULTS = "results.sqlite"
FORMAT, VERSION = "mexitrain-results", 1
REPLAYS_KEPT = 20  # for each version of an entrant

_FIGURES = OUTCOME.itemsize // 8  # in a member's outcome
_SCHEMA = (
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE numbers (number INTEGER PRIMARY KEY, name_sha256 TEXT NOT NULL UNIQUE)",
    """CREATE TABLE entrants (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, fingerprint TEXT NOT NULL UNIQUE,
        matches INTEGER DEFAULT 0, forfeits INTEGER DEFAULT 0, overruns INTEGER DEFAULT 0,
        seconds REAL DEFAULT 0, moves INTEGER DEFAULT 0)""",
    """CREATE TABLE deals (
        deal INTEGER, members TEXT, outcomes TEXT NOT NULL, PRIMARY KEY (deal, members)
    ) WITHOUT ROWID""",
    "CREATE TABLE faults (entrant INTEGER NOT NULL, message TEXT NOT NULL, record TEXT)",
    "CREATE INDEX faults_by_entrant ON faults (entrant)",
)


class Settings(NamedTuple):
    """What all the games in one store have in common."""

    rules: Rules
    seed: int
    time_limit: float


class Account(NamedTuple):
    """One version of an entrant, over every game of it in the store."""

    fingerprint: str
    matches: int
    forfeits: int
    overruns: int
    seconds: float
    moves: int

    @property
    def seconds_a_move(self) -> float:
        return self.seconds / self.moves if self.moves else math.nan


class Store:
    """Knows an entrant by the order in which it was entered. Make changes within `saving`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._ids: list[int] = []

    def saving(self) -> contextlib.AbstractContextManager[object]:
        """Whatever happens, the disk gets all the changes made within this, or none."""
        return self._database

    def names(self) -> set[str]:
        """Of the entrants that have played."""
        rows = self._database.execute("SELECT name FROM entrants WHERE matches")
        return {name for (name,) in rows}

    def number(self, name: str) -> int:
        """Names are numbered from 1 as they first come. A hash, since one may hold a path."""
        digest = hashlib.sha256(name.encode()).hexdigest()
        self._database.execute("INSERT OR IGNORE INTO numbers (name_sha256) VALUES (?)", [digest])
        found = "SELECT number FROM numbers WHERE name_sha256 = ?"
        return self._database.execute(found, [digest]).fetchone()[0]

    def enter(self, name: str, fingerprint: str) -> bool:
        """Add the next entrant, and return whether this version of it is new."""
        added = self._database.execute(
            "INSERT OR IGNORE INTO entrants (name, fingerprint) VALUES (?, ?)", (name, fingerprint)
        )
        found = "SELECT id FROM entrants WHERE fingerprint = ?"
        self._ids += self._database.execute(found, [fingerprint]).fetchone()
        return added.rowcount > 0

    def account(self, entrant: int) -> Account:
        query = f"SELECT {', '.join(Account._fields)} FROM entrants WHERE id = ?"
        return Account(*self._database.execute(query, [self._ids[entrant]]).fetchone())

    def add_to_account(self, entrant: int, **amounts: float) -> None:
        changes = ", ".join(f"{column} = {column} + :{column}" for column in amounts)
        self._database.execute(
            f"UPDATE entrants SET {changes} WHERE id = :id", amounts | {"id": self._ids[entrant]}
        )

    def add_deal(self, deal: int, members: Sequence[int], outcomes: Array) -> None:
        self._database.execute(
            "INSERT INTO deals VALUES (?, ?, ?)",
            (deal, self._key(members), _compact(outcomes.tolist())),
        )

    def played(self, table: Table) -> set[int]:
        return set(self._column("deal", table))

    def totals(self, table: Table) -> tuple[int, Array]:
        """How many of the table's deals are played, and each member's outcomes added up."""
        deals = json.loads(f"[{','.join(self._column('outcomes', table))}]")
        numbers = np.array(deals, np.int64).reshape(-1, len(table.members), _FIGURES)
        return len(deals), numbers.sum(axis=0).view(OUTCOME)[:, 0]

    def add_fault(self, entrant: int, message: str, record: str | None) -> None:
        is_kept = len(self.faults(entrant)) < REPLAYS_KEPT
        self._database.execute(
            "INSERT INTO faults VALUES (?, ?, ?)",
            (self._ids[entrant], message, record if is_kept else None),
        )

    def faults(self, entrant: int) -> list[tuple[str, str | None]]:
        """The message and the record of each of the entrant's first faults."""
        query = "SELECT message, record FROM faults WHERE entrant = ? ORDER BY rowid LIMIT ?"
        return self._database.execute(query, (self._ids[entrant], REPLAYS_KEPT)).fetchall()

    def _column(self, column: str, table: Table) -> list:
        query = f"SELECT {column} FROM deals WHERE deal >= ? AND deal < ? AND members = ?"
        wanted = table.deals.start, table.deals.stop, self._key(table.members)
        return [value for (value,) in self._database.execute(query, wanted)]

    def _key(self, members: Sequence[int]) -> str:
        return _compact([self._ids[member] for member in members])


@contextlib.contextmanager
def open_store(folder: Path | None, settings: Settings) -> Iterator[Store]:
    """The store in `folder`, locked until the end of this or of the process. None is temporary."""
    path = folder / RESULTS if folder else ""
    try:
        database = sqlite3.connect(path, timeout=0.5, check_same_thread=False)
        with contextlib.closing(database):
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            with database:
                database.execute("BEGIN EXCLUSIVE")
                if database.execute("SELECT * FROM sqlite_master").fetchone():
                    _check_settings(database, settings, path)
                else:
                    for statement in _SCHEMA:
                        database.execute(statement)
                    _write_settings(database, settings)
            yield Store(database)
    except sqlite3.DatabaseError as error:
        kind = getattr(error, "sqlite_errorname", "")
        if kind.startswith("SQLITE_BUSY"):
            raise InputError(f"another command is using {folder}; wait for it to end") from None
        if kind.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise OSError(f"cannot write {path or 'a temporary file'}: {error}") from None
        raise InputError(f"cannot use {path} for a tournament's results: {error}") from None


def stored_seed(folder: Path) -> int | None:
    """The seed of the folder's tournament, if it has one that can be read now."""
    if not os.path.isfile(folder / RESULTS):
        return None
    with (
        contextlib.suppress(sqlite3.DatabaseError, KeyError),
        contextlib.closing(sqlite3.connect(folder / RESULTS, timeout=0.5)) as database,
    ):
        return _read_settings(database)["seed"]
    return None


def _write_settings(database: sqlite3.Connection, settings: Settings) -> None:
    values = {"format": FORMAT, "version": VERSION} | settings._asdict()
    values["rules"] = settings.rules.to_dict()
    rows = [(name, json.dumps(value)) for name, value in values.items()]
    database.executemany("REPLACE INTO settings VALUES (?, ?)", rows)


def _read_settings(database: sqlite3.Connection) -> dict:
    rows = database.execute("SELECT name, value FROM settings WHERE json_valid(value)")
    return {name: json.loads(value) for name, value in rows}


def _check_settings(database: sqlite3.Connection, settings: Settings, path: Path | str) -> None:
    stored = _read_settings(database)
    if stored.get("format") != FORMAT:
        raise InputError(f"{path} is not a {FORMAT} file")
    if stored["version"] > VERSION:
        raise NewerFileError(f"{path} was written by a later release; upgrade mexitrain")

    theirs = Rules(**stored["rules"]).to_dict() | {"seed": stored["seed"]}
    ours = settings.rules.to_dict() | {"seed": settings.seed}
    # A game in which nobody overran would have gone the same way with more time.
    has_overrun = database.execute("SELECT 1 FROM entrants WHERE overruns").fetchone()
    if has_overrun or settings.time_limit < stored["time_limit"]:
        theirs["time_limit"] = stored["time_limit"]
        ours["time_limit"] = settings.time_limit
    differences = [
        f"{name} {theirs[name]}, not {ours[name]}" for name in ours if ours[name] != theirs[name]
    ]
    has_games = database.execute("SELECT 1 FROM deals").fetchone()
    if differences and has_games:
        raise InputError(
            f"{path} holds a tournament with {'; '.join(differences)}: "
            "give the same again, or choose another folder"
        )
    if differences or settings.time_limit != stored["time_limit"]:
        _write_settings(database, settings)


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
