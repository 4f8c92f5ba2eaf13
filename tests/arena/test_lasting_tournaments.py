"""A tournament in a folder: resumed, lengthened, joined late, and with bots that fail."""

import csv
import json
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT

import mexitrain_env as mt
from mexitrain_agents import BotError, read_records, tournament
from mexitrain_agents.arena import contest, runner
from mexitrain_agents.arena.publishing import without_folders
from mexitrain_agents.cli import main

SMALL = mt.Rules(num_players=3, highest_double=6, rounds=2)
DUEL = mt.Rules(num_players=2, highest_double=6, rounds=1)
FIELD = {f"{bot} {number}": bot for bot in ("greedy", "planner", "random") for number in range(4)}
THREE = {name: name for name in ("greedy", "planner", "random")}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def played(monkeypatch):
    """The number of each deal that is played."""
    deals, play = [], runner.play_matches

    def noting(rules, entrants, matches, *others):
        deals.extend(set(matches.deals.tolist()))
        return play(rules, entrants, matches, *others)

    monkeypatch.setattr(runner, "play_matches", noting)
    return deals


def query(sql, folder="out"):
    database = sqlite3.connect(Path(folder, "results.sqlite"))
    rows = database.execute(sql).fetchall()
    database.commit()
    database.close()
    return rows


def stop_after(blocks):
    calls = iter(range(blocks - 1))

    def progress(*_):
        if next(calls, None) is None:
            raise KeyboardInterrupt

    return progress


class Sampler:
    """Its moves depend on which games it is shown together."""

    def reset(self, seed):
        self.rng = np.random.default_rng(seed)

    def act_batch(self, obs):
        return self.rng.integers(obs["action_mask"].sum(axis=1))


def sometimes_illegal(view):
    return "0-0@7" if len(view.hand) > 6 else view.legal_moves[0]


@pytest.mark.parametrize("agents", [FIELD, THREE | {"sampler": Sampler}])
def test_a_broken_run_ends_as_an_unbroken_one(agents):
    whole = tournament(agents, SMALL, 360, workers=1)
    with pytest.raises(KeyboardInterrupt):
        tournament(agents, SMALL, 360, workers=2, out="out", progress=stop_after(1))
    assert 0 < query("SELECT count(*) FROM deals")[0][0] < 360
    assert "Unfinished" in Path("out/leaderboard.html").read_text(encoding="utf-8")
    assert tournament(agents, SMALL, 360, workers=3, out="out").to_dict() == whole.to_dict()
    assert "Unfinished" not in Path("out/leaderboard.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_killed_run_frees_its_folder_and_loses_no_stored_game():
    dies = "lambda _, done, __: done > 20 and os._exit(9)"
    call = f"tournament({FIELD}, 'fast', 600, out='out', progress={dies})"
    script = f"import os; from mexitrain_agents import tournament; {call}"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert 20 < query("SELECT count(*) FROM deals")[0][0] < 600
    whole = tournament(FIELD, "fast", 600)
    assert tournament(FIELD, "fast", 600, out="out").to_dict() == whole.to_dict()


def test_more_deals_and_a_late_entrant_play_only_what_is_new(played, capsys):
    tournament(FIELD, SMALL, 60, out="out")
    first = tournament(FIELD, SMALL, 120, out="out")
    assert len(played) == len(set(played)) == 120

    late = FIELD | {"late": "planner"}
    joined = tournament(late, SMALL, 130, out="out")
    assert len(played) - 120 == 130 * 3 / 13  # the deals at which it sits

    played.clear()
    assert tournament(FIELD, SMALL, 120, out="out").to_dict() == first.to_dict()
    assert not played
    assert "left out of the standings, though their games are kept: late" in capsys.readouterr().err
    assert joined.to_dict() == tournament(late, SMALL, 130).to_dict()


def test_a_changed_entrant_is_not_mixed_with_its_past_which_is_kept(played, capsys):
    first = tournament(FIELD | {"Ann": "greedy"}, SMALL, 130, out="out")
    changed = tournament(FIELD | {"Ann": "planner"}, SMALL, 130, out="out")
    assert "Ann has changed" in capsys.readouterr().err
    assert tournament(FIELD | {"Ann": "greedy"}, SMALL, 130, out="out").to_dict() == first.to_dict()
    assert len(played) == 130 + 30
    assert changed.to_dict() == tournament(FIELD | {"Ann": "planner"}, SMALL, 130).to_dict()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed 0, not 1"),
        ({"rules": mt.Rules(num_players=2, highest_double=6)}, "num_players 3, not 2"),
        ({"rules": mt.Rules(num_players=3, highest_double=6, rounds=3)}, "rounds 2, not 3"),
        ({"time_limit": 1}, "time_limit 10.0, not 1.0"),
    ],
)
def test_other_settings_are_refused(change, message):
    tournament(THREE, SMALL, 3, out="out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    with pytest.raises(mt.InputError, match=message):
        tournament(THREE, **{"rules": SMALL, "out": "out"} | change)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_a_folder_keeps_its_seed_and_allows_more_time():
    first = tournament(THREE, SMALL, 3, seed=None, out="out")
    assert tournament(THREE, SMALL, 3, None, out="out", time_limit=60).to_dict() == first.to_dict()


def test_a_second_command_is_turned_away():
    def meanwhile(*_):
        with pytest.raises(mt.InputError, match="another command is using out"):
            tournament(THREE, SMALL, 3, out="out")

    assert tournament(THREE, SMALL, 3, workers=1, out="out", progress=meanwhile).matches == 3


@pytest.mark.parametrize("name", ["leaderboard.html", "leaderboard.csv", "results.sqlite"])
def test_a_file_of_the_user_s_is_never_replaced(name):
    Path(name).write_text("my own words, which are more than a heading's worth " * 9)
    before = Path(name).read_bytes()
    with pytest.raises(mt.InputError, match=name):
        tournament(THREE, SMALL, 3, out=".")
    assert Path(name).read_bytes() == before


@pytest.mark.slow
def test_a_stored_tournament_of_version_1_needs_no_game_replayed(played):
    shutil.copytree(ROOT / "tests/data/tournament-v1", "out")
    expected = json.loads(Path("out/standings.json").read_text())
    agents = {"greedy": "greedy", "easy": "easy", "Ann": "out/ann.py:act(pick=0)"}
    result = tournament(agents, DUEL, 6, out="out", on_error="forfeit")
    assert not played and "illegal move" in result.faults[0]
    assert {s.name: s.rating for s in result.standings} == pytest.approx(expected)

    query("UPDATE settings SET value = '2' WHERE name = 'version'")
    with pytest.raises(mt.InputError, match="a later release"):
        tournament(agents, DUEL, 6, out="out")


def test_a_fault_that_stops_the_tournament_keeps_the_finished_games(played):
    class Brittle:
        def act_batch(self, obs):
            if obs["action_mask"].sum(axis=1).max() > 8:
                raise ValueError("too many moves")
            return obs["action_mask"].argmax(axis=1)

    with pytest.raises(BotError, match="Ann failed: ValueError") as caught:
        tournament(FIELD | {"Ann": Brittle}, SMALL, 1300, seed=1, workers=1, out="out")
    assert caught.value.result.matches == query("SELECT count(*) FROM deals")[0][0] > 0
    assert "Ann failed" in Path("out/leaderboard.html").read_text(encoding="utf-8")
    assert len(list(Path("out/faults").iterdir())) == 1
    with pytest.raises(BotError) as unstored:
        tournament(FIELD | {"Ann": Brittle}, SMALL, 1300, seed=1, workers=1)
    assert unstored.value.result.to_dict() == caught.value.result.to_dict()


@pytest.mark.slow
def test_an_offender_changes_nothing_for_the_others_and_gains_nothing():
    agents = THREE | {"Ann": sometimes_illegal}
    options = {"rules": DUEL, "matches": 9, "on_error": "forfeit"}
    with pytest.raises(KeyboardInterrupt):
        tournament(agents, out="out", workers=2, progress=stop_after(1), **options)
    result = tournament(agents, out="out", workers=2, **options)
    assert tournament(agents, workers=1, **options).to_dict() == result.to_dict()

    *others, ann = result.standings
    for ours, theirs in zip(others, tournament(THREE, DUEL, 9).standings, strict=True):
        assert vars(ours) == pytest.approx(vars(theirs))
    assert ann.name == "Ann" and 0 < ann.forfeits < ann.rounds
    assert ann.mean_score >= 168 * ann.forfeits / ann.rounds  # every pip of the set, each time
    assert result.head_to_head[3][0] == -result.head_to_head[0][3] < 0

    with open("out/leaderboard.csv", encoding="utf-8-sig") as file:
        *_, row = csv.DictReader(file)
    assert "illegal move" in row["fault"] and float(row["seconds_a_move"]) > 0
    game = next(read_records(Path("out", row["fault_record"]))).game
    assert sometimes_illegal(game.view(game.seat)) == "0-0@7"


@pytest.mark.slow
def test_broken_bots_are_their_own_problem(tmp_path, monkeypatch):
    monkeypatch.setattr(contest, "TIME_LIMIT", 1.0)
    bots = {
        "typo": "class Bot\n",
        "leaves": "import os; os._exit(3)",
        "once": "open('lock', 'x')\ndef Bot(view): return view.legal_moves[0]",
        "hangs": "import time\ndef Bot(view): time.sleep(99)",
        "aborts": "import os\nclass Bot:\n def act_batch(self, obs): os._exit(4)",
    }
    for name, source in bots.items():
        Path(f"{name}.py").write_text(source)
    agents = {name: f"{tmp_path / name}.py:Bot" for name in bots} | {"lost": "cmd:no-such-program"}
    result = tournament(THREE | agents, DUEL, 3, out="out", on_error="forfeit")

    assert "SyntaxError" in result.not_loaded["typo"]
    assert "exited with status 3" in result.not_loaded["leaves"]
    assert "cannot run 'no-such-program'" in result.not_loaded["lost"]
    assert {each.name for each in result.standings[3:]} == {"hangs", "aborts", "once"}
    assert query("SELECT overruns FROM entrants WHERE name = 'hangs'")[0][0] <= 4
    hangs = next(each for each in result.standings if each.name == "hangs")
    assert hangs.forfeits == hangs.rounds == 4 and "withdrawn" in result.incidents["hangs"][-1][0]
    page = Path("out/leaderboard.html").read_text(encoding="utf-8")
    assert all(f"<h3>{name}" in page for name in agents)
    for file in filter(Path.is_file, Path("out").rglob("*")):
        assert str(tmp_path).encode() not in file.read_bytes()


@pytest.mark.slow
def test_entrants_that_all_forfeit_are_still_ranked():
    agents = {"always": lambda view: "nonsense", "sometimes": sometimes_illegal}
    result = tournament(agents, DUEL, 6, on_error="forfeit")
    assert [each.name for each in result.standings] == ["sometimes", "always"]
    assert result.standings[1].rating == -168


def test_an_entrant_that_is_left_alone_is_still_listed():
    result = tournament(["planner", "gredy"], on_error="forfeit", out="out")
    assert [each.name for each in result.standings] == ["planner"] and result.matches == 0
    assert "did you mean 'greedy'" in result.not_loaded["gredy"]


def test_no_entrant_that_loads_is_an_error(capsys):
    assert main(["tournament", "plannr", "gredy", "--on-error=forfeit"]) == 2
    assert "no entrant can be loaded: gredy" in capsys.readouterr().err


def test_published_text_names_no_folder_but_a_bot_s_own(tmp_path):
    assert without_folders(f"x ({tmp_path / 'a.py'}, line 3)") == "x (a.py, line 3)"
    assert without_folders("/srv/me/ann/bot.py:Bot") == "…/ann/bot.py:Bot"
    assert without_folders(r"cmd:D:\srv\me\bin\node a/b/c.js") == "cmd:…/bin/node a/b/c.js"
    assert without_folders("<b>A/B</b> 1/2/3") == "<b>A/B</b> 1/2/3"


@pytest.mark.slow
def test_the_example_ranks_a_class():
    example = [sys.executable, ROOT / "examples/class_tournament.py", "--matches=1"]
    Path("class").mkdir()
    Path("class/Ann.py").write_text("def Bot(view): return view.legal_moves[0]")
    Path("class/Ben.py").write_text("def Bot(view): return view.legal_moves[-1]")
    assert subprocess.run(example).returncode == 0
    assert "Ben" in Path("class/results/leaderboard.csv").read_text()
