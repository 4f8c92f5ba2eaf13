"""The networks of a run, and how a loss moves them."""

import torch
from torch import Tensor

from mexitrain_env._internal import Array

from .folder import TrainingError
from .networks import Critic, PolicyNetwork
from .ranks import Ranks, pick_device
from .settings import Settings
from .soap import Soap


class Learner:
    """The two networks and their optimisers."""

    def __init__(self, settings: Settings, ranks: Ranks) -> None:
        self._settings, self._ranks = settings, ranks
        self._device = pick_device(settings.device)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            widths = settings.context_width, settings.first_width, settings.second_width
            self.policy = PolicyNetwork(*widths).to(self._device)
            self.critic = Critic(settings.critic_width).to(self._device)
        self._parameters: list[Tensor] = [*self.policy.parameters(), *self.critic.parameters()]
        self._policy_optimiser = Soap(self.policy, settings.step_limit)
        self._critic_optimiser = Soap(self.critic, settings.step_limit)

    def tensors(self) -> dict[str, Tensor]:
        """All that changes as it learns. Writing to these tensors changes the learner."""
        parts = {
            "policy": self.policy.state_dict(),
            "critic": self.critic.state_dict(),
            "policy_optimiser": self._policy_optimiser.state,
            "critic_optimiser": self._critic_optimiser.state,
        }
        return {f"{part}.{name}": t for part in parts for name, t in parts[part].items()}

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    @torch.no_grad()
    def score(self, positions: Array, moves: Array, counts: Array) -> Array:
        owners = torch.repeat_interleave(self.tensor(counts))
        return self.policy(self.tensor(positions), self.tensor(moves), owners).cpu().numpy()

    def step(self, loss: Tensor, progress: float) -> None:
        settings = self._settings
        gradients = list(torch.autograd.grad(loss, self._parameters))
        self._ranks.average(gradients)
        _require_finite(gradients)
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient
        decay, remaining = settings.weight_decay, 1 - progress
        self._critic_optimiser.step(settings.critic_learning_rate * remaining, decay)
        if progress >= settings.critic_warmup:
            self._policy_optimiser.step(settings.learning_rate * remaining, decay)

    def agree(self) -> None:
        """Machines may round differently; this keeps the ranks from drifting apart."""
        self._ranks.copy_from_first(self._parameters)
        _require_finite(self._parameters)


@torch.no_grad()
def _require_finite(tensors: list[Tensor]) -> None:
    if not torch.stack([tensor.square().sum() for tensor in tensors]).isfinite().all():
        raise TrainingError("the loss is not finite (a lower learning_rate may help)")
