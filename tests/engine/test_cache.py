"""The compile cache never gives stale or damaged code, and never stops the product."""

import errno
import gc
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import codegen

from mexitrain_agents.players.search.entry_points import choose_move
from mexitrain_env.compiler.cache import fingerprint
from mexitrain_env.compiler.jit import jit

SOURCE = """
BONUS = {bonus}

@jit
def callee(value):
    return value + BONUS

@jit
def caller(value):
    return callee(value) * {factor}

def unrelated():
    return {unrelated}
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "mexitrain"


def run(bonus=1, factor=2, unrelated=0):
    """What a newly defined `caller(1)` returns, and whether it came from the cache."""
    names = {"__name__": "mexitrain_env.sample", "jit": jit}
    exec(SOURCE.format(bonus=bonus, factor=factor, unrelated=unrelated), names)
    return names["caller"](1), bool(names["caller"].func._cache_hits)


@pytest.fixture(autouse=True)
def module(monkeypatch):
    monkeypatch.setitem(sys.modules, "mexitrain_env.sample", sys.modules[__name__])


def test_the_key_is_what_a_function_is_compiled_from_and_nothing_else():
    assert run() == (4, False)
    assert run() == run(unrelated=1) == (4, True)
    assert run(bonus=2) == (6, False)
    assert run(factor=3) == (6, False)


def test_another_processor_has_its_own_entries(monkeypatch):
    run()
    monkeypatch.setattr(codegen.JITCPUCodegen, "magic_tuple", lambda _: ("another", "kind"))
    assert run() == (4, False)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:999] + bytes(512) + data[1511:]],
    ids=["emptied", "cut", "zeroed"],
)
def test_a_damaged_entry_is_a_miss_and_is_replaced(cache, damage):
    run()
    for entry in cache.iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert [run(), run()] == [(4, False), (4, True)]


def test_a_full_disk_only_costs_a_compile(cache, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full)
    assert run() == run() == (4, False)
    assert not list(cache.iterdir())


def test_every_process_agrees_on_the_key():
    program = (
        "from mexitrain_env.compiler.cache import fingerprint;"
        "from mexitrain_agents.players.search.entry_points import choose_move as f;"
        "print(fingerprint(f))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.strip() == fingerprint(choose_move)


def test_running_without_the_compiler_is_refused_in_one_line():
    command = [sys.executable, "-m", "mexitrain_agents", "evaluate", "greedy"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ended.returncode == 2
    assert ended.stderr.endswith("unset NUMBA_DISABLE_JIT\n")
    assert ended.stderr.count("\n") == 1


def test_constants_narrow_integers_and_rows_share_one_compilation():
    row = np.zeros(1, [("small", "i1"), ("three", "i8", 3), ("five", "i8", 5)])
    source = """
@jit
def callee(number, row):
    return number + len(row)

@jit
def caller(rows):
    first = rows[0]
    return callee(1, first.three) + callee(2, first.five[:4]) + callee(first.small, first.five)
"""
    names = {"__name__": "mexitrain_env.sample", "jit": jit}
    exec(source, names)
    assert names["caller"](row) == 15
    assert len(names["callee"].inner.signatures) == 1
    assert gc.isenabled()
