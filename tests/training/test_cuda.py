"""Training on a GPU. Without one, all of this is skipped."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from small_runs import QUICK, TORCHRUN, Linear, SeesAll
from torch import nn

import mexitrain_env as mt
from mexitrain_agents import evaluate, train
from mexitrain_agents.formats.runs import latest_snapshot

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
ON_GPU = QUICK | {"device": "cuda"}

# A script that has an NCCL group. Two ranks cannot share a GPU, so these train on the CPU.
WITH_NCCL = """
import sys, torch
from mexitrain_agents import train

torch.distributed.init_process_group("nccl")
train(out=sys.argv[1], steps=2000, batch_rounds=32, measure_rounds=0)
assert torch.distributed.get_backend() == "nccl"
torch.distributed.destroy_process_group()
"""


class Recurrent(nn.Module):
    observation = ("moves", "history")

    def __init__(self, kind=nn.GRU):
        super().__init__()
        self.number, self.move = nn.Embedding(19, 16), nn.LazyLinear(16)
        self.memory = kind(16, 16, num_layers=2, dropout=0.5, batch_first=True)
        self.head = nn.Linear(16, 1)

    def remembered(self, obs):
        return self.memory(self.number(obs["history"][:, :8, 3].long()))[0][:, -1]

    def forward(self, obs):
        return (self.move(obs["moves"]) * (1 + self.remembered(obs))[:, None]).mean(2)

    def extra_loss(self, obs):
        target = obs["state"][:, 4:5]
        target = target + torch.randn_like(target) / 100
        return {"guess": (self.head(self.remembered(obs)) - target).square().mean()}


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_stock_network_learns_and_resumes_on_either_device(tmp_path, precision):
    options = {"steps": 30_000, "threads": 2, "opponents": ["self", "past"], "measure_rounds": 40}
    train(out=tmp_path, precision=precision, **ON_GPU | options)
    train(out=tmp_path, resume=True, steps=35_000, device="cpu", precision="float32")
    run = train(out=tmp_path, resume=True, steps=45_000, device="cuda", precision=precision)
    assert evaluate(run.policy, "greedy", "fast", matches=20).verdict == "better"
    assert train(out=tmp_path / "next", start_from=run, **ON_GPU).policy.exists()


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_a_recurrent_network_learns_without_dropout_and_exports(tmp_path, kind, precision):
    options = ON_GPU | {"network": Recurrent(kind), "critic": SeesAll, "precision": precision}
    options |= {"threads": 2, "opponents": ["self", "past"], "measure_rounds": 40}
    frozen = train(out=tmp_path / "frozen", learning_rate=0, **options)
    assert frozen.metrics[0]["losses/approx_kl"] < 1e-6
    first = train(out=tmp_path / "run", **options)
    run = train(out=first.folder, resume=True, **options | {"steps": 9000, "export": True})
    assert not torch.equal(run.network.memory.weight_hh_l0, frozen.network.memory.weight_hh_l0)
    view = mt.Game(mt.Rules.preset("fast", rounds=1), seed=0).view(0)
    seen = mt.observe(view, Recurrent.observation)
    expected = run.network({name: torch.tensor(each)[None].cuda() for name, each in seen.items()})
    found = run.agent.logits(view)
    assert found == pytest.approx(expected[0, : len(found)].tolist(), abs=1e-2)


def test_runs_side_by_side_leave_the_callers_generators_alone(tmp_path):
    torch.manual_seed(5)
    before = torch.get_rng_state(), torch.cuda.get_rng_state()

    def first_weights(name):
        run = train(out=tmp_path / name, network=Recurrent, seed=len(name), **ON_GPU)
        return latest_snapshot(run.folder).about["provenance"]["first_weights_sha256"]

    with ThreadPoolExecutor(3) as pool:
        a, b, other = pool.map(first_weights, ["a", "b", "other"])
    assert a == b != other
    np.testing.assert_equal(
        [torch.get_rng_state().numpy(), torch.cuda.get_rng_state().numpy()],
        [each.numpy() for each in before],
    )


def test_an_instance_that_is_on_the_gpu_stays_there(tmp_path):
    network = train(out=tmp_path / "first", network=Linear, **ON_GPU).network
    train(out=tmp_path / "second", network=network, **ON_GPU)
    assert network.move.weight.is_cuda


def test_a_scripts_nccl_group_is_left_to_the_script(tmp_path):
    (tmp_path / "script.py").write_text(WITH_NCCL)
    subprocess.run([*TORCHRUN, tmp_path / "script.py", tmp_path / "run"], check=True, timeout=200)
    assert latest_snapshot(tmp_path / "run").about["provenance"]["ranks"] == 2
