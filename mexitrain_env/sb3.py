"""The native batch as a Stable-Baselines3 `VecEnv`. Importing this needs Stable-Baselines3."""

from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from ._engine.state import Array
from ._envs.vector import MexicanTrainVectorEnv
from ._input.errors import InputError

__all__ = ["MexicanTrainVecEnv"]


class MexicanTrainVecEnv(VecEnv):
    """`num_envs` games of `MexicanTrain-v0`, with its options, ready for `MaskablePPO`.

    A finished row's info has `terminal_observation`, and `episode` as `Monitor` would give it.
    """

    def __init__(self, num_envs: int, **options: Any) -> None:
        if "autoreset_mode" in options:
            raise InputError(
                "autoreset_mode cannot be set: a VecEnv always resets in the same step"
            )
        self.env = MexicanTrainVectorEnv(num_envs, autoreset_mode="SameStep", **options)
        super().__init__(num_envs, self.env.single_observation_space, self.env.single_action_space)
        self.metadata |= {"render_fps": self.env.metadata["render_fps"]}
        self._returns = np.zeros(num_envs)
        self._lengths = np.zeros(num_envs, np.int64)

    def reset(self) -> dict[str, Array]:
        if any(options != self._options[0] for options in self._options):
            raise InputError("set_options must give every row the same options")
        observation, _ = self.env.reset(seed=self._seeds, options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observation

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[dict[str, Array], Array, Array, list[dict[str, Any]]]:
        observation, rewards, done, _, info = self.env.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row in np.flatnonzero(done):
            final = info["final_info"]
            infos[row] = {
                "terminal_observation": info["final_obs"][row],
                "TimeLimit.truncated": False,
                "episode": {"r": float(self._returns[row]), "l": int(self._lengths[row])},
                **{name: final[name][row].item() for name in ("illegal_action", "seat", "score")},
            }
        self._returns[done] = self._lengths[done] = 0
        return observation, rewards.astype(np.float32), done, infos

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        """Only `action_masks` and `render` mean something for one row."""
        rows = self._get_indices(indices)
        if method_name == "action_masks":
            masks = self.env.action_masks()
            return [masks[row] for row in rows]
        if method_name == "render":
            return [self.env._render_row(row) if self.render_mode else None for row in rows]
        raise AttributeError(f"a row has no method {method_name!r}; allowed: action_masks, render")

    def get_images(self) -> list[Array | None]:
        if self.render_mode != "rgb_array":
            return [None] * self.num_envs
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise InputError(f"{attr_name} cannot be set for some rows only: they are one batch")
        setattr(self.env, attr_name, value)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        # It does the work of Monitor, so evaluation need not warn that there is none.
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def close(self) -> None:
        self.env.close()
