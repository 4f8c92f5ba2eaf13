"""A host in another language, written from the manual, gets Python's moves from the engine."""

import functools
import random
import runpy
import subprocess
import sys

import pytest
from helpers import ROOT
from positions import EXAMPLE, bare_position, movers_views

import mexitrain_env as mt
from mexitrain_agents import load_agent

SCRIPT = ROOT / "examples/wasm_host.py"
UNREAD = "open_doubles", "legal_moves"  # by the example


@pytest.fixture(scope="module")
def host(folder):
    """Each is made once, since wasmtime takes seconds to compile the engine."""
    kind = runpy.run_path(str(SCRIPT))["Host"]
    made = functools.cache(lambda name: kind(folder / f"{name}.bin"))
    yield made
    made.cache_clear()


def positions(count):
    """Under random options, so that a host which misreads any of them plays other moves."""
    rng, found = random.Random(0), []
    while len(found) < count:
        for view in movers_views(rng, 0.2, highest_double=9, num_players=3, hand_size=7):
            position = {k: v for k, v in bare_position(view).items() if k not in UNREAD}
            if len(mt.View.from_position(position).legal_moves) > 1:
                found.append(position)
    return found


@pytest.mark.parametrize("level", ["easy", "master"])
def test_the_example_plays_as_python_does(host, level):
    asked, agent, ours = (
        positions(20 if level == "master" else 200),
        load_agent(level, 7),
        host(level),
    )
    expected = [str(agent.act(mt.View.from_position(position))) for position in asked]
    assert [ours.act(position, seed=7) for position in asked] == expected


def test_the_example_words_a_fault_as_python_does(host):
    easy = host("easy")
    for change in (
        {"hand_sizes": [2, 9, 9]},
        {"trains": {"M": ["1-2"]}},
        {"trains": {"1": ["3-2"]}},
    ):
        with pytest.raises(mt.InputError) as pythons:
            mt.View.from_position(EXAMPLE | change | dict.fromkeys(UNREAD))
        with pytest.raises(ValueError) as hosts:
            easy.act(EXAMPLE | change)
        assert str(hosts.value) == str(pythons.value)


@pytest.mark.slow
def test_the_example_runs_from_the_shell(folder, tmp_path):
    (tmp_path / "a.json").write_text(mt.View.from_position(EXAMPLE).to_json())
    script = [SCRIPT, folder / "easy.bin", tmp_path / "a.json"]
    assert subprocess.check_output([sys.executable, *script], text=True) == "draw\n"


def test_the_example_writes_yes_and_no_as_1_and_0(host):
    easy = host("easy")
    rules = easy.rules_of(
        EXAMPLE | {"rules": {"go_out_on_double": False, "finish_first_lap": True}}
    )
    assert (rules["go_out_on_double"], rules["finish_first_lap"]) == (0, 1)
