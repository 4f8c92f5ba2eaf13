"""Plot a run's margin against `planner`: python examples/learning_curve.py RUN_FOLDER OUT.png"""

import sys

import numpy as np
from matplotlib.figure import Figure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def plot(run: str, out: str) -> None:
    log = EventAccumulator(run, size_guidance={"scalars": 0}).Reload()
    steps = np.array([point.step for point in log.Scalars("eval/margin")]) / 1e6
    margin, interval = (
        np.array([point.value for point in log.Scalars(tag)])
        for tag in ("eval/margin", "eval/margin_ci")
    )
    figure = Figure(figsize=(7, 3), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(steps, margin - interval, margin + interval, alpha=0.2, label="95% interval")
    axes.plot(steps, margin, marker=".", label="margin on fixed deals")
    axes.axhline(0, color="grey", linestyle="--", label="planner")
    axes.set(xlabel="decisions learned from (millions)", ylabel="pips a round", xlim=0)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(out, dpi=110)
    print(f"{out}: {len(steps)} points, ending at {margin[-1]:+.1f}")


if __name__ == "__main__":
    plot(*sys.argv[1:])
