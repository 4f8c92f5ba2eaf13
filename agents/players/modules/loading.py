"""Makes an agent of a torch module: finds out what it reads, and checks that it can play."""

import torch
from torch import nn

from mexitrain_env import InputError
from mexitrain_env.features.registry import DEFAULT_FEATURES, FEATURES
from mexitrain_env.inputs.errors import blame, quote
from mexitrain_env.inputs.values import check_choice
from mexitrain_env.observations.parts import read_kinds

from ...formats.policy_file import PolicyFile
from ...formats.text import describe_error
from ..policy import Policy
from .agent import TorchAgent
from .checks import check_games_apart, check_shapes, with_trim
from .copies import ready_to_play
from .files import network_in
from .inputs import Inputs, every_table
from .stock import StockNetwork


def module_agent(source: nn.Module | type[nn.Module]) -> TorchAgent | Policy:
    """An agent with a copy of the module as it is now. The stock network plays without torch."""
    # Seeded, so that a class or a lazy layer begins with the same weights every time.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        module = private_copy(source)
        agent = checked_agent(module, _inputs_of(module))
    if isinstance(module, StockNetwork) and (file := agent.to_policy_file()):
        return Policy(file)
    return agent


def file_agent(file: PolicyFile) -> TorchAgent:
    """The agent for a policy file that holds one of `mexitrain_agents.networks`."""
    module = network_in(file)
    return TorchAgent(module, with_trim(module, _inputs_of(module)), file)


def private_copy(source: nn.Module | type[nn.Module]) -> nn.Module:
    try:
        module = source() if isinstance(source, type) else source
        if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
            module = module.module
        return ready_to_play(getattr(module, "_orig_mod", module))  # as before torch.compile
    except Exception as error:
        doing = f"make {quote(source)}" if isinstance(source, type) else f"copy {quote(source)}"
        raise InputError(f"cannot {doing}: {describe_error(error)}") from error


def checked_agent(module: nn.Module, inputs: Inputs) -> TorchAgent:
    """The agent for a private copy whose output has the right shape."""
    try:
        inputs = with_trim(module, inputs)
        check_games_apart(module, inputs)
    except InputError:
        raise
    except Exception as error:
        name = type(module).__name__
        raise InputError(f"{name} raised {describe_error(error)} in a game") from error
    return TorchAgent(module, inputs)


def _inputs_of(module: nn.Module) -> Inputs:
    """What the module says that it reads, at the first table where that fits."""
    with blame(type(module).__name__):
        kinds = read_kinds(getattr(module, "observation", "moves"))
        versions = list(FEATURES) if "moves" in kinds else [DEFAULT_FEATURES]
        if isinstance(named := getattr(module, "features", None), str):  # often a layer's name
            versions = [check_choice("features", named, FEATURES)]
    knows_matches = bool(getattr(module, "knows_matches", False))
    faults = []
    for rules in every_table():
        for features in versions:
            inputs = Inputs(kinds, features, rules, knows_matches)
            try:
                check_shapes(module, inputs)
            except InputError as fault:
                faults.append(fault)
            else:
                return inputs
    raise faults[0]
