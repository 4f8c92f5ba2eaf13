"""Whether moves lose the pips that hints say: python benchmarks/costs.py

Each move and the best are played out as `judge` does it, and not on the search's own samples.
"""

import argparse
import time

import numpy as np
from search import SAMPLES, SWAPS, lone_round

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_agents.arena.judge.opponents import Repeatable
from mexitrain_agents.arena.judge.pricing import Decision, Pricer

BANDS = (0, 2), (2, 4), (4, 8), (8, 16), (16, 1000)  # of the cost that a hint gives


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="planner")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    master, opponent = load_agent("master", 0), load_agent(options.against)
    pricer = Pricer(mt.Rules(), load_agent("champion"), Repeatable(opponent, options.against))
    rng, found, seconds = np.random.default_rng(options.seed), [], []
    for _ in range(options.rounds):
        game = lone_round(pricer.rules, rng)
        while not game.over:
            view, began = game.view(game.seat), time.process_time()
            if game.seat or len(view.legal_moves) == 1:
                game.play(opponent.act(view))
                continue
            best, *others = costs = master.costs(view)
            seconds.append(time.process_time() - began)
            decisions, seed = [Decision(game, move, best) for move in others], rng.integers(2**63)
            losses = pricer.losses(decisions, [seed] * len(others), SAMPLES, SWAPS).mean(axis=1)
            pairs = zip(others, losses, strict=True)
            found += [(len(seconds), *costs[move], lost) for move, lost in pairs]
            game.play(best)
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
