"""Tianshou's multi-agent DQN: one network scores each legal move, and plays every seat."""

import logging
from typing import Any

import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.torch_utils import policy_within_training_step
from torch import nn

import mexitrain_env as mt
from mexitrain_agents import evaluate

# Tianshou would value a move by the next observation, which is another seat's. A horizon that is
# longer than a round makes it learn the seat's real return instead.
HORIZON = 128


def make_env(**options: Any) -> PettingZooEnv:
    return PettingZooEnv(
        mt.env(observation="moves", one_array=True, own_rewards=True, skip_forced=True, **options)
    )


class MoveValues(nn.Module):
    def __init__(self, env: Any) -> None:
        super().__init__()
        self.slices, self.move_size = env.observation_slices, len(env.move_features)
        self.position = nn.Linear(len(env.position_features), 64)
        self.move = nn.Linear(self.move_size, 64)
        self.value = nn.Sequential(nn.ReLU(), nn.Linear(64, 1))

    def values(self, position: Any, moves: Any) -> torch.Tensor:
        position, moves = self.position(torch.as_tensor(position)), torch.as_tensor(moves)
        return self.value(position.unsqueeze(-2) + self.move(moves)).squeeze(-1)

    def forward(self, obs: Any, state: Any = None, info: Any = None) -> tuple[torch.Tensor, Any]:
        moves = obs[:, self.slices["moves"]].reshape(len(obs), -1, self.move_size)
        return self.values(obs[:, self.slices["position"]], moves), state

    def act(self, view: mt.View) -> mt.Move:
        seen, legal = mt.observe(view, "moves"), view.legal_moves
        return legal[self.values(seen["position"], seen["moves"][: len(legal)]).argmax()]


def make_trainer(**options: Any) -> tuple[MoveValues, MultiAgentOffPolicyAlgorithm, Collector]:
    env = make_env(**options)
    network = MoveValues(env.env)
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.1)
    optim = AdamOptimizerFactory(lr=1e-3)
    dqn = DQN(policy=policy, optim=optim, gamma=1.0, n_step_return_horizon=HORIZON)
    algorithm = MultiAgentOffPolicyAlgorithm(algorithms=[dqn] * len(env.agents), env=env)
    envs = DummyVectorEnv([lambda: make_env(**options)] * 16)
    buffer = VectorReplayBuffer(8192, 16, ignore_obs_next=True)
    return network, algorithm, Collector(algorithm, envs, buffer, exploration_noise=True)


def train(rounds: int = 640, **options: Any) -> MoveValues:
    network, algorithm, collector = make_trainer(**options)
    with policy_within_training_step(algorithm.policy):
        for _ in range(rounds // 32):
            collector.collect(n_episode=32, reset_before_collect=True)  # whole rounds only
            for _ in range(4):
                algorithm.update(collector.buffer, 256)
    return network


if __name__ == "__main__":
    logging.getLogger("tianshou").setLevel(logging.ERROR)  # it warns of a reward for each seat
    result = evaluate(train(), against="greedy", matches=20)
    print(f"margin against greedy: {result.margin:+.1f} ± {result.margin_ci:.1f}")
