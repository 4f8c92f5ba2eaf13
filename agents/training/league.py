"""Who sits in the other seats: the learner itself, its earlier policies, and fixed opponents."""

from collections.abc import Sequence

import numpy as np

from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.loop import CALLER
from mexitrain_env.compiler.records import Array
from mexitrain_env.seating.seat import player_for, prepare

from .learner import Learner
from .settings import PAST, PAST_POLICIES, SELF, Settings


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
        prepared = [prepare(agent) for agent in fixed]
        for batch in batches:
            batch.players = [player_for(agent, batch) for agent in prepared]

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
            fixed = batch.players[: len(self.fixed)]
            batch.players = [*fixed, *(player_for(agent, batch) for agent in agents)]

    def draw_seats(self, batch: Batch, rng: np.random.Generator) -> None:
        """Fill every seat but 0, which is the learner's. A lone round's starter is random."""
        if not batch.players:
            return
        fixed = [weight for name, weight in self._opponents if name not in (SELF, PAST)]
        own = sum(weight for name, weight in self._opponents if name == SELF)
        past = sum(weight for name, weight in self._opponents if name == PAST)
        weights = np.array([*fixed, *(past / len(self.past) for _ in self.past), own])
        players = np.array([*range(len(batch.players)), CALLER])
        seats = batch.seating[:, 1:]
        seats[:] = rng.choice(players, seats.shape, p=weights / weights.sum())
