"""The notebook runs from top to bottom."""

import nbclient
import nbformat
import pytest
from helpers import ROOT


@pytest.mark.slow
def test_the_tour_runs(tmp_path):
    tour = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    nbclient.execute(tour, cwd=tmp_path, timeout=900)
    outputs = [output for cell in tour.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    assert (tmp_path / "runs/run-1/opponent/index.js").exists()
