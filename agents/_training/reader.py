"""Trains a reader, as for features "v2": `python -m mexitrain_agents._training.reader FILE`."""

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy

from mexitrain_env._internal import Array, lessons, reader

from .soap import Soap
from .styles import mixed_positions

STEPS = 12_000
_LESSONS = 512  # in a step
_LEARNING_RATE = 0.004
_KEPT, _BARE = 0.25, 0.1  # shares of the decisions


def lessons_of(games: Array, ends: Array, bare: Array) -> Array:
    room = np.zeros(int(games["table"]["rules"]["num_players"].sum()), lessons.LESSON)
    return room[: lessons.write_lessons(games, ends, bare, room)]


def losses(network: torch.nn.ParameterDict, taught: Array) -> dict[str, Tensor]:
    """The mean log-loss of each of the reader's outputs, as `reader.read_hands` computes them."""

    def floats(records: Array) -> Tensor:
        return torch.from_numpy(records[..., None].view(np.float32))

    def layer(name: str, inputs: Tensor) -> Tensor:
        return inputs @ network[name] + network[f"{name}_bias"]

    def log_loss(chance: Tensor | float, scores: Tensor, truth: Tensor) -> Tensor:
        odds = chance * reader.odds_of(scores)
        return binary_cross_entropy(odds / (odds + (1 - chance)), truth, reduction="none")

    summary = layer("summary", layer("seat", floats(taught["tells"]["seat"])).relu()).relu()
    hand = log_loss(0.5, layer("hand", summary), floats(taught["hand"]))
    came_about = torch.arange(reader.HORIZON) < floats(taught["turns"])

    counted = taught["tells"]["numbers"]["facts"]["lacks"]
    rows, numbers = np.nonzero((counted > 0) & (counted < 1))
    tells = floats(taught["tells"]["numbers"])[rows, numbers]
    context = layer("context", summary).index_select(0, torch.from_numpy(rows))
    scores = layer("chances", context.addmm(tells, network["number"]).relu())
    truth = floats(taught["numbers"])[rows, numbers]
    lacks, no_spare = log_loss(floats(counted[rows, numbers]), scores, truth).mean(0)
    return {
        "lacks": lacks,
        "no_spare": no_spare,
        "goes_out": hand[:, : reader.HORIZON][came_about].mean(),
        "hand": hand[:, reader.HORIZON :].mean(),
    }


def as_parameters(network: Any) -> torch.nn.ParameterDict:
    return torch.nn.ParameterDict({n: torch.tensor(network[n][0]) for n in network.dtype.names})


def _batches(rng: np.random.Generator) -> Iterator[Array]:
    while True:
        games, ends = mixed_positions(rng, _KEPT)
        taught = lessons_of(games, ends, rng.random(len(games)) < _BARE)
        yield from np.array_split(taught, len(taught) // _LESSONS)


def train_reader(steps: int = STEPS, seed: int = 0) -> Array:
    rng, weights = np.random.default_rng(seed), np.zeros(1, reader.NETWORK)
    for name, (inputs, outputs) in reader.LAYERS.items():
        weights[name] = rng.uniform(-1, 1, (inputs, outputs)) / math.sqrt(inputs)
    network = as_parameters(weights)
    optimiser = Soap(network, step_limit=2.5)
    for step, taught in zip(range(steps), _batches(rng), strict=False):
        found = losses(network, taught)
        network.zero_grad()
        torch.stack([*found.values()]).sum().backward()
        optimiser.step(_LEARNING_RATE * (1 - step / steps), weight_decay=0.01)
        if step % 1000 == 0:
            figures = ", ".join(f"{name} {loss.item():.3f}" for name, loss in found.items())
            print(f"step {step} of {steps}: {figures}", file=sys.stderr)
    for name, tensor in network.items():
        weights[name] = tensor.detach().numpy()
    return weights


if __name__ == "__main__":
    torch.set_num_threads(1)
    np.save(sys.argv[1], train_reader())
