"""The network and the critic of run-own-v1."""

from torch import nn


class Tiny(nn.Module):
    observation = ("moves", "tiles", "history")

    def __init__(self):
        super().__init__()
        self.move, self.position = nn.LazyLinear(8), nn.LazyLinear(8)
        self.number, self.score = nn.Embedding(19, 8), nn.Linear(8, 1)

    def forward(self, obs):
        recent = self.number(obs["history"][:, :4, 3].long()).mean(1) / 10
        moves = self.move(obs["moves"]) + self.number(obs["legal_moves"][..., 3].long()) / 10
        context = self.position(obs["position"]) + recent
        return self.score((moves + context[:, None]).relu())[..., 0]


class TinyCritic(nn.Module):
    def __init__(self):
        super().__init__()
        self.value = nn.LazyLinear(1)

    def forward(self, obs):
        return self.value(obs["position"])[:, 0]
