"""The policy, which scores each legal move, and the critic, which also sees the hidden hands."""

import torch
from torch import Tensor, nn

from mexitrain_env._internal import DEFAULT_FEATURES, FEATURES, feature_names

from .rollout import SECRETS_SIZE

_FEATURES = FEATURES[DEFAULT_FEATURES]
# Inputs that many runs never raise from 0. They must do nothing until they have been learned.
_DORMANT = [
    column
    for column, name in enumerate(feature_names(_FEATURES.position))
    if name.startswith(("rules.", "match."))
]


class PolicyNetwork(nn.Module):
    """`Policy` plays the same network without torch."""

    def __init__(self, context: int, first: int, second: int) -> None:
        super().__init__()
        self.position = nn.Linear(_FEATURES.position_size, context)
        self.context = nn.Linear(context, first)
        self.move = nn.Linear(_FEATURES.move_size, first, bias=False)
        self.hidden = nn.Linear(first, second)
        self.score = nn.Linear(second, 1, bias=False)
        with torch.no_grad():
            for layer in (self.position, self.context, self.move, self.hidden):
                nn.init.orthogonal_(layer.weight)
            self.score.weight *= 0.1
            self.position.weight[:, _DORMANT] = 0

    def forward(self, positions: Tensor, moves: Tensor, owners: Tensor) -> Tensor:
        """A logit for each move; move `i` belongs to position `owners[i]`."""
        context = self.context(self.position(positions).relu_()).index_select(0, owners)
        first = context.addmm_(moves, self.move.weight.T).relu_()
        return self.hidden(first).relu_() @ self.score.weight[0]


class Critic(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(_FEATURES.position_size + SECRETS_SIZE, width)
        self.second = nn.Linear(width, width // 2)
        self.value = nn.Linear(width // 2, 1)

    def forward(self, positions: Tensor, secrets: Tensor) -> Tensor:
        first = self.first(torch.cat((positions, secrets), 1)).relu_()
        return self.value(self.second(first).relu_())[:, 0]


def log_softmax(logits: Tensor, owners: Tensor, decisions: int) -> Tensor:
    """Log-probabilities within each decision, with no padding."""
    highest = logits.new_empty(decisions)
    highest.scatter_reduce_(0, owners, logits.detach(), "amax", include_self=False)
    shifted = logits - highest[owners]
    totals = logits.new_zeros(decisions).index_add(0, owners, shifted.exp())
    return shifted - totals.log().index_select(0, owners)
