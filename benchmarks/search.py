"""What a search gains over its policy: python benchmarks/search.py [TABLE ...] --agent NAME

The search plays seat 0. Wherever its policy would have moved otherwise, both moves are played out
as `judge` does it, on deals that fit the opponents' real play. The sum of the differences over a
round is, on average, the gain in margin.

With --rounds-left, the gain is in matches won: that of playing one round for the match, over the
same search playing it for margin.
"""

import argparse
import copy
import sys
import time

import numpy as np

import mexitrain_env as mt
from mexitrain_agents import load_agent, play_out
from mexitrain_agents.arena.judge.opponents import Repeatable
from mexitrain_agents.arena.judge.pricing import Decision, Pricer
from mexitrain_env.game.game import state_of

SAMPLES, SWAPS = 100, 10  # deals on which two moves are played out, and swaps between them
BLOCK = 100  # rounds between reports
POOL, FUTURES = 4000, 500  # rounds that stand for the rest of a match, and sums drawn from them


def lone_round(rules: mt.Rules, rng) -> mt.Game:
    seed, only_round, starter = rng.integers([2**63, rules.rounds, rules.num_players]).tolist()
    return mt.Game(rules, seed, only_round=only_round, starter=starter)


class MatchPricer(Pricer):
    """Scores a play-out by the percentage of `futures`, the rounds to come, that seat 0 wins."""

    futures = np.zeros(0)

    def _finish(self, batch):
        batch.play(batch.rows)
        totals = batch.games["sheet"]["totals"][:, None, : self.rules.num_players] + self.futures
        lowest = totals == totals.min(axis=2, keepdims=True)
        return 100 * (lowest[:, :, 0] / lowest.sum(axis=2)).mean(axis=1)


def differences(game: mt.Game, search, usual, opponent, seconds: list[float]):
    """Play the round, and yield the decisions where `search` and `usual` differ."""
    while not game.over:
        view = game.view(game.seat)
        if game.seat or len(view.legal_moves) == 1:
            game.play(opponent.act(view))
            continue
        other, began = usual.act(view), time.process_time()
        move = search.act(view)
        seconds.append(time.process_time() - began)
        if move != other:
            yield Decision(game.copy(), move, other)
        game.play(move)


def measure(agent: str, against: str, rules: mt.Rules, rounds: int, seed: int, left: int | None):
    """Yields the result so far, after each block of rounds."""
    search, opponent, rng = load_agent(agent), load_agent(against), np.random.default_rng(seed)
    usual, unit = search._policy, "pips a round"
    pricer = Pricer(rules, usual, Repeatable(opponent, against))
    if left is not None:
        usual, unit = copy.copy(search), "matches in 100"
        usual._for_match = False
        seats = ["champion", *[against] * (rules.num_players - 1)]
        pool = play_out([lone_round(rules, rng) for _ in range(POOL)], seats)
        pricer = MatchPricer(rules, load_agent("champion"), pricer.opponent)
        pricer.futures = rng.choice(pool, (FUTURES if left else 1, left)).sum(axis=1)
    gains, seconds = [], []
    for played in range(1, rounds + 1):
        game, luck = lone_round(rules, rng), int(rng.integers(2**63))
        search.reset(luck)
        usual.reset(luck)
        if left is not None:
            totals = rng.choice(pool, rules.rounds - 1 - left).sum(axis=0)
            state_of(game)["sheet"]["totals"][0, : rules.num_players] = totals
            state_of(game)["table"]["rounds_left"] = left
        found = list(differences(game, search, usual, opponent, seconds))
        losses = pricer.losses(found, rng.integers(2**63, size=len(found)), SAMPLES, SWAPS)
        gains.append(-losses.sum() / SAMPLES)
        if played % BLOCK == 0 or played == rounds:
            times = 1000 * np.array(seconds[1:])  # the first loads the compiled code
            yield (
                f"{np.mean(gains):+.2f} ± {1.96 * np.std(gains, ddof=1) / played**0.5:.2f} {unit} "
                f"over {played} rounds; a decision takes {times.mean():.1f} ms, "
                f"and 99% take under {np.quantile(times, 0.99):.0f} ms"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    table = ["planner,standard,4,2000"]
    parser.add_argument("tables", nargs="*", default=table, help="AGAINST,PRESET,SEATS,ROUNDS")
    parser.add_argument("--agent", default="master")
    parser.add_argument("--rounds-left", type=int, help="after the round that is played")
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    for name in options.tables:
        against, preset, players, rounds = name.split(",")
        rules = mt.Rules.preset(preset, num_players=int(players))
        for result in measure(
            options.agent, against, rules, int(rounds), options.seed, options.rounds_left
        ):
            print(result, file=sys.stderr)
        print(f"{name}: {result}", flush=True)


if __name__ == "__main__":
    main()
