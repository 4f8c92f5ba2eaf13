"""Bots that run in processes of their own, and ways to watch those processes."""

import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

import mexitrain_env as mt

DUEL = mt.Rules(num_players=2, highest_double=6, rounds=2)
MEXITRAIN = [sys.executable, "-m", "mexitrain_agents"]
WINDOWS = sys.platform == "win32"
POSIX_ONLY = pytest.mark.skipif(WINDOWS, reason="needs signals or a POSIX shell")


def program(on_act):
    """A `cmd:` bot that runs `on_act`, then plays its first legal move."""
    Path("program.py").write_text(f"""
import json, os, subprocess, sys, time
for line in sys.stdin:
    request = json.loads(line)
    reply = {{"protocol": 1, "ok": True}}
    if view := request.get("view"):
        reply = {{"move": view["legal_moves"][0]}}
        {on_act}
    print(json.dumps(reply), flush=True)
""")
    return f"cmd:{shlex.quote(sys.executable)} -S program.py"


def python_bot(on_act):
    Path("my bot.py").write_text(f"""
import json, os
MEMORY = set()
class Bot:
    def act(self, view):
        {on_act}
        return view.legal_moves[0]
""")
    return "my bot.py:Bot"


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(pid):
    if WINDOWS:
        import _winapi

        try:
            process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, int(pid))
        except OSError:
            return False
        running = _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
        _winapi.CloseHandle(process)
        return running
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")
