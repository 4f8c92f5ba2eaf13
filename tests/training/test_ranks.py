"""Two real ranks on loopback."""

import os
import signal
import subprocess

import numpy as np
import pytest
import torch
from small_runs import STEPS, TORCHRUN, assert_same_policy, start, train, wait_for_snapshots

from mexitrain_agents.formats.runs import latest_snapshot
from mexitrain_agents.training.errors import TrainingError
from mexitrain_agents.training.ranks import Ranks, pick_device

# With one tiny round a batch, a rank often holds no decision at all while the other has some.
UNEVEN = """
import sys
import numpy as np
from mexitrain_agents.training.ranks import join_ranks
from mexitrain_agents.training.saving import snapshot_of
from mexitrain_agents.training.settings import Settings
from mexitrain_agents.training.ppo import Trainer

rules = [{"highest_double": 3, "hand_size": 2, "mexican_train": "none"}, {}]
with join_ranks() as ranks:
    settings = Settings().updated({"rules": rules, "batch_rounds": 1, "minibatch": 16})
    trainer = Trainer(settings, ranks)
    held = []
    for _ in range(30):
        trainer.step()
        held.append(trainer.recorders[0]._columns["counts"].length)
    np.savez(f"{sys.argv[1]}/{ranks.rank}.npz", held=held, **snapshot_of(trainer).tensors)
"""

# Each rank has a folder of its own, as on machines that share no disk.
APART = """
import os, sys, torch
from mexitrain_agents import train

class Mine(torch.nn.Linear):
    def forward(self, obs):
        return super().forward(obs["moves"])[..., 0]

# A group of the script's own, which `train` must neither use nor end.
torch.distributed.init_process_group("gloo")
groups, all_reduce = set(), torch.distributed.all_reduce
torch.distributed.all_reduce = lambda *x, group: groups.add(group) or all_reduce(*x, group=group)
out = sys.argv[2 + int(os.environ["RANK"])]
small = {"batch_rounds": 32, "export": False, "measure_rounds": 0}
train(network=Mine(95, 1), out=out, resume=True, steps=int(sys.argv[1]), **small)
assert len(groups - {None, torch.distributed.group.WORLD}) == len(groups) == 1
groups.clear()
torch.distributed.barrier()
torch.distributed.destroy_process_group()
"""

TWICE = """
import sys
from mexitrain_agents import train

for name in "abc":
    train(out=f"{sys.argv[1]}/{name}", steps=200, batch_rounds=8, measure_rounds=0)
"""

# The command line, noting each rank's process id so that the test can kill one.
NOTING_PIDS = """
import os, pathlib, sys
from mexitrain_agents.cli import main
pathlib.Path(__file__).with_name(f"pid{os.environ['RANK']}").write_text(str(os.getpid()))
sys.exit(main())
"""


@pytest.mark.slow
def test_ranks_with_unequal_decisions_end_with_equal_weights_and_optimisers(tmp_path):
    (tmp_path / "uneven.py").write_text(UNEVEN)
    subprocess.run([*TORCHRUN, tmp_path / "uneven.py", tmp_path], check=True, timeout=200)
    first, second = (dict(np.load(tmp_path / f"{rank}.npz")) for rank in range(2))
    held = np.array([first.pop("held"), second.pop("held")])
    assert ((held.min(0) == 0) & (held.max(0) > 0)).any()
    assert first["policy_optimiser.steps"] > 0
    np.testing.assert_equal(first, second)


@pytest.mark.slow
def test_a_run_resumes_to_the_same_weights_after_a_rank_is_killed(tmp_path):
    (tmp_path / "noting.py").write_text(NOTING_PIDS)
    launcher = [*TORCHRUN, tmp_path / "noting.py"]
    whole, broken = tmp_path / "whole", tmp_path / "broken"

    def finish(process):
        error = process.communicate(timeout=200)[1]
        return process.returncode, error

    flags = STEPS, "--against=self", "--against=past"
    assert finish(start(whole, *flags, launcher=launcher))[0] == 0
    assert latest_snapshot(whole).about["provenance"]["ranks"] == 2

    process = start(broken, *flags, launcher=launcher)
    wait_for_snapshots(broken, process)
    os.kill(int((tmp_path / "pid1").read_text()), signal.SIGKILL)
    status, error = finish(process)
    assert status != 0
    assert "lost contact with another rank" in error

    assert finish(start(broken, "--resume", launcher=launcher))[0] == 0
    assert_same_policy(whole, broken)


@pytest.mark.slow
def test_whichever_rank_has_the_run_leads_and_all_train_the_users_network(tmp_path):
    (tmp_path / "apart.py").write_text(APART)

    def launch(steps, *folders):
        command = [*TORCHRUN, tmp_path / "apart.py", str(steps), *(tmp_path / f for f in folders)]
        subprocess.run(command, check=True, timeout=300)
        return latest_snapshot(tmp_path / "held").about["provenance"]

    first = launch(2000, "held", "empty")
    second = launch(first["steps"] + 1, "empty", "held")
    assert (second["updates"], second["ranks"]) == (first["updates"] + 1, 2)
    assert not (tmp_path / "empty").exists()


@pytest.mark.slow
def test_a_script_trains_one_run_after_another(tmp_path):
    (tmp_path / "twice.py").write_text(TWICE)
    subprocess.run([*TORCHRUN, tmp_path / "twice.py", tmp_path], check=True, timeout=200)
    assert latest_snapshot(tmp_path / "c").about["provenance"]["ranks"] == 2


def test_a_world_size_with_no_other_ranks_is_refused_at_once(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert train(tmp_path / "run", STEPS) == 2
    assert "RANK, MASTER_ADDR, MASTER_PORT must be set too" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "expected"), [("cuda", 1), ("cuda:0", 1), ("cuda:2", 3)])
def test_the_ranks_of_a_machine_get_different_gpus(monkeypatch, name, expected):
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "set_device", lambda index: None)
    assert pick_device(name).index == expected


def test_an_error_between_ranks_keeps_its_cause(monkeypatch):
    def fail(*_, group):
        raise RuntimeError("Duplicate GPU detected")

    monkeypatch.setattr(torch.distributed, "all_reduce", fail)
    with pytest.raises(TrainingError, match="could not exchange data: Duplicate GPU"):
        Ranks(0, 2).total(1)
