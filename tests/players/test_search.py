"""`Search`, `master`, and the costs of moves."""

import copy
import math
import pickle
import random

import numpy as np
import pytest
from helpers import DATA, EXTREME_SIZES, random_play, random_rules

import mexitrain_env as mt
from mexitrain_agents import Search, evaluate, load_agent
from mexitrain_agents.players.search.arithmetic import exp
from mexitrain_env.game.game import state_of

CHAMPION = load_agent("champion")


@pytest.mark.parametrize("sizes", EXTREME_SIZES, ids=lambda sizes: str([*sizes.values()]))
def test_it_plays_legally_at_any_table(sizes):
    rng, search = random.Random(str(sizes)), load_agent("search:500", seed=0)
    for game in random_play(mt.Game(random_rules(rng, **sizes, rounds=1), seed=0), rng):
        view = game.view(game.seat)
        assert search.act(view) in game.legal_moves()
        if rng.random() < 0.03:
            costs = Search(budget=60).costs(view)
            assert set(costs) == set(view.legal_moves)
            assert np.isfinite([*costs.values()]).all()


def test_it_beats_the_champion_where_the_hands_can_be_worked_out():
    no_boneyard = mt.Rules(num_players=2, highest_double=4, hand_size=7, rounds=5)
    result = evaluate("search:1000", "champion", no_boneyard, matches=30, workers=1)
    assert result.verdict == "better"
    assert result.agent_sha256 == Search(budget=1000).sha256 != result.against_sha256


def test_its_choice_depends_only_on_the_view_and_the_seed():
    first, second = load_agent("search:2000", seed=3), load_agent("Search: 2e3", seed=3)
    game, views, moves, states = mt.Game(mt.Rules(rounds=2), seed=0), [], [], []
    while not game.over:
        views.append(game.view(game.seat))
        states.append(state_of(game).copy())
        moves.append(first.act(views[-1]))
        game.play(moves[-1])
    assert [second.act(mt.View.from_json(view.to_json())) for view in views[::-1]] == moves[::-1]
    assert moves != [CHAMPION.act(view) for view in views]
    codes, streams = np.empty(len(moves), np.int64), np.full((len(moves), 12), 3, np.uint64)
    second._choose(np.concatenate(states), np.arange(len(moves)), streams, codes)
    assert codes.tolist() == [move._code for move in moves]


def test_a_cost_that_is_certain_is_found():
    # The double goes out, for +5. Otherwise seat 1 goes out with its 3-2, for -4.
    trains = {"0": "3-0 0-0 0-2", "1": "3-1 1-1 1-0"}
    table = {"rules": {"highest_double": 3}, "seat": 0, "engine": 3, "hand_sizes": [2, 1]}
    view = mt.View.from_position(table | {"hand": "2-2 2-1", "trains": trains})
    costs = {str(move): cost for move, cost in Search().costs(view).items()}
    assert list(costs) == ["2-2@0", "2-1@0"]
    assert str(costs["2-2@0"]) == "best"
    assert abs(costs["2-1@0"].pips - 9) <= costs["2-1@0"].pips_ci < 1.8


def test_moves_that_only_an_app_allows_have_no_cost():
    table = {"seat": 0, "engine": 12, "hand": "12-1 12-2", "trains": {}, "hand_sizes": [2, 2]}
    view = mt.View.from_position(table | {"legal_moves": ["12-1@0", "draw"]})
    assert Search().costs(view) == {}
    assert load_agent("search").act(view) == CHAMPION.act(view)


@pytest.mark.parametrize("name", ["search", "champion", "planner"])
def test_a_game_in_place_of_a_view_is_refused(name):
    with pytest.raises(mt.InputError, match="needs a View"):
        load_agent(name).act(mt.Game(mt.Rules(), seed=0))


@pytest.mark.parametrize("name", ["search:0", "search:1000000000", "search:-5", "search:1.5"])
def test_a_bad_budget_is_refused(name):
    with pytest.raises(mt.InputError, match="budget of search must be"):
        load_agent(name)


def test_each_search_has_a_hash_of_its_own():
    names = "champion", "champion-v2", "search", "search:9", "search:champion-v2", "master"
    assert len({load_agent(name).sha256 for name in names}) == len(names)
    assert load_agent("search:9:medium").sha256 == Search(load_agent("medium"), 9, seed=5).sha256


def test_its_name_says_what_it_runs_over():
    searches = Search(), Search("medium", 9), Search(CHAMPION), load_agent("Master")
    names = ["search:15000", "search:9:medium", f"search:15000:{CHAMPION.sha256[:8]}", "master"]
    assert [*map(repr, searches)] == names


def late_views():
    rules = mt.Rules(num_players=3, highest_double=9, hand_size=7, rounds=3)
    views = (game.view(game.seat) for game in random_play(mt.Game(rules, seed=0), random.Random(0)))
    return [view for view in views if len(view.legal_moves) > 1]


OWN_NETWORK = pytest.param(DATA / "run-own-v1/policy.onnx", marks=pytest.mark.slow)


@pytest.mark.parametrize("source", ["medium", DATA / "run-v1", OWN_NETWORK])
def test_it_runs_over_any_policy(source):
    policy, search = load_agent(source), load_agent(f"search:500:{source}", seed=0)
    views = late_views()[:30]
    moves = [search.act(view) for view in views]
    assert [Search(source, budget=1).act(view) for view in views] == [*map(policy.act, views)]
    assert moves != [*map(policy.act, views)]
    for twin in (copy.deepcopy(search), pickle.loads(pickle.dumps(search))):
        assert [*map(twin.act, views)] == moves
    assert set(search.costs(views[0])) == set(views[0].legal_moves)
    assert evaluate(search, "greedy", views[0].rules, matches=2, workers=1).forfeits == 0


@pytest.mark.parametrize("policy", ["planner", "search", "master", "bot.py:Bot", "cmd:ls -l", 5])
def test_only_a_policy_can_be_searched_over(policy):
    with pytest.raises(mt.InputError, match="what search runs over must be a policy"):
        Search(policy)


def test_exp_is_near_the_true_one():
    for x in np.linspace(-30, 30, 601):
        assert exp(x) == pytest.approx(math.exp(x), rel=1e-6)
    assert 0 < exp(-1e9) < 1e-40 < 1e40 < exp(1e9) < math.inf
