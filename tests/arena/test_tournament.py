"""Tournaments: seating, ratings, their intervals, and the files that they write."""

import collections
import csv
import dataclasses
import html.parser
import io
import json
from pathlib import Path

import numpy as np
import pytest

import mexitrain_env as mt
from mexitrain_agents import read_records, tournament
from mexitrain_agents.arena import ratings
from mexitrain_agents.arena.leaderboard import tournament_csv, tournament_html
from mexitrain_agents.arena.tables import Field, tables
from mexitrain_agents.cli import main
from mexitrain_agents.cli.tournament import name_and_agent
from mexitrain_agents.players.shipped import shipped_policies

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
    seats = np.array([[1, 1, 0], [0, 1, 1]])
    sample = ratings.Sample(np.ones(2), seats, np.array([[10, 12, 0], [0, 50, 54]]))
    rating = ratings.fit_ratings(sample).estimates.value
    assert rating - rating[2] == pytest.approx([6, 4, 0])
    assert np.isnan(ratings.head_to_head(sample, 0).value[2])


@pytest.mark.slow
def test_rating_intervals_cover_the_truth_95_times_in_100():
    truth = {s.name: s.rating for s in tournament(BOTS, SMALL, 6_000, seed=10**6).standings}
    runs = [tournament(BOTS, SMALL, 24, seed, workers=1) for seed in range(100)]
    covered = [abs(s.rating - truth[s.name]) <= s.rating_ci for run in runs for s in run.standings]
    assert 0.91 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize(("size", "seats", "matches"), [(30, 4, 300), (12, 2, 120), (5, 4, 2000)])
def test_intervals_allow_for_the_luck_of_the_lineups(size, seats, matches):
    """Made-up scores, in which each lineup favours some members at all its deals."""
    rng, covered = np.random.default_rng(0), []
    truth = np.linspace(-10, 10, size)
    field = Field(range(size), range(size), [])
    schedule = list(tables(field, seats, matches, 0))
    deals = np.array([[len(table.deals)] for table in schedule])
    sat = np.array([np.bincount(table.members, minlength=size) for table in schedule])
    for _ in range(3000 // size):
        luck = 2 * rng.normal(size=sat.shape) + 4 * rng.normal(size=sat.shape) / np.sqrt(deals)
        sample = ratings.Sample(deals[:, 0], sat, sat * deals * (30 - truth + luck))
        rating, half_width = ratings.fit_ratings(sample).estimates
        covered += list(abs(rating - truth) <= half_width)
    assert 0.935 <= np.mean(covered) <= 0.975


def test_the_entrants_names_change_no_figure_nor_does_their_order_in_a_later_command(tmp_path):
    names = [*BOTS, "easy", "medium"]
    first = tournament(names, SMALL, 40, out=tmp_path)
    renamed = tournament({name.upper()[::-1]: name for name in names}, SMALL, 40)
    assert [s.rating for s in renamed.standings] == [s.rating for s in first.standings]
    assert tournament(names[::-1], SMALL, 40, out=tmp_path).to_dict() == first.to_dict()
    assert tournament(BOTS, "fast", 3, players=2).rules.num_players == 2


def test_no_two_tables_share_a_deal():
    field = Field(range(7), range(5), [5, 6])
    deals = [deal for table in tables(field, 4, 1000, 0) for deal in table.deals]
    assert len(set(deals)) == len(deals) == 1000 + 2 * 800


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
    agents = dict(zip(names, [*BOTS, "random"], strict=True)) | {"Z<b>": "<b>bold</b>"}
    result = tournament(agents, SMALL, 4, on_error="forfeit")

    page = Page(tournament_html(result))
    assert all(name in page.text for name in names) and not page.tags & {"script", "b"}
    assert "<b>bold</b>" in page.text and not page.links
    heading, *rows = csv.reader(io.StringIO(tournament_csv(result).decode("utf-8-sig")))
    assert {row[0] for row in rows} == {*(f"'{name}" for name in names[:3]), names[3], "Z<b>"}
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


def test_the_report_has_no_escape_code():
    result = tournament(collections.UserList(["greedy", "random"]), SMALL, 2)
    renamed = [dataclasses.replace(s, name="\x1b[2J", sha256="0") for s in result.standings]
    result = dataclasses.replace(result, standings=renamed, not_loaded={"\x1b[2J": "\x1b[2J"})
    assert b"\x1b" not in tournament_html(result)


def test_the_command_takes_names_and_tells_them_from_other_equals_signs(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    Path("lr=0.1.safetensors").write_bytes(shipped_policies()["easy"].read_bytes())
    words = ["Ann=greedy", "=1+1=greedy", "lr=0.1.safetensors", "B=lr=0.1.safetensors", "greedy"]
    assert main(["tournament", *words, "--matches=1", "--rules=fast", "--json"]) == 0
    names = {each["name"] for each in json.loads(capsys.readouterr().out)["standings"]}
    assert names == {"Ann", "=1+1", "lr=0.1.safetensors", "B", "greedy"}
    for word in "bot.py:Bot(depth=2)", "cmd:bot --depth=2", "search:runs/lr=3":
        assert name_and_agent(word) == (None, word)
        assert name_and_agent(f"Ann B.={word}") == ("Ann B.", word)
    assert main(["tournament", "A=greedy", "A=random"]) == 2
    assert "two entrants are called 'A'" in capsys.readouterr().err
