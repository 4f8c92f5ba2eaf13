"""Models of Stable-Baselines3 and sb3-contrib as agents."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

import mexitrain_env as mt
from mexitrain_agents import evaluate, export, load_agent
from mexitrain_agents.sb3 import MovePolicy
from mexitrain_env.sb3 import MexicanTrainVecEnv

RULES = mt.Rules(num_players=3, highest_double=6)
BRIEF = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "seed": 0}


def new_env(**options):
    return MexicanTrainVecEnv(4, rules=RULES, **options)


def choices(whole_match=False):
    game = mt.Game(RULES, seed=0, only_round=None if whole_match else 0)
    while not game.over:
        view = game.view(game.seat)
        if len(view.legal_moves) > 1:
            yield view
        game.play(view.legal_moves[0])


def own_odds(model, view, seen, observation):
    """Those that the model gives the legal moves."""
    tensors = model.policy.obs_to_tensor(seen)[0]
    odds = model.policy.get_distribution(tensors).distribution.probs[0].detach().numpy()
    odds = odds[[mt.encode(view, move, observation) for move in view.legal_moves]]
    return odds / odds.sum()


def our_odds(agent, view):
    odds = dict(agent.rank(view))
    return [odds[move] for move in view.legal_moves]


@pytest.mark.parametrize(
    ("policy", "options"),
    [
        ("MultiInputPolicy", {}),
        ("MultiInputPolicy", {"episode": "match"}),
        ("MultiInputPolicy", {"observation": ("tiles", "history"), "episode": "match"}),
        (MovePolicy, {"observation": "moves", "features": "v2"}),
    ],
)
def test_a_model_plays_by_its_own_odds_also_after_it_is_saved(tmp_path, policy, options):
    model = MaskablePPO(policy, new_env(**options), **BRIEF).learn(32)
    model.save(tmp_path / "model")
    reads = options.get("observation", "flat"), options.get("features", "v1")
    saved = [MaskablePPO.load(tmp_path / "model", env) for env in (None, new_env(**options))]
    for agent in map(load_agent, [model, *saved]):
        for view in choices(whole_match="episode" in options):
            expected = own_odds(model, view, mt.observe(view, *reads), reads[0])
            assert our_odds(agent, view) == pytest.approx(expected, abs=1e-6)


def test_a_model_that_learned_on_rounds_is_shown_no_match():
    model = MaskablePPO("MultiInputPolicy", new_env(observation="tiles"), **BRIEF).learn(32)
    agent = load_agent(model)
    for view in choices(whole_match=True):
        seen = mt.observe(view, "tiles")
        seen["match"][:] = 0
        assert our_odds(agent, view) == pytest.approx(
            own_odds(model, view, seen, "tiles"), abs=1e-6
        )


def test_a_model_of_flattened_observations_is_recognised():
    env = gym.make("MexicanTrain-v0", rules=RULES, observation="tiles")
    model = PPO("MlpPolicy", FlattenObservation(env), **BRIEF | {"batch_size": 8})
    agent = load_agent(model)
    for view in choices():
        seen = gym.spaces.flatten(env.observation_space, mt.observe(view, "tiles"))
        assert our_odds(agent, view) == pytest.approx(
            own_odds(model, view, seen, "tiles"), abs=1e-6
        )


def test_normalised_observations_are_followed_or_refused(tmp_path):
    env = VecNormalize(new_env(), norm_obs_keys=["observation"])
    model = PPO("MultiInputPolicy", env, **BRIEF).learn(32)
    agent = load_agent(model)
    for view in choices():
        expected = own_odds(model, view, env.normalize_obs(mt.observe(view)), "flat")
        assert our_odds(agent, view) == pytest.approx(expected, abs=1e-5)
    model.save(tmp_path / "model")
    with pytest.raises(mt.InputError, match="load it with its VecNormalize"):
        load_agent(PPO.load(tmp_path / "model"))


@pytest.mark.parametrize("algorithm", [DQN, QRDQN])
def test_a_model_of_values_plays_its_best_action_where_that_is_legal(algorithm):
    model = algorithm("MultiInputPolicy", new_env(), buffer_size=10, seed=0)
    seen = mt.BatchEnv(8, rules=RULES).reset(seed=0)[0]
    del seen["seat"]
    seen["action_mask"] = np.ones_like(seen["action_mask"])
    expected = model.predict(seen, deterministic=True)[0]
    assert load_agent(model).act_batch(seen).tolist() == expected.tolist()


def test_a_model_that_cannot_play_is_refused_in_one_line():
    with pytest.raises(mt.InputError, match=r"^PPO: .* other spaces .* observes \(4,\).*Discrete"):
        evaluate(PPO("MlpPolicy", "CartPole-v1"))
    with pytest.raises(mt.InputError, match="cannot play these rules, with 4 players"):
        evaluate(PPO("MultiInputPolicy", new_env(), **BRIEF))
    with pytest.raises(mt.InputError, match="load it yourself in Python"):
        evaluate("model.zip")
    with pytest.raises(mt.InputError, match="a recurrent policy has a memory"):
        evaluate(RecurrentPPO("MultiInputLstmPolicy", new_env(), **BRIEF))
    with pytest.raises(mt.InputError, match="needs an environment with observation='moves'"):
        MaskablePPO(MovePolicy, new_env())


@pytest.mark.slow
def test_the_move_policy_exports_and_plays_any_table(tmp_path):
    model = MaskablePPO(MovePolicy, new_env(observation="moves"), **BRIEF).learn(32)
    exported = export(model, tmp_path / "model.onnx")
    assert evaluate(exported, matches=1).margin == evaluate(model, matches=1).margin
