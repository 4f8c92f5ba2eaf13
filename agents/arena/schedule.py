"""Which matches are played, and the form of their outcomes.

A deal fixes the tiles of every round of a match. Its lineup is a list of agents, and the deal is
replayed once for each rotation of that lineup, so that every member holds every hand.
"""

import hashlib
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mexitrain_env.compiler.records import Array, record
from mexitrain_env.engine.options import MAX_SEATS

WHOLE_WIN = math.lcm(*range(1, MAX_SEATS + 1))  # so that any shared win is a whole number

# How one seat fared in one match. Whole numbers add up alike in any order.
OUTCOME = record(("score", "i8"), ("gone_out", "i8"), ("win", "i8"), ("forfeits", "i8"))


class Matches(NamedTuple):
    """Replays of some deals, one in a row."""

    deals: Array  # [match]
    replays: Array  # [match]: the seat of the lineup's first member
    seeds: Array  # [match], as `Game` takes it
    agents: Array  # [match, seat]
    agent_seeds: Array  # [match, seat], as `reset` takes it

    def select(self, chosen: Array) -> "Matches":
        return Matches(*(column[chosen] for column in self))


def derive(purpose: str, seed: int, index: int, size: int) -> bytes:
    """Bytes that reveal neither `seed` nor what it gives to another purpose, such as training."""
    return hashlib.shake_128(f"mexitrain arena {purpose} {seed} {index}".encode()).digest(size)


def replays(seed: int, deals: Sequence[int], lineups: Array) -> Matches:
    """The matches of `deals`. In replay `r`, member `m` of a lineup has seat `m + r`."""
    seats = lineups.shape[1]
    seeds = b"".join(derive("deal", seed, deal, 8) for deal in deals)
    # 32 bits suit the random number generators of every language.
    agent_seeds = b"".join(derive("luck", seed, deal, 4 * seats * seats) for deal in deals)
    agents = np.stack([np.roll(lineups, replay, axis=1) for replay in range(seats)], axis=1)
    return Matches(
        deals=np.repeat(deals, seats),
        replays=np.tile(np.arange(seats), len(deals)),
        seeds=np.frombuffer(seeds, "<u8").repeat(seats),
        agents=agents.reshape(-1, seats),
        agent_seeds=np.frombuffer(agent_seeds, "<u4").astype(np.uint64).reshape(-1, seats),
    )


def by_member(outcomes: Array) -> Array:
    """Add up the replays of each deal: from [match, seat] to [deal, member of its lineup]."""
    seats = outcomes.shape[1]
    numbers = outcomes.view(np.int64).reshape(-1, seats, seats, OUTCOME.itemsize // 8)
    total = np.add.reduce([np.roll(numbers[:, replay], -replay, 1) for replay in range(seats)])
    return np.ascontiguousarray(total).view(OUTCOME)[..., 0]
