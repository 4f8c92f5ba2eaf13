"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each matrix's gradient statistics.

The features are strongly correlated, which starves plain Adam of the small differences between
moves. At these sizes the rotations cost far less than the forward pass.
"""

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_MEMORY = 0.99
_STEPS_BETWEEN_BASES = 20


class Soap:
    """All its state is in `state`, as named tensors that a snapshot can hold."""

    def __init__(self, module: nn.Module, step_limit: float) -> None:
        self._step_limit = step_limit
        self._parameters = dict(module.named_parameters())
        self.state = {"steps": torch.zeros((), dtype=torch.int64)}
        for name, parameter in self._parameters.items():
            self.state[f"{name}.mean"] = torch.zeros_like(parameter)
            self.state[f"{name}.square"] = torch.zeros_like(parameter)
            if _is_matrix(parameter):
                for side, size in zip(("left", "right"), parameter.shape, strict=True):
                    self.state[f"{name}.{side}"] = parameter.new_zeros(size, size)
                    self.state[f"{name}.{side}_basis"] = torch.eye(size, device=parameter.device)

    @torch.no_grad()
    def step(self, learning_rate: float, weight_decay: float) -> None:
        steps = int(self.state["steps"].add_(1))
        for name, parameter in self._parameters.items():
            gradient = parameter.grad
            assert gradient is not None
            mean = self.state[f"{name}.mean"].lerp_(gradient, 1 - _MOMENTUM)
            if not _is_matrix(parameter):
                change = self._normalise(name, gradient, mean, steps)
            else:
                self._track_bases(name, gradient, steps)
                left, right = self.state[f"{name}.left_basis"], self.state[f"{name}.right_basis"]
                rotated = self._normalise(
                    name, left.T @ gradient @ right, left.T @ mean @ right, steps
                )
                change = (left @ rotated @ right.T).add_(parameter, alpha=weight_decay)
                # Rounding in the rotations must not move the weights of inputs that stay at 0.
                change *= self.state[f"{name}.right"].diagonal() > 0
            parameter.sub_(change, alpha=learning_rate)

    def _normalise(self, name: str, gradient: Tensor, mean: Tensor, steps: int) -> Tensor:
        """Adam's step."""
        square = self.state[f"{name}.square"].lerp_(gradient.square(), 1 - _MEMORY)
        spread = (square / (1 - _MEMORY**steps)).sqrt_().add_(1e-8)
        step = mean / spread / (1 - _MOMENTUM**steps)
        # Adam's own steps stay below 2.4. After a change of basis, `square` may know nothing of
        # a direction, and the step can be thousands.
        return step.clamp_(-self._step_limit, self._step_limit)

    def _track_bases(self, name: str, gradient: Tensor, steps: int) -> None:
        for axis, (side, rows) in enumerate((("left", gradient), ("right", gradient.T))):
            moments = self.state[f"{name}.{side}"]
            moments.addmm_(rows, rows.T, beta=_MEMORY, alpha=1 - _MEMORY)
            basis, square = self.state[f"{name}.{side}_basis"], self.state[f"{name}.square"]
            if steps < _STEPS_BETWEEN_BASES // 2 or steps % _STEPS_BETWEEN_BASES == 0:
                # One power iteration, with the strongest directions first.
                stretched = moments @ basis
                order = (basis * stretched).sum(0).argsort(descending=True, stable=True)
                square.copy_(square.index_select(axis, order))
                basis.copy_(torch.linalg.qr(stretched[:, order]).Q)


def _is_matrix(parameter: Tensor) -> bool:
    return parameter.dim() == 2 and min(parameter.shape) > 1
