"""The stock policy, which scores each legal move, and the critic, which sees hidden hands too."""

import torch
from torch import Tensor, nn

from mexitrain_env._internal import Array, Features, feature_names

from .decisions import Decisions
from .rollout import SECRETS_SIZE

# Inputs that many runs never raise from 0. They must do nothing until they have been learned.
_DORMANT = "rules.", "rules_v2.", "match.", "no_history"


class PolicyNetwork(nn.Module):
    """`Policy` plays the same network without torch."""

    def __init__(self, features: Features, context: int, first: int, second: int) -> None:
        super().__init__()
        self._features = features
        self.position = nn.Linear(features.position_size, context)
        self.context = nn.Linear(context, first)
        self.move = nn.Linear(features.move_size, first, bias=False)
        self.hidden = nn.Linear(first, second)
        self.score = nn.Linear(second, 1, bias=False)
        with torch.no_grad():
            for layer in (self.position, self.context, self.move, self.hidden):
                nn.init.orthogonal_(layer.weight)
            self.score.weight *= 0.1
            dormant = [name.startswith(_DORMANT) for name in feature_names(features.position)]
            self.position.weight[:, dormant] = 0

    def start_from(self, weights: dict[str, Array], features: Features) -> None:
        """Take the weights of a network that reads `features`. A new input's weights are 0."""
        tensors = {name: torch.tensor(weight) for name, weight in weights.items()}
        for layer in ("position", "move"):
            theirs, ours = (feature_names(getattr(f, layer)) for f in (features, self._features))
            columns = dict(zip(theirs, tensors[f"{layer}.weight"].T, strict=True))
            zeros = torch.zeros_like(columns[theirs[0]])
            tensors[f"{layer}.weight"] = torch.stack([columns.get(name, zeros) for name in ours], 1)
        self.load_state_dict(tensors)

    def forward(self, decisions: Decisions) -> tuple[Tensor, None]:
        """A logit for each move, and no value."""
        context = self.context(self.position(decisions.each["position"]).relu_())
        first = context.index_select(0, decisions.owners)
        first = first.addmm_(decisions.per_move["moves"], self.move.weight.T).relu_()
        return self.hidden(first).relu_() @ self.score.weight[0], None


class Critic(nn.Module):
    def __init__(self, features: Features, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(features.position_size + SECRETS_SIZE, width)
        self.second = nn.Linear(width, width // 2)
        self.value = nn.Linear(width // 2, 1)

    def forward(self, decisions: Decisions) -> Tensor:
        inputs = torch.cat((decisions.each["position"], decisions.each["secrets"]), 1)
        return self.value(self.second(self.first(inputs).relu_()).relu_())[:, 0]
