"""Self-play with MaskablePPO: the learner has one seat, and its earlier selves have the others."""

from typing import Any

from sb3_contrib import MaskablePPO

from mexitrain_agents import evaluate, load_agent
from mexitrain_agents.sb3 import MovePolicy
from mexitrain_env.sb3 import MexicanTrainVecEnv

ROWS, LEAGUE = 128, 4


def train(generations: int = 12, callback: Any = None, **options: Any) -> MaskablePPO:
    env = MexicanTrainVecEnv(
        ROWS, opponents="random", seat="random", observation="moves", **options
    )
    settings = {"n_steps": 16, "batch_size": 256, "n_epochs": 1, "gamma": 1.0, "gae_lambda": 0.8}
    model = MaskablePPO(MovePolicy, env, learning_rate=2e-3, seed=0, **settings)
    for generation in range(generations):
        # A copy of the model as it is now replaces the oldest, in a quarter of the games.
        env.set_attr("opponents", load_agent(model), range(generation % LEAGUE, ROWS, LEAGUE))
        model.learn(8192, callback, reset_num_timesteps=False)
    return model


if __name__ == "__main__":
    result = evaluate(train(), "greedy", matches=40)
    print(f"margin against greedy: {result.margin:+.1f} ± {result.margin_ci:.1f}")
