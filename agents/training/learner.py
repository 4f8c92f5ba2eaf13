"""The networks of a run, and how their gradients move them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor, nn

from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array
from mexitrain_env.features.registry import FEATURES
from mexitrain_env.observations.observer import Observer

from ..formats.policy_file import PolicyFile
from ..players.modules.agent import TorchAgent, ready_to_play
from ..players.modules.files import load_weights
from ..players.policy import Policy
from ..system.cores import usable_cores
from .decisions import Decisions
from .folder import TrainingError
from .isolation import OwnGenerator
from .networks import Critic, PolicyNetwork
from .ranks import Ranks, pick_device
from .rollout import Recorder, Rollout
from .settings import Settings
from .soap import Soap
from .user_code import UserCode
from .user_networks import UserNetwork, make_module

_DECISIONS_A_THREAD = 256  # in a minibatch; with fewer, the threads mostly wait for the GIL
_EPISODES_A_THREAD = 32
_CACHED_ROWS = 1024  # few enough that the critic's layers stay in the processor's cache

_Result = TypeVar("_Result")


class Learner:
    """A policy, a critic unless the policy has a value head, and their optimisers."""

    def __init__(self, settings: Settings, ranks: Ranks, code: UserCode) -> None:
        self._settings, self._ranks = settings, ranks
        self._device = pick_device(settings.device)
        cores = settings.threads or usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        most = settings.minibatch // _DECISIONS_A_THREAD, settings.episodes // _EPISODES_A_THREAD
        self.threads = max(1, min(cores, *most))
        self._pool = ThreadPoolExecutor(max(1, self.threads - 1), "mexitrain")
        self._dtype = getattr(torch, settings.precision)
        with OwnGenerator(settings.seed), torch.enable_grad():
            copies: dict[int, Any] = {}
            self.policy: Any = self._make_policy(code, copies)
            self.critic: Any = self._make_critic(code, copies if code.shares_layers else {})
        self.modules: dict[str, nn.Module] = {}
        self._optimisers: dict[str, Soap] = {}
        self._parameters: list[Tensor] = []
        self._parts: list[Any] = [part for part in (self.policy, self.critic) if part is not None]
        for name, part in zip(("policy", "critic"), self._parts, strict=False):
            self.modules[name] = part.to(self._device)
            # Layers that the two share get both gradients, and the policy's optimiser.
            shared = set(self._parameters if code.shares_layers else ())
            options = settings.step_limit, settings.optimiser == "soap", shared
            self._optimisers[name] = Soap(self.modules[name], *options)
            self._parameters += self._optimisers[name].parameters.values()

    def _make_policy(self, code: UserCode, copies: dict[int, Any]) -> PolicyNetwork | UserNetwork:
        settings = self._settings
        if settings.network:
            return UserNetwork(make_module(code.network, copies), settings)
        widths = settings.context_width, settings.first_width, settings.second_width
        return PolicyNetwork(FEATURES[settings.features], *widths, self._dtype)

    def _make_critic(self, code: UserCode, copies: dict[int, Any]) -> Critic | UserNetwork | None:
        settings = self._settings
        if not getattr(self.policy, "has_value", False):
            if settings.critic:
                return UserNetwork(make_module(code.critic, copies), settings, is_critic=True)
            return Critic(FEATURES[settings.features], settings.critic_width, self._dtype)
        if settings.critic or settings.critic_warmup:
            raise InputError(
                f"{self.policy.name} returns values too, so it takes no critic or critic_warmup"
            )
        return None

    def new_recorder(self) -> Recorder:
        """A recorder of all that the networks read."""
        settings, parts = self._settings, self._parts
        kinds = [kind for part in parts for kind in getattr(part, "kinds", ["moves"])]
        hidden = {"secrets"} if isinstance(self.critic, Critic) else set()
        hidden |= {"state" for part in parts if getattr(part, "reads_state", False)}
        observer = Observer(settings.rule_sets[0], kinds, settings.features)
        return Recorder(observer, hidden, settings.position_share)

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
        weights, settings = weights or self.weights(), self._settings
        if settings.network:
            module = ready_to_play(self.policy.module)
            load_weights(module, weights)
            return TorchAgent(module, self.policy.inputs)
        return Policy(PolicyFile(weights, {"features": settings.features}, sha256=""))

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def decisions(self, rollout: Rollout) -> Decisions:
        each = {name: self.tensor(array) for name, array in rollout.each.items()}
        per_move = {name: self.tensor(array) for name, array in rollout.per_move.items()}
        return Decisions.of(each, per_move, self.tensor(rollout.counts))

    @torch.no_grad()
    def score(self, rollout: Rollout) -> Array:
        """A logit for each legal move."""
        return self.policy(self.decisions(rollout))[0].cpu().numpy()

    @torch.no_grad()
    def values(self, decisions: Decisions) -> Array:
        values = [
            self.policy(part)[1] if self.critic is None else self.critic(part)
            for part in decisions.split(_CACHED_ROWS)
        ]
        return torch.cat(values).cpu().numpy() if values else np.zeros(0, np.float32)

    def forward(self, decisions: Decisions) -> tuple[Tensor, Tensor]:
        """The logits and the values."""
        logits, values = self.policy(decisions)
        return logits, values if self.critic is None else self.critic(decisions)

    def extra_losses(self, decisions: Decisions, rng: np.random.Generator) -> dict[str, Tensor]:
        """Those that a user's networks define, by name. Each is a mean over the decisions."""
        losses: dict[str, Any] = {}
        for network in (part for part in self._parts if getattr(part, "extra_loss", None)):
            with OwnGenerator(int(rng.integers(2**63))):
                for name, loss in network.extra_losses(decisions).items():
                    losses[name] = losses.get(name, 0) + loss
        return losses

    def gradients(self, loss: Tensor) -> list[Tensor]:
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        return [gradient.to_dense() for gradient in gradients]

    def step(self, shares: Sequence[list[Tensor]], progress: float) -> None:
        """Add up the threads' gradients, average them over the ranks, and follow them."""
        settings = self._settings
        shares = shares or [[torch.zeros_like(parameter) for parameter in self._parameters]]
        gradients = [sum(others, first) for first, *others in zip(*shares, strict=True)]
        self._ranks.average(gradients)
        _require_finite(gradients)
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient
        rates = {"critic": settings.critic_learning_rate} if self.critic is not None else {}
        if progress >= settings.critic_warmup:
            rates["policy"] = settings.learning_rate
        moves: dict[Tensor, Callable[[], None]] = {}
        for name, rate in rates.items():
            moves |= self._optimisers[name].moves(rate * (1 - progress), settings.weight_decay)
        # The threads take them one by one, largest first, and so finish together.
        waiting = iter([moves[each] for each in sorted(moves, key=Tensor.numel, reverse=True)])

        def follow(_: int) -> None:
            for move in waiting:
                move()

        self.in_threads(follow, range(self.threads))

    def agree(self) -> None:
        """Machines may round differently; this keeps the ranks from drifting apart."""
        self._ranks.copy_from_leader(self._parameters)
        _require_finite(self._parameters)

    def in_threads(self, work: Callable[..., _Result], *arguments: Sequence[Any]) -> list[_Result]:
        """Like `map`, with a call for each thread."""

        def call(own: tuple[Any, ...]) -> _Result:
            # Both settings are a thread's own. Without the flush, the tiny gradients of unlikely
            # moves slow every matrix product.
            if torch.get_num_threads() > 1:
                torch.set_num_threads(1)
            torch.set_flush_denormal(True)
            try:
                return work(*own)
            finally:
                torch.set_flush_denormal(False)

        first, *rest = zip(*arguments, strict=True)
        others = [self._pool.submit(call, own) for own in rest]
        try:
            result = call(first)
        finally:
            wait(others)
        return [result, *(other.result() for other in others)]


def pick_precision(settings: Settings) -> str:
    """For "auto", bfloat16 where it gains: in the stock networks, on a processor made for it."""
    if settings.precision != "auto":
        return settings.precision
    is_stock_on_cpu = settings.device == "cpu" and not (settings.network or settings.critic)
    # Asked first, since LLVM cannot list the features of some other processors.
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    gains = is_stock_on_cpu and has_avx512 and get_host_cpu_features().get("avx512bf16")
    return "bfloat16" if gains else "float32"


@torch.no_grad()
def _require_finite(tensors: list[Tensor]) -> None:
    if not torch.stack([tensor.square().sum() for tensor in tensors]).isfinite().all():
        raise TrainingError("the loss is not finite (a lower learning_rate may help)")
