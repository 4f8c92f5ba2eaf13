"""What every command survives: streams that fail, other people's text, and Ctrl-C."""

import errno
import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import pytest

import mexitrain_env as mt
from mexitrain_agents.arena import evaluation, recording
from mexitrain_agents.cli import main
from mexitrain_agents.formats.progress import progress_bar
from mexitrain_agents.training import launch
from mexitrain_agents.training.errors import Stopped

MEXITRAIN = [sys.executable, "-m", "mexitrain_agents"]
TOURNAMENT = ["tournament", "greedy", "planner", "--matches=2", "--csv=t.csv"]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def failing(number):
    """A stream whose file cannot be written."""

    class File(io.BytesIO):
        def write(self, data):
            raise OSError(number, os.strerror(number))

    return io.TextIOWrapper(File())


def run_unread(*words):
    """The status of a command whose output goes to a pipe that nobody reads."""
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        return subprocess.run([*MEXITRAIN, *words], stdout=pipe, stderr=pipe).returncode


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"mexitrain {mt.__version__}\n"


@pytest.mark.parametrize(("number", "status"), [(errno.EPIPE, 0), (errno.ENOSPC, 1)])
def test_files_are_written_when_the_output_fails(number, status, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdout", failing(number))
    assert main(TOURNAMENT) == status
    assert "planner" in Path("t.csv").read_text()
    assert ("No space left" in capsys.readouterr().err) == bool(status)


@pytest.mark.slow
def test_a_run_is_trained_and_a_talkative_bot_measured_though_nobody_reads():
    assert run_unread("train", "--steps=2000", "--set=batch_rounds=16", "--out=run") == 0
    assert Path("run/policy.safetensors").exists()
    Path("bot.py").write_text("class Bot:\n def act(s, v): print(v); return v.legal_moves[0]")
    assert run_unread("evaluate", "bot.py:Bot", "--matches=1", "--players=2") == 0


def test_a_conversation_that_nobody_hears_ends(monkeypatch):
    monkeypatch.setattr(sys, "stdout", failing(errno.EPIPE))
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n" * 9))
    assert main(["play", "--against=greedy", "--save=match"]) == 0
    assert sys.stdin.tell() == 0 and Path("match").exists()


def test_a_terminal_that_lacks_a_character_gets_the_rest(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(shown := io.BytesIO(), "ascii"))
    assert main(TOURNAMENT) == 0
    assert rb" \xb1 " in shown.getvalue()


@pytest.mark.parametrize("terminal", ["", "1"])
@pytest.mark.parametrize("broken", [True, False])
def test_the_progress_bar_never_raises(terminal, broken, monkeypatch):
    stream = failing(errno.EPIPE) if broken else io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setenv("FORCE_COLOR", terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream)
    with progress_bar() as show:
        show(1, "[/bold] 1 ± 2")
    assert broken or rb"[/bold] 1 \xb1 2" in stream.buffer.getvalue()


def test_an_escape_code_in_a_name_does_not_reach_the_terminal(capsys):
    for words in (["replay", "\x1b[2J.jsonl"], ["evaluate", "\x1b[2J.py:Bot"], ["play", "--\x1b"]):
        assert main(words) == 2
    assert capsys.readouterr().err.replace("\n", "").isprintable()


def test_an_error_is_not_taken_for_ctrl_c(monkeypatch):
    monkeypatch.setattr(evaluation, "evaluate", Mock(side_effect=EOFError))
    with pytest.raises(EOFError):
        main(["evaluate", "greedy"])


@pytest.mark.parametrize("option", ["--against=bot.py:Bot", "--set=opponents=bot.py:Bot"])
def test_the_command_that_resumes_a_run_names_an_opponent_that_is_code(option, monkeypatch, capsys):
    monkeypatch.setattr(launch, "train", Mock(side_effect=Stopped(signal.SIGINT)))
    assert main(["train", option]) == 130
    assert "--resume --against bot.py:Bot" in capsys.readouterr().err


@pytest.mark.slow
def test_a_record_that_fills_the_disk_leaves_the_results_so_far(monkeypatch, capsys):
    full = OSError(errno.ENOSPC, "No space left", "r")
    monkeypatch.setattr(recording.RecordFile, "write", Mock(side_effect=[None, full]))
    assert main(["evaluate", "greedy", "--record=r"]) == 1
    shown = capsys.readouterr()
    assert 0 < int(shown.out.partition(" deal")[0]) < evaluation.DEFAULT_MATCHES
    assert "r: No space left" in shown.err


STUCK = """
import ctypes, signal, sys
from mexitrain_agents.arena import evaluation
from mexitrain_agents.cli import main

def stuck(*_, **__):
    signal.signal(signal.SIGINT, lambda *_: None)  # as the trainer does
    libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(128)
    libc.pthread_mutex_init(mutex, None)
    libc.pthread_mutex_lock(mutex)
    open("stuck", "w").close()
    libc.pthread_mutex_lock(mutex)  # never returns to Python

evaluation.evaluate = stuck
sys.exit(main(["evaluate", "greedy"]))
"""


@pytest.mark.slow
def test_the_second_ctrl_c_ends_a_command_that_is_in_compiled_code():
    run = subprocess.Popen([sys.executable, "-c", STUCK], stderr=subprocess.PIPE)
    try:
        while not Path("stuck").exists() and run.poll() is None:
            time.sleep(0.05)
        run.send_signal(signal.SIGINT)
        time.sleep(0.5)
        assert run.poll() is None
        run.send_signal(signal.SIGINT)
        assert (run.communicate(timeout=20)[1], run.returncode) == (b"", 130)
    finally:
        run.kill()


@pytest.mark.slow
def test_after_the_compile_command_nothing_is_left_to_compile():
    def said(*words):
        command = [sys.executable, "-m", "mexitrain_agents", *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stderr

    said("compile")
    assert "compiling" not in said("evaluate", "master", "--players=2", "--matches=1")


def test_options_may_have_underscores_and_counts_an_exponent(capsys):
    def said(*options):
        assert main(["evaluate", "greedy", "--players=2", "--json", *options]) == 0
        return capsys.readouterr().out

    assert said("--on_error=forfeit", "--matches=1e1") == said(
        "--on-error", "forfeit", "--matches", "10"
    )
    assert main(["evaluate", "greedy", "--matches=1e-1"]) == 2
    assert "'--matches': '1e-1' is not a whole number" in capsys.readouterr().err
