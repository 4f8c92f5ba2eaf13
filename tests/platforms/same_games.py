"""Prints a line for each named part. The lines must be the same on every system."""

import hashlib
import random
import sys
from pathlib import Path

import numpy as np

import mexitrain_env as mt
from mexitrain_agents import evaluate, load_agent


def digest(items):
    parts = [
        item.tobytes() if isinstance(item, np.ndarray) else str(item).encode() for item in items
    ]
    return f"{len(parts)} items, {hashlib.sha256(b' '.join(parts)).hexdigest()[:16]}"


def views():
    """Every view of a random match under each of several rules, with its deal from a seed."""
    choose = random.Random(0).choice
    for seed, preset in enumerate(["standard", "strict", "chickenfoot", "fast", "party"]):
        game = mt.Game(mt.Rules.preset(preset, rounds=3), seed=seed)
        while not game.over:
            yield game.view(game.seat)
            game.play(choose(game.legal_moves()))


def decisions():
    return (view for view in views() if len(view.legal_moves) > 1)


def games():
    return digest(view.to_json() for view in views())


def features():
    return digest(array for view in decisions() for array in mt.observe(view, "moves").values())


def champion():
    return digest(map(load_agent("champion").act, decisions()))


def bots():
    """A class, a class in a file and a program, each in processes of its own."""

    class Fickle:
        def act(self, view):
            return random.choice(view.legal_moves)

    here = Path(__file__).parent
    named = f"{here.parents[1] / 'examples' / 'my_bot.py'}:MyBot"
    program = f'cmd:"{sys.executable}" -S "{here / "last_move.py"}"'
    rules = mt.Rules(num_players=2, rounds=2)
    return [evaluate(bot, program, rules, 3, workers=1).margins.tolist() for bot in (Fickle, named)]


if __name__ == "__main__":
    for part in sys.argv[1:]:
        print(f"{part}: {globals()[part]()}", flush=True)
