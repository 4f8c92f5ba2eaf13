"""Clones `champion` from its play, and measures the clone.

python examples/clone_champion.py [DECISIONS]
"""

import sys

import torch
from torch import nn

from mexitrain_agents import collect, evaluate


class Clone(nn.Module):
    observation = "moves"

    def __init__(self) -> None:
        super().__init__()
        self.position = nn.LazyLinear(64)
        self.move = nn.LazyLinear(64)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, obs: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.score(self.move(obs["moves"]) + self.position(obs["position"])[:, None])[..., 0]


def clone(decisions: int = 100_000) -> Clone:
    torch.manual_seed(0)
    arrays = collect("champion", decisions, observation="moves", trim=True)
    data = {name: torch.from_numpy(array) for name, array in arrays.items()}
    network = Clone()
    optimiser = torch.optim.Adam(network.parameters(), lr=0.003)
    for _ in range(3):
        for rows in torch.randperm(decisions).split(256):
            batch = {name: array[rows] for name, array in data.items()}
            logits = network(batch).masked_fill(batch["action_mask"] == 0, -torch.inf)
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits, batch["action"]).backward()
            optimiser.step()
    return network


if __name__ == "__main__":
    for agent in "champion", clone(*map(int, sys.argv[1:])):
        result = evaluate(agent, against="planner", matches=200)
        print(f"{result.agent}: {result.margin:+.2f} ± {result.margin_ci:.2f} against planner")
