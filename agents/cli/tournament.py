"""`mexitrain tournament`."""

import contextlib
import json
from typing import Annotated

from typer import Argument, Option

from ..arena import summaries
from ..arena import tournament as arena
from ..arena.evaluation import DEFAULT_MATCHES
from ..formats.writing import check_outputs, write_output
from . import arena_options as shared
from . import load_rules


def tournament(
    agents: Annotated[list[str], Argument(help=f"Two or more. {shared.AGENT_HELP}")],
    players: shared.Players = None,
    matches: Annotated[
        int, Option(help="Deals, rounded up to a multiple of the number of agents.")
    ] = DEFAULT_MATCHES,
    rules: shared.RuleSource = "standard",
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    on_error: shared.OnError = "stop",
    time_limit: shared.TimeLimit = None,
    record: shared.Record = None,
    as_json: shared.AsJson = False,
    csv: Annotated[str | None, Option(metavar="FILE", help="Write a spreadsheet.")] = None,
    html: shared.Html = None,
) -> int:
    """Rate several agents at mixed tables, on duplicate deals."""
    check_outputs((record, csv, html))
    watch = shared.Watch[arena.Tournament]()
    result = watch.run(
        lambda: arena.tournament(
            agents,
            load_rules(rules, players),
            matches,
            seed,
            workers,
            on_error=on_error,
            time_limit=time_limit,
            record=record,
            fault_folder=".",
            progress=watch.update,
        )
    )
    cut_short = watch.interrupted
    # No output's failure may lose another. These run from last to first.
    with contextlib.ExitStack() as outputs:
        if as_json:
            outputs.callback(print, json.dumps(result.to_dict() | {"interrupted": cut_short}))
        else:
            outputs.callback(_print_tables, result)
        if html:
            outputs.callback(_write_report, html, result, cut_short)
        if csv:
            write_output(csv, summaries.tournament_csv(result))
    return watch.status


def _write_report(path: str, result: arena.Tournament, interrupted: bool) -> None:
    from ..arena.report import tournament_html  # matplotlib is slow to import

    write_output(path, tournament_html(result, interrupted))


def _print_tables(result: arena.Tournament) -> None:
    print(summaries.describe_run(result))
    shared.print_rows(summaries.standings_rows(result))
    shared.print_rows(summaries.head_to_head_rows(result))
    for fault in result.faults:
        print("First fault:", fault)
    if result.faults:
        print("Forfeits distort every rating; rerun without those agents to compare the rest.")
    print(f"Ratings and margins are in pips a round. An even share is {result.even_share:.1%}.")
