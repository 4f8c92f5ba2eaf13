"""Makes an agent of a model from Stable-Baselines3 or sb3-contrib."""

import dataclasses
from collections.abc import Mapping

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn

from mexitrain_env import InputError, Rules
from mexitrain_env.compiler.records import Array
from mexitrain_env.features.registry import DEFAULT_FEATURES, FEATURES
from mexitrain_env.inputs.errors import blame, quote
from mexitrain_env.observations.observer import Observer
from mexitrain_env.observations.parts import OBSERVATIONS

from .agent import TorchAgent
from .checks import check_shapes
from .inputs import Inputs, every_table
from .loading import checked_agent, private_copy

_FLAT = "observation"  # the array that a wrapper may hand on alone, for an MlpPolicy


class Sb3Policy(nn.Module):
    """The scores by which a policy would choose, before any mask."""

    def __init__(self, policy: BasePolicy, normaliser: VecNormalize | None) -> None:
        super().__init__()
        self.policy = policy
        self._scalers = nn.ModuleDict()
        if normaliser is not None:
            for name, moments in _by_name(normaliser.obs_rms).items():
                deviation = np.sqrt(moments.var + normaliser.epsilon)
                self._scalers[name] = _Scaler(moments.mean, deviation, normaliser.clip_obs)

    def forward(self, obs: dict[str, Tensor]) -> Tensor:
        policy = self.policy
        space = policy.observation_space
        arrays = {name: obs[name] for name in _by_name(space)}
        for name, scaler in self._scalers.items():
            arrays[name] = scaler(arrays[name])
        seen = arrays if isinstance(space, spaces.Dict) else arrays[_FLAT]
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
        inputs = _inputs_for(policy.observation_space, policy.action_space)
        normaliser = _normaliser_of(model)
        last_seen = _last_seen(model, normaliser)
        knows_matches = getattr(model, "knows_matches", None)
        if knows_matches is None:
            knows_matches = _has_seen_a_match(model, last_seen, inputs)
        inputs = dataclasses.replace(inputs, knows_matches=bool(knows_matches))
        module = private_copy(Sb3Policy(policy, normaliser))
        check_shapes(module, inputs)
        agent = checked_agent(module, inputs)
    agent.name = name
    return agent


def _inputs_for(observation_space: spaces.Space, action_space: spaces.Space) -> Inputs:
    """The observation and the table that have these spaces."""
    shapes = {name: box.shape for name, box in _by_name(observation_space).items()}
    names = shapes.keys() - {"action_mask"}
    kinds = tuple(kind for kind in OBSERVATIONS if names & Observer(Rules(), kind).parts.keys())
    if kinds and (kinds == ("flat",) or "flat" not in kinds):
        for rules in every_table():
            for features in FEATURES if "moves" in kinds else [DEFAULT_FEATURES]:
                inputs = Inputs(kinds, features, rules)
                if action_space == spaces.Discrete(inputs.observer.actions):
                    ours = {name: box.shape for name, box in inputs.observer.space().items()}
                    if shapes.items() <= ours.items():
                        return inputs
    observed = shapes if isinstance(observation_space, spaces.Dict) else observation_space.shape
    raise InputError(
        f"it was trained on other spaces than those of Mexican Train: it observes {observed}, "
        f"and its actions are {quote(action_space)}"
    )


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


def _has_seen_a_match(
    model: BaseAlgorithm | BasePolicy, last_seen: Mapping[str, Array], inputs: Inputs
) -> bool:
    if last_seen:
        columns = inputs.match_columns()
        return any((last_seen[name] * columns[name]).any() for name in columns.keys() & last_seen)
    env = getattr(model, "env", None)
    return env is not None and env.has_attr("episode") and "match" in env.get_attr("episode")


def _by_name(whole: object) -> Mapping:
    """A dict's parts, or the flat observation alone."""
    return whole if isinstance(whole, Mapping) else {_FLAT: whole}
