"""Views, positions, records and rule files that release 1.0 wrote open whole."""

import json

import pytest
from helpers import DATA

import mexitrain_env as mt
from mexitrain_agents import read_records, record_line

FOLDER = DATA / "release-1.0"


def stored(name):
    return [json.loads(line) for line in (FOLDER / name).read_text().splitlines()]


def assert_whole(written, old):
    """Release 1.0 left out the rules and fields that had their usual values."""
    new = json.loads(written)
    assert new["rules"] == mt.Rules().to_dict() | old["rules"]
    assert {name: new[name] for name in old} == old | {"rules": new["rules"]}


@pytest.mark.parametrize("name", ["views.jsonl", "positions.jsonl"])
def test_views_and_positions(name):
    for old in stored(name):
        assert_whole(mt.View.from_json(old).to_json(), old)


def test_records():
    records = read_records(FOLDER / "records.jsonl")
    for record, old in zip(records, stored("records.jsonl"), strict=True):
        assert_whole(record_line(record), old)


def test_a_rule_file():
    later = {"draws": "each_turn", "marker_off": "any_play", "finish_first_lap": True}
    assert mt.Rules.load(FOLDER / "rules.toml") == mt.Rules(3, 6, 4, rounds=2, **later)


def test_a_view_names_every_rule_and_its_engine():
    view = json.loads(mt.Game(seed=0).view(0).to_json())
    assert (view["rules"], view["engine"]) == (mt.Rules().to_dict(), 12)
