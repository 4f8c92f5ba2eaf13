"""One learner in each row, against opponents: the heart of both Gymnasium environments."""

import functools
import logging
from typing import Any, TypeAlias

import numpy as np
from gymnasium import Env
from gymnasium.error import ResetNeeded
from gymnasium.vector import VectorEnv
from numpy.typing import ArrayLike

from ..batch.loop import CODES, COUNT, SEAT
from ..batch.threads import MAX_THREADS, in_shares
from ..compiler.records import Array
from ..engine.rewards import forfeit
from ..engine.state import NO_MOVE, PASS, Phase
from ..game.game import Game, View
from ..inputs.errors import InputError, quote
from ..inputs.values import check_int
from ..observations.actions import find_moves
from ..observations.observer import Observer
from ..observations.parts import Observation
from ..seating.chance import borrowed_generators
from .opponents import ANY_SEAT, Opponents
from .options import Options

Info: TypeAlias = dict[str, Any]  # as Gymnasium has it


class LearnerGames:
    """Rows that each run until their episode has `ended` or is `truncated`, and then wait."""

    def __init__(
        self,
        options: Options,
        observer: Observer,
        opponents: object,
        seat: object,
        count: int,
        threads: int,
        most_steps: int | None = None,
    ) -> None:
        self._options = options
        self._observer = observer
        self._learner = _read_seat(seat, options.rules.num_players)
        self._threads = check_int("num_threads", threads, 1, MAX_THREADS)
        self._batch = options.new_batch(count)
        self.opponents = Opponents(opponents, self._batch, self._learner)
        self.rows = self._batch.rows
        self.ended = np.zeros(len(self.rows), np.bool_)
        self.truncated = self.ended.copy()
        self._most_steps = most_steps
        self._steps = np.zeros(len(self.rows), np.int64)
        self._illegal = self.ended.copy()
        self._sound = self.ended.copy()  # dealt, and not left in mid-wave by an error

    def begin(self, rows: Array, seeds: dict[int, int] | None = None, deals: object = None) -> None:
        """Start an episode in each of `rows`, and play up to the learner's first step."""
        batch = self._batch
        next_seeds = batch.episodes["next_seed"].copy()
        if seeds:
            next_seeds[list(seeds)] = np.array([*seeds.values()], np.uint64)
        batch.begin(rows, next_seeds[rows], deals)
        self._sound[rows] = self.ended[rows] = self.truncated[rows] = self._illegal[rows] = False
        self._steps[rows] = 0
        if len(seeds or ()) == batch.count:
            for player in batch.slow_players.values():
                player.start_afresh()
        self.opponents.take_seats(rows)
        self._play_on(rows)
        # Dealing again would bias returns, so an episode that is already over offers one pass.
        over = rows[self._over()[rows]]
        batch.turns[over, COUNT], batch.turns[over, CODES] = 1, PASS

    def step(self, actions: ArrayLike) -> Array:
        """Act in the rows that are not waiting. Return the learner's rewards."""
        self.require_start()
        batch = self._batch
        live = ~(self.ended | self.truncated)
        strict = self._options.illegal_action == "raise"
        indexed = self._observer.indexed
        find_moves(batch.games, batch.turns, actions, indexed, live & strict, batch.moves)
        illegal = live & (batch.moves == NO_MOVE)
        self._play_on(self.rows[live & ~illegal & ~self._over()])

        rewards = batch.rewards[self.rows, batch.turns[:, SEAT]]
        batch.rewards.fill(0)
        if illegal.any():
            rounds_left = batch.games["table"]["rounds_left"][illegal]
            worst = forfeit(self._options.rules, self._options.reward, rounds_left)
            rewards[illegal] = np.minimum(rewards[illegal], 0) + worst
            self._illegal |= illegal
            explain_forfeit()
        self.ended = self._illegal | self._over()
        batch.turns[self.ended, COUNT] = 0
        if self._most_steps:
            self._steps += live
            self.truncated = self._steps >= self._most_steps
        return rewards

    def observe(self, rows: Array) -> tuple[Observation, dict[str, Array]]:
        """The observations and infos of `rows`."""
        batch = self._batch
        observation = self._observer.observe(batch.games, batch.turns, rows, self._threads)
        seats = batch.turns[rows, SEAT].astype(np.int64)
        return observation, {
            "action_mask": observation["action_mask"].copy(),
            "illegal_action": self._illegal[rows],
            "seat": seats,
            "score": batch.games["sheet"]["totals"][rows, seats].astype(np.int64),
        }

    def game(self, row: int) -> Game:
        self.require_start()
        return self._batch.game(row)

    def view(self, row: int) -> View:
        return self.game(row).view(int(self._batch.turns[row, SEAT]))

    def require_start(self) -> None:
        if not self._sound.all():
            raise ResetNeeded("there is no game in play: call reset() first")

    def _over(self) -> Array:
        return self._batch.games["table"]["phase"] == Phase.ROUND_OVER.value

    def _play_on(self, rows: Array) -> None:
        self._sound[rows] = False
        if self.opponents.in_python:  # they gain nothing from threads, and may not expect them
            with borrowed_generators(in_turn=False):
                self._batch.play(rows)
        else:
            in_shares(lambda share: self._batch.play(rows[share]), len(rows), self._threads)
        self._sound[rows] = True


@functools.cache  # so that a process says it once
def explain_forfeit() -> None:
    # Not a warning: the checkers of Gymnasium and SB3 ignore the mask, and should still pass clean.
    logging.getLogger("mexitrain_env").warning(
        "mexitrain: an illegal action forfeited its episode. Most actions are illegal, so choose "
        'among those in observation["action_mask"], as with '
        'env.action_space.sample(observation["action_mask"]) or sb3-contrib\'s MaskablePPO.'
    )


def info_by_row(infos: dict[str, Array]) -> list[Info]:
    """Each row's info as `MexicanTrainEnv` gives it."""
    columns = (infos[name].tolist() for name in ("illegal_action", "seat", "score"))
    return [
        {"action_mask": mask, "illegal_action": illegal, "seat": seat, "score": score}
        for mask, illegal, seat, score in zip(infos["action_mask"], *columns, strict=True)
    ]


def seeds_from_generator(env: Env | VectorEnv, rows: Array) -> dict[int, int]:
    """Gymnasium lets users seed an environment by assigning its `np_random`, and marks that so."""
    if env._np_random_seed != -1:
        return {}
    return dict(zip(rows.tolist(), env.np_random.integers(2**63, size=len(rows)), strict=True))


def _read_seat(seat: object, seats: int) -> int:
    if seat is None or (isinstance(seat, str) and seat == "random"):
        return ANY_SEAT
    try:
        return check_int("seat", seat, 0, seats - 1)
    except InputError:
        raise InputError(
            f"seat must be 'random' or a whole number from 0 to {seats - 1}, not {quote(seat)}"
        ) from None
