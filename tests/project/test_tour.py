"""The notebook is stored with clean outputs, and runs from top to bottom."""

import re

import nbclient
import nbformat
import pytest
from helpers import ROOT


@pytest.fixture
def tour():
    return nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)


def outputs_of(tour):
    return [output for cell in tour.cells for output in cell.get("outputs", [])]


def count_pictures(tour):
    return sum("image/png" in output.get("data", {}) for output in outputs_of(tour))


def test_the_tour_can_be_read_without_being_run(tour):
    counts = [cell.execution_count for cell in tour.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert count_pictures(tour) == 2
    for output in outputs_of(tour):
        assert output.get("name") != "stderr"  # notices
        assert "text/html" not in output.get("data", {})  # progress bars
        assert not re.search(r"(^|\s)(/|[A-Z]:\\)\w", output.get("text", ""))  # absolute paths


@pytest.mark.slow
def test_the_tour_runs(tour, tmp_path):
    nbclient.execute(tour, cwd=tmp_path, timeout=900)
    assert count_pictures(tour) == 2
    assert (tmp_path / "runs/run-1/opponent/index.js").exists()
