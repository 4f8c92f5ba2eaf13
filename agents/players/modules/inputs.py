"""What a module is shown, and the tables at which to try it."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from mexitrain_env import Rules
from mexitrain_env.compiler.records import Array
from mexitrain_env.engine.options import LIMITS, hand_sizes
from mexitrain_env.features.registry import FEATURES
from mexitrain_env.observations.flat import observation_layout, slices_of
from mexitrain_env.observations.observer import Observer

from ..network_agent import trial_env

TRIAL_BATCH = 5  # unlike any other size, so that a misplaced axis shows


@dataclasses.dataclass(frozen=True)
class Inputs:
    """The dict that a module's `forward` takes."""

    kinds: tuple[str, ...]  # of observation
    features: str
    rules: Rules  # a table that it can play
    knows_matches: bool = False  # whether it has learned with totals, and with rounds to come
    trim: bool = False  # whether the rows past the last legal move may be cut off
    state: bool = False  # whether it sees every hand, as a critic does

    @functools.cached_property
    def observer(self) -> Observer:
        return Observer(self.rules, self.kinds, self.features)

    @property
    def names(self) -> set[str]:
        return {"action_mask", "seat", *self.observer.parts, *(["state"] if self.state else [])}

    def blank(self) -> dict[str, Tensor]:
        """Zeros, with two legal moves. They need no compiled code."""
        boxes = dict(self.observer.space()) | {"state": self.observer.state_space()}
        blank = {
            name: torch.from_numpy(np.zeros((TRIAL_BATCH, *box.shape), box.dtype))
            for name, box in boxes.items()
            if name in self.names
        }
        blank["action_mask"][:, :2] = 1
        return blank | {"seat": torch.zeros(TRIAL_BATCH, dtype=torch.int64)}

    def sample(self, count: int = TRIAL_BATCH, moves: int = 6) -> dict[str, Tensor]:
        """Real observations, from this many moves into some rounds."""
        env = trial_env(self.rules, self.kinds, self.features, self.trim, count)
        seen = env.reset(seed=count)[0]
        for _ in range(moves):
            seen = env.step(seen["action_mask"].argmax(1))[0]
        if self.state:
            seen["state"] = env.state()
        return {name: torch.from_numpy(seen[name]) for name in sorted(self.names)}

    def match_columns(self) -> dict[str, Array]:
        """For each array that tells of the match, a flag on the columns that do."""
        columns = {}
        if "flat" in self.kinds:
            slices = slices_of(observation_layout(self.rules))
            flags = np.zeros(self.observer.parts["observation"].shape, bool)
            flags[slices["totals"]] = True
            flags[slices["rounds_left"]] = True
            columns["observation"] = flags
        if "moves" in self.kinds:
            names = FEATURES[self.features].position_names
            columns["position"] = np.array([name.startswith("match.") for name in names])
        if "tiles" in self.kinds:
            columns["match"] = np.array([True])  # all of them, at any table
        return columns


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
        batch = observation["action_mask"].shape[0]
        return logits.float().reshape(batch, -1)  # `squeeze()` also drops a batch of one


def every_table() -> Iterator[Rules]:
    """Rules for each size that an observation can have, with the usual ones first."""
    usual = Rules()

    def nearest_first(option: str) -> list[int]:
        low, high = LIMITS[option]
        return sorted(range(low, high + 1), key=lambda each: abs(each - getattr(usual, option)))

    for doubles, highest, seats in itertools.product(
        (usual.doubles, "chickenfoot"),
        nearest_first("highest_double"),
        nearest_first("num_players"),
    ):
        usual_hand, largest_hand = hand_sizes(seats, highest)
        if largest_hand >= 2:
            yield Rules(seats, highest, usual_hand or largest_hand, doubles=doubles)
