"""What it costs to bring your own agent or network: python benchmarks/own_agents.py

Rivals take turns, so that a busy moment slows them alike.
"""

import argparse
import time
from typing import Any

import gymnasium as gym
import torch
from speed import GAMES, Timer, batch_timer, heading, line, race
from torch import nn

import mexitrain_env as mt
from mexitrain_agents import evaluate, load_agent
from mexitrain_agents.system.cores import usable_cores
from mexitrain_agents.training.ppo import Trainer
from mexitrain_agents.training.settings import Settings
from mexitrain_agents.training.user_code import UserCode

CHAMPION: Any = load_agent("champion")


class Wrapped:
    observation = "moves"

    def act_batch(self, observation: dict[str, Any]) -> Any:
        return CHAMPION.act_batch(observation)


class Trimmed(Wrapped):
    trim = True


class StockAgain(nn.Module):
    """The stock network, as a user would write it."""

    def __init__(self) -> None:
        super().__init__()
        env = mt.env()
        self.position = nn.Linear(len(env.position_features), 64)
        self.context = nn.Linear(64, 64)
        self.move = nn.Linear(len(env.move_features), 64, bias=False)
        self.hidden, self.score = nn.Linear(64, 64), nn.Linear(64, 1, bias=False)

    def forward(self, obs: dict[str, torch.Tensor]) -> torch.Tensor:
        context = self.context(self.position(obs["position"]).relu())
        first = (self.move(obs["moves"]) + context[:, None]).relu()
        return self.score(self.hidden(first).relu())[..., 0]


def arena_timer(agent: Any) -> Timer:
    def play() -> float:
        start = time.perf_counter()
        rounds = evaluate(agent, "planner", matches=200).rounds
        return (time.perf_counter() - start) / rounds

    return play


def opponents_timer(agent: Any) -> Timer:
    return batch_timer(gym.make_vec("MexicanTrain-v0", GAMES, opponents=agent), warm_up=20)


def training_timer(threads: int, network: object = "") -> Timer:
    code = UserCode()
    settings = Settings().updated(code.take({"threads": threads, "network": network}))
    trainer = Trainer(settings, code=code)

    def update() -> float:
        start, before = time.perf_counter(), trainer.counters.steps
        trainer.step()
        return (time.perf_counter() - start) / (trainer.counters.steps - before)

    return update


def report(unit: str, timers: dict[str, Timer], seconds: float) -> None:
    times = race(timers, seconds)
    heading("", unit, "Against the first")
    for name, each in times.items():
        line(name, f"{1 / each:,.0f}", f"{next(iter(times.values())) / each:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15, help="for each comparison")
    parser.add_argument("--only", choices=("agents", "training"))
    args = parser.parse_args()
    if args.only != "training":
        agents = {"policy file": CHAMPION, "`act_batch`": Wrapped(), "with `trim`": Trimmed()}
        for unit, timer in ("Arena rounds/s", arena_timer), ("`make_vec` steps/s", opponents_timer):
            report(unit, {name: timer(agent) for name, agent in agents.items()}, args.seconds)
    if args.only != "agents":
        cores = usable_cores()
        timers = {
            "stock network, one thread": training_timer(1),
            f"stock network, {cores} threads": training_timer(cores),
            f"the same as `network=`, {cores} threads": training_timer(cores, StockAgain),
        }
        report("Training decisions/s", timers, args.seconds)


if __name__ == "__main__":
    main()
