"""`search`, and the costs of moves."""

import random

import numpy as np
import pytest
from helpers import EXTREME_SIZES, random_play, random_rules

import mexitrain_env as mt
from mexitrain_agents import evaluate, load_agent
from mexitrain_agents._search.costs import move_costs
from mexitrain_env._internal import code_of, state_of

CHAMPION = load_agent("champion")


@pytest.mark.parametrize("sizes", EXTREME_SIZES, ids=lambda sizes: str([*sizes.values()]))
def test_it_plays_legally_at_any_table(sizes):
    rng, search = random.Random(str(sizes)), load_agent("search:500", seed=0)
    for game in random_play(mt.Game(random_rules(rng, **sizes, rounds=1), seed=0), rng):
        view = game.view(game.seat)
        assert search.act(view) in game.legal_moves()
        if rng.random() < 0.03:
            costs = move_costs(view, budget=500)
            assert set(costs) == set(view.legal_moves)
            assert np.isfinite([*costs.values()]).all()


def test_it_beats_the_champion_where_the_hands_can_be_worked_out():
    no_boneyard = mt.Rules(num_players=2, highest_double=4, hand_size=7, rounds=5)
    result = evaluate("search:1000", "champion", no_boneyard, matches=30, workers=1)
    assert result.verdict == "better"
    assert result.agent_sha256 == result.against_sha256 == CHAMPION.sha256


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
    assert codes.tolist() == [code_of(move) for move in moves]


def test_a_cost_that_is_certain_is_found():
    # The double goes out, for +5. Otherwise seat 1 goes out with its 3-2, for -4.
    trains = {"0": "3-0 0-0 0-2", "1": "3-1 1-1 1-0"}
    table = {"rules": {"highest_double": 3}, "seat": 0, "engine": 3, "hand_sizes": [2, 1]}
    view = mt.View.from_position(table | {"hand": "2-2 2-1", "trains": trains})
    costs = {str(move): cost for move, cost in move_costs(view).items()}
    assert list(costs) == ["2-2@0", "2-1@0"]
    assert str(costs["2-2@0"]) == "best"
    assert abs(costs["2-1@0"].pips - 9) <= costs["2-1@0"].pips_ci < 1.8


def test_moves_that_only_an_app_allows_have_no_cost():
    table = {"seat": 0, "engine": 12, "hand": "12-1 12-2", "trains": {}, "hand_sizes": [2, 2]}
    view = mt.View.from_position(table | {"legal_moves": ["12-1@0", "draw"]})
    assert move_costs(view) == {}
    assert load_agent("search").act(view) == CHAMPION.act(view)


@pytest.mark.parametrize("name", ["search", "champion", "planner"])
def test_a_game_in_place_of_a_view_is_refused(name):
    with pytest.raises(mt.InputError, match="needs a View"):
        load_agent(name).act(mt.Game(mt.Rules(), seed=0))


@pytest.mark.parametrize("name", ["search:0", "search:1000000000", "search:-5", "search:1.5"])
def test_a_bad_budget_is_refused(name):
    with pytest.raises(mt.InputError, match="budget of search must be"):
        load_agent(name)
