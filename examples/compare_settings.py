"""Trains two settings on three seeds, and writes a table and a plot for a paper.

python examples/compare_settings.py [DECISIONS [MATCHES [FOLDER [DEVICE]]]]

Started again, it goes on where it was stopped. The intervals are over the seeds, since it is the
settings that are compared, and not two policies.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from mexitrain_agents import evaluate, train

SETTINGS = {
    "self-play": {},
    "league": {"opponents": {"self": 2, "past": 1}},
}
SEEDS = 0, 1, 2
STUDENT_T = 4.303  # for a 95% interval from three seeds
POINTS = 10  # of a curve
TEST_SEED = 2026  # every policy meets these same deals, which no run has seen


def run_once(folder, steps, matches, **settings):
    """A run's curve, at `POINTS` even steps, and its final margin against `planner`."""
    every = max(1, steps // POINTS)
    run = train(out=folder, resume=True, steps=steps, measure_steps=every, **settings)
    measured = [(row["steps"], row["eval/margin"]) for row in run.metrics if "eval/margin" in row]
    # An update ends a little after each multiple, and by another amount for each seed.
    curve = np.interp(every * np.arange(1, POINTS + 1), *zip(*measured, strict=True))
    return curve, evaluate(run.agent, "planner", matches=matches, seed=TEST_SEED)


def table(margins):
    first, second = margins
    rows = margins | {f"{second} less {first}": margins[second] - margins[first]}
    heading = ["Setting", *(f"Seed {seed}" for seed in SEEDS), "Mean"]
    lines = [heading, ["---"] * len(heading)]
    for name, row in rows.items():
        interval = STUDENT_T * row.std(ddof=1) / len(row) ** 0.5
        lines.append([name, *(f"{x:+.2f}" for x in row), f"{row.mean():+.2f} ± {interval:.2f}"])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def plot(curves, steps):
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes, millions = figure.subplots(), np.linspace(0, steps / 1e6, POINTS + 1)[1:]
    for name, seeds in curves.items():
        axes.plot(millions, seeds.mean(0), marker=".", label=name)
        axes.fill_between(millions, seeds.min(0), seeds.max(0), alpha=0.2)
    axes.set(xlabel="decisions learned from (millions)", ylabel="margin against planner", xlim=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(title=f"mean and range of {len(SEEDS)} seeds", frameon=False)
    return figure


def main(steps=2_000_000, matches=500, out="runs/comparison", device="cpu") -> None:
    steps, matches, out, curves, margins = int(steps), int(matches), Path(out), {}, {}
    # Short runs need small batches, to have an update for each point.
    common = {"batch_rounds": min(1024, 1 + steps // 2000), "device": device}
    for name, settings in SETTINGS.items():
        runs = [
            run_once(out / f"{name}-{seed}", steps, matches, seed=seed, **common | settings)
            for seed in SEEDS
        ]
        curves[name] = np.array([curve for curve, _ in runs])
        margins[name] = np.array([result.margin for _, result in runs])
    caption = (
        f"Margins against planner, in pips a round, after {steps:,} decisions, each over "
        f"{runs[0][1].rounds:,} rounds. The intervals are 95%, over the seeds.\n"
    )
    (out / "table.md").write_text(text := f"{table(margins)}\n{caption}", encoding="utf-8")
    figure = plot(curves, steps)
    for ending in "pdf", "png":
        figure.savefig(out / f"curves.{ending}", dpi=150)
    print(f"{text}\nWrote table.md, curves.pdf and curves.png in {out}")


if __name__ == "__main__":
    main(*sys.argv[1:])
