"""`mexitrain judge`."""

import contextlib
import json
from typing import Annotated

from typer import Argument, Option

from ..arena.judge import judging, report
from ..arena.judge.judgement import Judgement, mistake_records
from ..formats.commands import join_command
from ..formats.text import warn
from ..formats.writing import check_outputs, numbered, write_new, write_output
from . import arena_options as shared
from . import load_rules

_MISTAKES = "mexitrain-mistakes.jsonl"


def judge(
    agent: Annotated[str, Argument(help=shared.AGENT_HELP)],
    against: Annotated[str, Option(help="A built-in bot or a policy.")] = "planner",
    players: shared.Players = None,
    rounds: Annotated[
        int | None, Option(help=f"In whole matches; {judging.DEFAULT_ROUNDS} by default.")
    ] = None,
    precision: shared.Precision = None,
    rules: shared.RuleSource = "standard",
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    time_limit: shared.TimeLimit = None,
    record: Annotated[
        str | None, Option(metavar="FILE", help="Save the mistakes here, not in a new file.")
    ] = None,
    as_json: shared.AsJson = False,
    html: shared.Html = None,
) -> int:
    """Find where an agent loses its pips, beside the champion."""
    check_outputs((record, html))
    watch = shared.Watch[Judgement]()
    result = watch.run(
        lambda: judging.judge(
            agent,
            against,
            load_rules(rules, players),
            rounds,
            seed,
            workers,
            precision=precision,
            time_limit=time_limit,
            fault_folder=".",
            progress=watch.update,
        )
    )
    cut_short = watch.interrupted
    # No output's failure may lose another. These run from last to first.
    with contextlib.ExitStack() as outputs:
        if result.mistakes:
            outputs.callback(_save_mistakes, result, record)
        elif record:
            outputs.callback(warn, f"no mistake was found, so {record} is not written")
        if html:
            outputs.callback(lambda: write_output(html, report.judgement_html(result, cut_short)))
        if as_json:
            print(json.dumps(result.to_dict() | {"interrupted": cut_short}))
        else:
            print(report.describe_run(result))
            for rows in report.tables(result):
                shared.print_rows(rows)
    return watch.status


def _save_mistakes(result: Judgement, path: str | None) -> None:
    data, first = mistake_records(result), result.mistakes[0].to_dict()
    saved = write_output(path, data) if path else write_new(numbered(_MISTAKES), data)
    place = f"--match 1 --round {first['round']} --move {first['move']}"
    warn(f"saved; to see mistake 1: {join_command(['mexitrain', 'replay', str(saved)])} {place}")
