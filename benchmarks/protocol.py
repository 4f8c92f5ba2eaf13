"""mexitrain benchmark 1: python benchmarks/protocol.py AGENT [AGENT ...]

Papers compare these figures, so never change a constant here: add a benchmark 2.
"""

import argparse

import mexitrain_env as mt
from mexitrain_agents import evaluate

SEED, ROUNDS = 1000, 52_000
TABLES = (2, "planner"), (4, "planner"), (8, "planner"), (4, "champion-v1")


def margin(agent: str, players: int, against: str) -> str:
    rules = mt.Rules(num_players=players)
    result = evaluate(agent, against, rules, ROUNDS // (players * rules.rounds), seed=SEED)
    return f"{result.margin:+.2f} ± {result.margin_ci:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="+")
    agents = parser.parse_args().agents
    print(f"mexitrain benchmark 1, on mexitrain {mt.__version__}\n")
    print("| Agent |", *(f"{players} players, `{against}` |" for players, against in TABLES))
    print("|---" * (1 + len(TABLES)) + "|")
    for agent in agents:
        print(f"| `{agent}` |", *(f"{margin(agent, *table)} |" for table in TABLES), flush=True)


if __name__ == "__main__":
    main()
