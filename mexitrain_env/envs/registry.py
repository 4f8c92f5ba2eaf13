"""Tells Gymnasium and PettingZoo of the environments."""

import gymnasium
import pettingzoo

GYMNASIUM_ID = "MexicanTrain-v0"
PETTINGZOO_ID = "mexitrain/mexican_train-v0"


def register() -> None:
    if GYMNASIUM_ID not in gymnasium.registry:
        gymnasium.register(
            GYMNASIUM_ID,
            entry_point="mexitrain_env.envs.single_agent:MexicanTrainEnv",
            vector_entry_point="mexitrain_env.envs.vector:MexicanTrainVectorEnv",
        )
    if PETTINGZOO_ID not in pettingzoo.aec_registry:
        pettingzoo.register("aec", PETTINGZOO_ID, entry_point="mexitrain_env:env")
