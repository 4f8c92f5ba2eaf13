"""Self-play with MaskablePPO: the learner has one seat, and its earlier selves have the others."""

import copy
from typing import Any

import torch
from maskable_ppo import margin
from maskable_ppo_moves import MovePolicy
from sb3_contrib import MaskablePPO

from mexitrain_env.sb3 import MexicanTrainVecEnv

ROWS, LEAGUE = 128, 4


class Frozen:
    """A copy of the policy as it is now, which chooses for many games at once."""

    observation = "moves"

    def __init__(self, model: MaskablePPO) -> None:
        self.policy = copy.deepcopy(model.policy.mlp_extractor)

    def act_batch(self, obs: dict[str, Any]) -> Any:
        seen = {name: torch.as_tensor(array) for name, array in obs.items()}
        with torch.no_grad():
            logits = self.policy.forward_actor(seen)
        return logits.masked_fill(seen["action_mask"] == 0, -torch.inf).argmax(1).numpy()


def train(generations: int = 12, callback: Any = None, **options: Any) -> MaskablePPO:
    env = MexicanTrainVecEnv(
        ROWS, opponents="random", seat="random", observation="moves", **options
    )
    settings = {"n_steps": 16, "batch_size": 256, "n_epochs": 1, "gamma": 1.0, "gae_lambda": 0.8}
    model = MaskablePPO(MovePolicy, env, learning_rate=2e-3, seed=0, **settings)
    for generation in range(generations):
        # The newest self replaces the oldest, in a quarter of the games.
        env.set_attr("opponents", Frozen(model), range(generation % LEAGUE, ROWS, LEAGUE))
        model.learn(8192, callback, reset_num_timesteps=False)
    return model


if __name__ == "__main__":
    print(f"margin against greedy: {margin(train(), 'greedy', observation='moves'):+.1f}")
