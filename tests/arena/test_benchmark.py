"""The benchmark protocol."""

import importlib
import json

import pytest

import mexitrain_env as mt
from mexitrain_agents import benchmark, evaluate
from mexitrain_agents.cli import main

TABLES = [(2, "planner"), (4, "planner"), (8, "planner"), (4, "champion-v1")]


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(importlib.import_module("mexitrain_agents.arena.benchmark"), "ROUNDS", 208)


class OnlyFour:
    observation = "tiles"

    def act_batch(self, obs):
        assert obs["lacks"].shape[1] == 4, "only four seats"
        return obs["action_mask"].argmax(1)


def test_the_command_gives_the_figures_of_evaluate(short, capsys):
    assert main(["benchmark", "greedy", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert main(["benchmark", "greedy"]) == 0
    printed = capsys.readouterr().out
    assert report["protocol"] == "mexitrain benchmark 1" and report["protocol"] in printed
    for table, (players, against) in zip(report["tables"], TABLES, strict=True):
        result = evaluate("greedy", against, mt.Rules(players), 16 // players, seed=1000)
        assert (table["players"], table["against"], table["rounds"]) == (players, against, 208)
        assert table["margin"] == result.margin
        assert f"{result.margin:+.2f} ± {result.margin_ci:.2f}" in printed


def test_an_agent_that_cannot_play_a_table_gets_the_others(short):
    result = benchmark(OnlyFour())
    assert [table.result is not None for table in result.tables] == [False, True, False, True]
    assert "only four seats" in result.tables[0].cause and result.tables[1].cause is None
    assert json.loads(json.dumps(result.to_dict()))["tables"][2]["margin"] is None


def test_an_agent_that_can_play_none_is_refused(capsys):
    assert main(["benchmark", "planer"]) == 2
    assert "did you mean 'planner'" in capsys.readouterr().err


@pytest.mark.slow
def test_the_published_figures_stand():
    results = [table.result for table in benchmark("greedy").tables]
    assert [round(result.margin, 2) for result in results] == [-31.03, -22.67, -8.10, -35.83]
    assert [round(result.margin_ci, 2) for result in results] == [0.43, 0.28, 0.18, 0.36]
