"""`compare`: its figures, when it stops, and how often it is wrong."""

import json

import numpy as np
import pytest

import mexitrain_env as mt
from mexitrain_agents import compare, evaluate, judge
from mexitrain_agents.arena.comparison import is_settled, next_look, sequence_half_width
from mexitrain_agents.arena.statistics import Mean
from mexitrain_agents.cli import main

SMALL = mt.Rules(num_players=3, highest_double=6, rounds=3)


def test_the_difference_is_that_of_two_evaluations():
    result = compare("greedy", "random", rules=SMALL, matches=50, seed=3)
    a, b = (evaluate(name, rules=SMALL, matches=50, seed=3) for name in ("greedy", "random"))
    differences = a.margins - b.margins
    assert result.difference == pytest.approx(a.margin - b.margin)
    assert result.difference_ci == pytest.approx(2.0096 * differences.std(ddof=1) / 50**0.5, 1e-3)
    assert (result.matches, result.rounds) == (50, a.rounds)


def test_it_stops_once_the_answer_is_clear_for_any_workers():
    one, two = (compare("champion", "medium", workers=n) for n in (1, 2))
    assert one == two and one.verdict == "better" and one.rounds < 4000
    assert compare("medium", "champion").verdict == "worse"


def test_it_stops_once_the_difference_is_known_to_be_small():
    result = compare("random", "random", rules=SMALL, precision=1)
    assert result.verdict.startswith("even: within") and 0 < result.difference_ci < 1
    assert compare("random", "greedy", rules=SMALL, matches=1).verdict.endswith("too few deals")


def is_called_different(samples, precision):
    mean = Mean(1000)
    while mean.count < len(samples):
        mean.add(samples[mean.count : next_look(mean.count)])
        width = sequence_half_width(mean, swing=24 / 13)
        if is_settled(mean.value, width, precision):
            return abs(mean.value) > width
    return False


@pytest.mark.parametrize("share_that_differ", [1, 0.05])
def test_equal_agents_are_called_different_at_most_5_times_in_100(share_that_differ):
    """On real deals' differences, each given a random sign so that their true mean is 0."""
    a, b = (evaluate(name, matches=300).margins for name in ("greedy", "random"))
    real = np.rint(1000 * (a - b - (a - b).mean())).astype(int)
    rng, shape = np.random.default_rng(0), (1000, 2000)
    runs = rng.choice(real, shape) * rng.choice([-1, 1], shape)
    runs *= rng.random(shape) < share_that_differ
    assert np.mean([is_called_different(run, precision=0.01) for run in runs]) <= 0.05
    assert all(is_called_different(run + 1000, precision=0.01) for run in runs[:20])


def test_the_command(capsys):
    assert main(["compare", "planner", "random", "--players=2", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["verdict"], report["rules"]["num_players"]) == ("better", 2)
    assert main(["compare", "planner", "random", "--players=2"]) == 0
    printed = capsys.readouterr().out
    assert f"{report['difference']:+.2f} ± " in printed and printed.endswith("random: better\n")
    assert main(["compare", "planner", "random", "--matches=1e1", "--precision=1"]) == 2


def test_players_sets_the_table_in_python_too():
    assert evaluate("greedy", players=8, matches=1).rules == mt.Rules(8)
    assert judge("greedy", rules="fast", players=2, rounds=1).rules.num_players == 2
    with pytest.raises(mt.InputError, match="contradicts"):
        compare("greedy", "random", rules=SMALL, players=8)


def test_a_policy_under_other_rules_than_it_was_trained_for_is_mentioned(capsys):
    evaluate("medium", matches=1)
    assert "not trained" not in capsys.readouterr().err
    evaluate("medium", rules="chickenfoot", matches=1)
    assert "medium was not trained under these rules" in capsys.readouterr().err
