"""The environments' options, as `help()`, type checkers and other libraries meet them."""

import dataclasses
import pydoc
import re

import gymnasium as gym
import pytest
from helpers import ROOT

import mexitrain_env as mt
from mexitrain_env.envs.keywords import EnvOptions, RuleOptions
from mexitrain_env.envs.learner_games import explain_forfeit
from mexitrain_env.envs.single_agent import MexicanTrainEnv
from mexitrain_env.envs.vector import MexicanTrainVectorEnv
from mexitrain_env.sb3 import MexicanTrainVecEnv

ID = "mexitrain_env:MexicanTrain-v0"
MAKERS = {
    "aec": mt.env,
    "batch": lambda **options: mt.BatchEnv(2, **options),
    "single": lambda **options: gym.make(ID, **options).unwrapped,
    "vector": lambda **options: gym.make_vec(ID, 2, **options),
    "sb3": lambda **options: MexicanTrainVecEnv(2, **options),
}
each_kind = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


def test_every_rule_is_a_keyword():
    assert list(RuleOptions.__annotations__) == [f.name for f in dataclasses.fields(mt.Rules)]


@pytest.mark.parametrize(
    ("env", "own"),
    [
        (mt.env, ["one_array", "own_rewards"]),
        (mt.BatchEnv, ["num_envs", "num_threads", "trim"]),
        (MexicanTrainEnv, ["opponents", "seat"]),
        (MexicanTrainVectorEnv, ["opponents", "autoreset_mode", "max_episode_steps"]),
        (MexicanTrainVecEnv, ["num_envs", "opponents", "num_threads"]),
    ],
)
def test_help_explains_every_option(env, own):
    shown = pydoc.plain(pydoc.render_doc(env))
    assert "num_players (int): The seats at the table" in shown
    for name in [*EnvOptions.__annotations__, *own]:
        assert re.search(rf" {name}( \(.*\))?: \w+", shown)


@each_kind
def test_an_unknown_option_is_pythons_own_error_and_ours(make):
    message = "unexpected keyword argument 'rewards'; did you mean 'reward'"
    with pytest.raises(TypeError, match=message) as raised:
        make(rewards="win")
    assert isinstance(raised.value, mt.InputError)


@each_kind
def test_the_options_can_be_read_back(make):
    env = make(rules="strict", num_players=3.0, reward="win")
    assert (env.num_players, env.doubles, env.reward) == (3, "cover", "win")
    assert env.rules == mt.Rules.preset("strict", num_players=3)


def test_a_count_may_have_an_exponent():
    assert len(MexicanTrainVecEnv(1e1, num_threads=2.0).reset()["observation"]) == 10
    assert len(mt.BatchEnv(1e2).reset(seed=1e3)[0]["seat"]) == 100
    for count in (1.5, float("nan"), float("inf"), True, "10"):
        with pytest.raises(mt.InputError, match="num_envs must be a whole number"):
            mt.BatchEnv(count)


@pytest.mark.slow
def test_torchrl_makes_the_environment_by_its_name():
    from torchrl.envs import GymEnv

    env = GymEnv(ID, categorical_action_encoding=True)
    env.set_seed(0)
    steps = env.rollout(99, lambda action_mask, observation: action_mask.int().argmax())
    assert len(steps) > 1 and steps["next", "terminated"][-1]
    assert steps["next", "reward"].sum() > -10  # a forfeit is -36.4


@pytest.mark.parametrize("kind", ["single", "vector"])
def test_a_learner_that_ignores_the_mask_is_told_once(kind, caplog):
    explain_forfeit.cache_clear()
    env = MAKERS[kind]()
    env.step(env.reset(seed=0)[0]["action_mask"].argmax(-1))
    assert not caplog.messages
    for seed in range(3):
        env.step(env.reset(seed=seed)[0]["action_mask"].argmin(-1))
    [message] = caplog.messages
    assert "forfeited" in message and "action_mask" in message and "MaskablePPO" in message


@pytest.mark.slow
def test_a_type_checker_catches_a_misspelt_option(tmp_path, monkeypatch):
    from mypy import api

    monkeypatch.chdir(ROOT)
    calls = ["mt.env(num_players=3)", "mt.env(num_player=3)", "mt.BatchEnv(2, reward=1)"]
    (tmp_path / "user.py").write_text("\n".join(["import mexitrain_env as mt", *calls]))
    # Only the files that declare the options, since the libraries take a minute to check.
    files = [f"mexitrain_env/envs/{name}.py" for name in ("aec", "base", "batch_env", "keywords")]
    files += ["mexitrain_env/__init__.py", str(tmp_path / "user.py")]
    said = api.run(["--follow-imports=skip", f"--cache-dir={tmp_path}", *files])[0]
    assert re.findall(r"user.py:(\d+): error", said) == ["3", "4"]
