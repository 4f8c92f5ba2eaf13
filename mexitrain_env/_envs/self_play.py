"""Many games at once, with the caller moving every seat."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from .._engine.state import Array
from .._errors import InputError
from .._reading import check_int, check_seed
from .episodes import reset_self_play, step_self_play
from .observer import SEAT, Described, Observation
from .rendering import METADATA, Frame, render_view, warn_of_no_mode
from .settings import Settings, given_deals
from .tables import Tables, fresh_seeds

_NOT_FLAT = np.empty((0, 0), np.float32)


class BatchEnv(Described):
    """`num_envs` games for self-play. A finished row starts again within the same step.

    It takes the options of `env`, but always refuses an illegal action. The results are the same
    for any `num_threads`. See `docs/environments.md`.
    """

    metadata = METADATA

    def __init__(self, num_envs: int, *, num_threads: int = 1, **options: Any) -> None:
        self._describe(Settings.read(options, "num_envs", "num_threads"))
        if self._settings.illegal_action != "raise":
            raise InputError("illegal_action must be 'raise' in a BatchEnv, not 'terminate'")
        self._tables = Tables(self._settings, num_envs, num_threads, self.render_mode is not None)
        self.num_envs = self._tables.count
        seat = spaces.Discrete(self.rules.num_players)
        self.single_observation_space = spaces.Dict({**self._observer.space(), "seat": seat})
        self.single_action_space = spaces.Discrete(self._observer.actions)
        self.single_state_space = self._observer.state_space()
        self._started = False

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Array]]:
        """Deal every row afresh. Given deals are played once, in every row."""
        tables = self._tables
        seeds = None if seed is None else fresh_seeds(self.num_envs, check_seed(seed))
        given = tables.give_deals(tables.rows, given_deals(options))
        if seeds is not None:
            tables.batch.episodes["next_seed"] = seeds
        tables.batch.rewards.fill(0)
        reset_self_play(tables.batch, tables.rows, given)
        observation = self._finish(tables.observe(tables.rows))
        return observation, {"scores": np.zeros(tables.batch.rewards.shape, np.int32)}

    def step(self, actions: Any) -> tuple[Observation, Array, Array, dict[str, Array]]:
        """Return the observations, `rewards[env, seat]`, `done[env]` and `{"scores": ...}`."""
        self._require_start()
        tables, batch, indexed = self._tables, self._tables.batch, self._settings.indexed
        moves = tables.find_moves(actions, must_be_legal=True)
        done = np.empty(self.num_envs, np.bool_)
        scores = np.empty(batch.rewards.shape, np.int32)
        observation = self._observer.allocate(self.num_envs)
        flat, masks = observation.get("observation", _NOT_FLAT), observation["action_mask"]

        def step_share(share: slice) -> None:
            rows = tables.rows[share]
            step_self_play(batch, rows, moves, done, scores, flat, masks)
            if indexed:
                self._observer.fill(batch.games, batch.offers, rows, observation, share.start)

        self._started = False  # in case of an interrupt, with only some rows moved
        tables.share(step_share, self.num_envs)
        rewards = batch.rewards.astype(np.float32)
        batch.rewards.fill(0)
        return self._finish(observation), rewards, done, {"scores": scores}

    def state(self) -> Array:
        """Each row's hands and table, arranged from the seat to move, for a central critic."""
        self._require_start()
        return self._observer.states(self._tables.batch.games)

    def render(self, row: int = 0) -> Frame:
        """One row's table as the seat to move sees it."""
        if self.render_mode is None:
            return warn_of_no_mode()
        self._require_start()
        game = self._tables.game(check_int("row", row, 0, self.num_envs - 1))
        return render_view(game.view(game.seat), self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _finish(self, observation: Observation) -> Observation:
        observation["seat"] = self._tables.batch.offers[:, SEAT].astype(np.int64)
        self._started = True
        if self.render_mode == "human":
            self.render()
        return observation

    def _require_start(self) -> None:
        if not self._started:
            raise ResetNeeded("there are no games in play: call reset() first")
