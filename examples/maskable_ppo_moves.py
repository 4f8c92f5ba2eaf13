"""MaskablePPO with the policy that scores each legal move. It learns far faster than flat."""

from typing import Any

from sb3_contrib import MaskablePPO

from mexitrain_agents import evaluate
from mexitrain_agents.sb3 import MovePolicy
from mexitrain_env.sb3 import MexicanTrainVecEnv


def train(steps: int = 100_000, **options: Any) -> MaskablePPO:
    env = MexicanTrainVecEnv(128, opponents="greedy", observation="moves", **options)
    settings = {"n_steps": 16, "batch_size": 256, "n_epochs": 1, "gamma": 1.0, "gae_lambda": 0.8}
    return MaskablePPO(MovePolicy, env, learning_rate=2e-3, seed=0, **settings).learn(steps)


if __name__ == "__main__":
    model = train()
    for opponent in ("greedy", "planner"):
        result = evaluate(model, opponent, matches=100)
        print(f"margin against {opponent}: {result.margin:+.1f} ± {result.margin_ci:.1f}")
