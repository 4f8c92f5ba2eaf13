"""A bot runs its own code, whatever else has been imported, and can be sent to another process."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

import mexitrain_env as mt
from mexitrain_agents import evaluate, load_agent
from mexitrain_agents.players.outside import neighbours

DUEL = mt.Rules(num_players=2, highest_double=6, rounds=2)
VIEW = mt.Game(mt.Rules(num_players=2, hand_size=45), seed=0).view(0)
FIRST, LAST = VIEW.legal_moves[0], VIEW.legal_moves[-1]
BOT = """
import importlib, os, sys
{top}
class Bot:
    def act(self, view):
        {late}
        return view.legal_moves[helper.INDEX]
"""


@pytest.fixture(autouse=True)
def as_in_a_new_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    for name in list(sys.modules):
        if name.partition(".")[0] in {"helper", *neighbours.CLAIMS}:
            del sys.modules[name]
    neighbours.CLAIMS.clear()


def write(folder, index, top="import helper", late="", files=None):
    files = {"bot.py": BOT.format(top=top, late=late)} | (files or {"helper.py": "INDEX = {}"})
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text.format(index))
    return f"{folder}/bot.py:Bot"


WAYS = {
    "plain": ("import helper", None),
    "by importlib": ("helper = importlib.import_module('helper')", None),
    "through another": (
        "import helper",
        {"helper.py": "from deep import *", "deep.py": "INDEX={}"},
    ),
    "a bare folder": ("from kit import helper", {"kit/helper.py": "INDEX = {}"}),
    "a package": (
        "import helper",
        {"helper/__init__.py": "from .core import INDEX", "helper/core.py": "INDEX = {}"},
    ),
    "by sys.path": (
        "sys.path.append(os.path.dirname(__file__) + '/lib'); import helper",
        {"lib/helper.py": "INDEX = {}"},
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_two_versions_of_a_bot_each_run_their_own_helper(way):
    top, files = WAYS[way]
    names = write("old", 0, top, files=files), write("new", -1, top, files=files)
    bots = [load_agent(name) for name in names * 2]
    assert [bot.act(VIEW) for bot in bots] == [FIRST, LAST] * 2


def test_a_helper_imported_late_is_the_bots_own_or_the_second_bot_is_refused():
    Path("helper.py").write_text("INDEX = 1")
    sys.path.insert(0, os.getcwd())  # as `python -m` and notebooks do
    old = load_agent(write("old", 0, top="", late="import helper"))
    with pytest.raises(mt.InputError, match=r"its own 'helper'.*/old, and can hold only one"):
        load_agent(write("new", -1))
    assert old.act(VIEW) == FIRST


def test_a_neighbour_named_as_a_module_in_use_is_refused():
    with pytest.raises(mt.InputError, match="its own 'json'"):
        load_agent(write("old", 0, "import json", files={"json.py": ""}))
    Path("random.py").write_text(BOT.format(top="import random", late="return random.choice('x')"))
    assert load_agent("random.py:Bot").act(VIEW) == "x"


def test_an_edited_helper_is_read_again():
    before = load_agent(write("old", 0))
    edited = write("old", -1)
    Path("old/sibling.py").write_text(Path("old/bot.py").read_text())
    bots = before, load_agent("old/sibling.py:Bot"), load_agent(edited)
    assert [bot.act(VIEW) for bot in bots] == [FIRST, LAST, LAST]


def test_a_late_import_inside_a_package_is_seen():
    files = {"kit/__init__.py": "from . import core", "kit/core.py": "def f():\n import helper"}
    load_agent(write("old", 0, "import kit", files=files | {"helper.py": ""}))
    with pytest.raises(mt.InputError, match="its own 'helper'"):
        load_agent(write("new", -1))


def test_a_module_in_the_current_folder_comes_first():
    write("elsewhere", 0)
    sys.path.insert(0, os.path.abspath("elsewhere"))
    write(".", -1)
    assert load_agent("bot:Bot").act(VIEW) == LAST


@pytest.mark.slow
def test_loaded_bots_score_as_named_ones():
    names = write("new", -1), write("old", 0)
    loaded = evaluate(*map(load_agent, names), DUEL, 5, workers=1)
    assert loaded.margin == evaluate(*names, DUEL, 5, workers=1).margin != 0


@pytest.mark.slow
def test_an_environment_with_such_opponents_is_unpickled_elsewhere():
    env = gym.make("mexitrain_env:MexicanTrain-v0", opponents=write("old", 0)).unwrapped
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).reset(seed=1)[0])"
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(env), capture_output=True, cwd="/"
    )
    assert done.stdout.decode() == f"{env.reset(seed=1)[0]}\n"


@pytest.mark.slow
def test_a_bot_edited_during_a_run_stops_it():
    edit = "open(helper.__file__, 'w').write('INDEX = -1')"
    with pytest.raises(mt.InputError, match="edited during the run"):
        evaluate(write("old", 0, late=edit), "greedy", DUEL, 2, workers=1, on_error="forfeit")


@pytest.mark.slow
def test_a_bot_that_cannot_be_copied_is_not_said_to_forfeit():
    class Uncopied:
        def act(self, view): ...

        def __reduce__(self):
            return int, ("x",)

    with pytest.raises(mt.InputError, match="cannot be copied to a worker"):
        evaluate(Uncopied(), "greedy", DUEL, 1, on_error="forfeit")
