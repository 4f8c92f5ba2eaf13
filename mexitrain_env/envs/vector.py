"""`MexicanTrain-v0` as a native Gymnasium `VectorEnv`."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, Unpack

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from ..compiler.records import Array
from ..game.game import Game
from ..inputs.errors import InputError, quote, unknown
from ..inputs.values import MAX_SEED, check_int, check_seed, is_list
from ..observations.observer import row_of
from ..observations.parts import Observation
from .base import METADATA, EnvBase, Frame, takes_options
from .keywords import VectorOptions
from .learner_games import Info, LearnerGames, info_by_row, seeds_from_generator
from .options import given_deals

_Seeds: TypeAlias = int | Sequence[int | None] | Array | None


@takes_options
class MexicanTrainVectorEnv(EnvBase, VectorEnv):
    """Many games of `MexicanTrain-v0`, as `gym.make_vec` gives them.

    It matches a `SyncVectorEnv` of single games step for step, and is much faster.

    Args:
        num_envs: The number of games, from 1 to 4,194,304.
        autoreset_mode: When a finished game starts again: "NextStep", "SameStep" or "Disabled".
    """

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: Unpack[VectorOptions],
    ) -> None:
        self._configure(MexicanTrainVectorEnv, options, one_learner=True)
        self.autoreset_mode = _read_autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.seat = options.get("seat", 0)
        self.num_threads = options.get("num_threads", 1)
        self.max_episode_steps = options.get("max_episode_steps")
        most_steps = None  # for which `gymnasium.make` also takes -1
        if self.max_episode_steps not in (None, -1):
            most_steps = check_int("max_episode_steps", self.max_episode_steps, 1, 2**62)
        self._games = LearnerGames(
            self._options,
            self._observer,
            options.get("opponents", "planner"),
            self.seat,
            num_envs,
            self.num_threads,
            most_steps,
        )
        self.num_envs = len(self._games.rows)
        self.single_observation_space = self._observer.space()
        self.single_action_space = spaces.Discrete(self._observer.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._masks = np.zeros((self.num_envs, self._observer.actions), np.bool_)
        self._row_seeds: dict[int, int] = {}
        self._row_attributes: dict[str, dict[int, object]] = {}  # the users' own

    @property
    def opponents(self) -> object:
        """The first row's. Assign to this to change all rows', each from its next episode."""
        return self._games.opponents.latest(0)

    @opponents.setter
    def opponents(self, opponents: object) -> None:
        self._games.opponents.swap(dict.fromkeys(range(self.num_envs), opponents))

    def reset(
        self, *, seed: _Seeds = None, options: Mapping[str, object] | None = None
    ) -> tuple[Observation, Info]:
        """Row `i` gets `seed + i`, or `seed[i]`. `options["reset_mask"]` picks rows to reset."""
        deals = given_deals(options)
        chosen = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_)))
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise InputError(f"reset_mask must be {self.num_envs} booleans, not {quote(chosen)}")
        seeds = {row: value for row, value in self._read_seeds(seed).items() if chosen[row]}
        if not chosen.all():
            self._games.require_start()
        self._begin(self._games.rows[chosen], seeds, deals)
        observation, infos = self._observe()
        return observation, _vector_info(row_of(infos, chosen), chosen)

    def step(self, actions: "ArrayLike") -> tuple[Observation, Array, Array, Array, Info]:
        games = self._games
        waiting = games.ended | games.truncated
        if self.autoreset_mode == AutoresetMode.DISABLED and waiting.any():
            raise ResetNeeded(f"row {waiting.argmax()} is over: reset it with a reset_mask")
        rewards = games.step(actions)
        terminated = games.ended & ~waiting
        truncated = games.truncated & ~waiting
        done = terminated | truncated
        final = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and done.any():
            final = self._final_info(done)
            games.begin(games.rows[done])
        elif waiting.any():
            games.begin(games.rows[waiting])
        observation, infos = self._observe()
        info = _vector_info(infos, np.ones(self.num_envs, np.bool_)) | final
        return observation, rewards, terminated, truncated, info

    def call(self, name: str, *args: object, **kwargs: object) -> tuple[Any, ...]:
        """Each row's attribute of this name, or, if it is a method, the result of calling it."""
        found = tuple(Row(self, row).get_wrapper_attr(name) for row in range(self.num_envs))
        if name == "opponents":  # which may be networks, and so callable
            return found
        return tuple(each(*args, **kwargs) if callable(each) else each for each in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The same as `call`, as in `SyncVectorEnv`."""
        return self.call(name)

    def set_attr(self, name: str, values: object) -> None:
        """Give every row this value, or, from a list, each row its own."""
        each = values if is_list(values) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise InputError(
                f"set_attr takes one value, or a list with one for each of the {self.num_envs} "
                f"rows, not {len(each)}"
            )
        self._set_rows(name, dict(enumerate(each)))

    def action_masks(self) -> Array:
        """The legal actions as booleans, [env, action]."""
        self._games.require_start()
        return self._masks.copy()

    def render(self) -> tuple[str | Array, ...] | None:
        """Each row's table as its learner sees it."""
        if self.render_mode:
            return self.call("render")
        Row(self, 0).render()  # which warns
        return None

    def close_extras(self, **kwargs: object) -> None:
        if hasattr(self, "_games"):  # Gymnasium 1.2, which RLlib needs, closes a half-made one
            self._games.opponents.close()

    def _begin(self, rows: Array, seeds: dict[int, int], deals: object) -> None:
        self._games.begin(rows, seeds_from_generator(self, rows) | seeds, deals)
        self._row_seeds |= seeds
        if 0 in seeds:
            super().reset(seed=seeds[0])

    def _set_rows(self, name: str, values: dict[int, object]) -> None:
        if name == "opponents":
            self._games.opponents.swap(values)
        elif hasattr(Row, name):
            raise InputError(f"{name} cannot be changed: make a new environment with it")
        elif not hasattr(self, name):
            self._row_attributes.setdefault(name, {}).update(values)
        elif len(values) == self.num_envs and all(x == values[0] for x in values.values()):
            setattr(self, name, values[0])
        else:
            raise InputError(f"{name} cannot be set for some rows only: they are one batch")

    def _observe(self) -> tuple[Observation, dict[str, Array]]:
        observation, infos = self._games.observe(self._games.rows)
        self._masks = infos["action_mask"].astype(np.bool_)
        if self.render_mode == "human":
            self.render()
        return observation, infos

    def _final_info(self, ended: Array) -> Info:
        rows = self._games.rows[ended]
        observation, infos = self._games.observe(rows)
        final = np.full(self.num_envs, None, object)
        final[rows] = [row_of(observation, index) for index in range(len(rows))]
        return {
            "final_obs": final,
            "_final_obs": ended.copy(),
            "final_info": _vector_info(infos, ended),
            "_final_info": ended.copy(),
        }

    def _read_seeds(self, seed: _Seeds) -> dict[int, int]:
        if seed is None:
            return {}
        if not (is_list(seed) or isinstance(seed, np.ndarray)):
            first = check_int("seed", seed, 0, MAX_SEED + 1 - self.num_envs)
            return {row: first + row for row in range(self.num_envs)}
        if np.shape(seed) != (self.num_envs,):
            raise InputError(f"seed must be one number or {self.num_envs}, not {quote(seed)}")
        return {row: check_seed(value) for row, value in enumerate(seed) if value is not None}


class Row:
    """One row, as `call`, `get_attr` and `env_method` reach it.

    It has the members of `MexicanTrainEnv`. Those that all rows share are the batch's own.
    """

    def __init__(self, env: MexicanTrainVectorEnv, row: int) -> None:
        self._env = env
        self._row = row

    def get_wrapper_attr(self, name: str) -> Any:
        if hasattr(Row, name):
            return getattr(self, name)
        own = self._env._row_attributes.get(name, {})
        return own[self._row] if self._row in own else getattr(self._env, name)

    @property
    def observation_space(self) -> spaces.Space:
        return self._env.single_observation_space

    @property
    def action_space(self) -> spaces.Space:
        return self._env.single_action_space

    @property
    def np_random_seed(self) -> int | None:
        return self._env._row_seeds.get(self._row, self._env.np_random_seed)

    @property
    def game(self) -> Game:
        return self._env._games.game(self._row)

    @property
    def opponents(self) -> object:
        return self._env._games.opponents.latest(self._row)

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, object] | None = None
    ) -> tuple[Observation, Info]:
        env = self._env
        seeds = {} if seed is None else {self._row: check_seed(seed)}
        rows = env._games.rows[[self._row]]
        env._begin(rows, seeds, given_deals(options))
        observations, infos = env._games.observe(rows)
        env._masks[rows] = infos["action_mask"]
        return row_of(observations, 0), info_by_row(infos)[0]

    def step(self, action: object) -> None:
        raise InputError("a row cannot step alone: the rows are one batch")

    def action_masks(self) -> Array:
        self._env._games.require_start()
        return self._env._masks[self._row].copy()

    def render(self) -> Frame:
        return self._env._render(lambda: self._env._games.view(self._row))


def _vector_info(infos: dict[str, Array], present: Array) -> Info:
    """Gymnasium's layout for the infos of the rows `present`: zeros elsewhere, and masks."""
    info = {}
    everywhere = present.all()
    for name, values in infos.items():
        if everywhere:
            info[name] = values
        else:
            info[name] = np.zeros((len(present), *values.shape[1:]), values.dtype)
            info[name][present] = values
        info[f"_{name}"] = present.copy()
    return info


def _read_autoreset_mode(wanted: object) -> AutoresetMode:
    for mode in AutoresetMode:
        if wanted in (mode, mode.value, mode.name.lower()):
            return mode
    raise unknown("autoreset_mode", wanted, [mode.value for mode in AutoresetMode])
