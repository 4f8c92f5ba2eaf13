"""Collects the champion's decisions as a data set: python examples/champion_games.py"""

import numpy as np

import mexitrain_env as mt
from mexitrain_agents import load_agent

champion = load_agent("champion")
batch = mt.BatchEnv(256, observation=("moves", "tiles", "history"), skip_forced=True)
observation, _ = batch.reset(seed=0)
steps = []
for _ in range(100):
    actions = champion.act_batch(observation)
    raw = {name: rows for name, rows in observation.items() if name not in ("position", "moves")}
    steps.append(raw | {"action": actions})
    observation, *_ = batch.step(actions)
np.savez("champion.npz", **{name: np.concatenate([s[name] for s in steps]) for name in steps[0]})
