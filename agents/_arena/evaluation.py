"""One candidate against a table of copies of one opponent."""

import dataclasses
from typing import Any

import numpy as np

from mexitrain_env import Rules

from .runner import Arena
from .schedule import WHOLE_WIN
from .statistics import Mean, Rate


@dataclasses.dataclass(frozen=True)
class Evaluation:
    margin: float
    margin_ci: float
    match_win_rate: float
    match_win_ci: float
    rounds: int
    seed: int


def evaluate(
    agent: Any,
    against: Any = "planner",
    rules: Rules | None = None,
    matches: int = 500,
    seed: int = 0,
    workers: int | None = None,
) -> Evaluation:
    rules = rules or Rules()
    seats = rules.num_players
    table = [0] + [1] * (seats - 1)
    margin, wins = Mean(seats * rules.rounds * (seats - 1)), Rate(seats * WHOLE_WIN)
    with Arena([agent, against], rules, seed, workers) as arena:
        for outcomes in arena.play(range(matches), lambda deals: np.tile(table, (len(deals), 1))):
            margin.add(outcomes["score"].sum(axis=1) - seats * outcomes["score"][:, 0])
            wins.add(outcomes["win"][:, 0])
    rounds = matches * seats * rules.rounds
    return Evaluation(margin.value, margin.half_width, wins.value, wins.half_width, rounds, seed)
