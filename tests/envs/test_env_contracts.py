"""The adapters against `DummyVecEnv` and `SyncVectorEnv`, and what assigning to them does."""

import collections
import os
import pickle
import subprocess
import sys
import types

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from helpers import ROOT
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_env.sb3 import MexicanTrainVecEnv

ID = "mexitrain_env:MexicanTrain-v0"
SMALL = {"highest_double": 6, "num_players": 3}
SHARED = ["observation_space", "action_space", "rules", "render_mode", "move_features", "reward"]
SHARED += ["np_random_seed", "opponents", "seat"]
KINDS = {
    "single": lambda **options: gym.make(ID, **options).unwrapped,
    "vector": lambda **options: gym.make_vec(ID, 4, **options),
    "sb3": lambda **options: MexicanTrainVecEnv(4, **options),
}
each_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


def play(env, steps=12, seed=0):
    """All that some steps show, after a reset, in any of the three kinds."""
    if isinstance(env, MexicanTrainVecEnv):
        env.seed(seed)
        seen = [env.reset()]
    else:
        seen = [env.reset(seed=seed)[0]]
    for _ in range(steps):
        observation, _, done = env.step(seen[-1]["action_mask"].argmax(-1))[:3]
        seen.append(env.reset()[0] if done is True else observation)
    return seen


def same(first, second):
    return data_equivalence(first, second, exact=True)


@pytest.mark.parametrize("limit", [None, 2])
def test_the_vec_env_matches_dummy_vec_env(limit):
    options = SMALL | {"opponents": "random", "seat": "random", "max_episode_steps": limit}
    theirs = make_vec_env(ID, 3, env_kwargs=options)
    ours = MexicanTrainVecEnv(3, render_mode="rgb_array", **options)

    def alike(call):
        first = call(ours)
        assert same(first, call(theirs)) and same(ours.reset_infos, theirs.reset_infos)
        return first

    def step(env, actions):
        seen, rewards, done, infos = env.step(actions)
        for info in infos:
            if "episode" in info:
                assert 0 < info["episode"].pop("t") < 600
        return dict(seen), rewards, done, infos

    deals = [mt.Game(mt.Rules(rounds=1, **SMALL), seed).deals for seed in range(2)]
    alike(lambda env: env.seed(5))
    alike(lambda env: env.set_options([{"deals": deals[0]}, {}, {"deals": deals[1]}]))
    alike(lambda env: dict(env.reset()))
    infos = []
    for number in range(30):
        if number == 10:
            alike(lambda env: env.env_method("set_wrapper_attr", "opponents", "easy", indices=-1))
            alike(lambda env: env.env_method("reset", seed=7, indices=[1]))
        actions = np.argmax(alike(lambda env: env.env_method("action_masks")), 1)
        infos += alike(lambda env, actions=actions: step(env, actions))[3]
    assert sum("episode" in info for info in infos) > 6
    assert any(info["TimeLimit.truncated"] for info in infos) == bool(limit)
    for name in SHARED:
        assert ours.get_attr(name) == theirs.get_attr(name)
    alike(lambda env: [game.totals for game in env.get_attr("game", [2, 0])])
    alike(lambda env: (env.render(), env.get_images(), env.metadata, env.render_mode))
    alike(lambda env: (env.env_is_wrapped(Monitor, 1), env.env_is_wrapped(gym.wrappers.ClipReward)))
    alike(lambda env: (env.set_attr("tag", 1), env.set_attr("tag", 2, 1), env.get_attr("tag")))
    alike(lambda env: (env.has_attr("action_masks"), env.has_attr("no_such_thing")))
    alike(lambda env: dict(env.reset()))


def test_the_vector_envs_members_match_sync_vector_envs():
    options = SMALL | {"render_mode": "ansi"}
    theirs, ours = gym.make_vec(ID, 3, "sync", **options), gym.make_vec(ID, 3, **options)
    assert same(ours.call("reset", seed=3), theirs.call("reset", seed=3))
    assert same(play(ours), play(theirs))
    for env in (ours, theirs):
        env.set_attr("tag", [4, 5, 6])
    for name in [*SHARED, "tag"]:
        assert ours.get_attr(name) == theirs.get_attr(name)
    for name in ("action_masks", "render"):
        assert same(ours.call(name), theirs.call(name))
    assert [g.histories for g in ours.call("game")] == [g.histories for g in theirs.call("game")]
    with pytest.raises(AttributeError):
        ours.call("no_such_thing")
    with pytest.raises(mt.InputError, match="one for each of the 3 rows"):
        ours.set_attr("opponents", ["random", "greedy"])
    with pytest.raises(mt.InputError, match="cannot step alone"):
        ours.call("step", 0)


@each_kind
def test_any_mapping_or_sequence_will_do(make):
    table, sequence = types.MappingProxyType, collections.UserList
    plain = make(rules=SMALL, opponents=["random", "greedy"], observation=["moves", "tiles"])
    other = make(
        rules=table(SMALL),
        opponents=sequence(["random", "greedy"]),
        observation=sequence(["moves", "tiles"]),
    )
    assert same(play(plain), play(other))
    deal = mt.Game(mt.Rules(**SMALL), 0).deals[0]
    options = collections.UserDict(deals=sequence([collections.UserDict(deal)]))
    if isinstance(other, MexicanTrainVecEnv):
        other.set_options(options)
        other.reset()
    else:
        other.reset(seed=range(4) if hasattr(other, "num_envs") else 0, options=options)
    assert (other.get_attr("game")[3] if hasattr(other, "num_envs") else other.game).deals == [deal]


@each_kind
def test_new_opponents_play_as_if_given_at_the_start(make):
    env = make(opponents="random")
    before = play(env)
    env.opponents = ["greedy", "easy", "planner"]
    after = play(env)
    assert same(after, play(make(opponents=env.opponents))) and not same(after, before)
    with pytest.raises(mt.InputError, match="did you mean 'planner'"):
        env.opponents = "planer"
    assert same(after, play(env))


def test_a_row_finishes_its_episode_against_its_old_opponents():
    swapped, kept = (MexicanTrainVecEnv(8, opponents="random") for _ in range(2))
    seen, playing = play(swapped, 1)[-1], np.ones(8, bool)
    play(kept, 1)
    swapped.set_attr("opponents", "planner")
    while playing.any():
        actions = seen["action_mask"].argmax(1)
        (seen, rewards, done, _), expected = swapped.step(actions), kept.step(actions)
        assert np.array_equal(rewards[playing], expected[1][playing])
        playing &= ~done
    assert same(play(swapped), play(MexicanTrainVecEnv(8, opponents="planner")))


def test_every_row_may_have_its_own_opponents():
    names = ["random", "greedy"] * 65
    env = MexicanTrainVecEnv(130, **SMALL)
    for row, name in enumerate(names):
        env.set_attr("opponents", name, row)
    assert env.get_attr("opponents") == names
    seen = play(env, 5)[-1]["observation"]
    for row, name in enumerate(names[:2]):
        alone = play(MexicanTrainVecEnv(130, opponents=name, **SMALL), 5)[-1]["observation"]
        assert np.array_equal(seen[row::2], alone[row::2])


@pytest.mark.parametrize("make", [*KINDS.values(), mt.env, lambda: mt.BatchEnv(4)])
def test_a_change_that_would_be_ignored_is_refused(make):
    env = make()
    changes = {"rules": mt.Rules(2), "num_players": 2, "reward": "win", "observation": "moves"}
    if hasattr(env, "num_envs"):
        changes |= {"num_envs": 8, "num_threads": 2}
    if hasattr(env, "opponents"):
        changes |= {"seat": 1}
    for name, value in changes.items():
        with pytest.raises(mt.InputError, match=f"{name} cannot be changed"):
            setattr(env, name, value)
        if hasattr(env, "set_attr"):
            with pytest.raises(mt.InputError, match=f"{name} cannot be changed"):
                env.set_attr(name, value)


def test_an_unknown_render_mode_is_refused():
    with pytest.raises(mt.InputError, match="unknown render_mode"):
        mt.env(render_mode="text")
    env = mt.env()
    env.render_mode = "text"
    with pytest.raises(mt.InputError, match="unknown render_mode"):
        env.render()


def test_assignments_that_take_effect():
    wrapped, vec = gym.make(ID), MexicanTrainVecEnv(2)
    with pytest.raises(mt.InputError, match="cannot be changed"):
        wrapped.set_wrapper_attr("episode", "match")
    vec.reset()
    vec.set_attr("render_mode", "rgb_array")
    assert vec.render().ndim == 3
    for env in (wrapped, gym.make_vec(ID, 2)):
        runs = []
        for _ in range(2):
            env.np_random = np.random.default_rng(1)
            runs.append(play(env, seed=None))
        assert same(*runs)

    class Counting(mt.raw_env):
        def reset(self, seed=None, options=None):
            super().reset(seed, options)
            self.episode = 7

    Counting().reset()


def children():
    listing = subprocess.run(["ps", "-A", "-o", "ppid=,comm="], capture_output=True, text=True)
    rows = [line.split(None, 1) for line in listing.stdout.splitlines()]
    return sum(int(parent) == os.getpid() and name != "ps" for parent, name in rows)


FIRST_MOVE = """
import json, sys
for line in sys.stdin:
    moves = json.loads(line).get("view", {}).get("legal_moves", [None])
    print(json.dumps({"protocol": 1, "ok": True, "move": moves[0]}), flush=True)
"""


@each_kind
def test_no_process_outlives_its_seat(make, tmp_path):
    (tmp_path / "bot.py").write_text(FIRST_MOVE)
    bot, before = f"cmd:{sys.executable} -IS {tmp_path / 'bot.py'}", children()
    with pytest.raises(mt.InputError) as kept_alive:  # noqa: F841 (its frames hold the agents)
        make(opponents=[bot, "planer"], **SMALL)
    assert children() == before
    env = make(opponents=[bot, "random"], **SMALL)
    play(env, 2)
    seated = children()
    assert seated > before
    for _ in range(2):
        env.opponents = ["random", bot]
    play(env, 2)
    assert children() == seated
    env.opponents = bot
    env.close()
    assert children() == before


@each_kind
def test_an_environment_with_a_bot_from_a_file_pickles(make):
    name = f"{ROOT / 'examples/my_bot.py'}:MyBot"
    env = make(opponents=[name, load_agent(name)], **SMALL)
    play(env, 2)
    assert same(play(pickle.loads(pickle.dumps(env))), play(env))
