"""The arena's speed: python benchmarks/arena.py [--beside OTHER_CHECKOUT/.venv/bin/python]

Each piece of work runs in a new process. With `--beside`, another release takes turns at the same
work, and the status is 1 if any gain over it is less than is wanted of a gain over release 1.0.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

MY_BOT = f"{Path(__file__).resolve().parents[1] / 'examples' / 'my_bot.py'}:MyBot"
NO_SLOWER = 0.95  # timings vary by about this much

# Each script does its `work` once briefly, to load what it needs, and is then timed.
TIMED = """
import time
work(1)
began = time.perf_counter()
work(100)
print(time.perf_counter() - began)
"""
TORCH = """
import torch
from mexitrain_agents import evaluate
import mexitrain_env as mt

torch.set_num_threads(1)
size = len(mt.env().move_features)

class Small:
    def __init__(self):
        torch.manual_seed(0)
        layers = torch.nn.Linear(size, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1)
        self.network = torch.nn.Sequential(*layers)

    @torch.no_grad()
    def act_batch(self, obs):
        logits = self.network(torch.from_numpy(obs["moves"]))[..., 0]
        return logits.masked_fill(torch.from_numpy(obs["action_mask"] == 0), -1e9).argmax(1).numpy()

def work(share):
    evaluate(Small(), matches=5 * share)
"""
BUILT_IN = """
from mexitrain_agents import evaluate

def work(share):
    evaluate("champion", matches=10 * share)
"""
ENVIRONMENT = """
import gymnasium

class First:
    def act(self, view):
        return view.legal_moves[0]

env = {}
def work(share):
    seen, _ = env.reset(seed=0)
    for _ in range({} * share):
        seen, _, done, _, _ = env.step(seen["action_mask"].argmax(-1))
        if done is True:
            seen, _ = env.reset()
"""
TRAINING = """
from mexitrain_agents import train

def work(share):
    train(steps=2000 * share, out=f"run{share}", measure_rounds=0, threads=1, precision="float32")
"""
ID = "'mexitrain_env:MexicanTrain-v0'"


class Work(NamedTuple):
    name: str
    arguments: list[str]  # of Python. A command is timed whole, start-up included.
    wanted_gain: float


def command(*words: str) -> list[str]:
    return ["-m", "mexitrain_agents", "evaluate", *words]


def script(source: str) -> list[str]:
    return ["-c", source + TIMED]


WORK = [
    Work("Python bot, 100 deals", command(MY_BOT, "--matches=100"), 4),
    Work("Python bot, one deal", command(MY_BOT, "--matches=1"), 2),
    Work("medium, recorded", command("medium", "--record=matches.jsonl"), 3),
    Work("torch with act_batch", script(TORCH), 1.5),
    Work("champion", script(BUILT_IN), NO_SLOWER),
    Work("one environment", script(ENVIRONMENT.format(f"gymnasium.make({ID})", 150)), NO_SLOWER),
    Work(
        "one environment, Python bots",
        script(ENVIRONMENT.format(f"gymnasium.make({ID}, opponents=First)", 40)),
        NO_SLOWER,
    ),
    Work(
        "1,024 environments",
        script(ENVIRONMENT.format(f"gymnasium.make_vec({ID}, 1024)", 3)),
        NO_SLOWER,
    ),
    Work("training", script(TRAINING), NO_SLOWER),
]


def seconds_for(work: Work, python: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        done = subprocess.run(
            [python, *work.arguments], cwd=folder, capture_output=True, text=True, check=True
        )
        whole = time.perf_counter() - began
    return float(done.stdout.split()[-1]) if work.arguments[0] == "-c" else whole


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", metavar="PYTHON", help="the Python of another release")
    parser.add_argument("--only", default="", help="only the work with this in its name")
    parser.add_argument("--turns", type=int, default=2, help="the quickest counts")
    options = parser.parse_args()
    is_met = True
    for work in (each for each in WORK if options.only in each.name):
        ours, theirs = [], []
        for _ in range(options.turns):
            ours.append(seconds_for(work, sys.executable))
            if options.beside:
                theirs.append(seconds_for(work, options.beside))
        line = f"{work.name:30} {min(ours):6.2f} s"
        if theirs:
            gain = min(theirs) / min(ours)
            line += f"  beside {min(theirs):6.2f} s: {gain:.2f} times as fast"
            is_met &= gain >= work.wanted_gain
        print(line, flush=True)
    return 0 if is_met else 1


if __name__ == "__main__":
    raise SystemExit(main())
