"""Small training runs, as users start them."""

import subprocess
import sys
import time

import numpy as np
from torch import nn

from mexitrain_agents.cli import main
from mexitrain_agents.formats.policy_file import read_policy

SMALL = ["--set=batch_rounds=32", "--set=minibatch=512", "--set=threads=1"]
SMALL += ["--set=snapshot_seconds=0", "--rules=fast"]
STEPS = "--steps=30000"
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
QUICK = {"batch_rounds": 64, "minibatch": 512, "rules": "fast", "measure_rounds": 0}
QUICK |= {"export": False, "steps": 1500}


class Linear(nn.Module):
    def __init__(self):
        super().__init__()
        self.move = nn.LazyLinear(1)

    def forward(self, obs):
        assert obs.keys() == {"position", "moves", "action_mask", "seat"}
        assert not obs["moves"][obs["action_mask"] == 0].any()
        return self.move(obs["moves"])[..., 0]


class SeesAll(nn.Module):
    observation = "tiles"

    def __init__(self):
        super().__init__()
        self.value = nn.LazyLinear(1)

    def forward(self, obs):
        return self.value(obs["state"])[:, 0]


def weights(run):
    return {name: tensor.numpy() for name, tensor in run.network.state_dict().items()}


def train(out, *flags):
    return main(["train", f"--out={out}", *SMALL, *flags])


def start(out, *flags, launcher=(sys.executable, "-m", "mexitrain_agents")):
    command = [*launcher, "train", f"--out={out}", *SMALL, *flags]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def snapshots(out):
    return sorted((out / "snapshots").glob("[0-9]*"))


def wait_for_snapshots(out, process):
    while len(snapshots(out)) < 2:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)


def assert_same_policy(first, second):
    ours, theirs = (read_policy(out / "policy.safetensors").weights for out in (first, second))
    np.testing.assert_equal(ours, theirs)
