"""The stock policy, which scores each legal move, and the critic, which sees hidden hands too.

The weights are float32, and so is the last layer's arithmetic. The rest is done in `dtype`.
"""

import torch
from torch import Tensor, nn

from mexitrain_env.compiler.records import Array
from mexitrain_env.features.registry import Features

from .decisions import Decisions

# Inputs that many runs never raise from 0. They must do nothing until they have been learned.
_DORMANT = "rules.", "rules_v2.", "match.", "no_history"
_FEWEST_ROWS = 64


class _Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        dtype = inputs.dtype
        return nn.functional.linear(inputs, self.weight.to(dtype), self.bias.to(dtype))


class PolicyNetwork(nn.Module):
    """`Policy` plays the same network without torch."""

    def __init__(
        self, features: Features, context: int, first: int, second: int, dtype: torch.dtype
    ) -> None:
        super().__init__()
        self._features, self._dtype = features, dtype
        self.position = _Linear(features.position_size, context)
        self.context = _Linear(context, first)
        self.move = nn.Linear(features.move_size, first, bias=False)
        self.hidden = _Linear(first, second)
        self.score = nn.Linear(second, 1, bias=False)
        with torch.no_grad():
            for layer in (self.position, self.context, self.move, self.hidden):
                nn.init.orthogonal_(layer.weight)
            self.score.weight *= 0.1
            dormant = [name.startswith(_DORMANT) for name in features.position_names]
            self.position.weight[:, dormant] = 0

    def start_from(self, weights: dict[str, Array], features: Features) -> None:
        """Take the weights of a network that reads `features`."""
        tensors = {name: torch.tensor(weight) for name, weight in weights.items()}
        for layer in ("position", "move"):
            layouts = (getattr(each, f"{layer}_names") for each in (features, self._features))
            tensors[f"{layer}.weight"] = _rearranged(tensors[f"{layer}.weight"], *layouts)
        self.load_state_dict(tensors)

    def forward(self, decisions: Decisions) -> tuple[Tensor, None]:
        """A logit for each move, and no value."""
        given = decisions.each["position"], decisions.per_move["moves"], decisions.owners
        position, moves, owners = (_padded(rows, self._dtype) for rows in given)
        first = self.context(self.position(position).relu_()).index_select(0, owners)
        first = first.addmm_(moves, self.move.weight.T.to(self._dtype)).relu_()
        logits = self.hidden(first).relu_().float() @ self.score.weight[0]
        return logits[: len(decisions.owners)], None


class Critic(nn.Module):
    def __init__(self, features: Features, width: int, dtype: torch.dtype) -> None:
        super().__init__()
        self._features, self._dtype = features, dtype
        self.first = _Linear(features.position_size + features.secrets_size, width)
        self.second = _Linear(width, width // 2)
        self.value = nn.Linear(width // 2, 1)

    def start_from(self, weights: dict[str, Array], features: Features) -> None:
        """Take the weights of a critic that reads `features`."""
        tensors = {name: torch.tensor(weight) for name, weight in weights.items()}
        position, secrets = tensors["first.weight"].tensor_split([features.position_size], 1)
        position = _rearranged(position, features.position_names, self._features.position_names)
        self.load_state_dict(tensors | {"first.weight": torch.cat((position, secrets), 1)})

    def forward(self, decisions: Decisions) -> Tensor:
        inputs = torch.cat((decisions.each["position"], decisions.each["secrets"]), 1)
        hidden = self.second(self.first(_padded(inputs, self._dtype)).relu_()).relu_()
        return self.value(hidden.float())[: len(inputs), 0]


def _padded(rows: Tensor, dtype: torch.dtype) -> Tensor:
    """For bfloat16, `rows` with zeros up to one of a few lengths, eight to each doubling.

    The processor's kernels for it are made for one shape each, which takes longer than using one.
    """
    if dtype == torch.float32:
        return rows
    gap = max(_FEWEST_ROWS, (1 << len(rows).bit_length()) // 16)
    shape = len(rows) + -len(rows) % gap, *rows.shape[1:]
    padded = rows.new_empty(shape, dtype=dtype if rows.is_floating_point() else rows.dtype)
    padded[: len(rows)], padded[len(rows) :] = rows, 0
    return padded


def _rearranged(weight: Tensor, theirs: tuple[str, ...], ours: tuple[str, ...]) -> Tensor:
    """A layer's columns, moved from one layout of its inputs to another. A new input's are 0."""
    columns = dict(zip(theirs, weight.T, strict=True))
    zeros = weight.new_zeros(len(weight))
    return torch.stack([columns.get(name, zeros) for name in ours], 1)
