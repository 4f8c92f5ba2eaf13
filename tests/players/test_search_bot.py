"""The example that searches with public names alone."""

import random
import runpy

import pytest
from helpers import ROOT, make_deal

import mexitrain_env as mt
from mexitrain_agents import evaluate

EXAMPLE = ROOT / "examples" / "search_bot.py"


def test_it_scores_a_move_that_ends_the_round_by_that_round():
    # Going out at once leaves seat 1 with many pips. Declining the Mexican train lets it shed some.
    rules = mt.Rules(2, 6, 2, rounds=2, mexican_train="optional")
    deals = [
        make_deal(rules, ["6-5 6-1", "6-4 4-2"]),
        make_deal(rules, ["1-0 2-0", "3-0 4-0"], "", 1),
    ]
    game = mt.Game(rules, deals=deals)
    for move in ("6-5@0", "6-4@1"):
        game.play(move)
    bot = runpy.run_path(str(EXAMPLE))["SearchBot"](samples=100)
    random.seed(0)
    assert len(game.legal_moves()) == 2
    assert {str(bot.act(game.view(0))) for _ in range(8)} == {"6-1@M"}


@pytest.mark.slow
def test_it_beats_the_agent_that_it_plays_out_with():
    rules = mt.Rules(num_players=2, highest_double=9, rounds=5)
    assert (
        evaluate(f"{EXAMPLE}:SearchBot", "greedy", rules, matches=40, workers=1).verdict == "better"
    )
