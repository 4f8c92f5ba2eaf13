import json
import shutil
import subprocess
from pathlib import Path

import pytest

from mexitrain_agents import export


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return export("champion", tmp_path_factory.mktemp("export") / "my opponent", "js")


@pytest.fixture(scope="session")
def node():
    return shutil.which("node") or pytest.skip("node is not on PATH")


@pytest.fixture
def ask(node, folder):
    """The answers of drive.mjs to some calls."""

    def ask(*calls, folder=folder):
        command = [node, Path(__file__).with_name("drive.mjs"), (folder / "index.js").as_uri()]
        lines = "".join(json.dumps(call) + "\n" for call in calls)
        answers = subprocess.check_output(command, input=lines, encoding="utf-8")
        return list(map(json.loads, answers.splitlines()))

    return ask
