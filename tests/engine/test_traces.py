"""Golden matches that cover every option."""

import pytest
from helpers import HOUSE_TRACES, TRACES

import mexitrain_env as mt


@pytest.mark.parametrize("trace", TRACES + HOUSE_TRACES, ids=lambda trace: trace["name"])
def test_engine_reproduces_trace(trace):
    game = mt.Game(mt.Rules(**trace["rules"]), deals=trace["rounds"])
    for played in trace["rounds"]:
        for seat, move, legal in played["steps"]:
            assert game.seat == seat
            assert sorted(map(str, game.legal_moves())) == legal.split()
            game.play(move)
        assert game.round_scores[-1] == played["scores"]
    assert game.over
    assert game.winners == trace["winners"]
