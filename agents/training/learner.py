"""The networks of a run and their optimisers, as `ppo.py` calls on them."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor, nn

from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array
from mexitrain_env.features.registry import FEATURES
from mexitrain_env.observations.observer import Observer

from ..formats.policy_file import PolicyFile
from ..players.modules.agent import TorchAgent
from ..players.modules.copies import ready_to_play
from ..players.modules.files import load_weights
from ..players.policy import Policy
from .decisions import Decisions
from .errors import TrainingError
from .isolation import seeded
from .networks import Critic, PolicyNetwork
from .ranks import Ranks, pick_device
from .rollout import Recorder, Rollout
from .settings import Settings
from .soap import Soap
from .threads import Threads
from .user_code import UserCode
from .user_networks import Copies, UserNetwork, make_module

_CACHED_ROWS = 1024  # few enough that the critic's layers stay in the processor's cache


class Learner:
    """A policy, a critic unless the policy has a value head, and their optimisers."""

    def __init__(
        self, settings: Settings, ranks: Ranks, code: UserCode, chickenfoot_widths: Sequence[int]
    ) -> None:
        """With `chickenfoot_widths`, the stock policy has a second network for those rules."""
        self._settings = settings
        self._ranks = ranks
        self._device = pick_device(settings.device)
        self.threads = Threads(settings)
        self.precision = pick_precision(settings)
        with seeded(settings.seed, self._device), torch.enable_grad():
            copies: Copies = {}
            self.policy = self._make_policy(code, copies)
            self.critic = self._make_critic(code, copies if code.shares_layers else {})
            if chickenfoot_widths and isinstance(self.policy, PolicyNetwork):
                self.policy.add_chickenfoot(chickenfoot_widths, settings.rule_sets)
        self._own = [part for part in (self.policy, self.critic) if isinstance(part, UserNetwork)]
        self.modules: dict[str, nn.Module] = {"policy": self.policy.to(self._device)}
        if self.critic is not None:
            self.modules["critic"] = self.critic.to(self._device)
        self._optimisers: dict[str, Soap] = {}
        self._parameters: list[Tensor] = []
        for name, module in self.modules.items():
            # Layers that the two share get both gradients, and the policy's optimiser.
            shared = set(self._parameters if code.shares_layers else ())
            optimiser = Soap(module, settings.step_limit, settings.optimiser == "soap", shared)
            self._optimisers[name] = optimiser
            self._parameters += optimiser.parameters.values()

    def _make_policy(self, code: UserCode, copies: Copies) -> PolicyNetwork | UserNetwork:
        settings = self._settings
        if settings.network:
            return UserNetwork(make_module(code.network_for(settings), copies), settings)
        widths = settings.context_width, settings.first_width, settings.second_width
        return PolicyNetwork(FEATURES[settings.features], widths, getattr(torch, self.precision))

    def _make_critic(self, code: UserCode, copies: Copies) -> Critic | UserNetwork | None:
        settings = self._settings
        if isinstance(self.policy, UserNetwork) and self.policy.has_value:
            if settings.critic or settings.critic_warmup:
                raise InputError(
                    f"{self.policy.name} returns values too, so it takes no critic or critic_warmup"
                )
            return None
        if settings.critic:
            module = make_module(code.critic_for(settings), copies)
            return UserNetwork(module, settings, is_critic=True)
        dtype = getattr(torch, self.precision)
        return Critic(FEATURES[settings.features], settings.critic_width, dtype)

    @property
    def policy_has_learned(self) -> bool:
        return bool(self._optimisers["policy"].state["steps"])

    def new_recorder(self) -> Recorder:
        """A recorder of all that the networks read."""
        settings = self._settings
        kinds = [kind for network in self._own for kind in network.inputs.kinds]
        has_stock_critic = isinstance(self.critic, Critic)
        if has_stock_critic or isinstance(self.policy, PolicyNetwork):
            kinds.append("moves")
        return Recorder(
            [Observer(rules, kinds, settings.features) for rules in settings.rule_sets],
            with_secrets=has_stock_critic,
            with_state=any(network.reads_state for network in self._own),
            position_share=settings.position_share,
        )

    def tensors(self) -> dict[str, Tensor]:
        """All that changes as it learns. Writing to these tensors changes the learner."""
        parts = {name: module.state_dict() for name, module in self.modules.items()}
        parts |= {f"{name}_optimiser": each.state for name, each in self._optimisers.items()}
        return {f"{part}.{name}": t for part in parts for name, t in parts[part].items()}

    def weights(self, part: str = "policy") -> dict[str, Array]:
        """A copy of the policy's, or the critic's."""
        return {name: t.cpu().numpy().copy() for name, t in self.modules[part].state_dict().items()}

    def agent(self, weights: dict[str, Array] | None = None) -> Policy | TorchAgent:
        """The policy ready to play: as it stands, or with these weights."""
        weights = weights or self.weights()
        if isinstance(self.policy, PolicyNetwork):
            return Policy(PolicyFile(weights, {"features": self._settings.features}, sha256=""))
        module = ready_to_play(self.policy.module)
        load_weights(module, weights)
        return TorchAgent(module, self.policy.inputs)

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def decisions(self, rollout: Rollout) -> Decisions:
        each = {name: self.tensor(array) for name, array in rollout.each.items()}
        per_move = {name: self.tensor(array) for name, array in rollout.per_move.items()}
        return Decisions.of(each, per_move, self.tensor(rollout.counts))

    @torch.no_grad()
    def logits(self, rollout: Rollout) -> Array:
        """One for each legal move."""
        return self.policy(self.decisions(rollout)).logits.cpu().numpy()

    @torch.no_grad()
    def values(self, decisions: Decisions) -> Array:
        """One for each decision."""
        critic = self.policy if self.critic is None else self.critic
        values = [critic(part).values for part in decisions.split(_CACHED_ROWS)]
        return torch.cat(values).cpu().numpy() if values else np.zeros(0, np.float32)

    def forward(self, decisions: Decisions) -> tuple[Tensor, Tensor]:
        """The logits and the values, with gradients."""
        logits, values = self.policy(decisions)
        return logits, values if self.critic is None else self.critic(decisions).values

    def extra_losses(self, decisions: Decisions, rng: np.random.Generator) -> dict[str, Tensor]:
        """Those that a user's networks define, by name. Each is a mean over the decisions."""
        losses: dict[str, Tensor] = {}
        for network in self._own:
            if network.extra_loss:
                with seeded(int(rng.integers(2**63)), self._device):
                    for name, loss in network.extra_losses(decisions).items():
                        losses[name] = losses.get(name, 0) + loss
        return losses

    def gradients(self, loss: Tensor) -> list[Tensor]:
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        return [gradient.to_dense() for gradient in gradients]

    def no_gradients(self) -> list[Tensor]:
        return [torch.zeros_like(parameter) for parameter in self._parameters]

    def descend(
        self, shares: Sequence[list[Tensor]], policy_rate: float | None, critic_rate: float
    ) -> None:
        """The optimisers' step, on the sum of the threads' gradients and the mean of the ranks'.

        With no `policy_rate`, the policy and its optimiser stay as they are.
        """
        gradients = [sum(others, first) for first, *others in zip(*shares, strict=True)]
        self._ranks.average(gradients)
        _require_finite(gradients)
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient
        moves: dict[Tensor, Callable[[], None]] = {}
        for name, rate in ("critic", critic_rate), ("policy", policy_rate):
            if rate is not None and name in self._optimisers:
                moves |= self._optimisers[name].moves(rate, self._settings.weight_decay)
        # The threads take them one by one, largest first, and so finish together.
        waiting = iter([moves[each] for each in sorted(moves, key=Tensor.numel, reverse=True)])

        def follow(_: int) -> None:
            for move in waiting:
                move()

        self.threads.map(follow, range(self.threads.count))

    def agree(self) -> None:
        """Machines may round differently; this keeps the ranks from drifting apart."""
        self._ranks.copy_from_leader(self._parameters)
        _require_finite(self._parameters)


def pick_precision(settings: Settings) -> str:
    """For "auto", bfloat16 where it gains: in the stock networks, on a processor made for it."""
    if settings.precision != "auto":
        return settings.precision
    # Asked first, since LLVM cannot list the features of some other processors.
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    gains = settings.is_stock_on_cpu and has_avx512 and get_host_cpu_features().get("avx512bf16")
    return "bfloat16" if gains else "float32"


@torch.no_grad()
def _require_finite(tensors: list[Tensor]) -> None:
    if not torch.stack([tensor.square().sum() for tensor in tensors]).isfinite().all():
        raise TrainingError("the loss is not finite (a lower learning_rate may help)")
