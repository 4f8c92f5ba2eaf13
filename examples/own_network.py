"""Trains a network of your own, measures its export, and seats it as an opponent.

python examples/own_network.py [MINUTES]
"""

import sys

import gymnasium as gym
import torch
from torch import nn
from torch.nn.functional import one_hot

from mexitrain_agents import evaluate, train

NUMBERS, SEATS, RECENT, WIDTH = 13, 4, 16, 48


class OwnNetwork(nn.Module):
    """Sums up what is known of each number, and scores a move by the end that it leaves open."""

    observation = ("moves", "tiles", "history")

    def __init__(self) -> None:
        super().__init__()
        facts = 2 * NUMBERS + (SEATS + 1) + SEATS + SEATS
        self.number = nn.Sequential(nn.Linear(facts, WIDTH), nn.ReLU())
        self.position = nn.Sequential(nn.LazyLinear(WIDTH), nn.ReLU())
        self.train_played = nn.Embedding(SEATS + 1, WIDTH)
        self.move = nn.LazyLinear(WIDTH)
        self.score = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)
        )
        nn.init.zeros_(self.train_played.weight)

    def forward(self, obs: dict[str, torch.Tensor]) -> torch.Tensor:
        # Which ends each seat has lately left open, as [batch, number, seat].
        kind, _, _, outer, mover = obs["history"][:, :RECENT].long().unbind(2)
        left = one_hot(outer, NUMBERS) * (kind == 1)[..., None]
        lately = left.float().mT @ one_hot(mover, SEATS).float()

        facts = obs["tiles"] == 1, obs["tiles"] == 2, obs["ends"].mT, obs["lacks"].mT, lately
        numbers = torch.cat([fact.float() for fact in facts], 2)
        _, train, _, new_end = obs["legal_moves"].long().unbind(2)
        end = self.number(one_hot(new_end, NUMBERS).float() @ numbers)

        move = self.move(obs["moves"]) + self.train_played(train) + end
        return self.score(move + self.position(obs["position"])[:, None])[..., 0]


def main(minutes: float = 3) -> None:
    run = train(network=OwnNetwork, minutes=minutes, seed=0)

    result = evaluate(run.policy, against="planner", matches=max(2, int(100 * minutes)))
    print(f"{run.policy}: {result.margin:+.2f} ± {result.margin_ci:.2f} against planner")
    print(f"over {result.rounds:,} rounds")

    env = gym.make_vec("mexitrain_env:MexicanTrain-v0", 64, opponents=run.policy)
    observation, _ = env.reset(seed=0)
    pips = rounds = 0
    for _ in range(100):
        observation, rewards, ended, _, _ = env.step(observation["action_mask"].argmax(1))
        pips, rounds = pips + 30 * rewards.sum(), rounds + ended.sum()
    print(f"a learner that takes its first legal action has a margin of {pips / rounds:+.0f}")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
