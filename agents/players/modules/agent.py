"""Plays a torch module."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array

from ...formats.policy_file import PolicyFile
from ...formats.tensor_file import weights_sha256
from ..network_agent import OTHER_TABLE, NetworkAgent
from ..outside.faults import describe_error
from ..policy import batch_arrays
from .copies import copy_of, weights_of
from .inputs import Inputs


class Standalone(nn.Module):
    """Only the logits. A network that knows no match is shown none, as it was in training."""

    def __init__(self, module: nn.Module, inputs: Inputs) -> None:
        super().__init__()
        self.network = module
        hidden = {} if inputs.knows_matches else inputs.match_columns()
        self._hidden = {name: torch.from_numpy(flags) for name, flags in hidden.items()}

    def forward(self, observation: dict[str, Tensor]) -> Tensor:
        shown = dict(observation)
        for name, flags in self._hidden.items():
            shown[name] = shown[name].masked_fill(flags, 0)
        output = self.network(shown)
        logits = output if isinstance(output, Tensor) else output[0]
        return logits.float().reshape(observation["action_mask"].shape)


class TorchAgent(NetworkAgent):
    """Plays a module on the CPU. It keeps `module`, so give it a copy that nothing else uses."""

    def __init__(self, module: nn.Module, inputs: Inputs, file: PolicyFile | None = None) -> None:
        """`file` is where the weights came from, if they came from one."""
        self.name = type(module).__name__
        self.module = module
        self.inputs = inputs
        self.observation = inputs.kinds
        self.features = inputs.features
        self.trim = inputs.trim
        self.about = file.about if file else {}
        self.sha256 = (file and file.sha256) or weights_sha256(arrays_of(module))
        self._needed = sorted(inputs.names - {"seat"})
        # A module may keep results on itself as it runs, so no two threads run the same one.
        self._idle: list[Standalone] = []

    def __repr__(self) -> str:
        return self.name

    def _run(self, observation: Mapping[str, Array]) -> Array:
        names = self._needed + ["seat"] * ("seat" in observation)
        arrays = batch_arrays(observation, names)
        shown = {name: torch.from_numpy(np.array(a)) for name, a in zip(names, arrays, strict=True)}
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = self._new_runner()
        try:
            with torch.no_grad(), torch.autocast("cpu", enabled=False):
                return runner(shown).numpy()
        except Exception as error:
            raise InputError(
                f"{self.name} raised {describe_error(error)}; {OTHER_TABLE}"
            ) from error
        finally:
            self._idle.append(runner)

    def _new_runner(self) -> Standalone:
        shared = {id(parameter): parameter for parameter in self.module.parameters()}
        return Standalone(copy_of(self.module, shared), self.inputs)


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
    return {name: weight.numpy() for name, weight in weights_of(module).items()}
