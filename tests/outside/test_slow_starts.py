"""A program that says that it is starting gets time to, and older clients never hear it say so."""

import io
import json
import sys

import pytest

from mexitrain_agents import BotError, load_agent
from mexitrain_agents.players.outside import client, server


def slow_program(tmp_path, first_words, pause):
    (tmp_path / "slow.py").write_text(f"""
import time
assert "may_wait" in input()
print({first_words!r}, flush=True)
time.sleep({pause})
print('{{"protocol": 1}}', flush=True)
input()
print('{{"ok": true}}', flush=True)
""")
    return client.Program([sys.executable, "-S", str(tmp_path / "slow.py")], time_limit=1)


def test_only_a_program_that_says_so_may_start_slowly(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "SECONDS_TO_START", 0)
    slow_program(tmp_path, '{"starting": true}', 1.5).reset(0)
    with pytest.raises(BotError, match="no answer within 1 s"):
        slow_program(tmp_path, "", 60).reset(0)


def test_starting_does_not_last_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "SECONDS_TO_START", 0)
    monkeypatch.setattr(client, "SECONDS_IF_STARTING", 0)
    with pytest.raises(BotError, match="no answer within 1 s"):
        slow_program(tmp_path, '{"starting": true}', 60).reset(0)


@pytest.mark.parametrize(
    ("hello", "answers"),
    [
        ({}, [{"protocol": 1}]),
        ({"may_wait": True}, [{"starting": True}, {"protocol": 1}]),
    ],
)
def test_serve_says_that_it_is_starting_only_if_it_may(hello, answers):
    line = json.dumps({"type": "hello", "protocol": 1} | hello).encode() + b"\n"
    requests, replies = io.BufferedReader(io.BytesIO(line)), io.BytesIO()
    with server.starting(requests, replies):
        agent = load_agent("random")
    server.serve(agent, requests, replies)
    assert list(map(json.loads, replies.getvalue().splitlines())) == answers


SLOW_SERVE = """
import pathlib, sys, time
from mexitrain_agents.cli import main, serve

def compile_until_told(_):
    while not pathlib.Path(sys.argv[1]).exists():
        time.sleep(0.01)

serve.warm_up = compile_until_told
main(["serve", "random"])
"""


@pytest.mark.slow
def test_serve_says_so_while_it_is_still_compiling(tmp_path):
    bot = client.Program([sys.executable, "-c", SLOW_SERVE, str(tmp_path / "done")])
    hello = b'{"type": "hello", "protocol": 1, "may_wait": true}\n'
    assert json.loads(bot.start().ask(hello, 60)) == {"starting": True}
    (tmp_path / "done").touch()
    assert json.loads(bot.start().ask(b"", 60)) == {"protocol": 1}
