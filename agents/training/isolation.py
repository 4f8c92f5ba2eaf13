"""Keeps runs in one process apart from each other and from their caller, where torch does not."""

import contextlib
import re
import threading
from collections.abc import Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_DRAWS = re.compile(
    r"rand(n|int|perm|om_)?|(kaiming_|log_)?(uniform|normal)_?"
    r"|bernoulli_?|multinomial|poisson|exponential_|cauchy_|geometric_"
)
_DRAWS_LIKE = {"rand_like": "uniform_", "randn_like": "normal_"}

_gate = threading.Lock()
_at_work: set[threading.Event] = set()  # each is set when its work ends
_found: list[tuple[int, bool]] = []  # the caller's settings, once for each run under way


class OwnGenerator(TorchFunctionMode):
    """Within it, this thread's random tensors come from `seed`, and not from torch's generators."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._seed = seed
        self._generators: dict[torch.device, torch.Generator] = {}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        if kwargs.get("generator") is None and (name in _DRAWS_LIKE or _DRAWS.fullmatch(name)):
            if name in _DRAWS_LIKE:  # these take a generator only in the newest versions of torch
                kwargs.pop("generator", None)
                func = getattr(torch.Tensor, _DRAWS_LIKE[name])
                args, kwargs = [torch.empty_like(*args, **kwargs)], {}
            places = (each.device for each in (*args, *kwargs.values()) if torch.is_tensor(each))
            device = torch.device(kwargs.get("device") or next(places, "cpu"))
            device = device if device.type == "cuda" else torch.device("cpu")
            if device not in self._generators:
                self._generators[device] = torch.Generator(device).manual_seed(self._seed)
            kwargs["generator"] = self._generators[device]
        return func(*args, **kwargs)


@contextlib.contextmanager
def torch_for_training() -> Iterator[None]:
    """Set torch up for a run. The last run to end leaves it as the first one found it."""
    with _gate:
        now = torch.get_num_threads(), torch.backends.mha.get_fastpath_enabled()
        _found.append(_found[0] if _found else now)
        torch.set_num_threads(1)  # the trainer has threads of its own
        # That path runs only without gradients, so attention would play otherwise than it learns.
        torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        with _gate:
            threads, fast_path = _found.pop()
            torch.set_num_threads(threads)  # for this thread; the other runs have set their own
            torch.backends.mha.set_fastpath_enabled(fast_path and not _found)


@contextlib.contextmanager
def using_torch() -> Iterator[None]:
    """For work that other runs may do at the same time. It must not be nested."""
    with _gate:
        _at_work.add(ended := threading.Event())
    try:
        yield
    finally:
        _at_work.remove(ended)
        ended.set()


@contextlib.contextmanager
def using_torch_alone() -> Iterator[None]:
    """Hold the other runs between two pieces of work. Tracing patches torch for every thread."""
    with _gate:
        for ended in _at_work.copy():
            ended.wait()
        yield
