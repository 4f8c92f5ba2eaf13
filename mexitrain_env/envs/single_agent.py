"""`MexicanTrain-v0`: one seat of one game, for Gymnasium."""

from collections.abc import Mapping
from typing import SupportsIndex, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from ..compiler.records import Array
from ..engine.state import ONLY_ROW
from ..game.game import Game
from ..inputs.values import check_seed
from ..observations.actions import read_action
from ..observations.observer import row_of
from ..observations.parts import Observation
from .base import METADATA, EnvBase, Frame, takes_options
from .keywords import LearnerOptions
from .learner_games import Info, LearnerGames, info_by_row, seeds_from_generator
from .options import given_deals


@takes_options
class MexicanTrainEnv(EnvBase, gymnasium.Env):
    """`MexicanTrain-v0`: the learner has one seat of one game, and opponents have the others.

    Choose among the actions in the observation's `action_mask`: by default any other forfeits the
    episode. `docs/environments.md` describes the actions and the rewards.
    """

    metadata = METADATA

    def __init__(self, **options: Unpack[LearnerOptions]) -> None:
        self._configure(MexicanTrainEnv, options, one_learner=True)
        self.seat = options.get("seat", 0)
        opponents = options.get("opponents", "planner")
        self._games = LearnerGames(self._options, self._observer, opponents, self.seat, 1, 1)
        self.observation_space = self._observer.space()
        self.action_space = spaces.Discrete(self._observer.actions)
        self._game_is_watched = False

    @property
    def game(self) -> Game:
        """The game being played. Read it freely, but move through `step`."""
        self._game_is_watched = True
        return self._games.game(0)

    @property
    def opponents(self) -> object:
        """Assign to this to change them, from the next episode."""
        return self._games.opponents.latest(0)

    @opponents.setter
    def opponents(self, opponents: object) -> None:
        self._games.opponents.swap({0: opponents})

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, object] | None = None
    ) -> tuple[Observation, Info]:
        seed = None if seed is None else check_seed(seed)
        seeds = seeds_from_generator(self, ONLY_ROW) if seed is None else {0: seed}
        self._games.begin(ONLY_ROW, seeds, given_deals(options))
        super().reset(seed=seed)
        self._game_is_watched = False
        return self._observe()

    def step(self, action: SupportsIndex) -> tuple[Observation, float, bool, bool, Info]:
        if self._games.ended[0]:
            raise ResetNeeded("the episode is over: call reset()")
        reward = float(self._games.step([read_action(action)])[0])
        if self._game_is_watched:
            self._games.game(0)
        observation, info = self._observe()
        return observation, reward, bool(self._games.ended[0]), False, info

    def action_masks(self) -> Array:
        """The legal actions as booleans, where sb3-contrib looks for them."""
        self._games.require_start()
        return self._mask.copy()

    def render(self) -> Frame:
        """The table as the learner sees it."""
        return self._render(lambda: self._games.view(0))

    def close(self) -> None:
        self._games.opponents.close()

    def _observe(self) -> tuple[Observation, Info]:
        observations, infos = self._games.observe(ONLY_ROW)
        self._mask = infos["action_mask"][0].astype(np.bool_)
        if self.render_mode == "human":
            self.render()
        return row_of(observations, 0), info_by_row(infos)[0]
