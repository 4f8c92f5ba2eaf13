"""The lists of what to install agree with each other. .ci/install tries them."""

import importlib.metadata
import tomllib

from helpers import ROOT
from packaging.specifiers import SpecifierSet

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_the_list_without_torch_has_every_other_dependency():
    lines = (ROOT / "requirements-without-torch.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == [
        each for each in PROJECT["dependencies"] if not each.startswith(("torch", "tensorboard"))
    ]


def test_we_claim_no_python_that_pettingzoo_refuses():
    ours = SpecifierSet(PROJECT["requires-python"])
    theirs = SpecifierSet(importlib.metadata.metadata("pettingzoo")["Requires-Python"])
    claimed = [*ours.filter(f"3.{minor}" for minor in range(30))]
    assert claimed and claimed == [*theirs.filter(claimed)]
