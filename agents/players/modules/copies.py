"""Copies of a user's module, so that theirs is never run, moved or changed."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from mexitrain_env.compiler.records import Array

_Module = TypeVar("_Module", bound=nn.Module)


class _Detaching(TorchFunctionMode):
    """`deepcopy` alone refuses a result that a module has kept from its last call."""

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> object:
        if func is Tensor.__deepcopy__ and args[0].grad_fn:
            return args[0].detach().clone()
        return func(*args, **kwargs or {})


def copy_of(module: _Module, copies: dict[int, Any] | None = None) -> _Module:
    """A copy on the CPU. `copies` is `deepcopy`'s memo: what stands for each object, by its id."""
    with _Detaching():
        twin = copy.deepcopy(module, copies)
    return twin.cpu()


def ready_to_play(module: nn.Module) -> nn.Module:
    """A copy on the CPU, in float32 and with no dropout."""
    module = copy_of(module).float().eval()
    for layer in module.modules():
        # Out of training mode, attention takes a short cut that treats its padding differently.
        if isinstance(layer, nn.MultiheadAttention):
            layer.dropout = 0.0
        if isinstance(layer, nn.MultiheadAttention | nn.TransformerEncoderLayer):
            layer.training = True
    return module


def arrays_of(module: nn.Module) -> dict[str, Array]:
    """Its parameters and buffers, but not those of a lazy layer that it never calls."""
    return {
        name: weight.numpy()
        for name, weight in module.state_dict().items()
        if isinstance(weight, Tensor) and not nn.parameter.is_lazy(weight)
    }


@torch.no_grad()
def stirred(module: _Module) -> _Module:
    """A copy with noise in its weights, for checks that a layer of zeros would blind."""
    twin = copy_of(module)
    generator = torch.Generator().manual_seed(0)
    for parameter in twin.parameters():
        if parameter.is_floating_point() and not nn.parameter.is_lazy(parameter):
            noise = torch.randn(parameter.shape, generator=generator, device="cpu")
            parameter.add_(noise, alpha=0.02)
    return twin
