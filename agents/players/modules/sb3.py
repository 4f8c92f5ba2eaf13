"""Makes an agent of a model from Stable-Baselines3 or sb3-contrib."""

import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from torch import Tensor, nn

from mexitrain_env import InputError
from mexitrain_env.compiler.records import Array
from mexitrain_env.features.registry import FEATURES
from mexitrain_env.inputs.errors import blame, quote
from mexitrain_env.observations.actions import count_actions
from mexitrain_env.observations.parts import OBSERVATIONS

from .agent import TorchAgent
from .checks import check_shapes
from .inputs import Inputs, every_table
from .loading import checked_agent, private_copy

_ONE_ARRAY = "observation"  # also the name that we give to a space that is no dict
_PER_MOVE_KINDS = [kind for kind in OBSERVATIONS if kind != "flat"]
_KINDS = [
    ("flat",),
    *(kinds for count in (1, 2, 3) for kinds in itertools.combinations(_PER_MOVE_KINDS, count)),
]

Layout: TypeAlias = dict[str, list[str]]
"""For each array that a policy reads, those of ours that it is made of."""


class Sb3Policy(nn.Module):
    """The scores by which a policy would choose, before any mask."""

    def __init__(self, policy: BasePolicy, layout: Layout, normaliser: VecNormalize | None) -> None:
        super().__init__()
        self.policy = policy
        self._layout = layout
        self._scalers = nn.ModuleDict()
        if normaliser is not None:
            for name, moments in _by_name(normaliser.obs_rms).items():
                deviation = np.sqrt(moments.var + normaliser.epsilon)
                self._scalers[name] = _Scaler(moments.mean, deviation, normaliser.clip_obs)

    def forward(self, obs: dict[str, Tensor]) -> Tensor:
        policy: Any = self.policy  # each algorithm's has its own parts
        space = policy.observation_space
        arrays = _arranged(obs, self._layout)
        for name, scaler in self._scalers.items():
            arrays[name] = scaler(arrays[name])
        seen = arrays if isinstance(space, spaces.Dict) else arrays[_ONE_ARRAY]
        if hasattr(policy, "q_net"):
            return policy.q_net(seen)
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(seen).mean(1)
        features = policy.pi_features_extractor(preprocess_obs(seen, space))
        return policy.action_net(policy.mlp_extractor.forward_actor(features))


class _Scaler(nn.Module):
    """What `VecNormalize` did to one array."""

    def __init__(self, mean: Array, deviation: Array, limit: float) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(mean))
        self.deviation = nn.Buffer(torch.tensor(deviation))
        self.limit = limit

    def forward(self, array: Tensor) -> Tensor:
        return ((array - self.mean) / self.deviation).clamp(-self.limit, self.limit)


def sb3_agent(model: BaseAlgorithm | BasePolicy) -> TorchAgent:
    """An agent with a copy of the model's policy, which plays its best legal action."""
    policy = model if isinstance(model, BasePolicy) else model.policy
    name = type(model).__name__
    with blame(name):
        if hasattr(policy, "lstm_actor"):
            raise InputError("a recurrent policy has a memory; wrap it in a class with act(view)")
        inputs, layout = _recognise(policy)
        normaliser = _normaliser_of(model)
        last_seen = _last_seen(model, normaliser)
        if hasattr(model, "knows_matches"):
            knows_matches = bool(model.knows_matches)
        elif last_seen:
            knows_matches = _has_seen_a_match(last_seen, inputs, layout)
        else:
            knows_matches = _plays_matches(getattr(model, "env", None))
        inputs = dataclasses.replace(inputs, knows_matches=knows_matches)
        module = private_copy(Sb3Policy(policy, layout, normaliser))
        check_shapes(module, inputs)
        agent = checked_agent(module, inputs)
    agent.name = name
    return agent


def _recognise(policy: BasePolicy) -> tuple[Inputs, Layout]:
    """The observation and the table that have the policy's spaces."""
    theirs = {name: box.shape for name, box in _by_name(policy.observation_space).items()}
    for rules, kinds, features in itertools.product(every_table(), _KINDS, FEATURES):
        if policy.action_space != spaces.Discrete(count_actions(rules, "flat" not in kinds)):
            continue
        inputs = Inputs(kinds, features, rules)
        blank = inputs.blank()
        for layout in _layouts(inputs):
            ours = {name: array.shape[1:] for name, array in _arranged(blank, layout).items()}
            if theirs.items() <= ours.items():
                return inputs, {name: layout[name] for name in theirs}
    space = policy.observation_space
    raise InputError(
        "it was trained on other spaces than those of Mexican Train: it observes "
        f"{theirs if isinstance(space, spaces.Dict) else space.shape}, "
        f"and its actions are {quote(policy.action_space)}"
    )


def _layouts(inputs: Inputs) -> list[Layout]:
    """As the environments give it; with `one_array`; and through `FlattenObservation`."""
    names = list(inputs.observer.space())
    joined = [name for name in inputs.observer.parts if name != "action_mask"]
    return [
        {name: [name] for name in names},
        {_ONE_ARRAY: joined, "action_mask": ["action_mask"]},
        {_ONE_ARRAY: names},
    ]


def _arranged(obs: Mapping[str, Tensor], layout: Layout) -> dict[str, Tensor]:
    arrays = {}
    for name, parts in layout.items():
        if name == _ONE_ARRAY:
            arrays[name] = torch.cat([obs[part].flatten(1).float() for part in parts], 1)
        else:
            arrays[name] = obs[name]
    return arrays


def _normaliser_of(model: BaseAlgorithm | BasePolicy) -> VecNormalize | None:
    normaliser = model.get_vec_normalize_env() if isinstance(model, BaseAlgorithm) else None
    return normaliser if normaliser is not None and normaliser.norm_obs else None


def _last_seen(
    model: BaseAlgorithm | BasePolicy, normaliser: VecNormalize | None
) -> Mapping[str, Array]:
    """The last batch that the model learned from, as the environment gave it. Its file has it."""
    last = getattr(model, "_last_obs", None)
    if last is None:
        return {}
    if normaliser is not None:
        return _by_name(normaliser.get_original_obs())
    arrays = _by_name(last)
    for name, box in _by_name(model.observation_space).items():
        if (arrays[name] < box.low).any() or (arrays[name] > box.high).any():
            raise InputError(
                "it was trained on rescaled observations; load it with its VecNormalize as env"
            )
    return arrays


def _has_seen_a_match(last_seen: Mapping[str, Array], inputs: Inputs, layout: Layout) -> bool:
    flags = {name: torch.zeros_like(array[:1]) for name, array in inputs.blank().items()}
    for name, columns in inputs.match_columns().items():
        flags[name].masked_fill_(torch.from_numpy(columns), 1)
    return any((last_seen[name] * f.numpy()).any() for name, f in _arranged(flags, layout).items())


def _plays_matches(env: VecEnv | None) -> bool:
    return env is not None and env.has_attr("episode") and "match" in env.get_attr("episode")


def _by_name(whole: object) -> Mapping:
    """A dict's parts, or the one array."""
    return whole if isinstance(whole, Mapping) else {_ONE_ARRAY: whole}
