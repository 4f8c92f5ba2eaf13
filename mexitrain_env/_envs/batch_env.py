"""Many games at once, with the caller moving every seat."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from .._batch.batch import fresh_seeds
from .._batch.loop import SEAT, Rows, begin_episode, has_a_choice, play_on
from .._batch.threads import MAX_THREADS, in_shares
from .._engine.compiler import jit
from .._engine.intrinsics import as_bool, as_int, prefetch
from .._engine.match import round_over
from .._engine.state import GAME, NO_MOVE, NUMBERS, TABLE, Array
from .._game.view import View
from .._input.errors import InputError
from .._input.values import check_int, check_seed
from .actions import find_moves
from .base import METADATA, EnvBase, Frame
from .observations.flat import observe_flat
from .observations.parts import Observation
from .options import Options, given_deals

_NOT_FLAT = np.empty((0, 0), np.float32)


def _offset(layout: Any, field: str) -> int:
    return layout.fields[field][1]


# Where a move's memory lies in a game, in bytes.
_SHEET, _HANDS, _NEXT_DRAW = (_offset(GAME, name) for name in ("sheet", "hands", "next_draw"))
_MAY_HOLD, _ENTRIES = _offset(TABLE, "may_hold"), _offset(GAME, "history") + 4


class BatchEnv(EnvBase):
    """`num_envs` games for self-play. A finished row starts again within the same step.

    It takes the options of `env`, but always refuses an illegal action. The results are the same
    for any `num_threads`. See `docs/environments.md`.
    """

    metadata = METADATA

    def __init__(self, num_envs: int, *, num_threads: int = 1, **options: Any) -> None:
        self._configure(Options.read(options, "num_envs", "num_threads"))
        if self._options.illegal_action != "raise":
            raise InputError("illegal_action must be 'raise' in a BatchEnv, not 'terminate'")
        self._batch = self._options.new_batch(num_envs)
        self._threads = check_int("num_threads", num_threads, 1, MAX_THREADS)
        self.num_envs = self._batch.count
        seat = spaces.Discrete(self.rules.num_players)
        self.single_observation_space = spaces.Dict({**self._observer.space(), "seat": seat})
        self.single_action_space = spaces.Discrete(self._observer.actions)
        self.single_state_space = self._observer.state_space()
        self._started = False

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Array]]:
        """Deal every row afresh. Given deals are played once, in every row."""
        batch = self._batch
        seeds = None if seed is None else fresh_seeds(self.num_envs, check_seed(seed))
        batch.begin(batch.rows, seeds, given_deals(options))
        _open_episodes(batch.arrays, batch.rows)
        return self._finish(None), {"scores": np.zeros(batch.rewards.shape, np.int32)}

    def step(self, actions: Any) -> tuple[Observation, Array, Array, dict[str, Array]]:
        """Return the observations, `rewards[env, seat]`, `done[env]` and `{"scores": ...}`."""
        self._require_start()
        batch, indexed = self._batch, self._observer.indexed
        find_moves(batch, actions, indexed, strict=True)
        done = np.empty(self.num_envs, np.bool_)
        scores = np.empty(batch.rewards.shape, np.int32)
        observation = None if indexed else self._observer.allocate(self.num_envs)
        flat = observation.values() if observation else (_NOT_FLAT, _NOT_FLAT.astype(np.int8))

        def step_share(share: slice) -> None:
            _step(batch.arrays, batch.rows[share], batch.moves, done, scores, *flat)

        self._started = False  # in case of an interrupt, with only some rows moved
        in_shares(step_share, self.num_envs, self._threads)
        rewards = batch.rewards.astype(np.float32)
        batch.rewards.fill(0)
        return self._finish(observation), rewards, done, {"scores": scores}

    def state(self) -> Array:
        """Each row's hands and table, arranged from the seat to move, for a central critic."""
        self._require_start()
        return self._observer.states(self._batch.games)

    def render(self, row: int = 0) -> Frame:
        """One row's table as the seat to move sees it."""
        return self._render(lambda: self._view(row))

    def close(self) -> None:
        """There is nothing to release."""

    def _view(self, row: int) -> View:
        self._require_start()
        game = self._batch.game(check_int("row", row, 0, self.num_envs - 1))
        return game.view(game.seat)

    def _finish(self, observation: Observation | None) -> Observation:
        batch = self._batch
        if observation is None:
            observation = self._observer.observe(
                batch.games, batch.turns, batch.rows, self._threads
            )
        observation["seat"] = batch.turns[:, SEAT].astype(np.int64)
        self._started = True
        if self.render_mode == "human":
            self.render()
        return observation

    def _require_start(self) -> None:
        if not self._started:
            raise ResetNeeded("there are no games in play: call reset() first")


@jit
def _open_episode(batch: Rows, row: int) -> None:
    # A reset pays no reward, so it must not skip to the end of a round.
    skips = batch.episodes[row].skip_forced != 0 and has_a_choice(batch.games, row)
    play_on(batch, row, as_int(NO_MOVE), skips)
    batch.turns[row, SEAT] = batch.games[row].table.seat


@jit
def _open_episodes(batch: Rows, rows: Array) -> None:
    for row in rows:
        _open_episode(batch, row)


@jit
def _step(
    batch: Rows, rows: Array, moves: Array, done: Array, totals: Array, flat: Array, masks: Array
) -> None:
    """Move in `rows`. Unless `flat` is empty, observe each at once, while it is in the cache.

    A batch outgrows the cache, so memory for later rows is fetched during the work on this one.
    """
    seats, half = totals.shape[1], flat.strides[0] // 2
    for row in rows:
        game = batch.games[row]
        prefetch(batch.games, row + 2, 0, _MAY_HOLD + seats * NUMBERS)
        prefetch(batch.games, row + 2, _NEXT_DRAW, _ENTRIES)
        prefetch(flat, row + 1, 0, half)
        play_on(batch, row, moves[row], batch.episodes[row].skip_forced != 0)
        prefetch(flat, row + 1, half, 2 * half)
        batch.turns[row, SEAT] = game.table.seat
        for seat in range(seats):
            totals[row, seat] = game.sheet.totals[seat]
        done[row] = round_over(game)
        if done[row]:
            begin_episode(batch, row, as_bool(False))
            _open_episode(batch, row)
        prefetch(batch.games, row + 2, _SHEET, _HANDS + seats * game.hands.strides[0])
        if len(flat):
            observe_flat(game, batch.turns[row], flat[row], masks[row])
            prefetch(masks, row + 2, 0, masks.strides[0])
