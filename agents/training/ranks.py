"""The processes of one run, as `torchrun` starts them. Alone, each method does nothing."""

import contextlib
import datetime
import functools
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence

import torch
import torch.distributed as dist
from torch import Tensor

from mexitrain_env import InputError

from ..formats.text import printable
from .errors import TrainingError

_PATIENCE = datetime.timedelta(minutes=10)  # long enough for another rank's first compile
_ADDRESS = "RANK", "MASTER_ADDR", "MASTER_PORT"  # what torchrun sets besides WORLD_SIZE
_runs = itertools.count()  # of this process


class Ranks:
    def __init__(
        self, rank: int = 0, count: int = 1, group: dist.ProcessGroup | None = None
    ) -> None:
        self.rank = rank
        self.count = count
        self._group = group
        self._leader = 0

    @property
    def leads(self) -> bool:
        """Whether this rank keeps the run's folder."""
        return self.rank == self._leader

    def elect(self, claim: int) -> None:
        """Make the rank with the highest claim the leader; the first, if several."""
        claims = self.total(*(claim * (rank == self.rank) for rank in range(self.count)))
        self._leader = claims.index(max(claims))

    def total(self, *values: float) -> list[float]:
        """Each value summed over the ranks."""
        return self._reduced(values, dist.ReduceOp.SUM)

    def highest(self, *values: float) -> list[float]:
        """The highest that any rank has of each value."""
        return self._reduced(values, dist.ReduceOp.MAX)

    def wait_for_all(self) -> None:
        self.total(0)

    def _reduced(self, values: Sequence[float], how: "dist.ReduceOp.RedOpType") -> list[float]:
        tensor = torch.tensor(values, dtype=torch.float64)
        if self.count > 1:
            with _in_touch():
                dist.all_reduce(tensor, how, group=self._group)
        return tensor.tolist()

    def average(self, tensors: list[Tensor]) -> None:
        if self.count > 1:
            with _flattened(tensors) as flat, _in_touch():
                dist.all_reduce(flat, group=self._group)
                flat /= self.count

    def copy_from_leader(self, tensors: Iterable[Tensor]) -> None:
        if self.count > 1:
            with _flattened(list(tensors)) as flat, _in_touch():
                dist.broadcast(flat, self._leader, self._group)

    def bytes_from_leader(self, data: bytes) -> bytes:
        """The leader's `data`, so that the machines need no shared disk."""
        if self.count == 1:
            return data
        size = int(self.total(len(data) if self.leads else 0)[0])
        buffer = bytearray(data if self.leads else size)
        self.copy_from_leader([torch.frombuffer(buffer, dtype=torch.uint8)])
        return bytes(buffer)


@contextlib.contextmanager
def _flattened(tensors: list[Tensor]) -> Iterator[Tensor]:
    """One message is much faster than one for each tensor."""
    with torch.no_grad():
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
        yield flat
        for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view_as(tensor))


@contextlib.contextmanager
def _in_touch() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # Gloo has no error class of its own for a peer that has gone.
        gone = re.search(r"connection|time(d )?out|broken pipe", str(error), re.IGNORECASE)
        what = "lost contact with another rank" if gone else "the ranks could not exchange data"
        raise TrainingError(f"{what}: {printable(error)}") from error


def pick_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device(name)
    # The ranks of a machine take one GPU each, from the one named onwards.
    index = int(name.partition(":")[2] or 0) + int(os.environ.get("LOCAL_RANK", 0))
    if index >= (found := torch.cuda.device_count()):
        raise InputError(f"device cuda:{index} is not available: torch sees {found} GPUs; use cpu")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


@contextlib.contextmanager
def join_ranks() -> Iterator[Ranks]:
    if (size := os.environ.get("WORLD_SIZE", "").strip()) in ("", "1"):
        yield Ranks()
        return
    nccl = torch.cuda.is_available() and dist.is_nccl_available()
    backend = "cpu:gloo,cuda:nccl" if nccl else "gloo"
    if dist.is_initialized():
        # The calling script's group is its own, and may be unable to send from the CPU.
        group = dist.new_group(backend=backend, timeout=_PATIENCE)
    elif missing := [name for name in _ADDRESS if not os.environ.get(name)]:
        raise InputError(
            f"WORLD_SIZE is {printable(size)}, but {', '.join(missing)} must be set too for the "
            "ranks to meet; start them with torchrun, or unset WORLD_SIZE to train alone"
        )
    else:
        store, rank, count = _rendezvous()
        # Under torchrun the store outlives a group, whose addresses the next must not find there.
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)
        own = dist.PrefixStore(f"mexitrain/{attempt}/{next(_runs)}", store)
        dist.init_process_group(backend, None, _PATIENCE, count, rank, own)
        group = None
    try:
        yield Ranks(dist.get_rank(), dist.get_world_size(), group)
    finally:
        dist.destroy_process_group(group)


@functools.cache
def _rendezvous() -> tuple[dist.Store, int, int]:
    return next(dist.rendezvous("env://", timeout=_PATIENCE))
