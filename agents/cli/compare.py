"""`mexitrain compare`."""

import json
from typing import Annotated

from typer import Argument, Option

from ..arena import comparison
from ..arena.statistics import with_interval
from ..arena.summaries import describe_play
from ..formats.text import printable
from . import arena_options as shared


def compare(
    a: Annotated[str, Argument(help=shared.AGENT_HELP)],
    b: Annotated[str, Argument(help="The agent to compare it with.")],
    against: Annotated[str, Option(help="The agent in every other seat.")] = "planner",
    players: shared.Players = None,
    precision: Annotated[
        float | None,
        Option(help=f"The smallest difference to find; {comparison.DEFAULT_PRECISION} by default."),
    ] = None,
    matches: Annotated[int | None, Option(help="Instead, play exactly this many deals.")] = None,
    rules: shared.RuleSource = "standard",
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    on_error: shared.OnError = "stop",
    time_limit: shared.TimeLimit = None,
    as_json: shared.AsJson = False,
) -> int:
    """Find which of two agents is stronger, on the same deals, and stop once it is clear."""
    watch = shared.Watch[comparison.Comparison]()
    result = watch.run(
        lambda: comparison.compare(
            a,
            b,
            against,
            rules,
            matches,
            precision,
            seed,
            workers,
            players=players,
            on_error=on_error,
            time_limit=time_limit,
            fault_folder=".",
            progress=lambda so_far: watch.update(
                lambda: so_far, so_far.matches, matches or _deals_expected(so_far)
            ),
        )
    )
    if as_json:
        print(json.dumps(result.to_dict() | {"interrupted": watch.interrupted}))
        return watch.status
    played = describe_play(result.rounds, result.rules, result.seed)
    print(f"Each agent against {printable(result.against)}: {result.matches:,} deals, {played}")
    for fault in result.faults:
        print("First fault:", fault)
    difference = with_interval(result.difference, result.difference_ci, "+.2f")
    print(f"Difference in margin: {difference} pips a round")
    print(f"{printable(result.a)} beside {printable(result.b)}: {result.verdict}")
    return watch.status


def _deals_expected(so_far: comparison.Comparison) -> int:
    """A guess for the progress bar, if the difference stays as it is."""
    size = abs(so_far.difference)
    needed_width = max(size, (so_far.precision or 0) - size)
    return round(so_far.matches * max(so_far.difference_ci / needed_width, 1) ** 2)
