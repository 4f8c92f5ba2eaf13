"""`mexitrain advise`, for a hand and for a position."""

import json
import re

import pytest
from positions import EXAMPLE, THIN

from mexitrain_agents.cli import main

TOML = """
seat = 0
engine = 12
hand = "9-4 4-4 7-1"
hand_sizes = [3, 16, 13]
markers = [1]
open_doubles = []
rules.doubles = "cover"

[trains]
0 = "12-5 5-9"
2 = ["12-3", "3-3"]
M = "12-7"
"""


@pytest.fixture
def advise(capsys):
    def advise(*words, status=0):
        assert main(["advise", *map(str, words)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return advise


@pytest.mark.parametrize(
    "typed",
    [
        "12-5 5-3 5-5 9-1 12-0",
        "[5|12][3|5] [5|5], (9,1); 0/12.",
        "12 5 5 3 5 5 9 1 12 0",
        " 12\u20135,\u00a05 - 3,5:5\n9\u22121 \uff11\uff12-0 ",
    ],
)
def test_a_hand_gets_its_best_train_however_it_is_typed(advise, typed):
    assert advise("--hand", typed).splitlines() == [
        "Best train from 12: 12-5 5-5 5-3  (3 tiles, 35 pips)",
        "Spare tiles: 12-0 9-1  (2 tiles, 22 pips)",
    ]


def test_a_train_may_start_from_any_number_and_with_its_double(advise):
    assert "from 0: 0-0 0-18  (2 tiles, 18 pips)\nSpare tiles: none" in advise(
        "--hand", "18-0 0-0", "--from", 0
    )
    assert advise("--hand", "1-0").startswith("Best train from 12: none")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--hand", "12-5 5-12"], "the 12-5 is in the hand twice"),
        (["--hand", "12-5 125"], "--hand: '125' is not a tile"),
        (["--hand", "12-5 5 3-2"], "is not a tile"),
        (["--hand", "12-55"], "the 55-12 is not in a double-18 set"),
        (["--hand", " "], "--hand has no tiles"),
        (["--hand", "1-2", "--from", "19"], "--from must be a whole number from 0 to 18"),
        (["--hand", "12-5", "5-3"], "in quotes"),
        (["missing.toml"], "cannot read missing.toml"),
        ([], "give a position file"),
    ],
)
def test_bad_input_gets_one_line(advise, words, cause):
    assert cause in advise(*words, status=2).splitlines()[-1]


def test_a_position_in_toml_or_json_gets_its_moves_ranked(advise, tmp_path):
    (tmp_path / "a.toml").write_text(TOML)
    (tmp_path / "a.json").write_text(json.dumps(EXAMPLE | {"open_doubles": []}), "utf-16")
    advice = advise(tmp_path / "a.toml")
    assert advice == advise(tmp_path / "a.json")
    assert re.findall(r"\d-\d@\w", advice) == ["7-1@M", "9-4@0"]
    assert re.search(r"% +best .*\n.*% +[\d.]+ ± [\d.]+ ", advice)
    assert "Best train from 9: 9-4 4-4" in advice and "Spare tiles: 7-1" in advice


def test_our_own_moves_keep_their_costs(advise, tmp_path):
    lines = ["seat = 0", 'engine = "12-12"', 'hand = "5-3 5-2 7-1"', "markers = 1"]
    lines += ['hand_sizes = "3 8"', 'trains = {0 = "12-5 5-5", M = "12-7"}']
    (tmp_path / "a.toml").write_text("\n".join(lines))
    (tmp_path / "b.toml").write_text("\n".join([*lines, 'legal_moves = "5-3@0, 2-5@0"']))
    assert "best" in advise(tmp_path / "a.toml") == advise(tmp_path / "b.toml")


def test_a_position_that_is_too_thin_to_search_is_told_what_it_lacks(advise, tmp_path):
    position, reason = THIN[0]
    (tmp_path / "a.json").write_text(json.dumps(position))
    assert f"These moves cannot be played out: {reason}." in advise(tmp_path / "a.json")


@pytest.mark.parametrize("comment", ["// my game\n", "# my game\n", "/* my game */"])
def test_a_comment_in_json_is_named(advise, tmp_path, comment):
    text = json.dumps(EXAMPLE)
    for content in (comment + text, "{" + comment + text[1:], text + comment):
        (tmp_path / "a.json").write_text(content)
        assert "not valid JSON, which has no comments" in advise(tmp_path / "a.json", status=2)
