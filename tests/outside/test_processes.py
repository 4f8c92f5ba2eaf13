"""A bot's process and its command line, on whichever system this is."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from bots import POSIX_ONLY, WINDOWS, alive, eventually

from mexitrain_agents import BotError
from mexitrain_agents.formats.commands import join_command, split_command
from mexitrain_agents.players.outside.process import BotProcess

PYTHON = [sys.executable, "-S", "-c"]
# Names itself and a child of its own, and then neither reads nor answers.
STUCK = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(300)"])
print(os.getpid(), child.pid, flush=True)
time.sleep(300)
"""
OWNER = """
import sys
from mexitrain_agents.players.outside.process import BotProcess
process = BotProcess([sys.executable, "-S", "-c", sys.argv[1]])
print(process.ask(b"").decode(), flush=True)
print(process.ask(b"go\\n", float(sys.argv[2])).decode())
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("request_bytes", [1, 2**22], ids=["reading", "writing"])
def test_a_stuck_process_runs_out_of_time_and_ends_with_its_child(request_bytes):
    process = BotProcess([*PYTHON, STUCK])
    pids = process.ask(b"").decode().split()
    assert [*map(alive, pids)] == [True, True]
    with pytest.raises(BotError, match=r"no answer within 0\.1 s"):
        process.ask(b"x" * request_bytes, 0.1)
    process.close(patient=False)
    eventually(lambda: not any(map(alive, pids)))


def test_bots_end_when_their_owner_is_killed():
    with subprocess.Popen([sys.executable, "-c", OWNER, STUCK, "300"], stdout=-1) as owner:
        pids = owner.stdout.readline().decode().split()
        assert [*map(alive, pids)] == [True, True]
        owner.kill()
    eventually(lambda: not any(map(alive, pids)))


@POSIX_ONLY
@pytest.mark.slow
def test_an_answer_in_time_counts_though_we_look_late():
    suspends_us = (
        "import os, signal; print('ready', flush=True); input(); "
        "os.kill(os.getppid(), signal.SIGSTOP); open('asked', 'w'); print('early')"
    )
    with subprocess.Popen([sys.executable, "-c", OWNER, suspends_us, "1"], stdout=-1) as owner:
        eventually(Path("asked").exists)
        time.sleep(1.5)
        owner.send_signal(signal.SIGCONT)
        assert owner.stdout.read().split() == [b"ready", b"early"]


def test_a_printed_command_reaches_its_program_word_for_word():
    words = [
        r"runs\first",
        "my run",
        "my run\\",
        "a&b",
        "(x)^|<y>",
        "it's",
        'cmd:node "a b.js"',
        "",
    ]
    Path("echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    line = join_command([sys.executable, "-S", "echo.py", *words])
    assert json.loads(subprocess.check_output(line, shell=True)) == words


def test_a_backslash_is_an_escape_except_on_windows():
    line = r"""bots\a.exe "C:\my bots\b.js" 'c d' #1"""
    program = r"bots\a.exe" if WINDOWS else "botsa.exe"
    assert split_command(line) == [program, r"C:\my bots\b.js", "c d", "#1"]


@pytest.mark.skipif(not WINDOWS, reason="npx and its like are batch files only there")
def test_a_batch_file_is_found_without_its_suffix():
    Path("greet.cmd").write_text("@echo hello")
    process = BotProcess(["greet"])
    assert process.ask(b"").strip() == b"hello"
    process.close()
