"""A run in memory: it alternates self-play and learning, and saves and restores itself."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

import mexitrain_env
from mexitrain_env import InputError
from mexitrain_env._engine.state import MAX_SEATS, Array, new_games

from .._policy import Policy
from .._policy_file import PolicyFile
from .folder import Snapshot
from .ppo import Learner
from .ranks import Ranks
from .rollout import LEARNER, Collector
from .settings import Settings, load_opponent, load_start


@dataclasses.dataclass
class Counters:
    updates: int = 0
    steps: int = 0
    rounds: int = 0
    seconds: float = 0.0  # the caller keeps the time


class Trainer:
    """Starts afresh, or continues from `snapshot`."""

    def __init__(
        self, settings: Settings, ranks: Ranks | None = None, snapshot: Snapshot | None = None
    ) -> None:
        self.settings = settings
        self.ranks = ranks = ranks or Ranks()
        self.counters = Counters()
        self._learner = Learner(settings, ranks)
        self._collector = Collector()
        self._tables = np.concatenate([new_games(rules, 1) for rules, _ in settings.rules])
        if snapshot is None:
            self._opponents = [load_opponent(name) for name in settings.opponents]
            if settings.start_from:
                weights = load_start(settings.start_from)
                self._learner.policy.load_state_dict(
                    {k: torch.tensor(w) for k, w in weights.items()}
                )
        else:
            self._restore(snapshot)

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        if self.settings.steps:
            return min(1.0, self.counters.steps / self.settings.steps)
        return min(1.0, self.counters.seconds / (60 * self.settings.minutes))

    def step(self) -> dict[str, float]:
        """Play one batch of rounds and learn from it. Return the metrics."""
        counters, rounds = self.counters, self.settings.batch_rounds
        # All chance comes from these three numbers, so the counters are the random state.
        rng = np.random.default_rng([self.settings.seed, self.ranks.rank, counters.updates])
        shares = np.array([share for _, share in self.settings.rules])
        games = self._tables[rng.choice(len(shares), rounds, p=shares / shares.sum())]
        seating = self._seat(games, rng)
        rollout = self._collector.play(games, self._learner.score, self._opponents, seating, rng)
        with _flushing_denormals():
            decisions, metrics = self._learner.update(rollout, self.progress, rng)
        counters.updates += 1
        counters.steps += decisions
        counters.rounds += rounds * self.ranks.count
        return metrics

    def _seat(self, games: Array, rng: np.random.Generator) -> Array:
        """Self-play, or the learner at seat 0 (the starter is random) against fixed opponents."""
        seating = np.full((len(games), MAX_SEATS), LEARNER)
        if self._opponents:
            seating[:, 1:] = rng.integers(len(self._opponents), size=(len(games), MAX_SEATS - 1))
        return seating

    def policy(self) -> Policy:
        """The network as it stands, ready to play."""
        weights = self._learner.policy.state_dict()
        return _policy_of({name: tensor.cpu().numpy() for name, tensor in weights.items()})

    def snapshot(self) -> Snapshot:
        tensors = {name: t.cpu().numpy().copy() for name, t in self._learner.tensors().items()}
        for index, opponent in enumerate(self._opponents):
            if isinstance(opponent, Policy):
                tensors |= {f"opponent{index}.{k}": w for k, w in opponent._file.weights.items()}
        provenance: dict[str, Any] = dataclasses.asdict(self.counters) | {
            "ranks": self.ranks.count,
            "mexitrain": mexitrain_env.__version__,
            "torch": torch.__version__,
        }
        return Snapshot(tensors, {"settings": self.settings.to_dict(), "provenance": provenance})

    def _restore(self, snapshot: Snapshot) -> None:
        for name, tensor in self._learner.tensors().items():
            saved = snapshot.tensors.get(name)
            if saved is None or saved.shape != tensor.shape:
                raise InputError(f"the snapshot's {name} does not fit the run's settings")
            tensor.copy_(torch.tensor(saved))
        provenance = snapshot.about["provenance"]
        self.counters = Counters(**{name: provenance[name] for name in vars(self.counters)})
        saved_opponents = (
            (name, snapshot.part(f"opponent{index}"))
            for index, name in enumerate(self.settings.opponents)
        )
        self._opponents = [
            _policy_of(weights) if weights else load_opponent(name)
            for name, weights in saved_opponents
        ]


def _policy_of(weights: dict[str, Array]) -> Policy:
    return Policy(PolicyFile(weights, about={}, sha256=""))


@contextlib.contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Without this, the tiny gradients of unlikely moves slow every matrix product."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
