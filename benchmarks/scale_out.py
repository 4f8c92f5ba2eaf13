"""Training speed of two ranks on two cores against one on one: python benchmarks/scale_out.py"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from mexitrain_agents import load_agent

TARGET = 1.6


def decisions_a_second(ranks: int, minutes: float) -> float:
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    with tempfile.TemporaryDirectory() as out:
        train = ["train", f"--minutes={minutes}", "--set=threads=1", f"--out={out}"]
        subprocess.run([*torchrun, *loopback, "-m", "mexitrain_agents", *train], check=True)
        provenance = load_agent(Path(out, "policy.safetensors")).about["provenance"]
    return provenance["steps"] / provenance["seconds"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=0.5, help="for each of the two runs")
    minutes = parser.parse_args().minutes
    one, two = decisions_a_second(1, minutes), decisions_a_second(2, minutes)
    print(f"decisions a second: {one:,.0f} on one rank, {two:,.0f} on two")
    print(f"{two / one:.2f}x (target {TARGET}x)")
    return 0 if two / one >= TARGET else 1


if __name__ == "__main__":
    raise SystemExit(main())
