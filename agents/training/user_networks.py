"""A user's own network or critic: checked, and fed padded observations as `BatchEnv` gives them."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mexitrain_env import BatchEnv, InputError, Rules
from mexitrain_env.compiler.records import Array
from mexitrain_env.features.registry import Features
from mexitrain_env.inputs.errors import blame, quote
from mexitrain_env.inputs.values import is_list
from mexitrain_env.observations.observer import Observer
from mexitrain_env.observations.parts import read_kinds

from ..formats.text import warn
from ..players.outside.faults import describe_error
from .decisions import Decisions, rows_of
from .metrics import COLUMNS
from .settings import Settings

# Decisions are padded only to the widest in their group, as most have two or three legal moves.
_GROUP_WIDTHS = 2, 4, 8
_FEWEST_TO_GROUP = 128
_TRIAL_BATCH = 5  # unlike any other size, so that a misplaced axis shows


class UserNetwork:
    """Calls `module` on `Decisions`. A critic is also given "state", and returns only values."""

    def __init__(self, module: nn.Module, settings: Settings, is_critic: bool = False) -> None:
        rule_sets, features = settings.rule_sets, settings.features
        self.module, self._is_critic, self.rules = module, is_critic, rule_sets[0]
        self.knows_matches = settings.knows_matches
        self._in_bfloat16 = settings.precision == "bfloat16"
        method = getattr(module, "extra_loss", None)  # or perhaps a figure that it keeps
        self.extra_loss: Any = method if callable(method) else None
        self.reads_state = is_critic or self.extra_loss is not None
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
        if self.extra_loss:
            self._check_extra_loss()
        if any(map(nn.parameter.is_lazy, self.module.parameters())):
            raise InputError(f"{self.name} has a lazy layer that it never calls; remove it")
        self.trim = self._ignores_padding()
        self._check_finite()
        if not is_critic:
            self._check_games_apart()
        if len({self._sizes(rules) for rules in rule_sets}) > 1:
            raise InputError(
                f"{self.name} reads arrays whose sizes differ between these rules; "
                "give rules that agree in num_players and highest_double"
            )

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

    def __call__(self, decisions: Decisions) -> Any:
        """The packed logits, and the values or None. A critic gives its values alone."""
        counts = decisions.counts
        logits = counts.new_zeros(int(counts.sum()), dtype=torch.float32)
        values = counts.new_zeros(len(counts), dtype=torch.float32)
        for chosen in self._groups(counts):
            inputs, rows, legal = self._padded(decisions, chosen, self._names)
            scores, value = self._split(self._run(self.module, inputs))
            if scores is not None:
                scores = scores.reshape(legal.shape)  # `squeeze()` also drops a batch of one
                logits = logits.index_put((rows[legal],), scores[legal].float())
            if value is not None:
                values = values.index_put((chosen,), value.reshape(-1).float())
        return values if self._is_critic else (logits, values if self.has_value else None)

    def extra_losses(self, decisions: Decisions) -> dict[str, Tensor]:
        """Only this call of a policy is shown "state"."""
        device = decisions.counts.device
        every = torch.arange(len(decisions.counts), device=device)
        inputs, _, _ = self._padded(decisions, every, self._names | {"state"})
        losses = self._run(self.extra_loss, inputs)
        return {name: torch.as_tensor(x, device=device).float().sum() for name, x in losses.items()}

    def _run(self, method: Any, inputs: dict[str, Tensor]) -> Any:
        device = inputs["action_mask"].device.type
        with torch.autocast(device, torch.bfloat16, self._in_bfloat16):
            return method(inputs)

    def _groups(self, counts: Tensor) -> list[Tensor]:
        if not self.trim or len(counts) < _FEWEST_TO_GROUP:
            return [torch.arange(len(counts), device=counts.device)]
        groups = torch.bucketize(counts, counts.new_tensor(_GROUP_WIDTHS))
        return [(groups == group).nonzero()[:, 0] for group in groups.unique()]

    def _padded(
        self, decisions: Decisions, chosen: Tensor, names: set[str]
    ) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """The observations, and for each of their rows its packed move and whether it has one."""
        counts = decisions.counts[chosen, None]
        width = int(counts.max()) if self.trim else self.observer.actions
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
        return value is not None

    def _check_extra_loss(self) -> None:
        wanted = f"{self.name}.extra_loss must return a dict of names and single numbers"
        try:
            losses = self.extra_loss(self.sample(trim=False, state=True))
        except Exception as error:
            raise InputError(f"{wanted}, but it raised {describe_error(error)}") from error
        if not isinstance(losses, Mapping):
            raise InputError(f"{wanted}, not {_form(losses)}")
        for name, loss in losses.items():
            if not (isinstance(name, str) and (_has_shape(loss, (), (1,)) or type(loss) is float)):
                raise InputError(f"{wanted}, such as means, not {quote(name)}: {_form(loss)}")
            if f"losses/{name}" in COLUMNS:
                raise InputError(f"{self.name}.extra_loss returns {name!r}, which is PPO's name")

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

    @torch.no_grad()
    def _check_games_apart(self) -> None:
        """Refuse a network whose odds change with the other games in its batch, or their order."""
        module, inputs = stirred(self.module), self.sample(self.trim, count=16)

        def log_odds(games: Tensor) -> Tensor:
            legal = inputs["action_mask"][games] != 0
            logits = self._split(module({name: each[games] for name, each in inputs.items()}))[0]
            return logits.float().masked_fill(~legal, -torch.inf).log_softmax(1)

        whole = log_odds(torch.arange(16))
        for games in torch.arange(15, 0, -2), torch.tensor([4, 2]):
            if not torch.allclose(log_odds(games), whole[games], rtol=1e-4, atol=1e-4):
                raise InputError(
                    f"{self.name}'s moves depend on the rest of the batch, or on chance; look for "
                    "a BatchNorm with no running statistics, a mean over axis 0, dropout that is "
                    "always on, or a recurrent or attention layer without batch_first=True"
                )

    def sample(
        self, trim: bool, count: int = _TRIAL_BATCH, moves: int = 6, state: bool = False
    ) -> dict[str, Tensor]:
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
        seen |= {"state": env.state()} if state or self._is_critic else {}
        return {name: torch.from_numpy(seen[name]) for name in sorted(seen)}

    def _sizes(self, rules: Rules) -> tuple[Any, ...]:
        observer = Observer(rules, self.kinds)
        state = observer.state_space().shape if self.reads_state else ()
        width = 0 if self.trim else observer.actions
        return state, width, *(part.shape for part in observer.parts.values())


CLOSE: dict[str, Any] = {"rtol": 1e-3, "atol": 1e-3}


def make_module(source: Any, copies: dict[int, Any]) -> nn.Module:
    """The module to train. An instance is copied, and layers that `copies` has seen stay shared."""
    try:
        module = source if isinstance(source, nn.Module) else source()
        if isinstance(module, nn.Module):
            if module is source or any(id(each) in copies for each in module.parameters()):
                module = copy_of(module, copies)
            copies |= {id(each): each for each in module.parameters()}
    except Exception as error:
        raise InputError(f"cannot make {quote(source)}: {describe_error(error)}") from error
    if not isinstance(module, nn.Module):
        raise InputError(f"a network is a torch.nn.Module, not {quote(module)}")
    # PPO needs the same probabilities when it learns as when it played, so no dropout.
    return module.cpu().eval()


def copy_of(module: nn.Module, copies: dict[int, Any] | None = None) -> nn.Module:
    """A copy on the CPU. `deepcopy` alone refuses a result that a layer has kept from its call."""
    kept = [value for layer in module.modules() for value in vars(layer).values()]
    copies = {} if copies is None else copies
    copies |= {id(t): t.detach().clone() for t in kept if isinstance(t, Tensor) and t.grad_fn}
    return copy.deepcopy(module, copies).cpu()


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
