"""Tries a module before it plays or learns, so that a fault is one line and not a wrong result."""

import dataclasses
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mexitrain_env import InputError
from mexitrain_env.inputs.values import is_list

from ...formats.text import describe_error
from .copies import stirred
from .inputs import Inputs

_GAMES = 16
_TOLERANCE = 1e-4  # as a share of the largest output


class Output(NamedTuple):
    """What a module returned. A critic has no logits, and a policy need not have values."""

    logits: Tensor | None
    values: Tensor | None


def split_output(output: object, is_critic: bool = False) -> Output:
    """Unchecked: see `check_shapes`."""
    if is_critic:
        return Output._make((None, output))
    if isinstance(output, tuple | list) and len(output) == 2:
        return Output._make(output)
    return Output._make((output, None))


def check_shapes(module: nn.Module, inputs: Inputs) -> Output:
    """Refuse a wrong output before anything is compiled. Return the output for a blank batch."""
    name = type(module).__name__
    blank = inputs.blank()
    given = ", ".join(f"{key} {form_of(tensor)}" for key, tensor in blank.items())
    batch, rows = blank["action_mask"].shape
    wanted = f"logits of shape [batch, rows], here [{batch}, {rows}], or (logits, values)"
    if inputs.state:
        wanted = f"values of shape [batch], here [{batch}]"
    try:
        returned = module(blank)
    except Exception as error:
        raise InputError(
            f"{name} must turn a dict of {given} into {wanted}, "
            f"but it raised {describe_error(error)}"
        ) from error
    output = split_output(returned, inputs.state)
    logits_fit = inputs.state or has_shape(output.logits, (batch, rows))
    needs_values = inputs.state or output.values is not None
    if not logits_fit or (needs_values and not has_shape(output.values, (batch,), (batch, 1))):
        raise InputError(f"{name} must return {wanted}, not {form_of(returned)}")
    return output


@torch.no_grad()
def with_trim(module: nn.Module, inputs: Inputs) -> Inputs:
    """`inputs`, without the unused rows if the module ignores them. Otherwise it gets them all."""
    whole = dataclasses.replace(inputs, trim=False)
    trimmed = dataclasses.replace(inputs, trim=True)
    if not inputs.observer.indexed:
        return whole
    module = stirred(module)

    def answers(shown: Inputs) -> Tensor:
        sample = shown.sample()
        legal = sample["action_mask"] != 0
        logits, values = split_output(module(sample), shown.state)
        parts = [] if logits is None else [logits[legal]]
        parts += [] if values is None else [values.flatten()]
        return torch.cat(parts)

    expected = answers(whole)
    try:
        return trimmed if is_close(answers(trimmed), expected) else whole
    except Exception:  # such as a layer that takes all the rows at once
        return whole


@torch.no_grad()
def check_games_apart(module: nn.Module, inputs: Inputs) -> None:
    """Refuse a network whose odds change with the other games in its batch, or their order."""
    module = stirred(module)
    sample = inputs.sample(_GAMES)

    def log_odds(games: Tensor) -> Tensor:
        legal = sample["action_mask"][games] != 0
        logits = split_output(module({name: each[games] for name, each in sample.items()})).logits
        assert logits is not None
        return logits.float().masked_fill(~legal, -torch.inf).log_softmax(1)

    together = log_odds(torch.arange(_GAMES))
    for games in torch.arange(_GAMES - 1, 0, -2), torch.tensor([4, 2]):
        if not is_close(log_odds(games), together[games]):
            raise InputError(
                f"{type(module).__name__}'s moves depend on the rest of the batch, or on chance; "
                "look for a BatchNorm with no running statistics, a mean over axis 0, dropout "
                "that is always on, or a recurrent or attention layer without batch_first=True"
            )


def is_close(found: Tensor, expected: Tensor, tolerance: float = _TOLERANCE) -> bool:
    """Whether they differ by rounding alone."""
    largest = float(expected.nan_to_num(0, 0, 0).abs().max())
    return torch.allclose(found, expected, 0, tolerance * max(1, largest), equal_nan=True)


def has_shape(output: object, *shapes: tuple[int, ...]) -> bool:
    return isinstance(output, Tensor) and output.is_floating_point() and output.shape in shapes


def form_of(output: object) -> str:
    """For a message: `float32 [5, 45]`."""
    if isinstance(output, Tensor):
        return f"{str(output.dtype).removeprefix('torch.')} {[*output.shape]}"
    if is_list(output):
        return f"({', '.join(map(form_of, output))})"
    return type(output).__name__
