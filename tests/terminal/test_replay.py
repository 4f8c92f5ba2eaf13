"""`mexitrain replay`: stepping, checking, the review, and the GIF and CSV."""

import csv
import io
import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA
from PIL import Image

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_agents.cli import main
from mexitrain_agents.formats.records import MatchRecord, read_records, record_line
from mexitrain_env.game.pictures.picture import render_picture

VERSION_1 = DATA / "record-v1.jsonl"
FILE = Path("matches.jsonl")


@pytest.fixture
def replay(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "24")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    shutil.copy(VERSION_1, FILE)

    def replay(options="", typed="", status=0):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        assert main(["replay", str(FILE), *options.split()]) == status
        return "".join(capsys.readouterr())

    return replay


def rename(*players):
    record = json.loads(FILE.read_text().splitlines()[0])
    FILE.write_text(json.dumps(record | {"players": players}))


def test_stepping_forward_visits_every_move_and_ends_with_the_result(replay):
    shown = replay(typed="\n" * 63)
    assert re.findall(r"Move (\d+) of", shown) == [str(n) for n in (*range(1, 44), *range(1, 17))]
    assert "Move 26 of 43 is next, by you (seat 0): penalty" in shown
    assert "Round 1 is over: greedy (seat 2) went out" in shown
    assert "you (seat 0) and greedy (seat 2) share the win with 6" in shown
    assert shown.count("The record ends here") == 1


def test_jumping_and_going_back(replay):
    shown = replay("--round 1 --move 5", "b\n12\nr 0\n99\nr7\nwhat\nq\nb\n")
    assert re.findall(r"Move (\d+ of \d+)", shown) == ["5 of 16", "4 of 16", "12 of 16", "1 of 43"]
    assert "from 1 to 44, not 99" in shown
    assert "There is no round 7; this match has rounds 0 to 1" in shown
    assert "'what' is none of the commands" in shown


def test_unfinished_matches_and_lone_rounds(replay):
    assert "Play stopped here" in replay("--match 2 --round 1", "e\n")
    assert "greedy (seat 0) wins with 0" in replay("--match 3", "e\n\n")


def test_seat_hides_the_other_hands(replay):
    assert "[5|5]" in replay()
    assert "[5|5]" not in replay("--seat 0")


def test_check_counts_whole_matches_and_places_a_fault(replay):
    text = FILE.read_text()
    FILE.write_text(text[:-20])
    shown = replay("--check")
    assert "sound matches: 2" in shown
    assert "line 3: the file is cut short" in shown
    assert "line 3: the file is cut short" in replay("--match 2")
    assert "line 3: the file is cut short" in replay("--match 3", status=2)
    FILE.write_text(text.replace('"2-1@0","draw"', '"2-1@0","pass"'))
    assert "line 3: round 1, move 2: cannot pass" in replay("--check", status=2)
    FILE.write_text("")
    assert "holds no match" in replay("--check", status=2)


def test_the_score_sheet_keeps_names_as_text(replay):
    rename("=1+1", 'Zoë, "Z"', "\t@x")
    replay("--csv scores.csv")
    with open("scores.csv", encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["round", "'=1+1 (seat 0)", 'Zoë, "Z" (seat 1)', "' @x (seat 2)"],
            ["0", "0", "10", "6"],
            ["1", "6", "5", "0"],
            ["total", "6", "15", "6"],
        ]


def test_names_are_shown_as_plain_text_and_never_run(replay):
    rename("\x1b[2J\x9b\u202e", "[red]x", "cmd:touch ran")
    shown = replay(typed="\n" * 63) + replay("--review 0")
    assert "[red]x" in shown
    assert all(line.isprintable() for line in shown.split("\n"))
    assert not Path("ran").exists()


def test_the_gif_shows_the_round_to_its_last_position(replay):
    replay("--round 1 --seat 2 --gif round.gif")
    record = next(read_records(FILE))
    last = render_picture(record.game.view(2), names=record.players).astype(int)
    with Image.open("round.gif") as gif:
        assert gif.n_frames == 1 + len(record.game.histories[1])
        gif.seek(gif.n_frames - 1)
        assert (np.abs(np.array(gif.convert("RGB")) - last) > 40).mean() < 0.001


def test_the_review_lists_the_costliest_mistakes_first_and_no_trifle(replay):
    rules, champion = mt.Rules(num_players=2, highest_double=6, rounds=3), load_agent("champion")
    game, choices = mt.Game(rules, seed=1), set()
    while not game.over:
        ranking = champion.rank(game.view(game.seat))
        if game.seat == 1 and len(ranking) > 1:
            choices.add((game.round, len(game.histories[-1]) + 1))
        game.play(ranking[-game.seat][0])  # seat 0 takes the best move, seat 1 the worst
    FILE.write_text(record_line(MatchRecord(game, ("best", "worst"))))
    best, worst = replay("--review 0"), replay("--review 1")
    assert re.match(r"The champion agrees with (\d+) of \1 choices", best)
    assert f"agrees with 0 of {len(choices)} choices" in worst
    line = re.compile(r"(?m)^ +(\d+) +(\d+) .* ([\d.]+) ± ([\d.]+)$")
    listed = [[*map(float, fields)] for fields in line.findall(worst)]
    assert len(line.findall(best)) < len(listed) < len(choices)
    assert listed == sorted(listed, key=lambda row: -row[2])
    assert all((r, move) in choices and pips >= noise for r, move, pips, noise in listed)


def test_a_file_is_replaced_only_on_request_and_the_record_never(replay):
    Path("old.csv").write_text("old")
    assert "add --overwrite" in replay("--csv old.csv", status=2)
    assert Path("old.csv").read_text() == "old"
    replay("--csv old.csv --overwrite")
    assert "total" in Path("old.csv").read_text()
    assert "named twice" in replay(f"--csv ./{FILE} --overwrite", status=2)
    assert FILE.read_text() == VERSION_1.read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--match 4", "has no match 4: it holds 3"),
        ("--match 3 --round 0 --gif x.gif", "this match has only round 1"),
        ("--match 3 --review 2", "--review must be a whole number from 0 to 1"),
        ("--gif nowhere/x.gif", "a folder that exists"),
    ],
)
def test_bad_options_get_one_line(replay, options, cause):
    [line] = replay(options, status=2).splitlines()
    assert cause in line
