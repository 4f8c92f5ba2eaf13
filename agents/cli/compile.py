"""`mexitrain compile`."""

from typing import Unpack

import gymnasium as gym

import mexitrain_env as mt
from mexitrain_env.envs.keywords import EnvOptions

from ..arena.evaluation import evaluate
from ..players.loading import load_agent
from ..players.outside.warming import warm_up

_RULES = mt.Rules(highest_double=6, rounds=1)


def compile() -> None:
    """Compile the environments and the agents now, so that later runs start at once."""
    _step_each_environment(rules=_RULES, observation="flat")
    _step_each_environment(rules=_RULES, observation=("moves", "tiles", "history"))
    _step_each_environment(rules=_RULES, observation="moves", features="v2")
    for agent in ("champion", "champion-v2", "master"):
        evaluate(agent, "planner", _RULES, matches=1)
        warm_up(load_agent(agent))


def _step_each_environment(**options: Unpack[EnvOptions]) -> None:
    env = mt.env(**options)
    env.reset(seed=0)
    env.step(env.observe(env.agent_selection)["action_mask"].argmax())
    for batch in (mt.BatchEnv(8, **options), gym.make_vec("MexicanTrain-v0", 8, **options)):
        observation, _ = batch.reset(seed=0)
        batch.step(observation["action_mask"].argmax(axis=1))
