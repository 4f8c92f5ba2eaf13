"""One PPO update: a single pass over fresh rounds."""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from mexitrain_env._engine.state import Array

from .folder import TrainingError
from .networks import Critic, PolicyNetwork, log_softmax
from .ranks import Ranks, pick_device
from .rollout import Rollout, advantages
from .settings import Settings
from .soap import Soap

_CACHED_ROWS = 1024  # few enough that the critic's layers stay in the processor's cache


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

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    @torch.no_grad()
    def score(self, positions: Array, moves: Array, counts: Array) -> Array:
        owners = torch.repeat_interleave(self._tensor(counts))
        return self.policy(self._tensor(positions), self._tensor(moves), owners).cpu().numpy()

    def update(
        self, rollout: Rollout, progress: float, rng: np.random.Generator
    ) -> tuple[int, dict[str, float]]:
        """Learn from `rollout`. Return the number of decisions over all ranks, and the metrics."""
        settings, ranks = self._settings, self._ranks
        positions, secrets = self._tensor(rollout.positions), self._tensor(rollout.secrets)
        moves, counts = self._tensor(rollout.moves), self._tensor(rollout.counts)
        choices, old_log_probs = self._tensor(rollout.choices), self._tensor(rollout.log_probs)
        first_moves = counts.cumsum(0) - counts

        with torch.no_grad():
            parts = zip(positions.split(_CACHED_ROWS), secrets.split(_CACHED_ROWS), strict=True)
            values = torch.cat([self.critic(*part) for part in parts]).cpu().numpy()
        returns = self._tensor(values + advantages(rollout, values, settings.critic_lambda))
        raw = advantages(rollout, values, settings.gae_lambda)
        decisions, total, squares = ranks.total(len(raw), raw.sum(), np.square(raw).sum())
        if not decisions:
            return 0, {}
        mean = total / decisions
        spread = max(squares / decisions - mean**2, 1e-12) ** 0.5
        advantage = self._tensor((raw - mean) / spread)

        entropy_weight = settings.entropy + (settings.final_entropy - settings.entropy) * progress
        # Every rank takes the same number of steps, however many decisions it holds.
        minibatches = max(1, round(decisions / ranks.count / settings.minibatch))
        mean_size = decisions / ranks.count / minibatches
        sums: dict[str, Tensor | float] = defaultdict(float)
        for batch in self._tensor(rng.permutation(len(raw))).tensor_split(minibatches):
            sizes = counts[batch]
            owners = torch.repeat_interleave(sizes)
            starts = sizes.cumsum(0) - sizes
            rows = (first_moves[batch] - starts)[owners] + torch.arange(
                len(owners), device=self._device
            )
            position = positions.index_select(0, batch)

            logits = self.policy(position, moves.index_select(0, rows), owners)
            log_probs = log_softmax(logits, owners, len(batch))
            log_ratio = log_probs.index_select(0, starts + choices[batch]) - old_log_probs[batch]
            ratio = log_ratio.exp()
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            policy_loss = -torch.min(ratio * advantage[batch], clipped * advantage[batch]).sum()
            entropy = -(log_probs.exp() * log_probs).sum()
            value = self.critic(position, secrets.index_select(0, batch))
            value_loss = (value - returns[batch]).square().sum() / 2
            self._step((policy_loss - entropy_weight * entropy + value_loss) / mean_size, progress)

            sums["policy_loss"] += policy_loss.detach()
            sums["value_loss"] += value_loss.detach()
            sums["entropy"] += entropy.detach()
            sums["approx_kl"] += (ratio - 1 - log_ratio).detach().sum()
            sums["clipfrac"] += (clipped != ratio).sum()

        # Machines may round differently; this keeps them from drifting apart.
        ranks.copy_from_first(self._parameters)
        _require_finite(self._parameters)
        metrics = {f"losses/{name}": float(sums[name]) / max(len(raw), 1) for name in sums}
        outcomes = rollout.rewards[rollout.players]
        if len(outcomes) and outcomes.var():
            explained = 1 - (outcomes - values).var() / outcomes.var()
            metrics["losses/explained_variance"] = float(explained)
        metrics["charts/learning_rate"] = settings.learning_rate * (1 - progress)
        return int(decisions), metrics

    def _step(self, loss: Tensor, progress: float) -> None:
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


@torch.no_grad()
def _require_finite(tensors: list[Tensor]) -> None:
    if not torch.stack([tensor.square().sum() for tensor in tensors]).isfinite().all():
        raise TrainingError("the loss is not finite (a lower learning_rate may help)")
