"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each matrix's gradient statistics.

The features are strongly correlated, which starves plain Adam of the small differences between
moves. At these sizes the rotations cost far less than the forward pass.
"""

import functools
from collections.abc import Callable, Set

import torch
from torch import Tensor, nn

_SIDES = "left", "right"
_MOMENTUM = 0.9
_MEMORY = 0.99
_STEPS_BETWEEN_BASES = 20
_WIDEST_BASIS = 1024  # a basis costs the cube of its side, so a wider side goes without


class Soap:
    """All its state is in `state`, as named tensors that a snapshot can hold.

    A side of a weight with no basis gets plain Adam: so does everything unless `rotate`.
    """

    def __init__(
        self,
        module: nn.Module,
        step_limit: float,
        rotate: bool = True,
        leave: Set[Tensor] = frozenset(),
    ) -> None:
        """It moves the module's parameters, but for those in `leave`."""
        self._step_limit = step_limit
        self.parameters = {
            name: p for name, p in module.named_parameters() if p.requires_grad and p not in leave
        }
        self.state = {"steps": torch.zeros((), dtype=torch.int64)}
        # An embedding's rows are looked up one by one, so one's step must not move the others.
        embeddings = [
            m.weight for m in module.modules() if isinstance(m, nn.Embedding | nn.EmbeddingBag)
        ]
        for name, parameter in self.parameters.items():
            weight = _as_matrix(parameter)
            self.state[f"{name}.mean"] = torch.zeros_like(weight)
            self.state[f"{name}.square"] = torch.zeros_like(weight)
            first = int(any(parameter is each for each in embeddings))
            axes = range(first, 2) if rotate and _is_matrix(weight) else ()
            for axis in axes:
                if (size := weight.shape[axis]) <= _WIDEST_BASIS:
                    side = f"{name}.{_SIDES[axis]}"
                    self.state[side] = weight.new_zeros(size, size)
                    self.state[f"{side}_basis"] = torch.eye(size, device=weight.device)

    def step(self, learning_rate: float, weight_decay: float) -> None:
        for move in self.moves(learning_rate, weight_decay).values():
            move()

    def moves(self, learning_rate: float, weight_decay: float) -> dict[Tensor, Callable[[], None]]:
        """One step, as a call for each parameter, so that threads can share them."""
        steps = int(self.state["steps"].add_(1))
        return {
            parameter: functools.partial(self._move, name, steps, learning_rate, weight_decay)
            for name, parameter in self.parameters.items()
        }

    @torch.no_grad()
    def _move(self, name: str, steps: int, learning_rate: float, weight_decay: float) -> None:
        parameter = self.parameters[name]
        assert parameter.grad is not None
        gradient = _as_matrix(parameter.grad)
        mean = self.state[f"{name}.mean"].lerp_(gradient, 1 - _MOMENTUM)
        bases = {
            axis: self._track_basis(name, axis, gradient, steps)
            for axis, side in enumerate(_SIDES)
            if f"{name}.{side}" in self.state
        }
        if 0 in bases:
            gradient, mean = bases[0].T @ gradient, bases[0].T @ mean
        if 1 in bases:
            gradient, mean = gradient @ bases[1], mean @ bases[1]
        change = self._normalise(name, gradient, mean, steps)
        if 0 in bases:
            change = bases[0] @ change
        if 1 in bases:
            change = change @ bases[1].T
        if weight_decay and _is_matrix(change):
            change.add_(_as_matrix(parameter), alpha=weight_decay)
        if 1 in bases:
            # Rounding in the rotations must not move the weights of inputs that stay at 0.
            change *= self.state[f"{name}.right"].diagonal() > 0
        parameter.sub_(change.view_as(parameter), alpha=learning_rate)

    def _normalise(self, name: str, gradient: Tensor, mean: Tensor, steps: int) -> Tensor:
        """Adam's step."""
        square = self.state[f"{name}.square"].lerp_(gradient.square(), 1 - _MEMORY)
        spread = (square / (1 - _MEMORY**steps)).sqrt_().add_(1e-8)
        step = mean / spread / (1 - _MOMENTUM**steps)
        # Adam's own steps stay below 2.4. After a change of basis, `square` may know nothing of
        # a direction, and the step can be thousands.
        return step.clamp_(-self._step_limit, self._step_limit)

    def _track_basis(self, name: str, axis: int, gradient: Tensor, steps: int) -> Tensor:
        side = f"{name}.{_SIDES[axis]}"
        rows = gradient.T if axis else gradient
        moments = self.state[side].addmm_(rows, rows.T, beta=_MEMORY, alpha=1 - _MEMORY)
        basis = self.state[f"{side}_basis"]
        square = self.state[f"{name}.square"]
        if steps < _STEPS_BETWEEN_BASES // 2 or steps % _STEPS_BETWEEN_BASES == 0:
            # One power iteration, with the strongest directions first.
            stretched = moments @ basis
            order = (basis * stretched).sum(0).argsort(descending=True, stable=True)
            square.copy_(square.index_select(axis, order))
            basis.copy_(torch.linalg.qr(stretched[:, order]).Q)
        return basis


def _as_matrix(weight: Tensor) -> Tensor:
    return weight.flatten(1) if weight.dim() > 2 else weight


def _is_matrix(parameter: Tensor) -> bool:
    return parameter.dim() == 2 and min(parameter.shape) > 1
