"""A user's own network or critic: checked, and fed padded observations as `BatchEnv` gives them."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mexitrain_env import BatchEnv, InputError, Rules
from mexitrain_env._internal import Observer, blame, is_list, quote, read_kinds

from .._outside.faults import describe_error
from .decisions import Decisions

# Decisions are padded only to the widest in their group, as most have two or three legal moves.
_GROUP_WIDTHS = 2, 4, 8
_FEWEST_TO_GROUP = 128
_TRIAL_BATCH = 5  # unlike any other size, so that a misplaced axis shows


class UserNetwork:
    """Calls `module` on `Decisions`. A critic is also given "state", and returns only values."""

    def __init__(
        self, source: Any, rule_sets: Sequence[Rules], features: str, is_critic: bool = False
    ) -> None:
        self.module, self._is_critic, self.rules = _make(source), is_critic, rule_sets[0]
        self.name, self.features = type(self.module).__name__, features
        with blame(self.name):
            self.kinds = read_kinds(getattr(self.module, "observation", "moves"))
            if "flat" in self.kinds:
                raise InputError("a network scores each legal move, so it cannot read 'flat'")
            named = getattr(self.module, "features", None)  # often a layer's name
            if isinstance(named, str) and named != features:
                raise InputError(
                    f"it has features = {quote(named)}, but the run has {quote(features)}; "
                    "give the run the same, in its `features` setting"
                )
        self.observer = Observer(self.rules, self.kinds, features)
        self._names = {"seat", *self.observer.parts, *(["state"] if is_critic else [])}
        self.has_value = self._check_shapes()
        self.trim = self._ignores_padding()
        self._check_finite()
        if len({self._sizes(rules) for rules in rule_sets}) > 1:
            raise InputError(
                f"{self.name} reads arrays whose sizes differ between these rules; "
                "give rules that agree in num_players and highest_double"
            )

    def __call__(self, decisions: Decisions) -> Any:
        """The packed logits, and the values or None. A critic gives its values alone."""
        counts = decisions.counts
        logits = counts.new_zeros(int(counts.sum()), dtype=torch.float32)
        values = counts.new_zeros(len(counts), dtype=torch.float32)
        for chosen in self._groups(counts):
            width = int(counts[chosen].max()) if self.trim else self.observer.actions
            columns = torch.arange(width, device=counts.device)
            legal = columns < counts[chosen, None]
            rows = (decisions.starts[chosen, None] + columns) * legal
            output = self.module(self._padded(decisions, chosen, rows, legal))
            scores, value = self._split(output)
            if scores is not None:
                scores = scores.reshape(legal.shape)  # `squeeze()` also drops a batch of one
                logits = logits.index_put((rows[legal],), scores[legal].float())
            if value is not None:
                values = values.index_put((chosen,), value.reshape(-1).float())
        return values if self._is_critic else (logits, values if self.has_value else None)

    def _groups(self, counts: Tensor) -> list[Tensor]:
        if not self.trim or len(counts) < _FEWEST_TO_GROUP:
            return [torch.arange(len(counts), device=counts.device)]
        groups = torch.bucketize(counts, counts.new_tensor(_GROUP_WIDTHS))
        return [(groups == group).nonzero()[:, 0] for group in groups.unique()]

    def _padded(
        self, decisions: Decisions, chosen: Tensor, rows: Tensor, legal: Tensor
    ) -> dict[str, Tensor]:
        padded = {"action_mask": legal.to(torch.int8)}
        for name in self._names & decisions.each.keys():
            padded[name] = decisions.each[name].index_select(0, chosen)
        for name in self._names & decisions.per_move.keys():
            moves = decisions.per_move[name].index_select(0, rows.reshape(-1))
            padded[name] = moves.mul_(legal.reshape(-1, 1)).reshape(*rows.shape, -1)
        return {name: padded[name] for name in sorted(padded)}

    def _split(self, output: Any) -> tuple[Any, Any]:
        if self._is_critic:
            return None, output
        return tuple(output) if is_list(output) and len(output) == 2 else (output, None)

    def _check_shapes(self) -> bool:
        """Refuse a wrong output before anything is compiled. Return whether there is a value."""
        boxes = dict(self.observer.space()) | {"state": self.observer.state_space()}
        inputs = {
            name: torch.from_numpy(np.zeros((_TRIAL_BATCH, *box.shape), box.dtype))
            for name, box in boxes.items()
            if name in self._names or name == "action_mask"
        } | {"seat": torch.zeros(_TRIAL_BATCH, dtype=torch.int64)}
        inputs["action_mask"][:, :2] = 1
        given = ", ".join(f"{name} {_form(tensor)}" for name, tensor in inputs.items())
        batch, rows = inputs["action_mask"].shape
        wanted = f"values of shape [batch], here [{batch}]"
        if not self._is_critic:
            wanted = f"logits of shape [batch, rows], here [{batch}, {rows}], or (logits, values)"
        try:
            output = self.module(inputs)
        except Exception as error:
            raise InputError(
                f"{self.name} must turn a dict of {given} into {wanted}, "
                f"but it raised {describe_error(error)}"
            ) from error
        logits, value = self._split(output)
        fits = self._is_critic or _has_shape(logits, (batch, rows))
        if self._is_critic or value is not None:
            fits &= _has_shape(value, (batch,), (batch, 1))
        if not fits:
            raise InputError(f"{self.name} must return {wanted}, not {_form(output)}")
        if not (value if self._is_critic else logits).requires_grad:
            raise InputError(f"{self.name} cannot learn: its output has no gradient")
        if any(map(nn.parameter.is_lazy, self.module.parameters())):
            raise InputError(f"{self.name} has a lazy layer that it never calls; remove it")
        return value is not None

    @torch.no_grad()
    def _ignores_padding(self) -> bool:
        """Whether unused rows may be cut off. If they count, it is always given them all."""
        module = stirred(self.module)
        whole, cut = (self.sample(trim) for trim in (False, True))
        expected = self._split(module(dict(whole)))
        try:
            found = self._split(module(dict(cut)))
            legal = [inputs["action_mask"] != 0 for inputs in (whole, cut)]
            if expected[0] is not None:
                torch.testing.assert_close(found[0][legal[1]], expected[0][legal[0]], **CLOSE)
            torch.testing.assert_close(found[1], expected[1], **CLOSE)
        except Exception:
            return False
        return True

    def _check_finite(self) -> None:
        """Refuse NaN now, since in training it would look like too high a learning rate."""
        inputs = self.sample(self.trim, count=16, moves=0)
        legal = inputs["action_mask"] != 0
        logits, value = self._split(self.module(inputs))
        total: Any = 0 if logits is None else logits[legal].sum()
        total = total + (0 if value is None else value.sum())
        learning = [each for each in self.module.parameters() if each.requires_grad]
        gradients = torch.autograd.grad(total, learning, materialize_grads=True)
        if not all(each.to_dense().isfinite().all() for each in (total, *gradients)):
            raise InputError(
                f"{self.name} has an output or a gradient that is not finite at a round's first "
                "move; look for attention over the empty history, or a division by the padding"
            )

    def sample(self, trim: bool, count: int = _TRIAL_BATCH, moves: int = 6) -> dict[str, Tensor]:
        """Real observations, from this many moves into some rounds."""
        env = BatchEnv(
            count,
            rules=self.rules,
            observation=self.kinds,
            features=self.features,
            trim=trim,
            skip_forced=True,
        )
        seen = env.reset(seed=count)[0]
        for _ in range(moves):
            seen = env.step(np.zeros(count, int))[0]
        seen |= {"state": env.state()} if self._is_critic else {}
        return {name: torch.from_numpy(seen[name]) for name in sorted(seen)}

    def _sizes(self, rules: Rules) -> tuple[Any, ...]:
        observer = Observer(rules, self.kinds)
        state = observer.state_space().shape if self._is_critic else ()
        width = 0 if self.trim else observer.actions
        return state, width, *(part.shape for part in observer.parts.values())


CLOSE: dict[str, Any] = {"rtol": 1e-3, "atol": 1e-3}


def _make(source: Any) -> nn.Module:
    try:
        module = copy_of(source) if isinstance(source, nn.Module) else source()
    except Exception as error:
        raise InputError(f"cannot make {quote(source)}: {describe_error(error)}") from error
    if not isinstance(module, nn.Module):
        raise InputError(f"a network is a torch.nn.Module, not {quote(module)}")
    # PPO needs the same probabilities when it learns as when it played, so no dropout.
    return module.cpu().eval()


def copy_of(module: nn.Module) -> nn.Module:
    """A copy on the CPU. `deepcopy` alone refuses a result that a layer has kept from its call."""
    kept = [value for layer in module.modules() for value in vars(layer).values()]
    plain: Any = {id(t): t.detach().clone() for t in kept if isinstance(t, Tensor) and t.grad_fn}
    return copy.deepcopy(module, plain).cpu()


@torch.no_grad()
def stirred(module: nn.Module) -> nn.Module:
    """A copy with noise in its weights, for checks that a layer of zeros would blind."""
    twin, generator = copy_of(module), torch.Generator().manual_seed(0)
    for parameter in twin.parameters():
        parameter.add_(torch.randn(parameter.shape, generator=generator), alpha=0.02)
    return twin


def _has_shape(output: Any, *shapes: tuple[int, ...]) -> bool:
    return isinstance(output, Tensor) and output.is_floating_point() and output.shape in shapes


def _form(output: Any) -> str:
    if isinstance(output, Tensor):
        return f"{str(output.dtype).removeprefix('torch.')} {[*output.shape]}"
    return f"({', '.join(map(_form, output))})" if is_list(output) else type(output).__name__
