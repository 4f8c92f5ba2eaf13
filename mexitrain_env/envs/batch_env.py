"""Many games at once, with the caller moving every seat."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, Unpack

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from ..batch.batch import check_games, fresh_seeds
from ..batch.loop import (
    COUNT,
    SEAT,
    Rows,
    begin_episode,
    has_a_choice,
    play_on,
    prefetch_hands,
    prefetch_history,
    prefetch_table,
)
from ..batch.threads import MAX_THREADS, in_shares
from ..compiler.intrinsics import as_bool, as_int, prefetch
from ..compiler.jit import jit
from ..compiler.records import Array
from ..engine.match import round_over
from ..engine.state import NO_MOVE
from ..game.game import Game, View, settled_scores
from ..inputs.errors import InputError
from ..inputs.values import check_bool, check_int, check_seed
from ..observations.actions import find_moves
from ..observations.flat import observe_flat
from ..observations.parts import Observation
from ..observations.tiles import TileArrays, observe_tiles
from ..observations.tokens import MOVER
from .base import METADATA, EnvBase, Frame, takes_options
from .keywords import EnvOptions
from .options import given_deals

# Where a step writes an observation: its arrays, and then its mask.
_FlatRoom: TypeAlias = tuple[Array, Array] | None
_TilesRoom: TypeAlias = tuple[TileArrays, Array] | None


@takes_options
class BatchEnv(EnvBase):
    """`num_envs` games for self-play. A finished row starts again within the same step.

    The caller moves every seat, and an illegal action is always refused.

    Args:
        num_envs: The number of games, from 1 to 4,194,304.
        num_threads: The threads that step the games. The results are the same for any number.
        trim: Whether to cut off the rows for moves that no game of the step uses.

    Attributes:
        rules: The rules of every game.
        render_mode: As in the options. You may change it.
        metadata: The render modes, in the form that Gymnasium uses.
        single_observation_space: That of one row. Its `seat` is the seat to move.
        single_action_space: That of one row.
        single_state_space: That of one row of `state()`.
    """

    metadata = METADATA

    def __init__(
        self,
        num_envs: int,
        *,
        num_threads: int = 1,
        trim: bool = False,
        **options: Unpack[EnvOptions],
    ) -> None:
        self._configure(BatchEnv, options)
        if self._options.illegal_action != "raise":
            raise InputError("illegal_action must be 'raise' in a BatchEnv, not 'terminate'")
        self.trim = check_bool("trim", trim)
        if trim and not self._observer.indexed:
            raise InputError("trim cuts off unused rows of moves, and observation 'flat' has none")
        self._batch = self._options.new_batch(num_envs)
        self.num_threads = check_int("num_threads", num_threads, 1, MAX_THREADS)
        self.num_envs = self._batch.count
        seat = spaces.Discrete(self.rules.num_players)
        self.single_observation_space = spaces.Dict({**self._observer.space(), "seat": seat})
        self.single_action_space = spaces.Discrete(self._observer.actions)
        self.single_state_space = self._observer.state_space()
        self._started = False
        self._from_positions = False

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Array]]:
        """Deal every row afresh, and return the observations and `{"scores": ...}`.

        Args:
            seed: Fixes this episode and all that follow.
            options: `{"deals": [...]}` plays those deals in every row. `{"games": [...]}` starts
                each row from a copy of its own `Game`. Either holds for one episode.
        """
        batch = self._batch
        deals = given_deals(options)
        seeds = None if seed is None else fresh_seeds(self.num_envs, check_seed(seed))
        if options is None or options.get("games") is None:
            batch.begin(batch.rows, seeds, deals)
            self._from_positions = False
        elif deals is None:
            batch.resume([game.copy() for game in self._checked(options["games"])])
            self._from_positions = bool(batch.games["history"]["partial"].any())
            if seeds is not None:
                batch.episodes["next_seed"] = seeds
        else:
            raise InputError("give deals or games, not both")
        _open_episodes(batch.arrays, batch.rows)
        totals = batch.games["sheet"]["totals"][:, : self.rules.num_players]
        return self._finish(None), {"scores": totals.copy()}

    def step(self, actions: "ArrayLike") -> tuple[Observation, Array, Array, dict[str, Array]]:
        """Make a move in every row.

        Args:
            actions: For each row, an action that its `action_mask` allows.

        Returns:
            The observations, `rewards[env, seat]`, `done[env]` and `{"scores": ...}`.
        """
        self._require_start()
        batch = self._batch
        find_moves(batch.games, batch.turns, actions, self._observer.indexed, True, batch.moves)
        done = np.empty(self.num_envs, np.bool_)
        scores = np.empty(batch.rewards.shape, np.int32)
        observation, flat, tiles = self._room()

        def step_share(share: slice) -> None:
            _step(batch.arrays, batch.rows[share], batch.moves, done, scores, flat, tiles)

        self._started = False  # in case of an interrupt, with only some rows moved
        in_shares(step_share, self.num_envs, self.num_threads)
        rewards = batch.rewards.astype(np.float32)
        batch.rewards.fill(0)
        return self._finish(observation), rewards, done, {"scores": scores}

    def state(self) -> Array:
        """Each row's hands and table, arranged from the seat to move, for a central critic."""
        self._require_start()
        return self._observer.states(self._batch.games)

    def view(self, row: int) -> View:
        """The `View` of the seat to move, for an agent or a person.

        Args:
            row: Which game.
        """
        self._require_start()
        game = self._batch.game(check_int("row", row, 0, self.num_envs - 1))
        return game.view(game.seat)

    def render(self, row: int = 0) -> Frame:
        """The table as the seat to move sees it.

        Args:
            row: Which game.
        """
        return self._render(lambda: self.view(row))

    def close(self) -> None:
        """There is nothing to release."""

    def _checked(self, games: Sequence[Game]) -> Sequence[Game]:
        if len(check_games(games)) != self.num_envs:
            raise InputError(f"games must have {self.num_envs}, one for each row, not {len(games)}")
        for row, game in enumerate(games):
            if game.rules != self.rules:
                raise InputError(
                    f"game {row} has other rules; make the batch with rules=game.rules"
                )
            if game.over:
                raise InputError(f"game {row} is over, so there is no move to make in it")
            if self._options.episode == "round" and settled_scores(game):
                raise InputError(
                    f"game {row} is a sample whose round has ended, so there is no move to make in "
                    "it; its scores are game.round_scores[-1]"
                )
        return games

    def _room(self) -> tuple[Observation | None, _FlatRoom, _TilesRoom]:
        """The next observation if it is cheap enough to make within the step, and its arrays."""
        kinds = self._options.observation
        width = self._observer.actions
        if kinds != ("flat",) and (kinds != ("tiles",) or self.trim or self._from_positions):
            return None, None, None
        out = self._observer.allocate(self.num_envs, width)
        if kinds == ("flat",):
            return out, (out["observation"], out["action_mask"]), None
        arrays = TileArrays(**out | {"legal_moves": out["legal_moves"].reshape(-1, MOVER)})
        out["action_mask"] = np.zeros((self.num_envs, width), np.int8)
        return out, None, (arrays, out["action_mask"])

    def _finish(self, observation: Observation | None) -> Observation:
        batch = self._batch
        if observation is None:
            observation = self._observer.observe(
                batch.games, batch.turns, batch.rows, self.num_threads, self.trim
            )
        observation["seat"] = batch.turns[:, SEAT].astype(np.int64)
        moves = observation["action_mask"].shape[1]
        self._started = moves <= self._observer.actions
        if not self._started:
            raise InputError(
                f"game {batch.turns[:, COUNT].argmax()} has {moves} legal moves, but these rules "
                f"have only {self._observer.actions} actions; use observation='flat'"
            )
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
    batch: Rows,
    rows: Array,
    moves: Array,
    done: Array,
    totals: Array,
    flat: _FlatRoom,
    tiles: _TilesRoom,
) -> None:
    """Move in `rows`. Given `flat` or `tiles`, observe each at once, while it is in the cache."""
    seats = totals.shape[1]
    for row in rows:
        game, turn = batch.games[row], batch.turns[row]
        prefetch_table(batch.games, row + 2, seats)
        if flat is not None:
            prefetch(flat[0], row + 1, 0, flat[0].strides[0] // 2)
        play_on(batch, row, moves[row], batch.episodes[row].skip_forced != 0)
        if flat is not None:
            prefetch(flat[0], row + 1, flat[0].strides[0] // 2, flat[0].strides[0])
        turn[SEAT] = game.table.seat
        for seat in range(seats):
            totals[row, seat] = game.sheet.totals[seat]
        done[row] = round_over(game)
        if done[row]:
            begin_episode(batch, row, as_bool(False))
            _open_episode(batch, row)
        prefetch_hands(batch.games, row + 2, seats)
        prefetch_history(batch.games, row + 2)
        if flat is not None:
            observe_flat(game, turn, flat[0][row], flat[1][row])
            prefetch(flat[1], row + 2, 0, flat[1].strides[0])
        if tiles is not None:
            observe_tiles(game, turn, tiles[0], row, row * tiles[1].shape[1])
            for action in range(turn[COUNT]):
                tiles[1][row, action] = 1
