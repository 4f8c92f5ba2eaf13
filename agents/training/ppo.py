"""PPO self-play: play a batch of episodes, learn from it in one pass, and repeat.

Each thread plays its own share of the games, and later finds the gradients of its own decisions.
"""

import collections
import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mexitrain_env import Agent
from mexitrain_env.batch.batch import Batch
from mexitrain_env.compiler.records import Array

from .decisions import Decisions, log_softmax
from .isolation import using_torch
from .league import League
from .learner import Learner, pick_precision
from .ranks import Ranks
from .rollout import Recorder, Rollout, advantages, sample
from .settings import Settings
from .user_code import UserCode


@dataclasses.dataclass
class Counters:
    updates: int = 0
    steps: int = 0
    rounds: int = 0
    seconds: float = 0.0  # the caller keeps the time


class _Share(NamedTuple):
    """One thread's decisions, and what is to be learned from each."""

    decisions: Decisions
    choices: Tensor
    log_probs: Tensor
    returns: Tensor
    advantages: Tensor
    errors: Array  # [2, decision]: the reward that was to come, and the same less its value


class Trainer:
    """A run in memory. `saving.py` saves and restores it."""

    @using_torch()
    def __init__(
        self,
        settings: Settings,
        ranks: Ranks | None = None,
        code: UserCode | None = None,
        opponents: Sequence[Agent] | None = None,
    ) -> None:
        settings = dataclasses.replace(settings, precision=pick_precision(settings))
        self.settings, self.ranks, self.counters = settings, ranks or Ranks(), Counters()
        self.origin: dict[str, Any] = {}  # where its first weights came from
        code, rule_sets = code or UserCode(), settings.rule_sets
        if opponents is None:
            opponents = [code.agent(name) for name in settings.fixed_opponents]
        self.learner = Learner(settings, self.ranks, code)
        threads = self.learner.threads
        sizes = [len(range(thread, settings.episodes, threads)) for thread in range(threads)]
        options: Any = {"episode": settings.episode, "reward": settings.reward}
        self.batches = [Batch(rule_sets, size, keep_rounds=True, **options) for size in sizes]
        self.league = League(settings, opponents, self.learner, self.batches)
        self.recorders = [self.learner.new_recorder() for _ in sizes]

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        if self.settings.steps:
            return min(1.0, self.counters.steps / self.settings.steps)
        return min(1.0, self.counters.seconds / (60 * self.settings.minutes))

    @using_torch()
    def step(self) -> dict[str, float]:
        """Play one batch of episodes and learn from it. Return the metrics."""
        counters, learner = self.counters, self.learner
        # All chance comes from these three numbers, so the counters are the random state.
        rng = np.random.default_rng([self.settings.seed, self.ranks.rank, counters.updates])
        rngs = [rng, *rng.spawn(learner.threads - 1)]
        self.league.remember(counters.updates)
        rollouts = learner.in_threads(self.play, self.batches, self.recorders, rngs)
        decisions, metrics = self.learn(learner.in_threads(self.appraise, rollouts), rngs)
        rounds = sum(batch.rounds_played() for batch in self.batches)
        counters.updates += 1
        counters.steps += decisions
        counters.rounds += int(self.ranks.total(rounds)[0])
        return metrics

    def play(self, batch: Batch, recorder: Recorder, rng: np.random.Generator) -> Rollout:
        """Deal an episode in every row, and play them all out."""
        shares = np.array([share for _, share in self.settings.rules])
        batch.choose_rules(rng.choice(len(shares), batch.count, p=shares / shares.sum()))
        self.league.draw_seats(batch, rng)
        batch.streams[:] = rng.integers(2**64, size=batch.streams.shape, dtype=np.uint64)
        batch.begin(batch.rows, rng.integers(2**64, size=batch.count, dtype=np.uint64))
        batch.play(batch.rows)
        recorder.rewind()
        while True:
            rows, seats, counts = batch.waiting()
            if not len(rows):
                return recorder.finish(batch)
            new = recorder.observe(batch, rows, seats, counts)
            logits = self.learner.score(new)
            sample(logits, counts, rng.random(len(rows)), new.choices, new.log_probs)
            batch.choose(rows, new.choices)

    def appraise(self, rollout: Rollout) -> _Share:
        """Find each decision's advantage, and the return that the critic should have foreseen."""
        decisions = self.learner.decisions(rollout)
        values = self.learner.values(decisions)
        returns = values + advantages(rollout, values, self.settings.critic_lambda)
        gains = advantages(rollout, values, self.settings.gae_lambda)
        to_come = rollout.rewards[rollout.players] - rollout.earned
        columns: Any = map(
            self.learner.tensor, (rollout.choices, rollout.log_probs, returns, gains)
        )
        return _Share._make((decisions, *columns, np.array([to_come, to_come - values])))

    def learn(
        self, shares: list[_Share], rngs: list[np.random.Generator]
    ) -> tuple[int, dict[str, float]]:
        """Return the number of decisions over all ranks, and the metrics."""
        settings, ranks, learner, progress = self.settings, self.ranks, self.learner, self.progress
        raw = torch.cat([share.advantages for share in shares]).cpu().numpy()
        decisions, total, squares = ranks.total(len(raw), raw.sum(), np.square(raw).sum())
        if not decisions:
            return 0, {}
        mean = total / decisions
        spread = max(squares / decisions - mean**2, 1e-12) ** 0.5
        entropy_weight = settings.entropy + (settings.final_entropy - settings.entropy) * progress
        # Every rank takes the same number of steps, however many decisions it holds.
        minibatches = max(1, round(decisions / ranks.count / settings.minibatch))
        mean_size = decisions / ranks.count / minibatches

        @torch.enable_grad()
        def find_gradients(
            share: _Share, chosen: Tensor, rng: np.random.Generator
        ) -> tuple[list[Tensor], dict[str, Tensor]] | None:
            if not len(chosen):
                return None
            batch = share.decisions.select(chosen)
            logits, values = learner.forward(batch)
            log_probs = log_softmax(logits, batch.owners, len(chosen))
            taken = log_probs.index_select(0, batch.starts + share.choices[chosen])
            log_ratio = taken - share.log_probs[chosen]
            ratio = log_ratio.exp()
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            advantage = (share.advantages[chosen] - mean) / spread
            policy_loss = -torch.min(ratio * advantage, clipped * advantage).sum()
            entropy = -(log_probs.exp() * log_probs).sum()
            value_loss = (values - share.returns[chosen]).square().sum() / 2
            extra = {name: x * len(chosen) for name, x in learner.extra_losses(batch, rng).items()}
            loss = policy_loss - entropy_weight * entropy + value_loss + sum(extra.values())
            figures = extra | {
                "policy_loss": policy_loss,
                "value_loss": value_loss,
                "entropy": entropy,
                "approx_kl": (ratio - 1 - log_ratio).sum(),
                "clipfrac": (clipped != ratio).sum(),
            }
            return learner.gradients(loss / mean_size), {k: v.detach() for k, v in figures.items()}

        orders = [
            learner.tensor(rng.permutation(len(share.choices))).tensor_split(minibatches)
            for share, rng in zip(shares, rngs, strict=True)
        ]
        sums: dict[str, Any] = collections.defaultdict(float)
        for chosen in zip(*orders, strict=True):
            found = list(filter(None, learner.in_threads(find_gradients, shares, chosen, rngs)))
            learner.step([gradients for gradients, _ in found], progress)
            for _, figures in found:
                for name, figure in figures.items():
                    sums[name] += figure
        learner.agree()

        metrics = {f"losses/{name}": float(total) / len(raw) for name, total in sums.items()}
        to_come, errors = np.hstack([share.errors for share in shares])
        if len(to_come) and to_come.var():
            metrics["losses/explained_variance"] = float(1 - errors.var() / to_come.var())
        metrics["charts/learning_rate"] = settings.learning_rate * (1 - progress)
        return int(decisions), metrics
