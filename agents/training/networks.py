"""The stock policy, which scores each legal move, and the critic, which sees hidden hands too.

The weights are float32, and so is the last layer's arithmetic. The rest is done in `dtype`.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mexitrain_env import Rules
from mexitrain_env.compiler.records import Array
from mexitrain_env.features.registry import Features

from ..formats.policy_file import networks_of
from .decisions import Decisions, Scores

# Inputs that many runs never raise from 0. They must do nothing until they have been learned.
_DORMANT = "rules.", "rules_v2.", "match.", "no_history"
_FEWEST_ROWS = 64


class _Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        dtype = inputs.dtype
        return nn.functional.linear(inputs, self.weight.to(dtype), self.bias.to(dtype))


class PolicyNetwork(nn.Module):
    """`Policy` plays the same network without torch."""

    def __init__(self, features: Features, widths: Sequence[int], dtype: torch.dtype) -> None:
        super().__init__()
        context, first, second = widths
        self._features = features
        self._dtype = dtype
        self.chickenfoot: PolicyNetwork | None = None  # plays in its place under those rules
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

    def add_chickenfoot(self, widths: Sequence[int], rule_sets: Sequence[Rules]) -> None:
        """Each of the two networks learns from the tables that it plays, or else stays as it is."""
        is_chickenfoot = [rules.doubles == "chickenfoot" for rules in rule_sets]
        self.requires_grad_(not all(is_chickenfoot))
        second = PolicyNetwork(self._features, widths, self._dtype)
        self.chickenfoot = second.requires_grad_(any(is_chickenfoot))

    def start_from(self, weights: dict[str, Array], features: Features) -> None:
        """Take the weights of a policy that reads `features`."""
        ours = [self] if self.chickenfoot is None else [self, self.chickenfoot]
        for network, theirs in zip(ours, networks_of(weights), strict=True):
            tensors = {name: torch.tensor(weight) for name, weight in theirs.items()}
            tensors["position.weight"] = _rearranged(
                tensors["position.weight"], features.position_names, self._features.position_names
            )
            tensors["move.weight"] = _rearranged(
                tensors["move.weight"], features.move_names, self._features.move_names
            )
            network.load_state_dict(tensors, strict=False)

    def forward(self, decisions: Decisions) -> Scores:
        if self.chickenfoot is None:
            return Scores(self._logits(decisions))
        column = self._features.position_names.index("rules.chickenfoot")
        is_chickenfoot = decisions.each["position"][:, column] != 0
        if not is_chickenfoot.any():
            return Scores(self._logits(decisions))
        logits = self.chickenfoot(decisions).logits
        if not is_chickenfoot.all():
            logits = torch.where(is_chickenfoot[decisions.owners], logits, self._logits(decisions))
        return Scores(logits)

    def _logits(self, decisions: Decisions) -> Tensor:
        position = _padded(decisions.each["position"], self._dtype)
        moves = _padded(decisions.per_move["moves"], self._dtype)
        owners = _padded(decisions.owners, self._dtype)
        first = self.context(self.position(position).relu_()).index_select(0, owners)
        first = first.addmm_(moves, self.move.weight.T.to(self._dtype)).relu_()
        logits = self.hidden(first).relu_().float() @ self.score.weight[0]
        return logits[: len(decisions.owners)]


class Critic(nn.Module):
    def __init__(self, features: Features, width: int, dtype: torch.dtype) -> None:
        super().__init__()
        self._features = features
        self._dtype = dtype
        self.first = _Linear(features.position_size + features.secrets_size, width)
        self.second = _Linear(width, width // 2)
        self.value = nn.Linear(width // 2, 1)

    def start_from(self, weights: dict[str, Array], features: Features) -> None:
        """Take the weights of a critic that reads `features`."""
        tensors = {name: torch.tensor(weight) for name, weight in weights.items()}
        position, secrets = tensors["first.weight"].tensor_split([features.position_size], 1)
        position = _rearranged(position, features.position_names, self._features.position_names)
        self.load_state_dict(tensors | {"first.weight": torch.cat((position, secrets), 1)})

    def forward(self, decisions: Decisions) -> Scores:
        inputs = torch.cat((decisions.each["position"], decisions.each["secrets"]), 1)
        hidden = self.second(self.first(_padded(inputs, self._dtype)).relu_()).relu_()
        return Scores(values=self.value(hidden.float())[: len(inputs), 0])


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
