"""What `search` gains over the champion: python benchmarks/search.py [TABLE ...]

`search` plays seat 0. Wherever the champion would have moved otherwise, both moves are judged on
true hands. The sum of the differences over a round is, on average, the gain in margin.
"""

import argparse
import time

import numpy as np
from true_hands import Table

import mexitrain_env as mt
from mexitrain_agents import load_agent

TABLES = [
    "planner,standard,4,2000",
    "champion,standard,4,700",
    *(f"{against},standard,{n},500" for n in (2, 8) for against in ("planner", "champion")),
]
DEALS = 100  # on which two moves are judged


def measure(search, against: str, rules: mt.Rules, rounds: int, seed: int) -> str:
    table, gains, seconds = Table(rules, against), np.zeros(rounds), []
    for batch, rows in table.decisions(rounds, seed):
        table.champion._choose(batch.games, rows, batch.streams, batch.moves)
        for row in rows:
            usual, began = batch.moves[row], time.process_time()
            search._choose(batch.games, np.array([row]), batch.streams, batch.moves)
            seconds.append(time.process_time() - began)
            if batch.moves[row] != usual:
                ours, its = table.margins(batch.games[row], [batch.moves[row], usual], DEALS)
                gains[row] += ours - its
    mean, most = 1000 * np.mean(seconds), 1000 * np.quantile(seconds, 0.99)
    return (
        f"{gains.mean():+.2f} ± {1.96 * gains.std(ddof=1) / rounds**0.5:.2f} pips a round; "
        f"a decision takes {mean:.0f} ms, and 99% take under {most:.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES, help="OPPONENT,PRESET,PLAYERS,ROUNDS")
    parser.add_argument("--agent", default="search")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    for name in options.tables:
        against, preset, players, rounds = name.split(",")
        rules, search = mt.Rules.preset(preset, num_players=int(players)), load_agent(options.agent)
        print(f"{name}: {measure(search, against, rules, int(rounds), options.seed)}", flush=True)


if __name__ == "__main__":
    main()
