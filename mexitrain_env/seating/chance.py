"""Seeds the global random generators for a user's bot, so that a seed fixes its moves."""

import contextlib
import random
import sys
import threading
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

Guard: TypeAlias = Callable[[], contextlib.AbstractContextManager[object]]  # around a user's code

_GOLDEN_RATIO = 0x9E3779B9
_latest_seed = 0
_ONE_BOT_AT_A_TIME = threading.RLock()


def seed_generators(seed: int, call: int = 0) -> None:
    """Seed `random`, NumPy and torch for a bot's `call`th answer, whatever ran before it."""
    global _latest_seed
    _latest_seed = (seed + call * _GOLDEN_RATIO) % 2**32
    random.seed(_latest_seed)
    np.random.seed(_latest_seed)
    seed_torch()


def seed_torch() -> None:
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(_latest_seed)  # `torch.manual_seed` is far slower
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(_latest_seed)


@contextlib.contextmanager
def borrowed_generators(in_turn: bool) -> Iterator[None]:
    """Give the generators back to the program as they were. `in_turn` keeps other threads out."""
    with _ONE_BOT_AT_A_TIME if in_turn else contextlib.nullcontext():
        torch = sys.modules.get("torch")
        python_state = random.getstate()
        numpy_state = np.random.get_state(legacy=False)
        if "key" in (words := numpy_state["state"]):
            words["key"] = words["key"].tolist()  # NumPy takes a list back several times as fast
        torch_state = torch.get_rng_state() if torch else None
        gpu_states = torch.cuda.get_rng_state_all() if torch and torch.cuda.is_initialized() else []
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
            if torch:
                torch.set_rng_state(torch_state)
                torch.cuda.set_rng_state_all(gpu_states)
