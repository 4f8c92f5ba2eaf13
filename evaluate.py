"""`python evaluate.py ...` is `mexitrain evaluate ...`."""

import sys

from mexitrain_agents.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
