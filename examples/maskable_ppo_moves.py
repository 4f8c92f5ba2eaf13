"""MaskablePPO with a small policy that scores each legal move. It learns far faster than flat."""

from typing import Any

import torch
from maskable_ppo import margin
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from torch import nn

from mexitrain_env.sb3 import MexicanTrainVecEnv

WIDTH = 64


class MoveScorer(nn.Module):
    """Gives a logit for each row of `moves`, and what the critic needs of the position."""

    def __init__(self, space: Any) -> None:
        super().__init__()
        self.latent_dim_pi, move_size = space["moves"].shape
        self.latent_dim_vf = WIDTH
        position_size = space["position"].shape[0]
        self.position, self.move = nn.Linear(position_size, WIDTH), nn.Linear(move_size, WIDTH)
        self.score = nn.Sequential(
            nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)
        )
        self.critic = nn.Sequential(nn.Linear(position_size, WIDTH), nn.ReLU())

    def forward(self, seen: dict[str, torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(seen), self.forward_critic(seen)

    def forward_actor(self, seen: dict[str, torch.Tensor]) -> torch.Tensor:
        # Most of the table is padding, so only the legal rows go through the network.
        games, moves = seen["action_mask"].nonzero(as_tuple=True)
        hidden = self.position(seen["position"])[games] + self.move(seen["moves"][games, moves])
        logits = hidden.new_zeros(seen["action_mask"].shape)
        return logits.index_put((games, moves), self.score(hidden).squeeze(1))

    def forward_critic(self, seen: dict[str, torch.Tensor]) -> torch.Tensor:
        return self.critic(seen["position"])


class Unflattened(nn.Module):
    """Hands the observation on as a dict."""

    features_dim = 0

    def __init__(self, space: Any) -> None:
        super().__init__()

    def forward(self, seen: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return seen


class MovePolicy(MaskableMultiInputActorCriticPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs | {"features_extractor_class": Unflattened})
        self.action_net = nn.Identity()  # the scores are the logits

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = MoveScorer(self.observation_space)


def train(steps: int = 100_000, **options: Any) -> MaskablePPO:
    env = MexicanTrainVecEnv(128, opponents="greedy", observation="moves", **options)
    settings = {"n_steps": 16, "batch_size": 256, "n_epochs": 1, "gamma": 1.0, "gae_lambda": 0.8}
    return MaskablePPO(MovePolicy, env, learning_rate=2e-3, seed=0, **settings).learn(steps)


if __name__ == "__main__":
    model = train()
    for opponent in ("greedy", "planner"):
        print(f"margin against {opponent}: {margin(model, opponent, observation='moves'):+.1f}")
