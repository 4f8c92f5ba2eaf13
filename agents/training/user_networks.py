"""A user's own network or critic: checked, and fed padded observations as `BatchEnv` gives them."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import torch
from torch import Tensor, nn

from mexitrain_env import InputError, Rules
from mexitrain_env.compiler.records import Array
from mexitrain_env.features.registry import Features
from mexitrain_env.inputs.errors import blame, quote
from mexitrain_env.observations.parts import read_kinds

from ..formats.text import describe_error, warn
from ..players.modules.checks import (
    check_games_apart,
    check_shapes,
    form_of,
    has_shape,
    split_output,
    with_trim,
)
from ..players.modules.copies import copy_of
from ..players.modules.inputs import Inputs
from .decisions import Decisions, Scores, rows_of
from .metrics import COLUMNS
from .settings import Settings

# Decisions are padded only to the widest in their group, as most have two or three legal moves.
_GROUP_WIDTHS = 2, 4, 8
_FEWEST_TO_GROUP = 128

Copies: TypeAlias = dict[int, object]  # what stands for each object that is copied, by its id
_Observations: TypeAlias = dict[str, Tensor]
_Result = TypeVar("_Result")


class UserNetwork:
    """Calls `module` on `Decisions`. A critic is also given "state", and returns only values."""

    def __init__(self, module: nn.Module, settings: Settings, is_critic: bool = False) -> None:
        self.module = module
        self.name = type(module).__name__
        self._is_critic = is_critic
        self._in_bfloat16 = settings.precision == "bfloat16"
        method = getattr(module, "extra_loss", None)  # or perhaps a figure that it keeps
        self.extra_loss: Callable[..., Any] | None = method if callable(method) else None
        self.reads_state = is_critic or self.extra_loss is not None
        with blame(self.name):
            kinds = _kinds_of(module, settings.features)
        first, *others = settings.rule_sets
        inputs = Inputs(kinds, settings.features, first, settings.knows_matches, state=is_critic)
        self._names = inputs.names
        logits, values = check_shapes(module, inputs)
        learned = values if is_critic else logits
        if learned is None or not learned.requires_grad:
            raise InputError(f"{self.name} cannot learn: its output has no gradient")
        self.has_value = values is not None
        self._check_extra_loss(inputs)
        if any(map(nn.parameter.is_lazy, module.parameters())):
            raise InputError(f"{self.name} has a lazy layer that it never calls; remove it")
        self.inputs = with_trim(module, inputs)
        self._check_finite()
        if not is_critic:
            check_games_apart(module, self.inputs)
            vars(module)["knows_matches"] = settings.knows_matches  # for when it plays by itself
        for rules in others:
            self._check_table(rules)

    def to(self, device: torch.device) -> nn.Module:
        for layer in self.module.modules():
            if isinstance(layer, nn.RNNBase) and device.type == "cuda":
                # cuDNN finds gradients only in training mode, which differs only by its dropout.
                layer.train().dropout = 0.0
        return self.module.to(device)

    def start_from(self, weights: dict[str, Array], features: Features) -> None:
        """Take another run's weights. Layers that it did not have keep their own."""
        ours = self.module.state_dict()
        for name, weight in weights.items():
            if name not in ours or ours[name].shape != weight.shape:
                found = f"{[*ours[name].shape]}" if name in ours else "none"
                raise InputError(f"its {name} is {[*weight.shape]}, and {self.name} has {found}")
        if new := ours.keys() - weights.keys():
            warn(f"start_from has no {', '.join(sorted(new))}, which {self.name} begins anew")
        self.module.load_state_dict({k: torch.tensor(w) for k, w in weights.items()}, strict=False)

    def __call__(self, decisions: Decisions) -> Scores:
        counts = decisions.counts
        logits = counts.new_zeros(int(counts.sum()), dtype=torch.float32)
        values = counts.new_zeros(len(counts), dtype=torch.float32)
        for chosen in self._groups(counts):
            inputs, rows, legal = self._padded(decisions, chosen, self._names)
            scores, value = split_output(self._run(self.module, inputs), self._is_critic)
            if scores is not None:
                scores = scores.reshape(legal.shape)  # `squeeze()` also drops a batch of one
                logits = logits.index_put((rows[legal],), scores[legal].float())
            if value is not None:
                values = values.index_put((chosen,), value.reshape(-1).float())
        return Scores(logits, values)

    def extra_losses(self, decisions: Decisions) -> dict[str, Tensor]:
        """Only this call of a policy is shown "state"."""
        device = decisions.counts.device
        every = torch.arange(len(decisions.counts), device=device)
        inputs, _, _ = self._padded(decisions, every, self._names | {"state"})
        losses = self._run(self.extra_loss, inputs) if self.extra_loss else {}
        return {name: torch.as_tensor(x, device=device).float().sum() for name, x in losses.items()}

    def _run(self, method: Callable[[_Observations], _Result], inputs: _Observations) -> _Result:
        if not self._in_bfloat16:
            return method(inputs)
        # The cache of cast weights is shared by all threads, and knows nothing of a step.
        with torch.autocast(inputs["action_mask"].device.type, torch.bfloat16, cache_enabled=False):
            return method(inputs)

    def _groups(self, counts: Tensor) -> list[Tensor]:
        padding_costs = self.inputs.trim and not getattr(self.module, "skips_padding", False)
        if not padding_costs or len(counts) < _FEWEST_TO_GROUP:
            return [torch.arange(len(counts), device=counts.device)]
        groups = torch.bucketize(counts, counts.new_tensor(_GROUP_WIDTHS))
        return [(groups == group).nonzero()[:, 0] for group in groups.unique()]

    def _padded(
        self, decisions: Decisions, chosen: Tensor, names: set[str]
    ) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """The observations, and for each of their rows its packed move and whether it has one."""
        counts = decisions.counts[chosen, None]
        width = int(counts.max()) if self.inputs.trim else self.inputs.observer.actions
        columns = torch.arange(width, device=counts.device)
        legal = columns < counts
        rows = (decisions.starts[chosen, None] + columns) * legal
        padded = {"action_mask": legal.to(torch.int8)}
        for name in names & decisions.each.keys():
            padded[name] = rows_of(decisions.each[name], chosen)
        for name in names & decisions.per_move.keys():
            moves = rows_of(decisions.per_move[name], rows.reshape(-1))
            padded[name] = moves.mul_(legal.reshape(-1, 1)).reshape(*rows.shape, -1)
        return {name: padded[name] for name in sorted(padded)}, rows, legal

    def _check_extra_loss(self, inputs: Inputs) -> None:
        if self.extra_loss is None:
            return
        wanted = f"{self.name}.extra_loss must return a dict of names and single numbers"
        try:
            losses = self.extra_loss(dataclasses.replace(inputs, state=True).sample())
        except Exception as error:
            raise InputError(f"{wanted}, but it raised {describe_error(error)}") from error
        if not isinstance(losses, Mapping):
            raise InputError(f"{wanted}, not {form_of(losses)}")
        for name, loss in losses.items():
            if not (isinstance(name, str) and (has_shape(loss, (), (1,)) or type(loss) is float)):
                raise InputError(f"{wanted}, such as means, not {quote(name)}: {form_of(loss)}")
            if f"losses/{name}" in COLUMNS:
                raise InputError(f"{self.name}.extra_loss returns {name!r}, which is PPO's name")

    def _check_finite(self) -> None:
        """Refuse NaN now, since in training it would look like too high a learning rate."""
        inputs = self.inputs.sample(count=16, moves=0)
        legal = inputs["action_mask"] != 0
        logits, value = split_output(self.module(inputs), self._is_critic)
        total = torch.zeros(()) if logits is None else logits[legal].sum()
        total = total + (0 if value is None else value.sum())
        learning = [each for each in self.module.parameters() if each.requires_grad]
        gradients = torch.autograd.grad(total, learning, materialize_grads=True)
        if not all(each.to_dense().isfinite().all() for each in (total, *gradients)):
            raise InputError(
                f"{self.name} has an output or a gradient that is not finite at a round's first "
                "move; look for attention over the empty history, or a division by the padding"
            )

    def _check_table(self, rules: Rules) -> None:
        """Refuse further rules whose arrays the module cannot read."""
        inputs = dataclasses.replace(self.inputs, rules=rules)
        try:
            if not inputs.trim and inputs.observer.actions != self.inputs.observer.actions:
                raise InputError("it counts the rows that no move uses")
            check_shapes(self.module, inputs)
            self._check_extra_loss(inputs)
        except InputError as error:
            raise InputError(
                f"{self.name} reads arrays whose sizes differ between these rules; give rules that "
                f"agree in num_players and highest_double, or have it read any size ({error})"
            ) from error


def _kinds_of(module: nn.Module, features: str) -> tuple[str, ...]:
    """The observations that it says it reads."""
    kinds = read_kinds(getattr(module, "observation", "moves"))
    if "flat" in kinds:
        raise InputError("a network scores each legal move, so it cannot read 'flat'")
    named = getattr(module, "features", None)  # often a layer's name
    if isinstance(named, str) and named != features:
        raise InputError(
            f"it has features = {quote(named)}, but the run has {quote(features)}; "
            "give the run the same, in its `features` setting"
        )
    return kinds


def make_module(source: object, copies: Copies) -> nn.Module:
    """The module to train. An instance is copied, and layers that `copies` has seen stay shared."""
    try:
        module = source() if callable(source) and not isinstance(source, nn.Module) else source
        if isinstance(module, nn.Module):
            if module is source or any(id(each) in copies for each in module.parameters()):
                module = copy_of(module, copies)
            copies |= {id(each): each for each in module.parameters()}
    except Exception as error:
        raise InputError(f"cannot make {quote(source)}: {describe_error(error)}") from error
    if not isinstance(module, nn.Module):
        raise InputError(f"a network is a torch.nn.Module, not {quote(module)}")
    # PPO needs the same probabilities when it learns as when it played, so no dropout.
    return _uncompiled(module).cpu().float().eval()


def _uncompiled(module: nn.Module) -> nn.Module:
    """Without `torch.compile`'s wrappers, which rename the weights and recompile at each size."""
    module = getattr(module, "_orig_mod", module)
    for name, child in list(module.named_children()):
        if (plain := _uncompiled(child)) is not child:
            setattr(module, name, plain)
    return module
