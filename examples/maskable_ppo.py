"""Train sb3-contrib's MaskablePPO on the flat observation, then seat it as an opponent."""

from typing import Any

import gymnasium as gym
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy

import mexitrain_env as mt
from mexitrain_env.sb3 import MexicanTrainVecEnv


def train(steps: int = 500_000, **options: Any) -> MaskablePPO:
    env = MexicanTrainVecEnv(128, opponents="greedy", **options)
    settings = {"n_steps": 32, "batch_size": 512, "n_epochs": 2, "gamma": 1.0, "gae_lambda": 0.8}
    model = MaskablePPO("MultiInputPolicy", env, learning_rate=2e-3, seed=0, **settings)
    return model.learn(steps)


def margin(model: MaskablePPO, opponents: Any, rounds: int = 2000, **options: Any) -> float:
    """The mean margin in pips. A reward is a margin over 30."""
    env = MexicanTrainVecEnv(250, opponents=opponents, **options)
    env.seed(10**6)
    returns, _ = evaluate_policy(model, env, rounds, return_episode_rewards=True)
    return 30 * sum(returns) / rounds


class Seated:
    """A trained model as an agent, for any environment or `Game`."""

    def __init__(self, model: MaskablePPO, observation: str = "flat") -> None:
        self.model, self.observation = model, observation

    def act(self, view: mt.View) -> mt.Move:
        seen = mt.observe(view, self.observation)
        action, _ = self.model.predict(seen, action_masks=seen["action_mask"], deterministic=True)
        return mt.decode(view, action, self.observation)

    def __deepcopy__(self, memo: Any) -> "Seated":
        return self  # it remembers nothing, so all seats of all games can share it


if __name__ == "__main__":
    model = train()
    print(f"margin against greedy: {margin(model, 'greedy'):+.1f}")
    env = gym.make("MexicanTrain-v0", opponents=Seated(model), render_mode="human")
    env.reset(seed=0)
