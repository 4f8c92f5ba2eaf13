"""What a run is measured by, and what it goes on from."""

import numpy as np
import pytest
from small_runs import QUICK

import mexitrain_env as mt
from mexitrain_agents import evaluate, load_agent, train
from mexitrain_agents.formats.policy_file import networks_of
from mexitrain_agents.players.policy import file_of
from mexitrain_agents.training.measuring import _SEED

SHORT = QUICK | {"batch_rounds": 8, "steps": 600, "measure_steps": 150, "measure_rounds": 96}
ROUND = {"preset": "fast", "rounds": 1}


def best_of(run):
    return load_agent(run.folder / "best.safetensors").about["provenance"]


@pytest.mark.parametrize(
    ("reward", "figure", "field", "pick"),
    [("win", "eval/win_rate", "match_win_rate", max), ("score", "eval/score", "mean_score", min)],
)
def test_the_curve_and_the_best_follow_the_reward(tmp_path, reward, figure, field, pick):
    rules = mt.Rules.preset("fast", rounds=2)
    options = {
        "rules": rules,
        "reward": reward,
        "episode": "match",
        "opponents": ["self", "greedy"],
    }
    run = train(out=tmp_path, **SHORT | options)
    expected = evaluate(run, "greedy", rules, matches=12, seed=_SEED)
    assert run.metrics[-1][figure] == pytest.approx(getattr(expected, field))
    curve = [row for row in run.metrics if figure in row]
    assert best_of(run)["steps"] == pick(curve, key=lambda row: row[figure])["steps"]


def test_the_curve_weighs_each_table_and_opponent_as_training_does(tmp_path):
    tables = [ROUND | {"num_players": 2}, ROUND]
    rules = [tables[0] | {"share": 3}, tables[1]]
    options = {"rules": rules, "opponents": {"greedy": 1, "random": 1, "self": 5}, "steps": 1}
    run = train(out=tmp_path, **SHORT | options)
    parts = [(0, "greedy", 18), (0, "random", 18), (1, "greedy", 3), (1, "random", 3)]
    margins = [
        evaluate(run, against, tables[table], matches, _SEED + index).margin
        for index, (table, against, matches) in enumerate(parts)
    ]
    assert run.metrics[-1]["eval/margin"] == pytest.approx(np.average(margins, None, [3, 3, 1, 1]))
    assert best_of(run)["measured"]["against"] == "greedy, random"


@pytest.mark.parametrize(
    ("rules", "learn"),
    [
        ("fast", [True, False]),
        ("chickenfoot", [False, True]),
        (["fast", "chickenfoot"], [True, True]),
    ],
)
def test_each_of_a_policys_two_networks_learns_from_its_own_tables(tmp_path, rules, learn):
    options = {"rules": rules, "batch_rounds": 8, "steps": 1, "weight_decay": 0.1}
    options = QUICK | options | {"critic_warmup": 0, "precision": "float32", "minibatch": 4096}
    train(out=tmp_path, start_from="champion", **options)
    run = train(out=tmp_path, resume=True, steps=1200)
    pairs = zip(
        *(networks_of(file_of(load_agent(x)).weights) for x in (run, "champion")), strict=True
    )
    assert [not np.array_equal(a["hidden.weight"], b["hidden.weight"]) for a, b in pairs] == learn
    assert max(row["losses/approx_kl"] for row in run.metrics) < 1e-8


def test_a_run_that_learns_nothing_is_the_player_that_it_began_as(tmp_path):
    options = QUICK | {"batch_rounds": 4, "steps": 1, "learning_rate": 0}
    run = train(out=tmp_path, start_from="champion-v2", **options)
    np.testing.assert_equal(file_of(run.agent).weights, file_of(load_agent("champion-v2")).weights)


def test_a_critic_that_begins_anew_warms_up_by_default(tmp_path):
    options = QUICK | {"batch_rounds": 4, "steps": 1}
    first = train(out=tmp_path / "first", start_from="easy", **options)
    np.testing.assert_equal(file_of(first.agent).weights, file_of(load_agent("easy")).weights)
    runs = [
        first,
        train(out=tmp_path / "with a critic", start_from=first, **options),
        train(out=tmp_path / "told", start_from="easy", critic_warmup=0, **options),
        train(out=tmp_path / "from nothing", **options),
    ]
    assert [run.settings["critic_warmup"] for run in runs] == [0.1, 0, 0, 0]


def test_a_run_that_is_made_longer_does_not_warm_up_again(tmp_path):
    options = QUICK | {"batch_rounds": 4, "steps": 300}
    first = train(out=tmp_path, start_from="easy", **options)
    longer = train(out=tmp_path, resume=True, steps=10**6, callback=lambda metrics: False)
    before, after = (run.agent.about["provenance"]["weights_sha256"] for run in (first, longer))
    assert before != after
