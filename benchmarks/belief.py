"""The belief networks' log-losses, beside counting: python benchmarks/belief.py"""

import argparse

import numpy as np

import mexitrain_env as mt
from mexitrain_agents._search.belief import feature_weights
from mexitrain_agents._search.hidden_hands import GUESS, first_guess, revise_guess
from mexitrain_env._engine.state import GAME, unpack_play
from mexitrain_env._features.v2.belief_network import WEIGHTS
from mexitrain_env._game.stepping import copy_known
from mexitrain_env._knowledge.constraints import BONEYARD
from tools.beliefs import train_v2 as teaching
from tools.beliefs.styles import STYLES, player_of, sample_positions

GUESSES, SWAPS = 300, 30
FLOOR = 0.5 / GUESSES  # for a chance that no guess happened to show


def log_loss(game, weights) -> float:
    """On who holds a tile: the mean over those that the mover cannot see, in nats."""
    known, guess = np.empty(1, GAME), np.zeros(1, GUESS)[0]
    copy_known(game, int(game["table"]["seat"][0]), known)
    first_guess(known[0], weights, np.uint64(0), guess)
    revise_guess(guess, weights, 20 * SWAPS)
    tiles, owners = guess["tiles"][: guess["count"]], guess["owners"][: guess["count"]]
    samples = np.empty((GUESSES, len(tiles)), np.int64)
    for sample in samples:
        revise_guess(guess, weights, SWAPS)
        sample[:] = owners[np.argsort(tiles)]
    _, high, low = unpack_play(np.sort(tiles))
    held = game["hands"][0][:, high] >> low & 1
    real = np.where(held.any(axis=0), held.argmax(axis=0), BONEYARD)
    return -np.log(np.maximum((samples == real).mean(axis=0), FLOOR)).mean()


def reader_loss(game, end, weights) -> float:
    """On whether an opponent lacks a number: the mean over those in doubt. Zeros only count."""
    taught = teaching.examples_of(game, end, np.zeros(1, bool))
    return teaching.losses(teaching.as_parameters(weights), taught)["lacks"].item()


def compared(losses) -> str:
    losses = losses[~np.isnan(losses).any(axis=1)]  # nothing was in doubt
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
            weights = feature_weights(game)
            tiles[index] = log_loss(game, 0 * weights), log_loss(game, weights)
            numbers[index] = [reader_loss(game, end, w) for w in (np.zeros_like(WEIGHTS), WEIGHTS)]
        print(f"{style}\n  search's: {compared(tiles)}\n  reader:   {compared(numbers)}")


if __name__ == "__main__":
    main()
