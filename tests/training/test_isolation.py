"""Runs side by side in one process, and what they leave as the caller had it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from small_runs import QUICK, Linear, weights

from mexitrain_agents import train
from mexitrain_agents.training.isolation import torch_for_training


class Exportable(Linear):
    def forward(self, obs):
        return self.move(obs["moves"])[..., 0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"network": Exportable},
        pytest.param({"network": Exportable, "export": True}, marks=pytest.mark.slow),
    ],
    ids=["stock", "own", "traced"],
)
def test_runs_side_by_side_end_as_they_do_alone(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)

    def run(seed, **changed):
        return train(seed=seed, threads=2, **QUICK | options | changed)

    alone = [run(seed, export=False) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(run, range(3)))
    np.testing.assert_equal([*map(weights, together)], [*map(weights, alone)])
    assert len({each.folder for each in alone + together}) == 6


def test_the_callers_generator_goes_on_as_if_there_were_no_run(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda seed: pytest.fail("reseeded"))
    before = torch.get_rng_state()
    train(out=tmp_path, network=Linear, **QUICK)
    assert torch.equal(torch.get_rng_state(), before)


def test_the_last_run_to_end_restores_torchs_settings():
    first, second = torch_for_training(), torch_for_training()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert not torch.backends.mha.get_fastpath_enabled()
    second.__exit__(None, None, None)
    assert torch.backends.mha.get_fastpath_enabled()
