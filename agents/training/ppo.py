"""PPO self-play, from the rollout to the update. `Trainer.step` is one iteration.

For a reader of CleanRL's `ppo.py`, this differs in five ways:

- A rollout is whole episodes, so nothing is bootstrapped, and nothing is discounted.
- Several seats of a game may be the learner's. An advantage follows one seat's own decisions.
- There is a logit for each legal move, packed end to end, in place of a mask. A forced move is no
  decision, and is never seen.
- Games are cheap, so each batch is used for one epoch.
- Each thread plays its own share of the games, and later finds the gradients of its own decisions.
"""

import collections
import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from mexitrain_env.batch.batch import Batch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array

from .decisions import Decisions
from .isolation import using_torch
from .league import League
from .learner import Learner
from .metrics import Row
from .ranks import Ranks
from .rollout import Recorder, Rollout
from .settings import Settings
from .user_code import UserCode


@dataclasses.dataclass
class Counters:
    updates: int = 0
    steps: int = 0  # the learner's decisions, over all ranks
    rounds: int = 0
    seconds: float = 0.0  # the caller keeps the time


class Experience(NamedTuple):
    """One thread's decisions, with a row for each in every other field."""

    decisions: Decisions  # the observations
    actions: Tensor  # an index among the legal moves
    log_probs: Tensor  # of the action, when it was played
    values: Array
    returns: Tensor  # the critic's targets
    advantages: Tensor
    rewards_to_come: Array  # as they really fell; only for the explained variance


class Backward(NamedTuple):
    gradients: list[Tensor]  # one for each parameter
    figures: dict[str, Tensor]  # to log


class Trainer:
    """A run in memory. `saving.py` saves and restores it."""

    @using_torch()
    def __init__(
        self,
        settings: Settings,
        ranks: Ranks | None = None,
        code: UserCode | None = None,
        opponents: Sequence[object] | None = None,
        chickenfoot_widths: Sequence[int] = (),
    ) -> None:
        code = code or UserCode()
        if opponents is None:
            opponents = [code.agent(name) for name in settings.fixed_opponents]
        self.settings = settings
        self.ranks = ranks or Ranks()
        self.counters = Counters()
        self.origin: dict[str, object] = {}  # for the provenance: how the run began, and changed
        self.learner = Learner(settings, self.ranks, code, chickenfoot_widths)
        threads = self.learner.threads.count
        self.batches = [
            Batch(
                settings.rule_sets,
                len(range(thread, settings.episodes, threads)),
                episode=settings.episode,
                reward=settings.reward,
                keep_rounds=True,
            )
            for thread in range(threads)
        ]
        self.recorders = [self.learner.new_recorder() for _ in self.batches]
        self.league = League(settings, opponents, self.learner, self.batches)

    def close(self) -> None:
        """End the bots and processes that fill the opponents' seats."""
        for batch in self.batches:
            batch.close()

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        if self.settings.steps:
            return min(1.0, self.counters.steps / self.settings.steps)
        return min(1.0, self.counters.seconds / (60 * self.settings.minutes))

    @using_torch()
    def step(self) -> Row:
        """Play one batch of episodes and learn from it. Return the metrics."""
        counters, threads = self.counters, self.learner.threads
        # All chance comes from these three numbers, so the counters are the random state.
        rng = np.random.default_rng([self.settings.seed, self.ranks.rank, counters.updates])
        rngs = [rng, *rng.spawn(threads.count - 1)]
        self.league.remember(counters.updates)

        # `threads.map` is `map` with a thread for each call, so these lists have an item a thread.
        rollouts = threads.map(self.play, self.batches, self.recorders, rngs)
        experiences = threads.map(self.appraise, rollouts)
        decisions, metrics = self.update(experiences, rngs)

        (rounds,) = self.ranks.total(sum(batch.rounds_played() for batch in self.batches))
        counters.updates += 1
        counters.steps += decisions
        counters.rounds += int(rounds)
        return metrics

    def play(self, batch: Batch, recorder: Recorder, rng: Generator) -> Rollout:
        """The rollout: deal an episode in every row of the batch, and play them all out."""
        shares = np.array([share for _, share in self.settings.rules])
        # A network that reads arrays of the table's size can be shown only one size at a time.
        draws = 1 if recorder.has_many_sizes else batch.count
        tables = rng.choice(len(shares), draws, p=shares / shares.sum())
        batch.choose_rules(tables)
        self.league.draw_seats(batch, rng)
        batch.streams[:] = rng.integers(2**64, size=batch.streams.shape, dtype=np.uint64)
        batch.begin(batch.rows, rng.integers(2**64, size=batch.count, dtype=np.uint64))
        recorder.rewind(tables[0])

        # `play` and `choose` make the opponents' moves and forced ones, until the learner's turn.
        batch.play(batch.rows)
        while True:
            rows, seats, counts = batch.waiting()
            if not len(rows):
                return recorder.finish(batch)
            # The rollout's next rows. Their actions and log_probs are blank, for `sample` to fill.
            step = recorder.observe(batch, rows, seats, counts)
            logits = self.learner.logits(step)
            sample(logits, counts, rng.random(len(rows)), step.actions, step.log_probs)
            batch.choose(rows, step.actions)

    def appraise(self, rollout: Rollout) -> Experience:
        """Find each decision's value and advantage, and the return for the critic to learn."""
        settings, learner = self.settings, self.learner
        decisions = learner.decisions(rollout)
        values = learner.values(decisions)
        return Experience(
            decisions=decisions,
            actions=learner.tensor(rollout.actions),
            log_probs=learner.tensor(rollout.log_probs),
            values=values,
            returns=learner.tensor(values + advantages(rollout, values, settings.critic_lambda)),
            advantages=learner.tensor(advantages(rollout, values, settings.gae_lambda)),
            rewards_to_come=rollout.rewards[rollout.players] - rollout.earned,
        )

    def update(self, experiences: list[Experience], rngs: list[Generator]) -> tuple[int, Row]:
        """One epoch of minibatches. Return the number of decisions over all ranks, and metrics."""
        settings, ranks, learner = self.settings, self.ranks, self.learner

        # Advantages are normalised over the whole batch, on every rank together.
        raw = torch.cat([each.advantages for each in experiences]).cpu().numpy()
        decisions, total, squares = ranks.total(len(raw), raw.sum(), np.square(raw).sum())
        if not decisions:
            return 0, {}
        mean = total / decisions
        spread = max(squares / decisions - mean**2, 1e-12) ** 0.5
        experiences = [e._replace(advantages=(e.advantages - mean) / spread) for e in experiences]

        # The learning rates fall linearly to 0.
        policy_rate = settings.learning_rate * (1 - self.progress)
        critic_rate = settings.critic_learning_rate * (1 - self.progress)
        # The policy waits while a new critic warms up, but not again if the run is made longer.
        policy_learns = learner.policy_has_learned or self.progress >= (settings.critic_warmup or 0)

        # Every rank takes the same number of steps, however many decisions it holds.
        minibatches = max(1, round(decisions / ranks.count / settings.minibatch))
        minibatch_size = decisions / ranks.count / minibatches
        orders = [
            learner.tensor(rng.permutation(len(experience.actions))).tensor_split(minibatches)
            for experience, rng in zip(experiences, rngs, strict=True)
        ]
        backward = functools.partial(self.backward, minibatch_size=minibatch_size)

        sums: dict[str, Tensor | float] = collections.defaultdict(float)
        for chosen in zip(*orders, strict=True):
            results = learner.threads.map(backward, experiences, chosen, rngs)
            # `optimizer.step()`, on the gradients of all the threads and ranks together.
            gradients = [result.gradients for result in results]
            learner.descend(gradients, policy_rate if policy_learns else None, critic_rate)
            for result in results:
                for name, figure in result.figures.items():
                    sums[name] += figure.detach()
        learner.agree()  # on the leading rank's weights, since machines may round differently

        metrics = {f"losses/{name}": float(total) / len(raw) for name, total in sums.items()}
        rewards = np.concatenate([each.rewards_to_come for each in experiences])
        errors = rewards - np.concatenate([each.values for each in experiences])
        if len(rewards) and rewards.var():
            metrics["losses/explained_variance"] = float(1 - errors.var() / rewards.var())
        metrics["charts/learning_rate"] = policy_rate
        return int(decisions), metrics

    @torch.enable_grad()
    def backward(
        self, experience: Experience, chosen: Tensor, rng: Generator, minibatch_size: float
    ) -> Backward:
        """`loss.backward()` for one thread's part of a minibatch. Threads cannot share `.grad`."""
        if not len(chosen):
            return Backward(self.learner.no_gradients(), {})
        loss, figures = self.loss(experience, chosen, rng)
        return Backward(self.learner.gradients(loss / minibatch_size), figures)

    def loss(
        self, experience: Experience, chosen: Tensor, rng: Generator
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """PPO's loss and the figures to log, each as a sum over the `chosen` decisions."""
        settings = self.settings
        minibatch = experience.decisions.select(chosen)
        logits, values = self.learner.forward(minibatch)
        log_probs = log_softmax(logits, minibatch.owners, len(chosen))

        # `starts` is where each decision's moves begin among the packed ones.
        taken = log_probs.index_select(0, minibatch.starts + experience.actions[chosen])
        log_ratio = taken - experience.log_probs[chosen]
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        advantage = experience.advantages[chosen]
        policy_loss = -torch.min(ratio * advantage, clipped * advantage).sum()

        entropy = -(log_probs.exp() * log_probs).sum()
        bonus = settings.entropy + (settings.final_entropy - settings.entropy) * self.progress
        value_loss = (values - experience.returns[chosen]).square().sum() / 2
        own_means = self.learner.extra_losses(minibatch, rng)  # a user's, if any
        extra = {name: mean * len(chosen) for name, mean in own_means.items()}

        loss = policy_loss - bonus * entropy + value_loss + sum(extra.values())
        return loss, extra | {
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "approx_kl": (ratio - 1 - log_ratio).sum(),
            "clipfrac": (clipped != ratio).sum(),
        }


@jit
def sample(logits: Array, counts: Array, dice: Array, actions: Array, log_probs: Array) -> None:
    """Draw one move for each decision, from the softmax of its `counts` logits."""
    start = 0
    for index in range(len(counts)):
        own = logits[start : start + counts[index]]
        start += counts[index]
        highest, total = own[0], 0.0
        for logit in own:
            highest = max(highest, logit)
        for logit in own:
            total += math.exp(logit - highest)
        action, rest = 0, dice[index] * total - math.exp(own[0] - highest)
        while rest > 0 and action < len(own) - 1:
            action += 1
            rest -= math.exp(own[action] - highest)
        actions[index] = action
        log_probs[index] = own[action] - highest - math.log(total)


def advantages(rollout: Rollout, values: Array, gae_lambda: float) -> Array:
    """A value is the reward still to come; with what is earned already, it is the episode's."""
    result = np.empty_like(values)
    expected = values + rollout.earned
    _write_advantages(rollout.players, expected, gae_lambda, rollout.rewards.copy(), result)
    return result


@jit
def _write_advantages(
    players: Array, values: Array, gae_lambda: float, targets: Array, advantages: Array
) -> None:
    """Generalised advantage estimates along each player's own decisions, undiscounted.

    `players[i]` made decision `i`; decisions are in time order. `targets[player]` comes in as
    that player's final reward, and is carried backwards as the lambda-return.
    """
    for index in range(len(players) - 1, -1, -1):
        player = players[index]
        advantages[index] = targets[player] - values[index]
        targets[player] = values[index] + gae_lambda * advantages[index]


def log_softmax(logits: Tensor, owners: Tensor, decisions: int) -> Tensor:
    """Log-probabilities within each decision. `owners[i]` is the decision of move `i`."""
    highest = logits.new_empty(decisions)
    highest.scatter_reduce_(0, owners, logits.detach(), "amax", include_self=False)
    shifted = logits - highest.index_select(0, owners)
    totals = logits.new_zeros(decisions).index_add(0, owners, shifted.exp())
    return shifted - totals.log().index_select(0, owners)
