"""The README's commands as cmd.exe runs them, and the commands that ours print. See .ci/windows."""

import json
import re
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from bots import DUEL, alive, eventually, program, python_bot

from mexitrain_agents import evaluate


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shell(line, typed="", status=0):
    done = subprocess.run(line, shell=True, input=typed.encode(), capture_output=True, timeout=900)
    assert done.returncode == status, done.stderr.decode(errors="replace")
    return done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")


def test_a_served_planner_plays_as_planner_with_nothing_compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    served = f"cmd:{shutil.which('mexitrain')} serve planner"
    flags = "--against greedy --players 2 --matches 2 --workers 1 --json"
    there, here = (
        json.loads(shell(f'mexitrain evaluate "{agent}" {flags}')[0])
        for agent in (served, "planner")
    )
    assert there["margin"] == here["margin"] != 0


def test_a_tournament_goes_on_in_its_folder():
    line = "mexitrain tournament planner Ann=greedy --players 2 --out class --json --matches"
    shell(f"{line} 2")
    assert json.loads(shell(f"{line} 4")[0])["matches"] == 4
    assert "Ann" in Path("class/leaderboard.html").read_text(encoding="utf-8")


def test_a_bots_fault_is_one_line():
    _, error = shell(f'mexitrain evaluate "{python_bot("1 / 0")}" --workers 1', status=1)
    assert re.search(r"ZeroDivisionError.*\\my bot.py, line 6", error)
    assert "Traceback" not in error


def test_ctrl_c_ends_a_run_whose_bot_is_stuck():
    def interrupt():
        eventually(lambda: Path("pid").exists() and Path("pid").read_text())
        signal.raise_signal(signal.SIGINT)

    bot = program("print(os.getpid(), file=open('pid', 'w')); time.sleep(3000)")
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        evaluate(bot, "planner", DUEL, 1, workers=1, time_limit=3000)
    eventually(lambda: not alive(Path("pid").read_text()))


def test_the_printed_command_resumes_a_match():
    Path("my games").mkdir()
    said, _ = shell(r'mexitrain play --seed 3 --save "my games\a&b.jsonl"', "1\r\nquit\r\n")
    (command,) = re.findall(r"Continue with: (.*?)\r?$", said, re.MULTILINE)
    before = Path("my games/a&b.jsonl").read_text()
    shell(command, "1\r\nquit\r\n")
    assert len(Path("my games/a&b.jsonl").read_text()) > len(before)


def test_the_printed_command_resumes_a_run_that_then_plays():
    train = r'mexitrain train --out "my runs\first" --steps 4000 --set batch_rounds=16'
    bot = python_bot("MEMORY or MEMORY.add(__import__('signal').raise_signal(2))")  # one Ctrl-C
    _, error = shell(f'{train} --against "{bot}" --measure-against planner', status=130)
    (command,) = re.findall(r": (mexitrain train .*?)\r?$", error, re.MULTILINE)
    python_bot("pass")
    shell(command)
    said, _ = shell(r'mexitrain evaluate "my runs\first" --matches 2 --json')
    assert json.loads(said)["matches"] == 2
