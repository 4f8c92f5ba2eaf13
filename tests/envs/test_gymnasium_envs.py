"""`MexicanTrain-v0`, its native vector environment, and the opponents in both."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from helpers import make_deal, random_rules, reshuffled, rngs, seeded
from hypothesis import given

import mexitrain_env as mt
from mexitrain_agents import load_agent

ID = "mexitrain_env:MexicanTrain-v0"
SMALL = {"highest_double": 4, "num_players": 3, "hand_size": 3}


class Loyal:
    """Plays by a private random stream, and insists on one seat of one game at a time."""

    def __init__(self):
        self.seeds = []

    def reset(self, seed):
        self.seeds.append(seed)
        self.rng, self.last = random.Random(seed), None

    def act(self, view):
        last, self.last = self.last or view, view
        assert last.seat == view.seat
        if last.round == view.round:
            assert view.history[: len(last.history)] == last.history
        return self._choose(view)

    def _choose(self, view):  # it shares a name with the built-in agents' batch method
        return str(self.rng.choice(view.legal_moves))


def first_action(observation):
    return observation["action_mask"].argmax(-1)


def episode_return(env, **reset):
    (observation, info), total, terminated = env.reset(**reset), 0.0, False
    while not terminated:
        assert np.array_equal(info["action_mask"], observation["action_mask"])
        assert np.array_equal(env.unwrapped.action_masks(), observation["action_mask"])
        observation, reward, terminated, _, info = env.step(first_action(observation))
        total += reward
    return total, info


@seeded(30)
@given(rngs)
def test_the_return_is_the_seats_return_in_the_pettingzoo_environment(rng):
    rules, seed = random_rules(rng), rng.getrandbits(32)
    options = {
        "rules": rules,
        "episode": rng.choice(["round", "match"]),
        "reward": rng.choice(["margin", "score", "win"]),
    }
    names = [rng.choice(["planner", "easy"]) for _ in range(rules.num_players)]
    seat = rng.choice(["random", rng.randrange(rules.num_players)])
    single = gym.make(ID, opponents=names, seat=seat, skip_forced=rng.random() < 0.5, **options)
    total, info = episode_return(single, seed=seed)

    env, expected, agents = mt.env(**options), 0.0, {name: load_agent(name) for name in {*names}}
    env.reset(seed=seed)
    while not env.game.over:
        view = env.game.view(env.game.seat)
        if view.seat == info["seat"]:
            env.step(first_action(env.last()[0]))
        else:
            env.step(mt.encode(view, agents[names[view.seat]].act(view)))
        expected += env.rewards[f"player_{info['seat']}"]
    assert total == pytest.approx(expected) and info["score"] == env.game.totals[info["seat"]]
    assert single.unwrapped.game.histories == env.game.histories


def test_only_choices_are_offered_and_a_held_game_keeps_up():
    env = gym.make(ID, seat="random")
    seats = set()
    for seed in range(20):
        (observation, info), terminated = env.reset(seed=seed), False
        game = env.unwrapped.game
        seats.add(info["seat"])
        while not terminated:
            assert observation["action_mask"].sum() == len(game.legal_moves()) > 1
            observation, _, terminated, _, _ = env.step(first_action(observation))
        assert game.over
    assert seats == {0, 1, 2, 3}
    with pytest.raises(ResetNeeded):
        env.step(0)


@pytest.mark.parametrize("kind", ["flat", "moves"])
def test_a_seat_that_never_moves_still_gets_one_step(kind):
    rules = mt.Rules(2, highest_double=6, hand_size=2, first_turn="whole_train")
    env = gym.make(ID, rules=rules, seat=1, observation=kind)
    observation, _ = env.reset(options={"deals": [make_deal(rules, ["6-5 5-4", "3-2 1-0"])]})
    assert observation in env.observation_space and observation["action_mask"].sum() == 1
    assert env.step(first_action(observation))[1:3] == (pytest.approx(-6 / 30), True)


def test_an_illegal_action_terminates_or_raises():
    env = gym.make(ID)
    env.reset(seed=0)
    observation, reward, terminated, _, info = env.step(10**30)
    assert terminated and info["illegal_action"] and reward == pytest.approx(-1092 / 30)
    assert not observation["action_mask"].any() and not env.reset()[1]["illegal_action"]
    env = gym.make(ID, illegal_action="raise")
    observation, _ = env.reset(seed=0)
    with pytest.raises(mt.IllegalMoveError, match="allowed"):
        env.step(observation["action_mask"].argmin())
    assert not env.step(first_action(observation))[4]["illegal_action"]


def test_hidden_tiles_change_nothing_that_the_learner_is_shown():
    game = mt.Game(mt.Rules(rounds=1), seed=0)
    twin = reshuffled(game, 0, random.Random(0))
    assert game.deals != twin.deals
    for env in (gym.make(ID, observation="moves"), gym.make_vec(ID, 2)):
        first, second = (env.reset(seed=0, options={"deals": g.deals}) for g in (game, twin))
        assert data_equivalence(first, second, exact=True)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {"opponents": "random", "seat": "random", "episode": "match", "rounds": 2},
        {"opponents": ["greedy", "easy"], "seat": 1, "observation": "moves", "reward": "win"},
        {"opponents": [Loyal(), "random"], "seat": "random", "skip_forced": False},
        {"opponents": "greedy", "max_episode_steps": 3, "skip_forced": False},
    ],
    ids=["random", "mixed", "python", "limited"],
)
def test_the_vector_env_matches_sync_vector_env(mode, options):
    options = options | SMALL | {"render_mode": "ansi"}
    envs = [gym.make_vec(ID, 5, "sync", {"autoreset_mode": mode}, **options)]
    envs += [gym.make_vec(ID, 5, autoreset_mode=mode, num_threads=n, **options) for n in (1, 3)]

    def alike(call):
        first, *others = map(call, envs)
        assert all(data_equivalence(first, other, exact=True) for other in others)
        return first

    observation, rng, ends = alike(lambda env: env.reset(seed=3))[0], np.random.default_rng(0), 0
    for step in range(40):
        if step == 20:
            league = ["random", Loyal(), ["easy", "greedy"], "random", "planner"]
            alike(lambda env, league=league: env.set_attr("opponents", league))
        mask = observation["action_mask"]
        actions = (mask * (1 + rng.random(mask.shape))).argmax(1)
        actions[rng.random(5) < 0.05] = mask.shape[1] - 1  # nearly always illegal
        observation, _, terminated, truncated, _ = alike(lambda env, x=actions: env.step(x))
        done = terminated | truncated
        ends += done.sum()
        if mode is AutoresetMode.DISABLED and done.any():
            observation, _ = alike(lambda env, x=done: env.reset(options={"reset_mask": x}))
    alike(lambda env: env.render())
    alike(lambda env: env.reset(seed=[9, None, 2, None, 9]))
    assert ends > 10


def test_a_python_opponent_is_reset_with_seeds_of_its_own():
    bot = Loyal()
    env = gym.make(ID, opponents=bot)
    other = gym.make(ID, opponents=bot)
    for seed in (0, 1, 0):
        episode_return(env, seed=seed)
        episode_return(other, seed=5)
    assert len(bot.seeds) == 3 and bot.seeds[0] == bot.seeds[2] != bot.seeds[1]
    assert not {0, 1} & {*bot.seeds}
    env.close()
    episode_return(gym.make(ID, opponents=bot), seed=0)
    assert len(bot.seeds) == 4


def test_opponents_in_a_short_list_sit_clockwise():
    bot = Loyal()
    episode_return(gym.make(ID, opponents=["random", bot, "random"], seat=3), seed=0)
    assert bot.last.seat == 1


def test_a_built_in_agent_with_a_new_act_is_asked_through_it():
    class Counted(type(load_agent("planner"))):
        calls = 0

        def act(self, view):
            Counted.calls += 1
            return super().act(view)

    slow, fast = (gym.make(ID, opponents=agent) for agent in (Counted("planner"), "planner"))
    assert episode_return(slow, seed=0)[0] == episode_return(fast, seed=0)[0] and Counted.calls


def test_an_opponents_illegal_move_is_named_and_needs_a_reset():
    class Cheat:
        def act(self, view):
            return "pass"

    env = gym.make_vec(ID, 2, opponents=Cheat(), seat=3, episode="match")
    with pytest.raises(mt.IllegalMoveError, match=r"the opponent .* in seat \d: cannot pass"):
        env.reset(seed=0)
    with pytest.raises(ResetNeeded):
        env.step([0, 0])


class Locked:
    def __init__(self):
        self.lock = threading.Lock()

    def act(self, view):
        return view.legal_moves[0]


def test_an_opponent_that_cannot_be_copied_plays_as_a_class():
    with pytest.raises(mt.InputError, match="pass its class"):
        gym.make(ID, opponents=Locked())
    assert episode_return(gym.make(ID, opponents=Locked), seed=0)[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponents": "planer"}, "did you mean 'planner'"),
        ({"opponents": ["random"]}, "must list 3 agents"),
        ({"opponents": 3}, "an agent is a name"),
        ({"oponents": "random"}, "did you mean 'opponents'"),
        ({"seat": 4}, "'random' or a whole number from 0 to 3"),
        ({"autoreset_mode": "never"}, "allowed: NextStep"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(mt.InputError, match=message):
        gym.make_vec(ID, 2, **options)


def test_environments_in_two_threads_do_not_wait_for_each_others_opponents():
    barrier, met = threading.Barrier(2, timeout=30), set()

    class Punctual:
        def act(self, view):
            if threading.get_ident() not in met:
                barrier.wait()
                met.add(threading.get_ident())
            return view.legal_moves[0]

    def play(env):
        observation, _ = env.reset(seed=0)
        while threading.get_ident() not in met:
            observation, *_ = env.step(observation["action_mask"].argmax())

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(play, [gym.make(ID, opponents=Punctual) for _ in range(2)]))
    assert len(met) == 2
