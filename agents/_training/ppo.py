"""PPO self-play: play a batch of rounds, learn from it in one pass, and repeat."""

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

import mexitrain_env
from mexitrain_env import InputError
from mexitrain_env._internal import CODES, COUNT, Array, Batch, Observer

from .._formats.policy_file import PolicyFile
from .._players.policy import Policy, file_of
from .folder import Snapshot
from .learner import Learner
from .networks import log_softmax
from .ranks import Ranks
from .rollout import Recorder, Rollout, advantages, sample
from .settings import Settings, load_opponent, load_start

_CACHED_ROWS = 1024  # few enough that the critic's layers stay in the processor's cache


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
        self._batch = Batch([rules for rules, _ in settings.rules], settings.batch_rounds)
        self._recorder = Recorder(Observer(settings.rules[0][0], "moves"))
        if snapshot is None:
            self._batch.players = [load_opponent(name) for name in settings.opponents]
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
        counters = self.counters
        # All chance comes from these three numbers, so the counters are the random state.
        rng = np.random.default_rng([self.settings.seed, self.ranks.rank, counters.updates])
        rollout = self.play(rng)
        with _flushing_denormals():
            decisions, metrics = self.learn(rollout, rng)
        counters.updates += 1
        counters.steps += decisions
        counters.rounds += self.settings.batch_rounds * self.ranks.count
        return metrics

    def play(self, rng: np.random.Generator) -> Rollout:
        """Deal a round in every row, and play them all out."""
        batch, recorder = self._batch, self._recorder
        shares = np.array([share for _, share in self.settings.rules])
        batch.choose_rules(rng.choice(len(shares), batch.count, p=shares / shares.sum()))
        if batch.players:  # the learner keeps seat 0, and the starter is random
            batch.seating[:, 1:] = rng.integers(len(batch.players), size=batch.seating[:, 1:].shape)
        batch.streams[:] = rng.integers(2**64, size=batch.streams.shape, dtype=np.uint64)
        batch.begin(batch.rows, rng.integers(2**64, size=batch.count, dtype=np.uint64))
        batch.play(batch.rows)
        recorder.rewind()
        while len(rows := np.flatnonzero(batch.turns[:, COUNT])):
            new = recorder.observe(batch, rows)
            logits = self._learner.score(new["positions"], new["moves"], new["counts"])
            sample(logits, new["counts"], rng.random(len(rows)), new["choices"], new["log_probs"])
            batch.moves[rows] = batch.turns[rows, CODES + new["choices"]]
            batch.play(rows)
        return recorder.finish(batch)

    def learn(self, rollout: Rollout, rng: np.random.Generator) -> tuple[int, dict[str, float]]:
        """Learn from `rollout`. Return the number of decisions over all ranks, and the metrics."""
        settings, ranks, learner, progress = self.settings, self.ranks, self._learner, self.progress
        positions, secrets = learner.tensor(rollout.positions), learner.tensor(rollout.secrets)
        moves, counts = learner.tensor(rollout.moves), learner.tensor(rollout.counts)
        choices, old_log_probs = learner.tensor(rollout.choices), learner.tensor(rollout.log_probs)
        first_moves = counts.cumsum(0) - counts

        with torch.no_grad():
            parts = zip(positions.split(_CACHED_ROWS), secrets.split(_CACHED_ROWS), strict=True)
            values = torch.cat([learner.critic(*part) for part in parts]).cpu().numpy()
        returns = learner.tensor(values + advantages(rollout, values, settings.critic_lambda))
        raw = advantages(rollout, values, settings.gae_lambda)
        decisions, total, squares = ranks.total(len(raw), raw.sum(), np.square(raw).sum())
        if not decisions:
            return 0, {}
        mean = total / decisions
        spread = max(squares / decisions - mean**2, 1e-12) ** 0.5
        advantage = learner.tensor((raw - mean) / spread)

        entropy_weight = settings.entropy + (settings.final_entropy - settings.entropy) * progress
        # Every rank takes the same number of steps, however many decisions it holds.
        minibatches = max(1, round(decisions / ranks.count / settings.minibatch))
        mean_size = decisions / ranks.count / minibatches
        sums: dict[str, Tensor | float] = defaultdict(float)
        for batch in learner.tensor(rng.permutation(len(raw))).tensor_split(minibatches):
            sizes = counts[batch]
            owners = torch.repeat_interleave(sizes)
            starts = sizes.cumsum(0) - sizes
            rows = (first_moves[batch] - starts)[owners] + torch.arange(
                len(owners), device=owners.device
            )
            position = positions.index_select(0, batch)

            logits = learner.policy(position, moves.index_select(0, rows), owners)
            log_probs = log_softmax(logits, owners, len(batch))
            log_ratio = log_probs.index_select(0, starts + choices[batch]) - old_log_probs[batch]
            ratio = log_ratio.exp()
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            policy_loss = -torch.min(ratio * advantage[batch], clipped * advantage[batch]).sum()
            entropy = -(log_probs.exp() * log_probs).sum()
            value = learner.critic(position, secrets.index_select(0, batch))
            value_loss = (value - returns[batch]).square().sum() / 2
            learner.step(
                (policy_loss - entropy_weight * entropy + value_loss) / mean_size, progress
            )

            sums["policy_loss"] += policy_loss.detach()
            sums["value_loss"] += value_loss.detach()
            sums["entropy"] += entropy.detach()
            sums["approx_kl"] += (ratio - 1 - log_ratio).detach().sum()
            sums["clipfrac"] += (clipped != ratio).sum()

        learner.agree()
        metrics = {f"losses/{name}": float(sums[name]) / max(len(raw), 1) for name in sums}
        outcomes = rollout.rewards[rollout.players]
        if len(outcomes) and outcomes.var():
            explained = 1 - (outcomes - values).var() / outcomes.var()
            metrics["losses/explained_variance"] = float(explained)
        metrics["charts/learning_rate"] = settings.learning_rate * (1 - progress)
        return int(decisions), metrics

    def policy(self) -> Policy:
        """The network as it stands, ready to play."""
        weights = self._learner.policy.state_dict()
        return _policy_of({name: tensor.cpu().numpy() for name, tensor in weights.items()})

    def snapshot(self) -> Snapshot:
        tensors = {name: t.cpu().numpy().copy() for name, t in self._learner.tensors().items()}
        for index, opponent in enumerate(self._batch.players):
            if isinstance(opponent, Policy):
                tensors |= {f"opponent{index}.{k}": w for k, w in file_of(opponent).weights.items()}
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
        self._batch.players = [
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
