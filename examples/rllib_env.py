"""Self-play with RLlib's PPO and action masks: `make_config().build_algo().train()`."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo.utils import BaseWrapper
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import MultiRLModuleSpec, RLModuleSpec
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune import register_env

import mexitrain_env as mt


class ForMaskingModule(BaseWrapper):
    """`ActionMaskingTorchRLModule` reads the key "observations", and takes the mask's logarithm."""

    def observation_space(self, agent: str) -> spaces.Dict:
        space = self.env.observation_space(agent)
        mask = spaces.Box(0.0, 1.0, space["action_mask"].shape)
        return spaces.Dict({"observations": space["observation"], "action_mask": mask})

    def observe(self, agent: str) -> dict[str, Any]:
        seen = self.env.observe(agent)
        mask = seen["action_mask"].astype(np.float32)
        return {"observations": seen["observation"], "action_mask": mask}


def make_env(config: dict[str, Any]) -> PettingZooEnv:
    """For `ray.tune.register_env`. `config` holds any further options of `mt.env`."""
    # RLlib's check plays an action without looking at the mask, so that must not raise.
    env = mt.env(one_array=True, illegal_action="terminate", **config)
    return PettingZooEnv(ForMaskingModule(env))


def make_config(**options: Any) -> PPOConfig:
    """One masked policy plays every seat. `options` go to `mt.env`."""
    register_env("mexican_train", make_env)
    options = {"observation": "moves", "skip_forced": True} | options
    masked = RLModuleSpec(module_class=ActionMaskingTorchRLModule)
    return (
        PPOConfig()
        .environment("mexican_train", env_config=options)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs={"shared": masked}))
    )
