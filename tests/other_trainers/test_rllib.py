"""The RLlib example, with RLlib's checker, wrapper and module alone.

Ray must never start here, since it then asks cloud metadata addresses what machine it is on.
"""

import os

os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"  # read on import

import numpy as np
import pytest
import ray
import torch
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.rllib.utils.pre_checks.env import check_multiagent_environments

import mexitrain_env as mt

CONFIGS = [{}, {"observation": "moves", "skip_forced": True, "episode": "match", "rounds": 2}]


@pytest.fixture(autouse=True)
def ray_stays_off():
    yield
    assert not ray.is_initialized()


@pytest.mark.parametrize("config", CONFIGS, ids=str)
def test_the_checker_takes_the_recipe(example, config):
    check_multiagent_environments(example("rllib_env").make_env(config))


@pytest.mark.parametrize("options", [{}, {"observation": "flat"}], ids=str)
def test_the_config_gives_every_seat_one_module_that_picks_only_legal_moves(example, options):
    config = example("rllib_env").make_config(**options)
    env = example("rllib_env").make_env(config.env_config)
    modules = config.get_multi_rl_module_spec(env=env).build()
    assert config.is_multi_agent and len(modules) == 1
    (seen, _), over = env.reset(seed=0), False
    while not over:
        [(agent, own)] = seen.items()
        batch = {"obs": {name: torch.tensor(array)[None] for name, array in own.items()}}
        output = modules[config.policy_mapping_fn(agent, None)].forward_exploration(batch)
        odds = output["action_dist_inputs"][0].softmax(0)
        assert (odds > 0).tolist() == (own["action_mask"] > 0).tolist()
        seen, _, ended, _, _ = env.step({agent: int(odds.argmax())})
        over = ended["__all__"]


def test_the_checker_refuses_the_plain_environment():
    env = PettingZooEnv(mt.env())
    for space in env.action_spaces.values():
        space.seed(0)
    with pytest.raises(ValueError, match="step") as refusal:
        check_multiagent_environments(env)
    assert isinstance(refusal.value.__cause__, mt.IllegalMoveError)


@pytest.mark.parametrize("config", CONFIGS, ids=str)
def test_the_wrapper_hands_each_seat_its_true_return(example, config):
    env, rng = example("rllib_env").make_env(config), np.random.default_rng(0)
    for seed in range(5):
        (seen, _), over = env.reset(seed=seed), False
        returns = dict.fromkeys(env.possible_agents, 0.0)
        while not over:
            [(agent, own)] = seen.items()
            assert own in env.get_observation_space(agent)
            assert own.keys() == {"observations", "action_mask"}
            seen, rewards, ended, _, _ = env.step(
                {agent: rng.choice(own["action_mask"].nonzero()[0])}
            )
            returns = {name: total + rewards.get(name, 0) for name, total in returns.items()}
            over = ended["__all__"]
        totals = env.get_sub_environments.game.totals
        true = {f"player_{n}": (sum(totals) - 4 * own) / 3 / 30 for n, own in enumerate(totals)}
        assert returns == pytest.approx(true)
