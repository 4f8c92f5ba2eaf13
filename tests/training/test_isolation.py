"""Runs side by side in one process, and what they leave as the caller had it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from small_runs import QUICK, Linear, weights
from torch import nn

from mexitrain_agents import train
from mexitrain_agents.training.isolation import OwnGenerator, torch_for_training


class Meddled(Linear):
    """While it is made, another thread of the caller's draws from torch's generator."""

    def __init__(self):
        with ThreadPoolExecutor() as pool:
            pool.submit(torch.rand, 1).result()
        super().__init__()

    def forward(self, obs):
        return self.move(obs["moves"])[..., 0]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"network": Meddled},
        pytest.param({"network": Meddled, "export": True}, marks=pytest.mark.slow),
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


def test_a_runs_own_generator_draws_what_torchs_would():
    def draw():
        layers = nn.Linear(3, 3), nn.GRU(3, 3), nn.Embedding(3, 3), nn.MultiheadAttention(4, 2)
        inits = nn.init.orthogonal_, nn.init.trunc_normal_, nn.init.kaiming_normal_
        drawn = [torch.randn(3), torch.randint(9, (3,)), torch.randperm(9)]
        drawn += [torch.rand_like(torch.ones(9)), torch.full((9,), 0.5).bernoulli()]
        drawn += [init(torch.empty(3, 3)) for init in inits]
        return drawn + [each for layer in layers for each in layer.parameters()]

    torch.manual_seed(7)
    expected, state = draw(), torch.get_rng_state()
    with OwnGenerator(7):
        found = draw()
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), state)


def test_the_last_run_to_end_restores_torchs_settings():
    first, second = torch_for_training(), torch_for_training()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert not torch.backends.mha.get_fastpath_enabled()
    second.__exit__(None, None, None)
    assert torch.backends.mha.get_fastpath_enabled()
