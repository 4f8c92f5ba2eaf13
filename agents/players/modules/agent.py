"""Plays a torch module."""

import contextlib
from collections.abc import Iterator, Mapping

import numpy as np
import torch
from torch import nn

from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array

from ...formats.onnx_file import pack_onnx
from ...formats.policy_file import PolicyFile
from ...formats.tensor_file import weights_sha256
from ...formats.text import describe_error
from ..network_agent import OTHER_TABLE, NetworkAgent
from ..policy import batch_arrays
from .copies import arrays_of, copy_of
from .files import file_for
from .inputs import Inputs, Standalone
from .tracing import describe_network, trace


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

    def to_onnx(self) -> bytes:
        about = self.about | describe_network(self.inputs)
        return pack_onnx(trace(self.module, self.inputs), {}, about)

    def to_policy_file(self) -> PolicyFile | None:
        return file_for(self.module, self.inputs)

    def _run(self, observation: Mapping[str, Array]) -> Array:
        names = self._needed + ["seat"] * ("seat" in observation)
        arrays = batch_arrays(observation, names)
        shown = {name: torch.from_numpy(np.array(a)) for name, a in zip(names, arrays, strict=True)}
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = self._new_runner()
        try:
            with _one_thread(), torch.no_grad(), torch.autocast("cpu", enabled=False):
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


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """The arena's workers supply the parallelism. On a busy machine, torch's own threads would
    wait for each other, and make a decision ten times slower.
    """
    before = torch.get_num_threads()
    if before == 1:  # perhaps only because another thread is in here, so that is not to be restored
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
