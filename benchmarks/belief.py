"""The belief networks' log-losses, beside counting: python -m benchmarks.belief"""

import argparse

import numpy as np

import mexitrain_env as mt
from mexitrain_agents.players.search.belief import shipped_belief
from mexitrain_agents.players.search.hidden_hands import (
    BONEYARD,
    SAMPLER,
    next_sample,
    start_sampler,
)
from mexitrain_env.engine.state import unpack_play
from mexitrain_env.features.v2.belief_network import WEIGHTS
from tools.beliefs import train_v2 as teaching
from tools.beliefs.styles import STYLES, player_of, sample_positions

SAMPLES, SWAPS = 300, 10
FLOOR = 0.5 / SAMPLES  # for a chance that no sample happened to show


def log_loss(game, belief) -> float:
    """On who holds a tile: the mean over those that the mover cannot see, in nats."""
    sampler = np.zeros(1, SAMPLER)[0]
    start_sampler(game, int(game["table"]["seat"][0]), belief, np.uint64(0), sampler)
    places = sampler["sample"]
    tiles, owners = places["tiles"][: places["count"]], places["owners"][: places["count"]]
    samples = np.empty((SAMPLES, len(tiles)), np.int64)
    for sample in samples:
        next_sample(sampler, SWAPS)
        sample[:] = owners[np.argsort(tiles)]
    _, high, low = unpack_play(np.sort(tiles))
    held = game["hands"][0][:, high] >> low & 1
    real = np.where(held.any(axis=0), held.argmax(axis=0), BONEYARD)
    return -np.log(np.maximum((samples == real).mean(axis=0), FLOOR)).mean()


def number_loss(game, end, weights) -> float:
    """On whether an opponent lacks a number: the mean over the uncertain ones. Zeros only count."""
    taught = teaching.examples_of(game, end, np.zeros(1, bool))
    return teaching.losses(teaching.as_parameters(weights), taught)["lacks"].item()


def compared(losses) -> str:
    losses = losses[~np.isnan(losses).any(axis=1)]  # everything was certain
    counting, network = losses.mean(axis=0)
    interval = 1.96 * np.diff(losses).std(ddof=1) / len(losses) ** 0.5
    return (
        f"counting {counting:.3f}, network {network:.3f}, "
        f"saved {counting - network:.3f} ± {interval:.3f} ({len(losses)} positions)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, default=4)
    parser.add_argument("--positions", type=int, default=300, help="each from its own round")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    rules, rng = mt.Rules(num_players=options.players), np.random.default_rng(options.seed)
    seating = np.zeros((2 * options.positions, options.players), np.int64)
    for style in (*STYLES, "planner"):
        games, ends = sample_positions([rules], [player_of(style)], seating, rng)
        rows = np.unique(games["seed"], return_index=True)[1][: options.positions]
        tiles, numbers = np.empty((2, len(rows), 2))
        for index, row in enumerate(rows):
            game, end = games[row : row + 1], ends[row : row + 1]
            tiles[index] = log_loss(game, 0 * shipped_belief()), log_loss(game, shipped_belief())
            numbers[index] = [number_loss(game, end, w) for w in (np.zeros_like(WEIGHTS), WEIGHTS)]
        print(f"{style}\n  search's: {compared(tiles)}\n  v2's:     {compared(numbers)}")


if __name__ == "__main__":
    main()
