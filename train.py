"""`python train.py ...` is `mexitrain train ...`."""

import sys

from mexitrain_agents.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
