"""One learner in each row, against opponents: the heart of both Gymnasium environments."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from .._engine.state import PASS, Array, Phase
from .._errors import InputError, quote
from .._game import Game
from .._reading import check_int
from .._view import View
from .actions import NO_MOVE
from .episodes import ANY_SEAT, begin_against, play_wave
from .lineup import Lineup
from .observer import CODES, COUNT, SEAT, Observation
from .rewards import forfeit
from .settings import Settings
from .tables import Tables

DEFAULTS = {"skip_forced": True, "illegal_action": "terminate"}


class Against:
    """Rows that each run until their episode has `ended`, and then wait to be begun again."""

    def __init__(
        self, settings: Settings, opponents: Any, seat: Any, count: int, threads: int, log: bool
    ) -> None:
        self._settings = settings
        self._learner = _read_seat(seat, settings.rules.num_players)
        self._lineup = Lineup(opponents, settings.rules.num_players, self._learner)
        views = self._lineup.needs_views
        self._tables = Tables(settings, count, threads, log or views)
        self.rows = self._tables.rows
        self._lineup.fill(len(self.rows))
        self._moves = np.empty(len(self.rows), np.int64)
        self.ended = np.zeros(len(self.rows), np.bool_)
        self._illegal = self.ended.copy()
        self._sound = self.ended.copy()  # dealt, and not left in mid-wave by an error

    def begin(self, rows: Array, seeds: dict[int, int] | None = None, deals: Any = None) -> None:
        """Start an episode in each of `rows`, and play up to the learner's first step."""
        tables = self._tables
        given = tables.give_deals(rows, deals)
        if seeds:
            tables.batch.episodes["next_seed"][list(seeds)] = np.array([*seeds.values()], np.uint64)
        self._sound[rows] = self.ended[rows] = self._illegal[rows] = False
        begin_against(tables.batch, rows, given, self._learner, self._lineup.luck)
        self._lineup.reset(tables, rows)
        self._moves[rows] = NO_MOVE
        self._play_on(rows)
        # Dealing again would bias returns, so an episode that is already over offers one pass.
        over = rows[self._over()[rows]]
        tables.batch.offers[over, COUNT], tables.batch.offers[over, CODES] = 1, PASS

    def step(self, actions: Any) -> Array:
        """Act in the rows that have not ended. Return the learner's rewards."""
        self.require_start()
        batch, live = self._tables.batch, ~self.ended
        strict = self._settings.illegal_action == "raise"
        self._moves = self._tables.find_moves(actions, must_be_legal=live & strict)
        illegal = live & (self._moves == NO_MOVE)
        self._play_on(self.rows[live & ~illegal & ~self._over()])

        rewards = batch.rewards[self.rows, batch.offers[:, SEAT]]
        batch.rewards.fill(0)
        if illegal.any():
            rounds_left = batch.games["table"]["rounds_left"][illegal]
            worst = forfeit(self._settings.rules, self._settings.reward, rounds_left)
            rewards[illegal] = np.minimum(rewards[illegal], 0) + worst
            self._illegal |= illegal
        self.ended = self._illegal | self._over()
        batch.offers[self.ended, COUNT] = 0
        return rewards

    def observe(self, rows: Array) -> tuple[Observation, dict[str, Array]]:
        """The observations and infos of `rows`."""
        self.require_start()
        batch = self._tables.batch
        observation = self._tables.observe(rows)
        seats = batch.offers[rows, SEAT].astype(np.int64)
        return observation, {
            "action_mask": observation["action_mask"].copy(),
            "illegal_action": self._illegal[rows],
            "seat": seats,
            "score": batch.games["sheet"]["totals"][rows, seats].astype(np.int64),
        }

    def game(self, row: int) -> Game:
        self.require_start()
        return self._tables.game(row)

    def view(self, row: int) -> View:
        return self.game(row).view(int(self._tables.batch.offers[row, SEAT]))

    def require_start(self) -> None:
        if not self._sound.all():
            raise ResetNeeded("there is no game in play: call reset() first")

    def close(self) -> None:
        self._lineup.close()

    def _over(self) -> Array:
        return self._tables.batch.games["table"]["phase"] == Phase.ROUND_OVER.value

    def _play_on(self, rows: Array) -> None:
        self._sound[rows] = False
        if self._lineup.needs_views:  # Python agents gain nothing from threads
            self._play_waves(rows)
        else:
            self._tables.share(lambda share: self._play_waves(rows[share]), len(rows))
        self._sound[rows] = True

    def _play_waves(self, rows: Array) -> None:
        rows = rows.copy()
        while waiting := play_wave(self._tables.batch, rows, self._moves):
            rows = rows[:waiting]
            self._lineup.choose(self._tables, rows, self._moves)


def _read_seat(seat: Any, seats: int) -> int:
    if seat is None or (isinstance(seat, str) and seat == "random"):
        return ANY_SEAT
    try:
        return check_int("seat", seat, 0, seats - 1)
    except InputError:
        raise InputError(
            f"seat must be 'random' or a whole number from 0 to {seats - 1}, not {quote(seat)}"
        ) from None
