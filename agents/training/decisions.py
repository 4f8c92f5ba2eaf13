"""Decisions as tensors, with their legal moves packed end to end instead of padded."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import torch
from torch import Tensor

_NOTHING = torch.zeros(0)


class Scores(NamedTuple):
    """A network's output. A critic has no logits, and a policy need not have values."""

    logits: Tensor = _NOTHING  # for each move
    values: Tensor = _NOTHING  # for each decision


class Decisions(NamedTuple):
    each: dict[str, Tensor]  # a row for each decision
    per_move: dict[str, Tensor]  # `counts[i]` rows for decision `i`
    counts: Tensor
    starts: Tensor  # each decision's first move
    owners: Tensor  # each move's decision

    @classmethod
    def of(cls, each: dict[str, Tensor], per_move: dict[str, Tensor], counts: Tensor) -> Self:
        return cls(
            each, per_move, counts, counts.cumsum(0) - counts, torch.repeat_interleave(counts)
        )

    def select(self, chosen: Tensor) -> Self:
        counts = self.counts.index_select(0, chosen)
        starts = counts.cumsum(0) - counts
        owners = torch.repeat_interleave(counts)
        rows = (self.starts.index_select(0, chosen) - starts).index_select(0, owners)
        rows += torch.arange(len(rows), device=rows.device)
        each = {name: rows_of(tensor, chosen) for name, tensor in self.each.items()}
        per_move = {name: rows_of(tensor, rows) for name, tensor in self.per_move.items()}
        return type(self)(each, per_move, counts, starts, owners)

    def split(self, size: int) -> Iterator[Self]:
        for first in range(0, len(self.counts), size):
            counts = self.counts[first : first + size]
            start = int(self.starts[first])
            end = start + int(counts.sum())
            each = {name: tensor[first : first + size] for name, tensor in self.each.items()}
            yield self.of(each, {name: t[start:end] for name, t in self.per_move.items()}, counts)


def rows_of(inputs: Tensor, rows: Tensor) -> Tensor:
    """`inputs[rows]`. On the CPU, NumPy copies them several times faster than torch."""
    if not inputs.is_cpu:
        return inputs.index_select(0, rows)
    out = inputs.new_empty(len(rows), *inputs.shape[1:])  # aligned, which can affect the rounding
    inputs.numpy().take(rows.numpy(), 0, out.numpy(), "clip")
    return out
