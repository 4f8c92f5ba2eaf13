"""Tournaments: seating, ratings, their intervals, and the files that they write."""

import base64
import collections
import csv
import dataclasses
import html.parser
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest

import mexitrain_env as mt
from mexitrain_agents import read_records, tournament
from mexitrain_agents.arena import ratings
from mexitrain_agents.arena.report import tournament_html
from mexitrain_agents.arena.schedule import OUTCOME
from mexitrain_agents.arena.summaries import tournament_csv
from mexitrain_agents.cli import main

SMALL = mt.Rules(num_players=3, highest_double=6, rounds=2)
BOTS = ["random", "planner", "greedy"]


@pytest.mark.parametrize("agents", [BOTS[:2], BOTS, BOTS + BOTS[:2]])
def test_seating_is_balanced_and_the_matrix_is_that_of_the_records(agents, tmp_path):
    result = tournament(agents, SMALL, matches=19, record=tmp_path / "matches")
    records = list(read_records(tmp_path / "matches"))
    sittings = collections.Counter(pair for r in records for pair in enumerate(r.players))
    assert len(sittings) == 3 * len(agents) and len(set(sittings.values())) == 1

    best, second = (standing.name for standing in result.standings[:2])
    leads = [
        (record.game.totals[theirs] - record.game.totals[ours]) / SMALL.rounds
        for record in records
        for ours in range(3)
        for theirs in range(3)
        if (record.players[ours], record.players[theirs]) == (best, second)
    ]
    assert result.head_to_head[0][1] == pytest.approx(np.mean(leads))
    assert result.head_to_head[1][0] == pytest.approx(-np.mean(leads))
    assert np.mean([s.match_win_rate for s in result.standings]) == pytest.approx(1 / 3)


def test_ratings_rank_the_yardsticks_for_any_workers():
    one, three = (tournament(BOTS, matches=60, workers=n) for n in (1, 3))
    assert one.to_dict() == three.to_dict()
    assert [standing.name for standing in one.standings] == ["planner", "greedy", "random"]
    assert sum(standing.rating for standing in one.standings) == pytest.approx(0, abs=1e-9)


def test_ratings_allow_for_who_met_whom():
    """0 beat 1 by 2, and 1 beat 2 by 4, so 0 is 6 better than 2, which it never met."""
    outcomes = np.zeros((2, 2), OUTCOME)
    outcomes["score"] = [[20, 24], [100, 108]]
    figures = ratings.Sample(3, 1, np.array([[0, 1], [1, 2]]), outcomes).figures(np.ones(2))
    assert figures.rating - figures.rating[2] == pytest.approx([6, 4, 0])
    assert np.isnan(figures.head_to_head[0, 2])


def test_rating_intervals_cover_the_truth_95_times_in_100(monkeypatch):
    monkeypatch.setattr(ratings, "RESAMPLES", 60)
    truth = {s.name: s.rating for s in tournament(BOTS, SMALL, 6_000, seed=10**6).standings}
    runs = [tournament(BOTS, SMALL, 24, seed, workers=1) for seed in range(100)]
    covered = [abs(s.rating - truth[s.name]) <= s.rating_ci for run in runs for s in run.standings]
    assert 0.91 <= np.mean(covered) <= 0.98


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(source.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_names_stay_text():
    names = ["<script>alert(1)</script>", '=HYPERLINK("x"),$\\oops$', "may-2", "机器人"]
    result = tournament([*BOTS, "random"], SMALL, 4)
    renamed = [dataclasses.replace(s, name=n) for s, n in zip(result.standings, names, strict=True)]
    result = dataclasses.replace(result, standings=renamed, faults=("<b>bold</b> failed",))

    page = Page(tournament_html(result))
    assert all(name in page.text for name in names) and not page.tags & {"script", "b"}
    assert page.links and all(link.startswith("data:") for link in page.links)
    heading, *rows = csv.reader(io.StringIO(tournament_csv(result).decode("utf-8-sig")))
    assert [row[0] for row in rows] == [f"'{name}" for name in names[:3]] + names[3:]
    assert all(cell[0].isalpha() for cell in heading)


def test_a_hash_is_written_as_it_is_and_head_to_head_follows_the_ranks():
    result = tournament(["random", "easy", "medium"], SMALL, 90)
    rows = list(csv.DictReader(io.StringIO(tournament_csv(result).decode())))
    assert [row["sha256"] for row in rows] == [s.sha256 or "" for s in result.standings]
    assert any(row["sha256"][:1].isdigit() for row in rows)
    assert result.standings[2].name == "random" and result.head_to_head[0][2] > 0


def test_the_command_gives_the_same_figures_in_every_form(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    words = ["tournament", *BOTS, "--matches=6", "--players=2"]
    assert main([*words, "--json", "--csv=t.csv", "--html=t.html"]) == 0
    best = json.loads(capsys.readouterr().out)["standings"][0]
    with open("t.csv", encoding="utf-8-sig") as file:
        assert float(next(csv.DictReader(file))["rating"]) == pytest.approx(best["rating"])
    shown = f"{best['rating']:+.2f} ± {best['rating_ci']:.2f}"
    assert shown in Page(Path("t.html").read_bytes()).text
    assert main(words) == 0 and shown in capsys.readouterr().out

    saved = Path("t.csv").read_bytes()
    for bad in (["--csv=t.csv"], ["--html=no/t.html"], ["--csv=same", "--html=same"]):
        assert main([*words, *bad]) == 2
    assert Path("t.csv").read_bytes() == saved
    assert main(["tournament", "planner"]) == 2


def test_a_file_made_during_the_run_is_kept_and_one_failure_loses_no_other_output(
    tmp_path, monkeypatch, capsys
):
    def meanwhile(*arguments, **options):
        Path("t.html").write_text("theirs")
        Path("gone").rmdir()
        return tournament(*arguments, **options)

    monkeypatch.chdir(tmp_path)
    Path("gone").mkdir()
    monkeypatch.setattr("mexitrain_agents.arena.tournament.tournament", meanwhile)
    assert main(["tournament", *BOTS, "--matches=3", "--csv=gone/t.csv", "--html=t.html"]) == 1
    assert Path("t.html").read_text() == "theirs"
    assert "planner" in Path("t-1.html").read_text() and "planner" in capsys.readouterr().out


def test_the_report_has_no_escape_code_and_draws_no_impossible_rate():
    result = tournament(collections.UserList(BOTS), matches=3)
    assert result.standings[-1].match_win_rate == 0
    renamed = [dataclasses.replace(s, name="\x1b[2J", sha256="0") for s in result.standings]
    page = tournament_html(dataclasses.replace(result, standings=renamed, faults=("\x1b[2J",)))
    assert b"\x1b" not in page
    plots = base64.b64decode(Page(page).links[0].partition(",")[2]).decode()
    ticks = re.findall(r">([^<>]+)%</text>", plots)
    assert (ticks[0], ticks[-1]) == ("0", "100")
