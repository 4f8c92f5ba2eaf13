"""The native batch as a Stable-Baselines3 `VecEnv`. Importing this needs Stable-Baselines3."""

import time
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from .compiler.records import Array
from .envs.base import METADATA, check_names, fixed_options, takes_options
from .envs.keywords import VectorOptions
from .envs.learner_games import Info, info_by_row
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
    def opponents(self) -> object:
        """Assign to this to change them, from each row's next episode."""
        return self.env.opponents

    @opponents.setter
    def opponents(self, opponents: object) -> None:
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

    def step_wait(self) -> tuple[dict[str, Array], Array, Array, list[Info]]:
        observation, rewards, terminated, truncated, info = self.env.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        done = terminated | truncated
        infos = info_by_row(info)
        if done.any():
            self._end_episodes(np.flatnonzero(done), info, infos)
        for own, cut_short in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            own["TimeLimit.truncated"] = cut_short
        return observation, rewards.astype(np.float32), done, infos

    def _end_episodes(self, rows: Array, info: Info, infos: list[Info]) -> None:
        """SB3 wants the ended episode's info from `step`, and the next one's in `reset_infos`."""
        seconds = round(time.time() - self._started, 6)
        finals = info_by_row({name: array[rows] for name, array in info["final_info"].items()})
        for row, final in zip(rows.tolist(), finals, strict=True):
            earned = round(float(self._returns[row]), 6)
            final["episode"] = {"r": earned, "l": int(self._lengths[row]), "t": seconds}
            final["terminal_observation"] = info["final_obs"][row]
            self.reset_infos[row] = infos[row]
            infos[row] = final
        self._returns[rows] = self._lengths[rows] = 0

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: object
    ) -> list[Any]:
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

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [row.get_wrapper_attr(attr_name) for row in self._rows(indices)]

    def set_attr(self, attr_name: str, value: object, indices: VecEnvIndices = None) -> None:
        self.env._set_rows(attr_name, dict.fromkeys(self._numbers(indices), value))

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        # It does the work of Monitor, so evaluation need not warn that there is none.
        return [issubclass(Monitor, wrapper_class) for _ in self._numbers(indices)]

    def close(self) -> None:
        self.env.close()

    def _numbers(self, indices: VecEnvIndices) -> list[int]:
        return [range(self.num_envs)[index] for index in self._get_indices(indices)]

    def _rows(self, indices: VecEnvIndices = None) -> list[Row]:
        return [Row(self.env, row) for row in self._numbers(indices)]
