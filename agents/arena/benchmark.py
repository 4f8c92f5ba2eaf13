"""The protocol by which to report an agent: four fixed tables, on fixed deals.

Papers compare these figures, so never change a constant here: add a benchmark 2.
"""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from mexitrain_env import InputError, Rules

from ..players.outside.faults import BotError
from ..players.shipped import as_network_agent
from .evaluation import Evaluation, evaluate
from .runner import versions

PROTOCOL = "mexitrain benchmark 1"
SEED = 1000
ROUNDS = 52_000  # at each table


class BenchmarkTable(NamedTuple):
    """One table of the protocol, with either the agent's result or the cause of its having none."""

    players: int
    against: str
    result: Evaluation | None = None
    cause: str | None = "not played yet"


TABLES = (
    BenchmarkTable(2, "planner"),
    BenchmarkTable(4, "planner"),
    BenchmarkTable(8, "planner"),
    BenchmarkTable(4, "champion-v1"),
)


@dataclasses.dataclass(frozen=True)
class Benchmark:
    """What `benchmark` returns."""

    agent: str
    """The agent's name."""
    tables: tuple[BenchmarkTable, ...]
    """Each has `players`, `against` and `result`, which is an `Evaluation`. Where the agent could
    not play, `result` is None and `cause` says why."""

    def to_dict(self) -> dict[str, object]:
        """What `mexitrain benchmark --json` prints."""
        return {
            "format": "mexitrain-benchmark",
            "version": 1,
            "protocol": PROTOCOL,
            "agent": self.agent,
            "seed": SEED,
            "tables": [_table_to_dict(table) for table in self.tables],
            "versions": versions(),
        }


def benchmark(
    agent: object,
    workers: int | None = None,
    *,
    time_limit: float | None = None,
    progress: Callable[[Benchmark, int, int], None] | None = None,
) -> Benchmark:
    """Measure an agent by the protocol, so that its figures compare with published ones.

    It plays 52,000 rounds against `planner` at each of 2, 4 and 8 players, and as many against
    `champion-v1` at 4. An agent that cannot play one of these tables still gets the others.

    Args:
        agent: Whatever `load_agent` takes.
        workers: How many games to play at once; by default, one for each core. It changes the
            speed, but not the result.
        time_limit: Seconds for one answer of a bot, as in `evaluate`.
        progress: Gets the finished tables, the number of deals played, and the number planned.
    """
    agent = as_network_agent(agent) or agent  # so that a module is copied and checked only once
    tables = list(TABLES)
    planned = sum(map(_deals_at, TABLES))
    name = ""
    played = 0

    def report(so_far: Evaluation, _: int) -> None:
        if progress:
            progress(Benchmark(so_far.agent, tuple(tables)), played + so_far.matches, planned)

    faults: list[InputError | BotError] = []
    for index, table in enumerate(TABLES):
        try:
            result = evaluate(
                agent,
                table.against,
                Rules(num_players=table.players),
                _deals_at(table),
                SEED,
                workers,
                time_limit=time_limit,
                progress=report,
            )
        except (InputError, BotError) as fault:
            faults.append(fault)
            tables[index] = table._replace(cause=str(fault))
        else:
            name = result.agent
            tables[index] = table._replace(result=result, cause=None)
        played += _deals_at(table)
    if len(faults) == len(TABLES):
        raise faults[0]
    return Benchmark(name, tuple(tables))


def _deals_at(table: BenchmarkTable) -> int:
    """Each is a whole match, played from every seat."""
    return ROUNDS // (table.players * Rules().rounds)


def _table_to_dict(table: BenchmarkTable) -> dict[str, object]:
    figures = table.result.to_dict() if table.result else {"margin": None, "margin_ci": None}
    for heading in ("format", "version", "versions"):
        figures.pop(heading, None)
    return {"players": table.players, "against": table.against, "cause": table.cause} | figures
