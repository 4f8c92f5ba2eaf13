"""The size and speed of the JavaScript module, in Node."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import mexitrain_env as mt
from mexitrain_agents import export, load_agent

MATCHES = 4


def position_of(view: mt.View) -> dict[str, object]:
    fields = json.loads(view.to_json())
    shared = {
        name: fields[name] for name in ("seat", "hand", "markers", "hand_sizes", "legal_moves")
    }
    return shared | {
        "engine": view.engine,
        "trains": {
            train: [str(play.tile) for play in plays] for train, plays in view.trains.items()
        },
        "open_doubles": [train for train, _ in view.open_doubles],
    }


def decisions() -> list[mt.View]:
    """Every view with a choice, in a few standard matches between champions."""
    views, champion = [], load_agent("champion")
    for seed in range(MATCHES):
        game = mt.Game(seed=seed)
        while not game.over:
            view = game.view(game.seat)
            views += [view] * (len(view.legal_moves) > 1)
            game.play(champion.act(view))
    return views


def main() -> None:
    views = decisions()
    inputs = {
        "positions": list(map(position_of, views)),
        "views": [json.loads(view.to_json()) for view in views],
    }
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        export("master", folder, "js")
        print(f"export: {time.perf_counter() - start:.2f} s")
        size = sum(file.stat().st_size for file in Path(folder).iterdir())
        print(f"folder: {size / 1000:.0f} kB", flush=True)
        command = ["node", Path(__file__).with_suffix(".mjs"), Path(folder, "index.js").as_uri()]
        subprocess.run(command, input=json.dumps(inputs), text=True, check=True)


if __name__ == "__main__":
    main()
