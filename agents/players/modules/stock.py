"""The stock network as a torch module. `Policy` plays the same network without torch."""

import torch
from torch import Tensor, nn

from mexitrain_env.features.registry import FEATURES


class StockNetwork(nn.Module):
    """Scores each legal move from its features, in the context of the position's.

    `chickenfoot` is None, or a second network that plays in its place under those rules.
    """

    observation = "moves"
    knows_matches = True  # the weights on a match stay 0 until they are learned

    def __init__(self, features: str, context: int, first: int, second: int) -> None:
        super().__init__()
        self.features = features
        layout = FEATURES[features]
        self.position = nn.Linear(layout.position_size, context)
        self.context = nn.Linear(context, first)
        self.move = nn.Linear(layout.move_size, first, bias=False)
        self.hidden = nn.Linear(first, second)
        self.score = nn.Linear(second, 1, bias=False)
        self.chickenfoot: StockNetwork | None = None
        self._chickenfoot_column = layout.position_names.index("rules.chickenfoot")

    def forward(self, obs: dict[str, Tensor]) -> Tensor:
        """The logits, as [batch, rows]."""
        context = self.context(self.position(obs["position"]).relu())
        first = (self.move(obs["moves"]) + context[:, None]).relu()
        logits = self.score(self.hidden(first).relu())[..., 0]
        if self.chickenfoot is None:
            return logits
        is_chickenfoot = obs["position"][:, self._chickenfoot_column, None] != 0
        return torch.where(is_chickenfoot, self.chickenfoot(obs), logits)
