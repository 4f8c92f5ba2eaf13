"""Time from scratch to a margin of +15 against `greedy`: `python benchmarks/time_to_strength.py`.

Our PPO races flat MaskablePPO on `MexicanTrain-v0`, each alone on one thread. Only learning is
timed: not imports, compiling, or the measurements, which use unseen deals.
"""

import argparse
import dataclasses
import time
from collections.abc import Callable

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import MaskablePPO

from mexitrain_agents import evaluate
from mexitrain_agents.training.ppo import Trainer
from mexitrain_agents.training.settings import Settings
from mexitrain_env.sb3 import MexicanTrainVecEnv

GOAL = 15.0
MATCHES = 80
ROUNDS = MATCHES * 4 * 13  # as `evaluate` plays: a margin to within about 0.9
MEASURING_SEED = 10**9


@dataclasses.dataclass
class Learner:
    learn: Callable[[float], None]  # one batch, given the seconds spent so far
    margin: Callable[[], float]


def margin_of(choose: Callable[[dict[str, np.ndarray]], np.ndarray]) -> float:
    """The mean margin over the first round of each row."""
    env = gym.make_vec("MexicanTrain-v0", ROUNDS, opponents="greedy")
    observation, _ = env.reset(seed=MEASURING_SEED)
    playing, total = np.ones(ROUNDS, bool), 0.0
    while playing.any():
        observation, rewards, terminated, _, _ = env.step(choose(observation))
        total += rewards[playing].sum()
        playing &= ~terminated
    return 30 * total / ROUNDS


def ours(seed: int) -> Learner:
    """The settings of `mexitrain train --minutes 2`."""
    Trainer(Settings(batch_rounds=64)).step()  # loads the compiled code
    trainer = Trainer(Settings(seed=seed, threads=1))

    def learn(seconds: float) -> None:
        trainer.counters.seconds = seconds
        trainer.step()

    def margin() -> float:
        return evaluate(
            trainer.learner.agent(), "greedy", matches=MATCHES, seed=MEASURING_SEED
        ).margin

    return Learner(learn, margin)


def maskable_ppo(seed: int) -> Learner:
    """The settings of examples/maskable_ppo.py, on the native batch, against `greedy` itself."""
    env = MexicanTrainVecEnv(128, opponents="greedy")
    settings = {"n_steps": 32, "batch_size": 512, "n_epochs": 2, "gamma": 1.0, "gae_lambda": 0.8}
    model = MaskablePPO("MultiInputPolicy", env, learning_rate=2e-3, seed=seed, **settings)

    def learn(seconds: float) -> None:
        model.learn(1, reset_num_timesteps=False)

    def choose(observation: dict[str, np.ndarray]) -> np.ndarray:
        masks = observation["action_mask"]
        return model.predict(observation, action_masks=masks, deterministic=True)[0]

    return Learner(learn, lambda: margin_of(choose))


def race(name: str, learner: Learner, limit: float) -> tuple[float, bool]:
    """Learn until the goal or `limit` seconds. Return the seconds, and whether it got there."""
    seconds = measured_at = 0.0
    while True:
        start = time.perf_counter()
        learner.learn(seconds)
        seconds += time.perf_counter() - start
        if seconds >= min(1.2 * measured_at, limit):
            measured_at, margin = seconds, learner.margin()
            print(f"{name}: {margin:+.1f} after {seconds:.1f} s", flush=True)
            if margin >= GOAL or seconds >= limit:
                return seconds, margin >= GOAL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="when a learner is stopped")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)
    our_time, we_got_there = race("our PPO", ours(args.seed), 60 * args.minutes)
    their_time, they_got_there = race("MaskablePPO", maskable_ppo(args.seed), 60 * args.minutes)
    if not we_got_there:
        raise SystemExit(f"our PPO did not reach {GOAL:+.0f} in {our_time:.1f} s")
    theirs = f"{their_time:.0f} s" if they_got_there else f"not in {their_time:.0f} s"
    ratio = f"{'' if they_got_there else 'over '}{their_time / our_time:.0f}x sooner"
    print(f"To {GOAL:+.0f}: ours {our_time:.1f} s, MaskablePPO {theirs}; {ratio} (target 30x)")


if __name__ == "__main__":
    main()
