"""Rank a class of thirty Python bots, four of which misbehave.

    python examples/class_tournament.py

This writes the bots to class/, and keeps the games and the leaderboard in class/results/. Stop it
at any time and run it again to go on. Put another file with a class `Bot` in class/ for a late
entry, or edit one, and only that bot's games are played.
"""

import argparse
import random
from pathlib import Path

from mexitrain_agents import tournament
from mexitrain_env import Rules

STUDENTS = (
    "Ada Bao Cleo Dev Eli Fay Gus Hana Ivo Jin Kai Lena Milo Nia Omar "
    "Pia Quinn Rui Sol Tess Uma Vik Wren Xia Yuri Zoe Abe Bea Cy Dot"
)

BOT = """\
class Bot:
    def act(self, view):
        {first_line}

        def worth(move):
            if not move.tile:
                return 0
            is_own = move.train == view.seat
            return {heavy} * move.tile.pips + {double} * move.tile.is_double + {own} * is_own

        return max(view.legal_moves, key=worth)
"""
FIRST_LINES = {
    "Abe": "1 / (len(view.hand) - 18)  # crashes now and then",
    "Bea": "while True: pass",
    "Cy": "if not view.history: print('Cy holds', len(view.hand), 'tiles')",
    "Dot": "if view.hand  # does not parse",
}


def write_class(folder: Path, size: int) -> None:
    folder.mkdir(parents=True)
    for name in STUDENTS.split()[-size:]:
        taste = random.Random(name)
        source = BOT.format(
            first_line=FIRST_LINES.get(name, '"""The move that I like best."""'),
            heavy=round(taste.uniform(-0.5, 1), 2),
            double=taste.randint(-10, 10),
            own=taste.randint(-10, 10),
        )
        (folder / f"{name}.py").write_text(source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("class"))
    parser.add_argument("--size", type=int, default=30)
    parser.add_argument("--matches", type=int, default=420)
    options = parser.parse_args()
    if not options.folder.exists():
        write_class(options.folder, options.size)

    result = tournament(
        {file.stem: f"{file}:Bot" for file in options.folder.glob("*.py")},
        rules=Rules(rounds=2),
        matches=options.matches,
        out=options.folder / "results",
        on_error="forfeit",
        time_limit=2,
    )
    for rank, standing in enumerate(result.standings, 1):
        print(f"{rank:2}. {standing.name:6} {standing.rating:+8.1f} ± {standing.rating_ci:.1f}")
    print(*result.faults, sep="\n")
    print("Open", options.folder / "results" / "leaderboard.html")


if __name__ == "__main__":
    main()
