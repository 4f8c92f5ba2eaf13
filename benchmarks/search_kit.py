"""Times `sample_game` and `play_out` on one core: python benchmarks/search_kit.py"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import mexitrain_env as mt
from mexitrain_agents import load_agent, play_out
from mexitrain_agents._players.policy import best_move, new_workspace, weights_for
from mexitrain_env._compiler.jit import jit
from mexitrain_env._engine.match import play, play_forced, round_over
from mexitrain_env._internal import state_of

ROUNDS = 3
SAMPLES = 64  # of each view, and so in each call of `play_out`


@jit
def finish_compiled(weights: Any, space: Any, games: Any) -> None:
    """The same play-outs in a loop that never leaves compiled code."""
    for game in games:
        play_forced(game)
        while not round_over(game):
            play(game, best_move(weights, game, space))
            play_forced(game)


def decisions() -> list[mt.View]:
    """Every choice in a few rounds between champions."""
    champion, views = load_agent("champion"), []
    game = mt.Game(mt.Rules(rounds=ROUNDS), seed=0)
    while not game.over:
        views.append(game.view(game.seat))
        game.play(champion.act(views[-1]))
    return [view for view in views if len(view.legal_moves) > 1]


def sample(view: mt.View) -> list[mt.Game]:
    return [view.sample_game(seed) for seed in range(SAMPLES)]


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def measure(view: mt.View, champion: Any) -> list[float]:
    """The moves of this view's play-outs, and the seconds for each part."""
    sampling, games = timed(sample, view)
    states = np.concatenate([state_of(game) for game in games])
    inside, _ = timed(finish_compiled, weights_for(champion, states), new_workspace(), states)
    outside, scores = timed(play_out, games, champion)
    if not np.array_equal(scores, states["sheet"]["scores"][:, : view.rules.num_players]):
        raise SystemExit("the two loops played different moves")
    moves = states["history"]["moves"].sum() - SAMPLES * len(view.history)
    return [moves, sampling, inside, outside, timed(play_out, games, "greedy")[0]]


def main() -> None:
    views, champion = decisions(), load_agent("champion")
    measure(views[0], champion)  # compile first
    moves, sampling, inside, outside, greedy = np.transpose([measure(v, champion) for v in views])
    print(f"{len(views)} views of the default table, {SAMPLES} games from each")
    each = sampling / SAMPLES * 1e3
    print(f"sample_game: {each.mean():.3f} ms; for the slowest view {each.max():.3f} ms")
    print(f"a compiled loop, champion: {moves.sum() / inside.sum():,.0f} moves a second")
    print(f"play_out, champion: {moves.sum() / outside.sum():,.0f} moves a second")
    for name, seconds in (("champion", outside), ("greedy", greedy)):
        print(f"play_out, {name}: {seconds.mean() / SAMPLES * 1e3:.3f} ms a game")


if __name__ == "__main__":
    main()
