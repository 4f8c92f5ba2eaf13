"""The native batch as a Stable-Baselines3 `VecEnv`. Importing this needs Stable-Baselines3."""

import time
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from .compiler.records import Array
from .envs.base import METADATA, check_names, fixed_options, takes_options
from .envs.keywords import VectorOptions
from .envs.learner_games import info_by_row
from .envs.vector import MexicanTrainVectorEnv, Row

__all__ = ["MexicanTrainVecEnv"]


@takes_options
class MexicanTrainVecEnv(VecEnv):
    """`num_envs` games of `MexicanTrain-v0`, with its options, ready for `MaskablePPO`.

    It behaves as a `DummyVecEnv` of them, each in a `Monitor`, but much faster.
    `set_attr("opponents", ...)` changes the opponents from each row's next episode.

    Args:
        num_envs: The number of games, from 1 to 4,194,304.
    """

    def __init__(self, num_envs: int, **options: Unpack[VectorOptions]) -> None:
        check_names(MexicanTrainVecEnv, options)
        env = self.env = MexicanTrainVectorEnv(num_envs, autoreset_mode="SameStep", **options)
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        for name in fixed_options(MexicanTrainVecEnv):
            setattr(self, name, getattr(env, name))
        self.metadata = METADATA.copy()
        self._returns = np.zeros(env.num_envs)
        self._lengths = np.zeros(env.num_envs, np.int64)
        self._started = time.time()

    @property
    def render_mode(self) -> str | None:
        return self.env.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.env.render_mode = mode

    @property
    def opponents(self) -> Any:
        """Assign to this to change them, from each row's next episode."""
        return self.env.opponents

    @opponents.setter
    def opponents(self, opponents: Any) -> None:
        self.env.opponents = opponents

    def set_options(self, options: Any = None) -> None:
        super().set_options(dict(options) if isinstance(options, Mapping) else options)

    def reset(self) -> dict[str, Array]:
        if all(options == self._options[0] for options in self._options):
            observation, info = self.env.reset(seed=self._seeds, options=self._options[0])
        else:
            for row, seed, options in zip(self._rows(), self._seeds, self._options, strict=True):
                row.reset(seed=seed, options=options)
            observation, info = self.env._observe()
        self.reset_infos = info_by_row(info)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observation

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[dict[str, Array], Array, Array, list[dict[str, Any]]]:
        observation, rewards, terminated, truncated, info = self.env.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        done, infos = terminated | truncated, info_by_row(info)
        rows = np.flatnonzero(done)
        if len(rows):
            seconds = round(time.time() - self._started, 6)
            finals = info_by_row({name: array[rows] for name, array in info["final_info"].items()})
            totals = self._returns[rows].tolist(), self._lengths[rows].tolist()
            for row, final, earned, length in zip(rows.tolist(), finals, *totals, strict=True):
                final["terminal_observation"] = info["final_obs"][row]
                final["episode"] = {"r": round(earned, 6), "l": length, "t": seconds}
                self.reset_infos[row], infos[row] = infos[row], final
            self._returns[rows] = self._lengths[rows] = 0
        for own, cut_short in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            own["TimeLimit.truncated"] = cut_short
        return observation, rewards.astype(np.float32), done, infos

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> Any:
        if method_name == "action_masks":  # MaskablePPO asks at every step
            masks = self.env.action_masks()
            return list(masks) if indices is None else list(masks[self._numbers(indices)])
        if method_name == "set_wrapper_attr":  # as one must say it to SB3's own environments
            self.set_attr(args[0], args[1], indices)
            return [True for _ in self._numbers(indices)]
        results = [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]
        if method_name == "reset":
            self._returns[self._numbers(indices)] = self._lengths[self._numbers(indices)] = 0
        return results

    def get_images(self) -> list[Array | None]:
        if self.render_mode != "rgb_array":
            return [None] * self.num_envs
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [row.get_wrapper_attr(attr_name) for row in self._rows(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self.env._set_rows(attr_name, dict.fromkeys(self._numbers(indices), value))

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        # It does the work of Monitor, so evaluation need not warn that there is none.
        return [issubclass(Monitor, wrapper_class) for _ in self._numbers(indices)]

    def close(self) -> None:
        self.env.close()

    def _numbers(self, indices: Any) -> list[int]:
        return [range(self.num_envs)[index] for index in self._get_indices(indices)]

    def _rows(self, indices: Any = None) -> list[Row]:
        return [Row(self.env, row) for row in self._numbers(indices)]
