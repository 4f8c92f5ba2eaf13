"""`master`, and how it plays for the match."""

import numpy as np
import pytest

import mexitrain_env as mt
from mexitrain_agents import Search, load_agent
from mexitrain_agents.players.search.standings import match_value
from mexitrain_env.engine.state import new_games

MASTER = load_agent("master", seed=0)
# Going out with the 0-0 leaves seat 1 with 2, 4 or 5 pips. After the 0-1 it has 0, or else 6.
GAMBLE = {
    "rules": {"highest_double": 3},
    "seat": 0,
    "engine": 3,
    "hand": "1-0 0-0",
    "hand_sizes": [2, 1],
    "trains": {"0": "3-1 1-1 1-2", "M": "3-0"},
}


@pytest.mark.parametrize(
    ("standings", "move"),
    [
        ({}, "0-0@M"),
        ({"totals": [0, 0]}, "0-0@M"),
        ({"totals": [11, 10], "rounds_left": 0}, "0-0@M"),
        ({"totals": [15, 10], "rounds_left": 0}, "0-1@M"),
        ({"totals": [15, 10]}, "0-0@M"),  # by its engine, this is the first round
        ({"totals": [15, 10], "rounds_left": 3}, "0-0@M"),
        ({"totals": [40, 10], "rounds_left": 0}, "0-0@M"),  # only the margin is left to play for
    ],
)
def test_it_gambles_only_where_the_match_needs_it(standings, move):
    view = mt.View.from_position(GAMBLE | standings)
    assert str(MASTER.act(view)) == move
    assert str(Search("champion-v2").act(view)) == "0-0@M"
    assert str(next(iter(MASTER.costs(view)))) == "0-0@M"


def value_of(totals, rounds_left):
    game = new_games(mt.Rules(num_players=len(totals)), 1)[0]
    game["sheet"]["totals"][: len(totals)], game["table"]["rounds_left"] = totals, rounds_left
    return match_value(game, 0)


def test_after_the_last_round_only_the_lowest_total_wins():
    ends = [99, 100, 300], [101, 100, 300], [100, 100, 300], [100, 100, 100]
    chances = [value_of(totals, 0)[0] for totals in ends]
    assert chances == pytest.approx([1, 0, 1 / 2, 1 / 3], abs=1e-3)


def test_a_lead_counts_for_less_with_more_rounds_to_come():
    chances = [value_of([100, 150, 160, 170], left)[0] for left in range(13)]
    assert (np.diff(chances) < 0).all()
    assert chances[-1] > 1 / 4
    chance, pip = value_of([100, 150, 160, 170], 4)
    assert value_of([99, 150, 160, 170], 4)[0] - chance == pytest.approx(pip, rel=0.1)


def test_it_plays_by_the_strongest_policy_until_the_round_is_under_way():
    policy, games = load_agent("champion-v2"), (mt.Game(seed=seed) for seed in range(60))
    views = [game.view(game.seat) for game in games]
    assert [*map(MASTER.act, views)] == [*map(policy.act, views)]
    assert [*map(MASTER.act, views)] != [*map(load_agent("champion").act, views)]
