"""What the earlier releases wrote or shipped opens whole.

Each `release-*` folder was written by that release; the first two both called themselves 0.1.0. A
file that a later release wrote in just the same way is kept only once. test_compatibility.py has
their policies and other kinds of run, and tests/web the page's stored matches.
"""

import io
import json
import shutil
import tomllib

import pytest
from helpers import DATA
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mexitrain_env as mt
from mexitrain_agents import load_agent, load_run, read_records, record_line, train
from mexitrain_agents.cli import main
from mexitrain_agents.training.settings import Settings, read_config


def for_each(*patterns):
    paths = [path for pattern in patterns for path in sorted(DATA.glob(f"release-*/{pattern}"))]
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(DATA)))


def stored(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def assert_whole(written, old):
    """The releases left out the rules and fields that they lacked, or that had the usual values."""
    new = json.loads(written)
    assert new["rules"] == mt.Rules().to_dict() | old["rules"]
    assert {name: new[name] for name in old} == old | {"rules": new["rules"]}


@for_each("views.jsonl", "positions.jsonl")
def test_views_and_positions(path):
    for old in stored(path):
        assert_whole(mt.View.from_json(old).to_json(), old)


@for_each("records.jsonl", "match.jsonl")
def test_records(path):
    for record, old in zip(read_records(path), stored(path), strict=True):
        assert_whole(record_line(record), old)


@for_each("match.jsonl")
def test_a_saved_match_is_played_to_its_end(path, tmp_path, monkeypatch):
    saved = shutil.copy(path, tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n" * 100))
    assert main(["play", "--resume", saved]) == 0
    [before], [after] = read_records(path), read_records(saved)
    assert after.game.over
    assert (after.players, after.notes) == (before.players, before.notes)
    assert after.game.histories[0][:3] == before.game.histories[0]


@for_each("configs/*.toml", "run/settings.toml")
def test_configs(path):
    old = tomllib.loads(path.read_text())
    new = read_config(path, Settings()).to_dict()
    if tables := old.pop("rules", None):
        assert [rules.pop("share") for rules in new["rules"]] == [
            table.pop("share", 1) for table in tables
        ]
        assert new["rules"] == [mt.Rules.from_dict(table).to_dict() for table in tables]
    assert {name: new[name] for name in old} == old


@for_each("configs/rules/standard.toml")
def test_the_sample_rule_file(path):
    assert mt.Rules.load(path) == mt.Rules()


@for_each("run")
def test_a_finished_run_opens_and_resumes_with_its_logs(path, tmp_path):
    folder = shutil.copytree(path, tmp_path / "run")
    old = load_run(folder)
    log = EventAccumulator(str(path)).Reload()
    assert "eval/margin" in log.Tags()["scalars"]
    for name in log.Tags()["scalars"]:
        logged = {point.step: point.value for point in log.Scalars(name)}
        read = {row["steps"]: row[name] for row in old.metrics if name in row}
        assert read == pytest.approx(logged)
    view = mt.Game(mt.Rules.preset("fast"), seed=0).view(0)
    assert old.agent.rank(view) == load_agent(path / "policy.safetensors").rank(view)

    run = train(out=folder, resume=True, steps=old.metrics[-1]["steps"] + 1)
    assert run.metrics[:-1] == old.metrics
    assert run.settings == old.settings | {"steps": run.settings["steps"]}
    for kept in [*path.glob("snapshots/*"), *path.glob("events.*")]:
        assert (folder / kept.relative_to(path)).read_bytes() == kept.read_bytes()


def test_a_rule_file():
    later = {"draws": "each_turn", "marker_off": "any_play", "finish_first_lap": True}
    rules = mt.Rules.load(DATA / "release-1.0/rules.toml")
    assert rules == mt.Rules(3, 6, 4, rounds=2, **later)


def test_a_view_names_every_rule_and_its_engine():
    view = json.loads(mt.Game(seed=0).view(0).to_json())
    assert (view["rules"], view["engine"]) == (mt.Rules().to_dict(), 12)
