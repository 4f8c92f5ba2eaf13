"""Trains a belief network as for features "v2": `python -m tools.beliefs.train_v2 FILE`."""

import math
import sys
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from mexitrain_agents.training.soap import Soap
from mexitrain_env.compiler.records import Array
from mexitrain_env.features.v2 import belief_network

from . import v2_examples
from .styles import mixed_positions

STEPS = 12_000
_EXAMPLES = 512  # in a step
_LEARNING_RATE = 0.004
_KEPT, _BARE = 0.25, 0.1  # shares of the decisions


def examples_of(games: Array, ends: Array, bare: Array) -> Array:
    room = np.zeros(int(games["table"]["rules"]["num_players"].sum()), v2_examples.EXAMPLE)
    return room[: v2_examples.write_examples(games, ends, bare, room)]


def losses(network: torch.nn.ParameterDict, examples: Array) -> dict[str, Tensor]:
    """The mean log-loss of each of the network's outputs, as `predict_hands` computes them."""

    def floats(records: Array) -> Tensor:
        return torch.from_numpy(records[..., None].view(np.float32))

    def layer(name: str, inputs: Tensor) -> Tensor:
        return inputs @ network[name] + network[f"{name}_bias"]

    def log_loss(prior_logits: Tensor | float, scores: Tensor, truth: Tensor) -> Tensor:
        logits = prior_logits + 2 * scores.asinh()  # what a score means; a test holds both to it
        return binary_cross_entropy_with_logits(logits, truth, reduction="none")

    summary = layer("summary", layer("seat", floats(examples["features"]["seat"])).relu()).relu()
    hand = log_loss(0.0, layer("hand", summary), floats(examples["hand"]))
    came_about = torch.arange(belief_network.HORIZON) < floats(examples["turns"])

    counted = examples["features"]["numbers"]["facts"]["lacks"]
    rows, numbers = np.nonzero((counted > 0) & (counted < 1))
    features = floats(examples["features"]["numbers"])[rows, numbers]
    context = layer("context", summary).index_select(0, torch.from_numpy(rows))
    scores = layer("chances", context.addmm(features, network["number"]).relu())
    truth = floats(examples["numbers"])[rows, numbers]
    lacks, no_spare = log_loss(floats(counted[rows, numbers]).logit(), scores, truth).mean(0)
    return {
        "lacks": lacks,
        "no_spare": no_spare,
        "goes_out": hand[:, : belief_network.HORIZON][came_about].mean(),
        "hand": hand[:, belief_network.HORIZON :].mean(),
    }


def as_parameters(network: Array) -> torch.nn.ParameterDict:
    return torch.nn.ParameterDict(
        {n: torch.tensor(network[n][0]) for n in network.dtype.names or ()}
    )


def _batches(rng: np.random.Generator) -> Iterator[Array]:
    while True:
        games, ends = mixed_positions(rng, _KEPT)
        examples = examples_of(games, ends, rng.random(len(games)) < _BARE)
        yield from np.array_split(examples, len(examples) // _EXAMPLES)


def train_network(steps: int = STEPS, seed: int = 0) -> Array:
    rng, weights = np.random.default_rng(seed), np.zeros_like(belief_network.WEIGHTS)
    for name, (inputs, outputs) in belief_network.LAYERS.items():
        weights[name] = rng.uniform(-1, 1, (inputs, outputs)) / math.sqrt(inputs)
    network = as_parameters(weights)
    optimiser = Soap(network, step_limit=2.5)
    for step, examples in zip(range(steps), _batches(rng), strict=False):
        found = losses(network, examples)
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
    np.save(sys.argv[1], train_network())
