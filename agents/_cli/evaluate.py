"""`mexitrain evaluate`."""

import dataclasses
import json
from typing import Annotated

import typer

from mexitrain_env import Rules

from .._arena import evaluation


def evaluate(
    agent: str,
    against: str = "planner",
    players: int | None = None,
    matches: int = 500,
    rules: str = "standard",
    seed: int = 0,
    workers: int | None = None,
    as_json: Annotated[bool, typer.Option("--json")] = False,
) -> None:
    """Measure an agent against a table of one opponent, on duplicate deals."""
    table = Rules.load(rules, **({} if players is None else {"num_players": players}))
    result = evaluation.evaluate(agent, against, table, matches, seed, workers)
    print(json.dumps(dataclasses.asdict(result)) if as_json else result)
