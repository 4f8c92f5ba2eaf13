"""`mexitrain benchmark`."""

import json
from typing import Annotated

from typer import Argument

from mexitrain_env import __version__

from ..arena import benchmark as protocol
from ..arena.statistics import with_interval
from ..formats.text import LONGEST_MESSAGE, printable
from . import arena_options as shared


def benchmark(
    agent: Annotated[str, Argument(help=shared.AGENT_HELP)],
    workers: shared.Workers = None,
    time_limit: shared.TimeLimit = None,
    as_json: shared.AsJson = False,
) -> int:
    """Measure an agent at four fixed tables, to compare it with published agents."""
    watch = shared.Watch[protocol.Benchmark]()

    def show(so_far: protocol.Benchmark, played: int, planned: int) -> None:
        watch.update(lambda: so_far, played, planned)

    result = watch.run(
        lambda: protocol.benchmark(agent, workers, time_limit=time_limit, progress=show)
    )
    if as_json:
        print(json.dumps(result.to_dict() | {"interrupted": watch.interrupted}))
    else:
        _print_tables(result)
    return watch.status


def _print_tables(result: protocol.Benchmark) -> None:
    print(f"{printable(result.agent)} by {protocol.PROTOCOL}, on mexitrain {__version__}")
    rows = [["Table", "Margin, pips a round", "Matches won", "Rounds"]]
    causes = []
    for table in result.tables:
        label = f"{table.players} players, {table.against}"
        if figures := table.result:
            margin = with_interval(figures.margin, figures.margin_ci, "+.2f")
            wins = with_interval(figures.match_win_rate, figures.match_win_ci, ".1%")
            rows.append([label, margin, wins, f"{figures.rounds:,}"])
        else:
            rows.append([label, "none", "", ""])
            causes.append(f"{label}: {printable(table.cause, LONGEST_MESSAGE)}")
    shared.print_rows(rows)
    for cause in causes:
        print(cause)
