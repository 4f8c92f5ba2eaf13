"""docs/api.md has every public name, and the docstrings that it shows leave nothing unexplained."""

import importlib
import pkgutil
import re

import griffe
import pytest
from helpers import ROOT

MODULES = [
    "mexitrain_env",
    "mexitrain_env.mexican_train_v0",
    "mexitrain_env.openspiel",
    "mexitrain_env.sb3",
    "mexitrain_agents",
    "mexitrain_agents.networks",
    "mexitrain_agents.sb3",
]
PAGE = (ROOT / "docs/api.md").read_text()
ENTRIES = dict(re.findall(r"^::: (\S+)\n(.*)", PAGE, re.MULTILINE))  # with their options


@pytest.fixture(scope="module")
def source():
    """The packages as mkdocstrings reads them, which includes the docstrings of attributes."""
    loader = griffe.GriffeLoader(search_paths=[ROOT], docstring_parser="google")
    loader.load("mexitrain_env")
    loader.load("agents")
    return loader.modules_collection


def listed_in(described):
    """The names under `Args:` and `Attributes:`."""
    sections = described.docstring.parsed if described.docstring else []
    lists = [each for each in sections if each.kind.value in ("parameters", "attributes")]
    return {item.name.lstrip("*") for section in lists for item in section.value}


def unexplained_parameters(described):
    return [
        f"{described.name}({parameter.name})"
        for parameter in described.parameters
        if parameter.name not in {"self", "cls", *listed_in(described)}
        and "Unpack" not in str(parameter.annotation)  # those have entries of their own
    ]


def extends_another_library(name):
    packages = {base.__module__.split(".")[0] for base in pkgutil.resolve_name(name).__mro__}
    return bool(packages - {"mexitrain_env", "mexitrain_agents", "builtins", "typing"})


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_is_in_the_reference(module):
    module = importlib.import_module(module)
    shown = [pkgutil.resolve_name(name) for name in ENTRIES]
    assert [name for name in module.__all__ if getattr(module, name) not in shown] == []


@pytest.mark.parametrize("name", ENTRIES)
def test_an_entry_explains_its_parameters_and_members(source, name):
    entry = source[name.replace("mexitrain_agents", "agents")]
    assert entry.docstring
    shows_parameters = "merge_init_into_class: false" not in ENTRIES[name]
    unexplained = unexplained_parameters(entry) if shows_parameters else []
    if entry.is_class and not extends_another_library(name):  # which explains its own methods
        for member in entry.all_members.values():
            if member.name.startswith("_") or member.name in listed_in(entry):
                continue
            if not member.docstring:
                unexplained.append(member.name)
            elif member.is_function:
                unexplained += unexplained_parameters(member)
    assert unexplained == []
