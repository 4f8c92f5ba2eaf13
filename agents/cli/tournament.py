"""`mexitrain tournament`."""

import contextlib
import json
import os
import re
from typing import Annotated

from typer import Argument, Option

from ..arena import summaries
from ..arena import tournament as arena
from ..arena.evaluation import DEFAULT_MATCHES
from ..arena.leaderboard import PAGE, tournament_csv, tournament_html
from ..arena.standings import Tournament
from ..formats.text import LONGEST_MESSAGE, printable
from ..formats.writing import check_outputs, write_output
from ..players.outside.faults import BotError
from . import arena_options as shared
from . import load_rules

# The first = ends a name, unless it comes in a command, a search, or a class's arguments.
_NAMED = re.compile(
    r"(?!\s*(?:cmd|search):|[^=]*:\w+\s*\()(.[^=]*)=(.*)", re.IGNORECASE | re.DOTALL
)


def tournament(
    agents: Annotated[
        list[str], Argument(help=f"Two or more, each AGENT or NAME=AGENT. {shared.AGENT_HELP}")
    ],
    players: shared.Players = None,
    matches: Annotated[
        int, Option(help="Deals, rounded up to a multiple of the number of agents.")
    ] = DEFAULT_MATCHES,
    out: Annotated[
        str | None,
        Option(
            metavar="FOLDER", help="Keep the games and a leaderboard here, and go on from them."
        ),
    ] = None,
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

    def show(result: Tournament, cut_short: bool) -> None:
        # No output's failure may lose another. These run from last to first.
        with contextlib.ExitStack() as outputs:
            if as_json:
                outputs.callback(print, json.dumps(result.to_dict() | {"interrupted": cut_short}))
            else:
                outputs.callback(_print_tables, result, out)
            if html:
                outputs.callback(write_output, html, tournament_html(result, cut_short))
            if csv:
                write_output(csv, tournament_csv(result))

    check_outputs((record, csv, html))
    watch = shared.Watch[Tournament]()
    try:
        result = watch.run(
            lambda: arena.tournament(
                arena.with_names(map(name_and_agent, agents)),
                load_rules(rules, players),
                matches,
                seed,
                workers,
                out=out,
                on_error=on_error,
                time_limit=time_limit,
                record=record,
                fault_folder=None if out else ".",
                progress=watch.update,
            )
        )
    except BotError as error:
        if isinstance(error.result, Tournament) and (error.result.matches or out):
            show(error.result, cut_short=True)
        raise
    show(result, watch.interrupted)
    return watch.status


def name_and_agent(word: str) -> tuple[str | None, str]:
    """A path may hold = too, as those of a sweep's runs do."""
    paths = word, word.partition(".py:")[0] + ".py"
    if any(os.path.exists(os.path.expanduser(path)) for path in paths):
        return None, word
    named = _NAMED.fullmatch(word)
    return (named[1], named[2]) if named else (None, word)


def _print_tables(result: Tournament, out: str | None) -> None:
    print(summaries.describe_run(result))
    shared.print_rows(summaries.standings_rows(result))
    if len(result.standings) <= summaries.ROOM_FOR_INTERVALS:
        shared.print_rows(summaries.head_to_head_rows(result))
    elif not out:
        print("For the head-to-head margins of so many agents, use --html, --csv or --out.")
    for fault in result.faults:
        print("First fault:", printable(fault, LONGEST_MESSAGE))
    print(f"Ratings and margins are in pips a round. An even share is {result.even_share:.1%}.")
    if out:
        print("The leaderboard is", os.path.join(out, PAGE))
