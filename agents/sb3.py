"""A policy for sb3-contrib's `MaskablePPO`. Importing this needs sb3-contrib."""

from typing import Any

from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from mexitrain_env import InputError

__all__ = ["MovePolicy"]


class MovePolicy(MaskableMultiInputActorCriticPolicy):
    """Scores every legal move with one small network: `MaskablePPO(MovePolicy, env)`.

    The environment needs `observation="moves"`. The stock `MultiInputPolicy` would have to learn
    each row of moves apart.

    Args:
        observation_space: The environment's. `MaskablePPO` passes the first three arguments.
        action_space: The environment's.
        lr_schedule: The learning rate, by the part of the run that is left.
        width: The size of the hidden layers. Set it with `policy_kwargs={"width": 128}`.
        **options: Those of `MaskableMultiInputActorCriticPolicy`, such as `optimizer_class`.
    """

    def __init__(
        self,
        observation_space: spaces.Dict,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        width: int = 64,
        **options: Any,
    ) -> None:
        if not (isinstance(observation_space, spaces.Dict) and "moves" in observation_space.spaces):
            raise InputError("MovePolicy needs an environment with observation='moves'")
        self.width = width
        options["features_extractor_class"] = _Unflattened
        super().__init__(observation_space, action_space, lr_schedule, **options)
        self.action_net = nn.Identity()  # the scores are the logits

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = _MoveScorer(self.observation_space, self.width)  # type: ignore[assignment, arg-type]

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"width": self.width}


class _Unflattened(BaseFeaturesExtractor):
    """Hands the observation on as a dict."""

    def __init__(self, space: spaces.Dict) -> None:
        super().__init__(space, features_dim=1)

    def forward(self, obs: dict[str, Tensor]) -> dict[str, Tensor]:
        return obs


class _MoveScorer(nn.Module):
    """Gives a logit for each row of `moves`, and what the critic needs of the position."""

    def __init__(self, space: spaces.Dict, width: int) -> None:
        super().__init__()
        rows, move_size = space["moves"].shape or ()
        (position_size,) = space["position"].shape or ()
        self.latent_dim_pi = rows
        self.latent_dim_vf = width
        self.position = nn.Linear(position_size, width)
        self.move = nn.Linear(move_size, width)
        self.score = nn.Sequential(
            nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        )
        self.critic = nn.Sequential(nn.Linear(position_size, width), nn.ReLU())

    def forward(self, obs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        return self.forward_actor(obs), self.forward_critic(obs)

    def forward_actor(self, obs: dict[str, Tensor]) -> Tensor:
        # Most rows are padding, so only the legal ones go through the network.
        games, moves = obs["action_mask"].nonzero(as_tuple=True)
        hidden = self.position(obs["position"])[games] + self.move(obs["moves"][games, moves])
        logits = hidden.new_zeros(obs["action_mask"].shape)
        return logits.index_put((games, moves), self.score(hidden).squeeze(1))

    def forward_critic(self, obs: dict[str, Tensor]) -> Tensor:
        return self.critic(obs["position"])
