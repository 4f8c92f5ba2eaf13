"""The manual's torchrun command on two machines that share a cable and no folder."""

import contextlib
import os
import subprocess
import sys
import time

import pytest
from training.small_runs import SMALL, STEPS, assert_same_policy, snapshots

from mexitrain_agents.formats.policy_file import read_policy

ADDRESSES = {"north": "192.0.2.1", "south": "192.0.2.2"}  # a range that is kept for examples
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=north:29400", "-m", "mexitrain_agents"]
# A machine has its own name and processes, which all die with it.
BOOT = ["unshare", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c"]
BOOT += ['hostname "$0" && mount --bind ../hosts /etc/hosts && exec "$@"']


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


@pytest.fixture
def launch(tmp_path):
    """Starts `train` on both machines, each in a folder of its own, and returns their agents."""
    spaces = {name: f"mexitrain-{os.getpid()}-{name}" for name in ADDRESSES}
    hosts = {"localhost": "127.0.0.1"} | ADDRESSES
    (tmp_path / "hosts").write_text("".join(f"{at} {name}\n" for name, at in hosts.items()))
    with contextlib.ExitStack() as cleanup:
        for name, space in spaces.items():
            (tmp_path / name).mkdir()
            ip(f"netns add {space}")
            cleanup.callback(ip, f"netns delete {space}")
        ip(f"-n {spaces['north']} link add cable type veth peer name cable netns {spaces['south']}")
        for name, space in spaces.items():
            ip(f"-n {space} address add {ADDRESSES[name]}/24 dev cable")
            ip(f"-n {space} link set cable up")
            ip(f"-n {space} link set lo up")

        def start(name, flags):
            command = ["ip", "netns", "exec", spaces[name], *BOOT, name, *TORCHRUN, "train", *flags]
            with open(tmp_path / f"{name}.log", "a") as log:
                agent = subprocess.Popen(command, cwd=tmp_path / name, stderr=log)
            cleanup.callback(agent.wait)
            cleanup.callback(agent.kill)
            return agent

        yield lambda *flags: [start(name, flags) for name in ADDRESSES]
    for name in ADDRESSES:
        print((tmp_path / f"{name}.log").read_text())


def statuses(agents):
    return [agent.wait(900) for agent in agents]


def test_a_run_resumes_to_the_same_weights_after_its_leading_machine_dies(launch, tmp_path):
    north, south = tmp_path / "north", tmp_path / "south"
    assert statuses(launch("--out=whole", STEPS, *SMALL)) == [0, 0]

    leader, follower = launch("--out=broken", STEPS, *SMALL)
    while len(snapshots(north / "broken")) < 2:
        assert leader.poll() is None
        time.sleep(0.005)
    leader.kill()
    assert follower.wait(300) != 0
    assert not (north / "broken" / "policy.safetensors").exists()
    assert not any(south.iterdir())

    # Its disk goes to the other machine, which must then take the lead.
    (north / "broken").rename(south / "broken")
    assert statuses(launch("--out=broken", "--resume")) == [0, 0]
    assert not (north / "broken").exists()
    assert read_policy(south / "broken" / "policy.safetensors").about["provenance"]["ranks"] == 2
    assert_same_policy(north / "whole", south / "broken")
