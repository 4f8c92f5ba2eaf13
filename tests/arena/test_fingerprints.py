"""An entrant's fingerprint changes with its code, arguments and weights, and with nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mexitrain_env as mt
from mexitrain_agents import tournament
from mexitrain_agents.arena.fingerprints import Fingerprint
from mexitrain_agents.arena.runner import Arena

SCRIPT = """
import functools
import numpy as np
from random import choice
from mexitrain_agents import load_agent
SCALE, UNUSED = 2, 0

@functools.cache
def worth(pips):
    return SCALE * pips

class Base:
    @property
    def depth(self):
        return 3

class Bot(Base):
    kinds = {"play", "draw", "pass"}

    def __init__(self):
        self.weights = np.array([1.0, 4.0])
        self.luck = np.random.default_rng(), choice, load_agent("random")

    def act(self, view):
        return max(view.legal_moves, key=lambda move: worth(5) if move.kind in {"a", "b"} else 6)

def make(lean):
    return lambda view, other=7: view.legal_moves[lean]

agents = Bot, Bot(), make(8)
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def of_script(source):
    names = {"__name__": "notebook"}
    exec(source, names)
    return [str(Fingerprint(agent)) for agent in names["agents"]]


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("= 2, 0", "= 2, 1", []),
        ("import functools", "# A comment.\n\nimport functools", []),
        ("= 2, 0", "= 9, 0", [0, 1]),
        ("SCALE * pips", "SCALE + pips", [0, 1]),
        ("return 3", "return 9", [0, 1]),
        ("4.0", "9.0", [0, 1]),
        ("else 6", "else 9", [0, 1]),
        ("other=7", "other=9", [2]),
        ("make(8)", "make(9)", [2]),
        ("make(8)", "make(8); agents[1].weights[0] = 9", [1]),
    ],
)
def test_a_class_an_object_and_a_function_count_by_what_they_reach(old, new, changed):
    pairs = zip(of_script(SCRIPT), of_script(SCRIPT.replace(old, new)), strict=True)
    assert [index for index, (before, after) in enumerate(pairs) if before != after] == changed


@pytest.mark.slow
def test_another_process_agrees():
    show = "from mexitrain_agents.arena.fingerprints import *; print(*map(Fingerprint, agents))"
    environment = os.environ | {"PYTHONHASHSEED": "5"}
    shown = subprocess.check_output([sys.executable, "-c", SCRIPT + show], env=environment)
    assert shown.decode().split() == of_script(SCRIPT)


@pytest.mark.slow
def test_a_file_counts_with_its_neighbours_its_data_and_its_arguments():
    Path("ann").mkdir()
    files = {
        "ann/bot.py": """import helper, pathlib
style = (pathlib.Path(__file__).parent / ("sty" + "le.txt")).read_text()
def act(view, depth=1): return open("late.npy")
""",
        "ann/helper.py": "",
        "ann/style.txt": "",
        "ann/late.npy": "",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    with Arena([], None, 0, 1, "stop", None, None, None) as arena:

        def of(agent="ann/bot.py:act"):
            entrant = arena.load(agent, None)
            entrant.name = "Ann"
            return str(entrant.fingerprint())

        seen = [of(), of("ann/bot.py:act(depth=2)")]
        for name, text in files.items():
            Path(name).write_text(f"{text}# edited")
            seen.append(of())
        assert len(set(seen)) == 6
        Path("ann/notes.txt").write_text("of no concern to the bot")
        Path("ann").rename("moved")
        assert of("moved/bot.py:act") == seen[-1]


def test_a_command_counts_with_the_files_that_it_names():
    def of_command():
        fingerprint = Fingerprint()
        fingerprint.add_command(["./run", "bot.py", "--weights=w.dat", "bot.log"])
        return str(fingerprint)

    seen = [of_command()]
    for name in "run", "bot.py", "helper.py", "w.dat":
        Path(name).write_text("import helper")
        seen.append(of_command())
    Path("bot.log").write_text("a line")
    assert len(set(seen)) == 5 and of_command() == seen[-1]


def test_weights_that_change_during_a_run_stop_it():
    class Reader:
        def act_batch(self, obs):
            return obs["action_mask"].argmax(axis=1) * np.load("weights.npy")

    def retrain(*_):
        np.save("weights.npy", [0])

    np.save("weights.npy", 1)
    rules = mt.Rules(num_players=2, highest_double=6, rounds=1)
    with pytest.raises(mt.InputError, match=r"weights\.npy has changed during the run"):
        tournament([Reader, "greedy"], rules, 600, workers=1, out="out", progress=retrain)
