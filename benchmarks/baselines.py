"""Trains the published baselines, and writes their table and their learning curves.

python benchmarks/baselines.py [--out FOLDER] [--steps N]

Started again, it goes on where it was stopped.
"""

import argparse
import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from mexitrain_agents import Evaluation, Run, evaluate, train
from mexitrain_agents.arena.benchmark import ROUNDS, SEED
from mexitrain_agents.networks import GraphNetwork

POINTS = 8  # of a curve
DEALS = ROUNDS // (4 * 13)  # the protocol's, at four players


class Track(NamedTuple):
    folder: str
    label: str
    settings: dict[str, object]
    seeds: tuple[int, ...] = (1, 2, 3)


TRACKS = [
    Track("moves", 'stock network on "moves"', {}),
    Track("tiles", 'graph network on "tiles"', {"config": "graph"}),
    Track(
        "value-head",
        "the same, with no stock critic",
        {"config": "graph", "network": functools.partial(GraphNetwork, value_head=True)}
        | {"export": False},
        seeds=(1,),
    ),
    Track("flat", 'MLP on "flat"', {"config": "flat"}),
]


class Result(NamedTuple):
    curve: np.ndarray  # the margin at `POINTS` even steps
    final: Evaluation


def train_once(track: Track, seed: int, steps: int, out: Path) -> Run:
    return train(
        **track.settings,
        seed=seed,
        steps=steps,
        measure_steps=steps // POINTS,
        threads=1,
        precision="float32",
        out=out / f"{track.folder}-{seed}",
        resume=True,
    )


def measure(run: Run, steps: int) -> Result:
    measured = [(row["steps"], row["eval/margin"]) for row in run.metrics if "eval/margin" in row]
    # An update ends a little after each multiple, and by another amount for each seed.
    curve = np.interp(np.linspace(0, steps, POINTS + 1)[1:], *zip(*measured, strict=True))
    return Result(curve, evaluate(run.agent, "planner", matches=DEALS, seed=SEED))


def table(results: dict[str, list[Result]]) -> str:
    lines = ["| Learner | Seed 1 | Seed 2 | Seed 3 | Mean |", "|---|---|---|---|---|"]
    for label, seeds in results.items():
        finals = [each.final for each in seeds]
        cells = [f"{final.margin:+.2f} ± {final.margin_ci:.2f}" for final in finals]
        cells += [""] * (3 - len(cells))
        mean = np.mean([final.margin for final in finals])
        lines.append(f"| {label} | {' | '.join(cells)} | {mean:+.2f} |")
    return "\n".join(lines)


def plot(results: dict[str, list[Result]], steps: int) -> Figure:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    millions = np.linspace(0, steps / 1e6, POINTS + 1)[1:]
    for label, seeds in results.items():
        curves = np.array([each.curve for each in seeds])
        axes.plot(millions, curves.mean(0), marker=".", label=label)
        axes.fill_between(millions, curves.min(0), curves.max(0), alpha=0.2)
    axes.axhline(0, color="grey", linestyle="--", linewidth=1)
    axes.set(xlabel="decisions learned from (millions)", ylabel="margin against planner", xlim=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/baselines"))
    parser.add_argument("--steps", type=int, default=3_000_000)
    arguments = parser.parse_args()
    steps, out = arguments.steps, arguments.out
    results = {
        track.label: [measure(train_once(track, seed, steps, out), steps) for seed in track.seeds]
        for track in TRACKS
    }
    plot(results, steps).savefig(out / "baselines.png", dpi=110)
    print(f"{table(results)}\n\nThe curves are in {out / 'baselines.png'}")


if __name__ == "__main__":
    main()
