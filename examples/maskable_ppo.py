"""Train sb3-contrib's MaskablePPO on the flat observation, then seat it as an opponent."""

from typing import Any

import gymnasium as gym
from sb3_contrib import MaskablePPO

from mexitrain_agents import evaluate
from mexitrain_env.sb3 import MexicanTrainVecEnv


def train(steps: int = 500_000, **options: Any) -> MaskablePPO:
    env = MexicanTrainVecEnv(128, opponents="greedy", **options)
    settings = {"n_steps": 32, "batch_size": 512, "n_epochs": 2, "gamma": 1.0, "gae_lambda": 0.8}
    model = MaskablePPO("MultiInputPolicy", env, learning_rate=2e-3, seed=0, **settings)
    return model.learn(steps)


if __name__ == "__main__":
    model = train()
    result = evaluate(model, "greedy", matches=40)
    print(f"margin against greedy: {result.margin:+.1f} ± {result.margin_ci:.1f}")
    env = gym.make("MexicanTrain-v0", opponents=model, render_mode="human")
    env.reset(seed=0)
