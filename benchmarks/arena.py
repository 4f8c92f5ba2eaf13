"""The arena's speed, and the yardstick figures: python benchmarks/arena.py [POLICY]"""

import argparse
import math
import time

from mexitrain_agents import evaluate

ROUNDS = 100_000
TARGET_SECONDS = 10
ROUNDS_A_DEAL = 4 * 13
TOLERANCE = 0.5
YARDSTICKS = [
    ("greedy", "random", "margin", 7.5),
    ("planner", "greedy", "margin", 19.3),
    ("random", "random", "mean_score", 27.3),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", nargs="?", default="champion", help="a name or a policy file")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    matches = math.ceil(ROUNDS / ROUNDS_A_DEAL)

    evaluate(options.policy, matches=1)  # compile first
    wall, cpu = time.perf_counter(), time.process_time()
    result = evaluate(options.policy, "planner", matches=matches, workers=options.workers)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(
        f"{options.policy} against planner: {result.rounds:,} rounds in {wall:.1f} s on "
        f"{options.workers} workers ({cpu:.1f} s of CPU; target {TARGET_SECONDS} s), "
        f"margin {result.margin:+.2f} ± {result.margin_ci:.2f}"
    )
    met = [wall < TARGET_SECONDS]
    for agent, against, figure, expected in YARDSTICKS:
        result = evaluate(agent, against, matches=matches, workers=options.workers)
        value, half_width = getattr(result, figure), getattr(result, f"{figure}_ci")
        print(f"{agent} v {against}: {figure} {value:.2f} ± {half_width:.2f}; expect {expected}")
        met.append(abs(value - expected) <= TOLERANCE)
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
