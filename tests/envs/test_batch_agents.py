"""Agents with `act_batch`, and batches that start from games in progress."""

import pickle
import random
import runpy

import gymnasium as gym
import numpy as np
import pytest
from helpers import ROOT, random_play, twins

import mexitrain_env as mt
from mexitrain_agents import Policy, load_agent, play_out

CHAMPION = load_agent("champion")


class Wrapped:
    def __init__(self):
        self.seen = []

    def __deepcopy__(self, memo):
        return self

    def act_batch(self, observation):
        self.seen.append(observation)
        return CHAMPION.act_batch(observation)


class FirstAction:
    observation = "flat"

    def act_batch(self, observation):
        return observation["action_mask"].argmax(1)


def rewards_against(opponents, **options):
    env = gym.make_vec("MexicanTrain-v0", 16, opponents=opponents, seat="random", **options)
    observation, rewards = env.reset(seed=0)[0], []
    for _ in range(30):
        observation, reward, *_ = env.step(observation["action_mask"].argmax(1))
        rewards.append(reward.tolist())
    assert np.any(rewards)
    return rewards


def midgames(count, **options):
    games = [mt.Game(mt.Rules(**options), seed=seed) for seed in range(count)]
    for seed, game in enumerate(games):
        for made, _ in enumerate(random_play(game, random.Random(seed))):
            if made == 7 * seed:
                break
    return games


@pytest.mark.parametrize("rules", ["fast", "chickenfoot"])
def test_the_champion_behind_act_batch_is_the_same_opponent(rules):
    wrapped = Wrapped()
    assert rewards_against(wrapped, rules=rules) == rewards_against("champion", rules=rules)
    space = mt.BatchEnv(1, rules=rules, observation="moves").single_observation_space
    assert {name: rows[0] for name, rows in wrapped.seen[0].items()} in space
    assert max(len(seen["seat"]) for seen in wrapped.seen) > 8


def test_a_flat_batch_agent_plays_as_it_would_from_views_and_can_be_pickled():
    class FromViews:
        def act(self, view):
            return mt.decode(view, mt.observe(view)["action_mask"].argmax())

    assert rewards_against(FirstAction()) == rewards_against(FromViews())
    env = pickle.loads(pickle.dumps(gym.make_vec("MexicanTrain-v0", 2, opponents=FirstAction())))
    env.step(env.reset(seed=0)[0]["action_mask"].argmax(1))


@pytest.mark.parametrize("method", ["act", "act_batch"])
def test_a_policys_subclass_is_asked_through_the_method_that_it_overrides(method):
    def refuse(self, _):
        raise LookupError(method)

    heir = type("Heir", (Policy,), {method: refuse})(CHAMPION._file)
    with pytest.raises(LookupError, match=method):
        rewards_against(heir)


def test_a_users_attributes_are_not_taken_for_ours():
    class Heir(Policy):
        trim = Policy.rank  # a method, and so no wish to have the rows cut

        def act_batch(self, observation):
            assert observation["action_mask"].shape[1] == width
            return self._choose(observation)

        def _choose(self, observation):
            return super().act_batch(observation)

    width = mt.BatchEnv(1, observation="moves").single_action_space.n
    assert rewards_against(Heir(CHAMPION._file)) == rewards_against(CHAMPION)
    patched = load_agent("champion")
    patched.act = lambda view: view.legal_moves[0]
    assert rewards_against(patched) != rewards_against(CHAMPION)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda mask: mask.sum(1), r"Wrong.act_batch: row 0: action \d+ is not legal"),
        (lambda mask: mask.argmax(1) * 1.0, "whole numbers of shape"),
        (lambda mask: 0, "whole numbers of shape"),
    ],
)
def test_a_wrong_answer_is_refused(answer, message):
    class Wrong:
        def act_batch(self, observation):
            return answer(observation["action_mask"])

    with pytest.raises(mt.InputError, match=message):
        rewards_against(Wrong())


def test_a_policy_refuses_observations_of_another_shape():
    one = mt.observe(mt.Game(seed=0).view(0), "moves")
    with pytest.raises(mt.InputError, match=r"needs position \[batch, "):
        CHAMPION.act_batch(one)
    with pytest.raises(mt.InputError, match="needs a dict with position"):
        CHAMPION.act_batch(mt.BatchEnv(2).reset()[0])


def test_act_batch_is_shown_the_same_whatever_is_hidden():
    class Spy(Wrapped):
        observation = ("moves", "tiles", "history")

    checked = 0
    for game, twin, seat in (pair for seed in range(4) for pair in twins(random.Random(seed))):
        if seat == game.seat:
            play_out([game, twin], spy := Spy())
            for first, second in spy.seen[0].values():
                np.testing.assert_equal(first, second)
            checked += 1
    assert checked > 5


def finished(game, agent):
    game, rounds = game.copy(), len(game.round_scores)
    while not game.over and len(game.round_scores) == rounds:
        game.play(agent.act(game.view(game.seat)))
    return game.round_scores[-1]


def test_play_out_finishes_each_round_as_the_agent_would_and_changes_no_game():
    class Viewer:
        def act(self, view):
            return CHAMPION.act(view)

    games = midgames(10, highest_double=6, rounds=2) + midgames(3, doubles="chickenfoot")
    assert {(game.round, game.over) for game in games} == {(0, False), (1, False), (1, True)}
    before, scores = pickle.dumps(games), [finished(game, CHAMPION) for game in games]
    for agent in "champion", CHAMPION, Wrapped(), Viewer():
        assert play_out(games, agent).tolist() == scores
    assert pickle.dumps(games) == before


def test_play_out_gives_each_game_its_own_chance_and_a_seed_repeats_it():
    games = [mt.Game(seed=0)] * 8
    first, again, other = (play_out(games, "random", seed).tolist() for seed in (1, 1, 2))
    assert first == again != other
    assert len({tuple(scores) for scores in first}) > 4


@pytest.mark.parametrize(
    ("games", "agent", "message"),
    [
        (mt.Game(seed=0), "greedy", "a list of one Game or more"),
        ([mt.Game(seed=0).view(0)], "greedy", "a list of one Game or more"),
        ([mt.Game(), mt.Game(mt.Rules(2))], "greedy", "same number of players"),
        ([mt.Game()], 3, "an agent is a name"),
    ],
    ids=range(4),
)
def test_play_out_refuses_what_it_cannot_play(games, agent, message):
    with pytest.raises(mt.InputError, match=message):
        play_out(games, agent)


@pytest.mark.parametrize("episode", ["round", "match"])
def test_a_batch_goes_on_from_given_games_as_they_would(episode):
    games = midgames(6, highest_double=6, rounds=3)
    rules = games[0].rules
    games[0] = mt.Game(rules, deals=[mt.Game(rules, r, only_round=r).deals[0] for r in range(3)])
    batch = mt.BatchEnv(6, rules=rules, observation="tiles", episode=episode)
    before = pickle.dumps(games)
    _, info = batch.reset(seed=0, options={"games": games})
    assert info["scores"].tolist() == [game.totals for game in games]
    playing = {row: game.copy() for row, game in enumerate(games)}
    while playing:
        for row, game in playing.items():
            assert batch.view(row) == game.view(game.seat)
            game.play(game.legal_moves()[0])
        _, _, done, info = batch.step(np.zeros(6, int))
        for row, game in list(playing.items()):
            assert done[row] == (
                game.over or (episode == "round" and game.round > games[row].round)
            )
            if done[row]:
                assert info["scores"][row].tolist() == playing.pop(row).totals
    assert pickle.dumps(games) == before


def test_games_that_do_not_suit_the_batch_are_refused():
    over = midgames(30, highest_double=6, rounds=1)[-1]
    for games, message in ([over] * 2, "must have 1"), ([over], "over"), ([mt.Game()], "rules"):
        with pytest.raises(mt.InputError, match=message):
            mt.BatchEnv(1, rules=over.rules).reset(options={"games": games})


def test_the_data_set_example_keeps_the_champions_choices(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(ROOT / "examples" / "champion_games.py"))
    data, first = np.load("champion.npz"), names["batch"]
    first.reset(seed=0)
    assert len(data["action"]) == len(data["tiles"]) == 25_600
    expected = [mt.encode(view, CHAMPION.act(view), "tiles") for view in map(first.view, range(20))]
    assert data["action"][:20].tolist() == expected
