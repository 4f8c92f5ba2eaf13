"""`mexitrain play`, driven through its standard input."""

import errno
import io
import json
import os
import re
import sys
from pathlib import Path

import pytest
from helpers import position

from mexitrain_agents import load_agent
from mexitrain_agents.cli import main
from mexitrain_agents.cli.terminal.board import seat_names
from mexitrain_agents.formats.records import MatchRecord, read_records, record_line

SAVED = Path("runs/play/match-1.jsonl")
SMALL = "--rules fast --rounds 2 --seed 3 --against random"
TO_THE_END = ["1"] * 500
BOT = """
open("imported", "w").close()

class Bot:
    def act(self, view):
        return view.legal_moves[-1]

class Broken:
    def act(self, view):
        return 1 / 0
"""


class Keyboard(io.StringIO):
    """Typed lines. A callable among them is called when its turn comes."""

    def __init__(self, lines):
        super().__init__()
        self.lines = iter(lines)

    def readline(self, size=-1):
        line = next(self.lines, None)
        return "" if line is None else (line() if callable(line) else line) + "\n"


def ctrl_c():
    raise KeyboardInterrupt


@pytest.fixture
def play(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "24")
    for name in ("NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)

    def play(options, lines=(), status=0):
        monkeypatch.setattr(sys, "stdin", Keyboard(lines))
        assert main(["play", *options.split()]) == status
        return "".join(capsys.readouterr())

    return play


def saved(path=SAVED):
    [record] = read_records(path)
    return record.game


def moves(path=SAVED):
    return [str(event.move) for event in saved(path).histories[0]]


def sit(game, opponent="planner", announce=False):
    """Leave `game` as the saved match, with the person in seat 0."""
    terms = {"play": {"seat": 0, "announce": announce, "agent_seed": 0}}
    SAVED.parent.mkdir(parents=True, exist_ok=True)
    SAVED.write_text(record_line(MatchRecord(game, ("you", opponent), terms)))


@pytest.mark.parametrize(
    "table",
    [
        "--rounds 1",
        "--players 2 --rules fast --rounds 2 --against greedy",
        "--players 10 --rules chickenfoot --rounds 1 --against planner --announce",
        "--players 12 --rules party --rounds 2 --seat 11 --against greedy",
    ],
)
def test_a_whole_match_fits_80_by_24(play, table):
    pages = re.split(r"(?m)^(?=Round )", play(f"{table} --seed 1", TO_THE_END))[1:]
    game = saved()
    assert game.over
    assert "The match is over: " in pages[-1]
    assert f"with {min(game.totals)}" in pages[-1]
    assert max(len(line) for page in pages for line in page.splitlines()) <= 80
    assert max(len(page.strip().splitlines()) for page in pages) <= 24


def test_the_table_shows_ends_markers_doubles_and_news_but_no_other_hand(play):
    hands = "6-1 1-0 3-0 5-2", "6-3 3-3 5-4 4-4"
    sit(position(*hands, boneyard="0-0 2-2", moves="6-1@0 6-3@M 1-0@0 3-3@M draw pass"))
    page = " ".join(play("--resume").split())
    assert "> 0 you 2 0 0 [6|1][1|0] 1 planner 3 0 marker 6 M Mexican 3 [6|3][3|3]" in page
    assert "Open double: [3|3] on the Mexican train" in page
    assert "1 planner laid [3|3] on the Mexican train, drew, passed" in page
    assert "Hand: [5|2] [3|0] Moves: 1) [3|0] Mexican" in page
    assert not any(hidden in page for hidden in ("5|4", "4|4", "0|0", "2|2"))


@pytest.mark.parametrize(
    ("typed", "move"),
    [
        *((typed, "6-1@M") for typed in ("2", " 2) ", "6-1@M", "1-6 m", "[6|1] Mexican", "6:1 m!")),
        *((typed, "6-1@0") for typed in ("1", "[6|1] own", "6 1 mine", "6-1 on my train")),
    ],
)
def test_moves_by_number_or_as_typed(play, typed, move):
    sit(position("6-1 1-0 3-0", "6-3 5-4 4-4"))
    play("--resume", [typed])
    assert moves()[0] == move


def test_mistakes_are_explained_and_cost_nothing(play):
    sit(position("6-1 1-0 3-0", "6-3 3-3 4-4", boneyard="0-0", moves="6-1@0 6-3@M"))
    before = SAVED.read_text()
    mistakes = {
        "0": "There is no move 0; choose 1 to 2",
        "3-0 1": "seat 1's train has no marker",
        "4-4": "the 4-4 is not in your hand",
        "draw": "you must play when a tile fits",
        "\x1b[2Jwhat": "is not a move",
        "help": "the champion's ranking",
        "rules": "highest_double=6",
        "scores": "total",
    }
    shown = play("--resume", [*mistakes, ""])
    assert [reply for reply in mistakes.values() if reply not in shown] == []
    assert "\x1b" not in shown
    assert SAVED.read_text() == before


def test_hint_ranks_the_moves_and_shows_the_best_train(play):
    game = position("6-1 1-0 3-0 5-2", "6-3 5-4 4-4 2-2")
    sit(game)
    shown = play("--resume", ["hint"])
    ranking = re.findall(r"(\d)\) \S+ \w+ (\d+)%", shown)
    best = game.legal_moves()[int(ranking[0][0]) - 1]
    assert best == load_agent("champion").act(game.view(0))
    assert sum(int(odds) for _, odds in ranking) == pytest.approx(100, abs=1)
    costs = re.findall(r"(\d)\) \S+ \w+ (best|[\d.]+ ± [\d.]+)", shown.split("Pips lost:")[1])
    assert sorted(number for number, _ in costs) == sorted(number for number, _ in ranking)
    assert costs[0][1] == "best"
    assert "Best train: [6|1][1|0][0|3]" in shown


@pytest.mark.parametrize(
    ("announce", "typed", "tiles"), [(True, "6-1 m", 3), (True, "6-1 m !", 1), (False, "6-1 m", 1)]
)
def test_an_uncalled_last_tile_draws_two_and_agents_always_call(play, announce, typed, tiles):
    sit(position("6-1 3-0", "6-3 4-4", boneyard="5-5 2-2"), announce=announce)
    shown = play("--resume", [typed])
    assert saved().view(0).hand_sizes == (tiles, 1)
    assert ("penalty" in moves()) == ("so you drew [5|5] [2|2]" in shown) == (tiles == 3)


@pytest.mark.parametrize(("leave", "status"), [(["quit", "1"], 0), ([], 0), ([ctrl_c], 130)])
def test_leaving_saves_and_resuming_continues_identically(play, leave, status):
    play(f"{SMALL} --announce --save unbroken", TO_THE_END)
    shown = play(f"{SMALL} --announce", ["1"] * 4 + leave, status)
    assert f"mexitrain play --resume {SAVED}" in shown
    assert not saved().over
    play("--resume", TO_THE_END)
    assert SAVED.read_text() == Path("unbroken").read_text()


def test_the_match_is_on_disk_at_every_prompt(play):
    seen = []
    play(SMALL, ["1", lambda: seen.extend(moves()) or "quit"])
    assert seen == moves() != []


@pytest.fixture
def disk(monkeypatch):
    """`disk(full=True)` makes every save fail."""
    real = os.fsync

    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    return lambda full: monkeypatch.setattr(os, "fsync", fail if full else real)


def test_a_failed_save_is_reported_and_play_goes_on(play, disk):
    shown = play(SMALL, [lambda: disk(full=True) or "1", lambda: disk(full=False) or "quit"])
    assert f"Cannot save {SAVED}" in shown
    assert moves()


def test_a_first_save_that_fails_leaves_nothing_in_the_way(play, disk):
    disk(full=True)
    assert "mine: No space left" in play(f"{SMALL} --save mine", status=1)
    assert os.listdir() == []
    disk(full=False)
    play(f"{SMALL} --save mine", ["1"])
    assert moves("mine")


def test_auto_asks_only_for_choices_and_plays_the_same_match(play):
    asked = play(f"{SMALL} --save asked", TO_THE_END)
    by_flag = play(f"{SMALL} --save by_flag --auto", TO_THE_END)
    play(f"{SMALL} --save typed", ["auto", *TO_THE_END])
    assert Path("asked").read_text() == Path("by_flag").read_text() == Path("typed").read_text()
    assert "auto skips these" in asked and "(Enter" not in by_flag
    assert by_flag.count("Your move") == asked.count("Your move (a number") > 0


def test_auto_tells_what_it_did_and_leaves_the_call_to_the_person(play):
    sit(position("3-1 2-1", "6-5 5-4", boneyard="0-0 6-3 2-2"))
    page = " ".join(play("--resume --auto").split())
    assert "0 you drew, passed 1 planner laid" in page and "You drew [0|0] [6|3]" in page
    sit(position("6-1 2-1", "5-3 5-4", mexican_train="none"), announce=True)
    assert "! calls your last tile" in play("--resume --auto")
    assert moves() == []


def test_opponents_of_one_kind_have_different_names(play):
    page = play("--against planner --against planner --against greedy")
    assert re.findall(r"(?m)^. \d (\D+?) +\d", page) == ["you", "planner A", "planner B", "greedy"]
    long = ["runs/a/the-very-long-name-1.safetensors", "runs/b/the-very-long-name-2.safetensors"]
    assert seat_names(long) == ["the-very-lo A", "the-very-lo B"]
    assert seat_names(["champion-v2"] * 2) == ["champion-v2 A", "champion-v2 B"]


def test_a_search_is_not_shown_as_its_policy_or_its_budget():
    players = ["medium", "search:medium", "search:500", "search:500:runs/mine.safetensors"]
    assert seat_names(players) == ["medium", "search:medium", "search:500", "search:mine"]


def test_no_saved_match_is_ever_overwritten(play):
    play(SMALL, ["1"])
    first = SAVED.read_text()
    play(SMALL)
    assert moves("runs/play/match-2.jsonl") == []
    assert "exists; add --resume" in play(f"{SMALL} --save {SAVED}", status=2)
    assert SAVED.read_text() == first

    shown = play(f"--resume {SAVED}", [lambda: SAVED.write_text("another's") and "1"])
    assert SAVED.read_text() == "another's"
    assert saved(shown.split()[-1]).histories[0]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (lambda line: line * 2, "holds several matches"),
        (lambda line: line + line[:50], "cut short"),
        (lambda line: "", "holds no match"),
        (lambda line: json.dumps(json.loads(line) | {"notes": {}}), "not saved by"),
        (lambda line: line.replace('"seat":0', '"seat":9'), "seat must be a whole number"),
    ],
)
def test_only_a_lone_saved_match_is_resumed(play, contents, cause):
    play(SMALL)
    SAVED.write_text(text := contents(SAVED.read_text()))
    assert cause in play(f"--resume {SAVED}", ["1"], status=2)
    assert SAVED.read_text() == text


@pytest.mark.parametrize(
    "player", ["bot.py:Bot", "cmd:touch imported", "cmd:touch imported x.safetensors"]
)
def test_a_saved_match_starts_no_program_by_itself(play, player):
    Path("bot.py").write_text(BOT)
    sit(position("6-1 1-0 3-0", "6-3 5-4 4-4"), player)
    assert "name it again with --against" in play("--resume", ["1"], status=2)
    assert not Path("imported").exists()


def test_a_saved_match_reads_no_pipe_or_device(play):
    sit(position("6-1 1-0 3-0", "6-3 5-4 4-4"), "/dev/zero")
    assert "is not a file" in play("--resume", ["1"], status=2)


def test_a_program_named_again_plays_on(play):
    Path("bot.py").write_text(BOT)
    sit(position("6-1 1-0 3-0", "6-3 5-4 4-4"), "bot.py:Bot")
    play("--resume --against bot.py:Bot", ["1"])
    assert moves() == ["6-1@0", "6-3@M"]


def test_a_failing_bot_is_named_and_the_match_is_kept(play):
    Path("bot.py").write_text(BOT)
    shown = play("--against bot.py:Broken --players 2 --seed 1", TO_THE_END, status=1)
    assert "'bot.py:Broken' in seat 1 failed" in shown
    assert "--against bot.py:Broken" in shown
    assert moves()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--against planer", "did you mean 'planner'"),
        ("--seat 4", "--seat must be a whole number from 0 to 3"),
        ("--players 2 --against random --against greedy", "do not fit 2 seats"),
        ("--rounds 0", "rounds must be"),
        ("--resume", "no unfinished match"),
        ("--resume --players 3", "--players cannot change a saved match"),
        ("planner", "put --against, --save or --resume before 'planner'"),
    ],
)
def test_bad_options_get_one_line_and_leave_no_file(play, options, cause):
    [line] = play(options, status=2).splitlines()
    assert cause in line
    assert not SAVED.exists()


def test_opponents_sit_clockwise_from_the_person(play):
    play("--against random --against greedy --seat 1 --name Zoë")
    assert next(read_records(SAVED)).players == ("greedy", "Zoë", "random")


def test_rules_that_set_the_tables_size_keep_it(play):
    play("--rules party --against greedy --against planner --seed 0")
    assert saved().rules.num_players == 10


def test_a_stray_file_does_not_block_resuming(play):
    play(SMALL)
    SAVED.with_name("stray.jsonl").write_text("rubbish")
    assert "skipping runs/play/stray.jsonl" in play("--resume", TO_THE_END)
    assert saved().over


def test_no_color(play, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-256color")
    colour = re.compile(r"\x1b\[(\d+;)*[349]\d[;m]")
    assert colour.search(play(SMALL, TO_THE_END))
    monkeypatch.setenv("NO_COLOR", "1")
    assert not colour.search(play(SMALL, TO_THE_END))
