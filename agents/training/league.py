"""Who sits in the other seats: the learner itself, its earlier policies, and fixed opponents."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mexitrain_env.batch.batch import Batch
from mexitrain_env.compiler.records import Array
from mexitrain_env.seating.seating import player_for

from ..formats.text import warn
from ..players.loading import load_agent
from .learner import Learner
from .settings import PAST, PAST_POLICIES, SELF, Settings

_LEARNER = -1  # in a batch's seating


class League:
    """Seats the run's `opponents` in `batches`. `fixed` has the agents that are not the run's."""

    def __init__(
        self, settings: Settings, fixed: Sequence[object], learner: Learner, batches: list[Batch]
    ) -> None:
        self._opponents = settings.opponents
        self._learner = learner
        self._batches = batches
        self.fixed = fixed
        self.past: dict[int, dict[str, Array]] = {}  # the weights after so many updates
        fixed = [load_agent(agent, 0 if isinstance(agent, type | str) else None) for agent in fixed]
        if any(player_for(agent, settings.rule_sets) is None for agent in fixed):
            warn("an opponent with no act_batch moves in one game at a time, so training is slow")
        for batch in batches:
            batch.players = _players(fixed, batch)

    def remember(self, updates: int) -> None:
        """Keep policies at even gaps since the run began. The gap doubles when the pool is full."""
        gap = 1 << (updates // PAST_POLICIES).bit_length()
        if updates % gap == 0 and any(name == PAST for name, _ in self._opponents):
            kept = {age: weights for age, weights in self.past.items() if age % gap == 0}
            self.set_past(kept | {updates: self._learner.weights()})

    def set_past(self, past: dict[int, dict[str, Array]]) -> None:
        self.past = past
        agents = [self._learner.agent(weights) for weights in past.values()]
        for batch in self._batches:
            batch.players = [*batch.players[: len(self.fixed)], *_players(agents, batch)]

    def draw_seats(self, batch: Batch, rng: np.random.Generator) -> None:
        """Fill every seat but 0, which is the learner's. A lone round's starter is random."""
        if not batch.players:
            return
        fixed = [weight for name, weight in self._opponents if name not in (SELF, PAST)]
        own = sum(weight for name, weight in self._opponents if name == SELF)
        past = sum(weight for name, weight in self._opponents if name == PAST)
        weights = np.array([*fixed, *(past / len(self.past) for _ in self.past), own])
        players = np.array([*range(len(batch.players)), _LEARNER])
        seats = batch.seating[:, 1:]
        seats[:] = rng.choice(players, seats.shape, p=weights / weights.sum())


def _players(agents: Sequence[object], batch: Batch) -> list[Any]:
    return [player_for(agent, batch.rule_sets, batch) for agent in agents]
