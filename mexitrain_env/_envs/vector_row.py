"""One row of the vector environment, as `call`, `get_attr` and `env_method` reach it."""

from typing import Any

from .._compiler.records import Array
from .._game.game import Game
from .._input.errors import InputError
from .._input.values import check_seed
from .base import Frame
from .learner_games import info_by_row
from .observations.observer import row_of
from .observations.parts import Observation
from .options import given_deals


class Row:
    """It has the members of `MexicanTrainEnv`. Those that all rows share are the batch's own."""

    def __init__(self, env: Any, row: int) -> None:
        self._env, self._row = env, row

    def __getattr__(self, name: str) -> Any:
        own = self._env._row_attributes.get(name, {})
        return own[self._row] if self._row in own else getattr(self._env, name)

    @property
    def observation_space(self) -> Any:
        return self._env.single_observation_space

    @property
    def action_space(self) -> Any:
        return self._env.single_action_space

    @property
    def np_random_seed(self) -> int:
        return self._env._row_seeds.get(self._row, self._env.np_random_seed)

    @property
    def game(self) -> Game:
        return self._env._games.game(self._row)

    @property
    def opponents(self) -> Any:
        return self._env._games.opponents.latest(self._row)

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[Observation, dict[str, Any]]:
        env, seeds = self._env, {} if seed is None else {self._row: check_seed(seed)}
        rows = env._games.rows[[self._row]]
        env._begin(rows, seeds, given_deals(options))
        observations, infos = env._games.observe(rows)
        env._masks[rows] = infos["action_mask"]
        return row_of(observations, 0), info_by_row(infos)[0]

    def step(self, action: Any) -> None:
        raise InputError("a row cannot step alone: the rows are one batch")

    def action_masks(self) -> Array:
        self._env._games.require_start()
        return self._env._masks[self._row].copy()

    def render(self) -> Frame:
        return self._env._render(lambda: self._env._games.view(self._row))

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self, name)
