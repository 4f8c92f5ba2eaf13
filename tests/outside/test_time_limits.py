"""A time limit that the user gives holds for every kind of Python bot."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest
from bots import DUEL, python_bot

import mexitrain_env as mt
from mexitrain_agents import BotError, evaluate
from mexitrain_agents.players.outside import client


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def stuck_in(method):
    def spin(self, _):
        while True:
            pass

    return type("Stuck", (), {"act": spin} | {method: spin})


def batch_bot():
    class Last:
        def act_batch(self, obs):
            choices = obs["action_mask"].sum(axis=1)
            assert choices.min() > 1
            return choices - 1

    return Last


@pytest.mark.parametrize(
    "make",
    [
        lambda: stuck_in("act_batch")(),
        pytest.param(lambda: stuck_in("act_batch"), marks=pytest.mark.slow),
        pytest.param(lambda: stuck_in("act"), marks=pytest.mark.slow),
        pytest.param(lambda: stuck_in("reset"), marks=pytest.mark.slow),
        pytest.param(lambda: python_bot("while True: pass"), marks=pytest.mark.slow),
    ],
    ids=["act_batch object", "act_batch class", "act", "reset", "file"],
)
def test_a_stuck_bot_is_at_fault(make):
    with pytest.raises(BotError, match=r"no answer within 0\.5 s"):
        evaluate(make(), "planner", DUEL, 1, workers=1, time_limit=0.5)


@pytest.mark.slow
def test_a_limit_leaves_the_result_of_a_batch_bot_as_it_is():
    free, timed = (
        evaluate(batch_bot(), "planner", DUEL, 4, workers=1, time_limit=limit)
        for limit in (None, 30)
    )
    assert free == timed


@pytest.mark.parametrize("make", [batch_bot, lambda: batch_bot()()], ids=["class", "object"])
def test_a_batch_bot_that_cannot_be_copied_is_refused_under_a_limit(make):
    bot = make()
    bot.lock = threading.Lock()
    with pytest.raises(mt.InputError, match="cannot be copied to a worker"):
        evaluate(bot, "planner", DUEL, 1, time_limit=30)


@pytest.mark.slow
def test_by_default_a_python_bot_has_no_limit(monkeypatch):
    monkeypatch.setattr(client, "TIME_LIMIT", 0.001)
    bot = python_bot("if not view.history: __import__('time').sleep(0.2)")
    assert evaluate(bot, "planner", DUEL, 1, workers=1).forfeits == 0


@pytest.mark.slow
def test_compiling_is_not_counted():
    Path("compiles.py").write_text("""
import time, numba
from numba.extending import overload

def zero(): ...

@overload(zero)
def compile_slowly():
    time.sleep(3)
    return lambda: 0

first = numba.njit(lambda: zero())

class Bot:
    def act(self, view):
        return view.legal_moves[first()]
""")
    assert evaluate("compiles.py:Bot", "planner", DUEL, 1, workers=1, time_limit=2).forfeits == 0


@pytest.mark.slow
def test_a_scripts_own_bot_is_evaluated_in_a_spawn_pool():
    Path("sweep.py").write_text("""
import multiprocessing
import mexitrain_env as mt
from mexitrain_agents import evaluate

def pick(view):
    return view.legal_moves[-1]

class Bot:
    def act(self, view):
        return pick(view)

def margin(bot):
    return evaluate(bot, "planner", mt.Rules(num_players=2, rounds=1), 2, workers=1).margin

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(*pool.map(margin, [Bot, Bot()]), margin(Bot))
""")
    first, second, here = subprocess.check_output([sys.executable, "sweep.py"]).split()
    assert first == second == here
