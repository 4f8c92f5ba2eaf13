"""A TorchRL rollout, and how to collect its rewards without losing any."""

import torch
from tensordict import TensorDictBase
from torchrl.envs import PettingZooWrapper

import mexitrain_env as mt


def roll_out(seed: int = 0) -> tuple[TensorDictBase, mt.Game]:
    """One round of random legal play."""
    torch.manual_seed(seed)
    table = mt.env(skip_forced=True)
    env = PettingZooWrapper(table, use_mask=True, seed=seed)
    return env.rollout(max_steps=1000), table.game


def returns(steps: TensorDictBase, agent: str) -> tuple[float, float]:
    """The agent's return, and the part of it that came on its own moves.

    A round pays every seat on its last move, whoever makes it. Keeping only the steps where
    `mask` says that the agent moved therefore loses the reward of all seats but one.
    """
    rewards = steps["next", agent, "reward"].flatten()
    return rewards.sum().item(), rewards[steps[agent, "mask"].flatten()].sum().item()


if __name__ == "__main__":
    steps, game = roll_out()
    for seat, score in enumerate(game.totals):
        whole, on_own_moves = returns(steps, f"player_{seat}")
        print(f"seat {seat}: {score} pips, return {whole:+.2f} ({on_own_moves:+.2f} on its moves)")
