"""The stock policy, which scores each legal move, and the critic, which sees hidden hands too."""

import torch
from torch import Tensor, nn

from mexitrain_env._internal import DEFAULT_FEATURES, FEATURES, feature_names

from .decisions import Decisions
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

    def forward(self, decisions: Decisions) -> tuple[Tensor, None]:
        """A logit for each move, and no value."""
        context = self.context(self.position(decisions.each["position"]).relu_())
        first = context.index_select(0, decisions.owners)
        first = first.addmm_(decisions.per_move["moves"], self.move.weight.T).relu_()
        return self.hidden(first).relu_() @ self.score.weight[0], None


class Critic(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(_FEATURES.position_size + SECRETS_SIZE, width)
        self.second = nn.Linear(width, width // 2)
        self.value = nn.Linear(width // 2, 1)

    def forward(self, decisions: Decisions) -> Tensor:
        inputs = torch.cat((decisions.each["position"], decisions.each["secrets"]), 1)
        return self.value(self.second(self.first(inputs).relu_()).relu_())[:, 0]
