"""Whether moves lose the pips that hints say: python benchmarks/costs.py"""

import argparse
import time

import numpy as np
from true_hands import OPPONENTS, Table

import mexitrain_env as mt
from mexitrain_agents._search.costs import FULL_BUDGET, move_costs

BANDS = (0, 2), (2, 4), (4, 8), (8, 16), (16, 1000)  # of the cost that a hint gives
DEALS = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", choices=OPPONENTS, default="planner")
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--budget", type=int, default=FULL_BUDGET)
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    table, found, seconds = Table(mt.Rules(), options.against), [], []
    for batch, rows in table.decisions(options.rounds, options.seed):
        table.champion._choose(batch.games, rows, batch.streams, batch.moves)
        for row in rows:
            view, began = batch.game(row).view(0), time.process_time()
            costs = move_costs(view, options.budget)
            seconds.append(time.process_time() - began)
            margins = table.margins(batch.games[row], [move._code for move in costs], DEALS)
            pairs = zip(costs.values(), margins[0] - margins, strict=True)
            found += [(len(seconds), *cost, lost) for cost, lost in pairs][1:]
    decision, said, said_ci, lost = np.array(found).T
    for low, high in BANDS:
        band = (low <= said) & (said < high)
        # The moves of one decision share their luck.
        misses = np.bincount(decision[band].astype(int), lost[band] - lost[band].mean())
        lost_ci = 1.96 * np.linalg.norm(misses) / band.sum()
        print(
            f"{band.sum():4} moves said to lose {said[band].mean():4.1f} "
            f"(± {said_ci[band].mean():.1f} each) lost {lost[band].mean():4.1f} ± {lost_ci:.1f}"
        )
    median, most = np.median(seconds), max(seconds[1:])  # the first loads the compiled code
    print(f"{len(seconds)} hints took {median:.2f} s at the median, and {most:.2f} s at most")


if __name__ == "__main__":
    main()
