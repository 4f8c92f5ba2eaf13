"""`mexitrain evaluate`."""

import json
from typing import Annotated

from typer import Argument, Option

from ..arena import evaluation
from ..arena.summaries import describe_run, evaluation_rows
from ..formats.text import printable
from . import arena_options as shared


def evaluate(
    agent: Annotated[str, Argument(help=shared.AGENT_HELP)],
    against: Annotated[str, Option(help="The agent in every other seat.")] = "planner",
    players: shared.Players = None,
    matches: Annotated[
        int | None,
        Option(help=f"Deals, each from every seat; {evaluation.DEFAULT_MATCHES} by default."),
    ] = None,
    precision: shared.Precision = None,
    rules: shared.RuleSource = "standard",
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    on_error: shared.OnError = "stop",
    time_limit: shared.TimeLimit = None,
    record: shared.Record = None,
    as_json: shared.AsJson = False,
) -> int:
    """Measure an agent against a table of one opponent, on duplicate deals."""
    watch = shared.Watch[evaluation.Evaluation]()
    result = watch.run(
        lambda: evaluation.evaluate(
            agent,
            against,
            rules,
            matches,
            seed,
            workers,
            players=players,
            precision=precision,
            on_error=on_error,
            time_limit=time_limit,
            record=record,
            fault_folder=".",
            progress=lambda so_far, planned: watch.update(lambda: so_far, so_far.matches, planned),
        )
    )
    if as_json:
        print(json.dumps(result.to_dict() | {"interrupted": watch.interrupted}))
    else:
        print(describe_run(result))
        shared.print_rows(evaluation_rows(result))
        for fault in result.faults:
            print("First fault:", fault)
        print(printable(result.agent), f"against {printable(result.against)}:", result.verdict)
    return watch.status
