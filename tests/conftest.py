import importlib
import os
from pathlib import Path

import pytest

# The tests' networks are tiny, and idle torch threads spin while other processes want the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# These need packages that clash with ours, or another system. The scripts in .ci/ run them.
collect_ignore = ["other_trainers", "platforms"]


@pytest.fixture
def example(monkeypatch):
    """Imports a module of examples/."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    return importlib.import_module
