"""The default number of threads, in containers with a CPU quota."""

import os

import pytest

from mexitrain_agents.system import cores

V1 = "cpu,cpuacct/cpu.cfs_{}_us"


@pytest.mark.parametrize(
    ("own", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "400000 100000"}, 1),
        ("4:cpu,cpuacct:/docker/1", {V1.format("quota"): "200", V1.format("period"): "100"}, 2),
        ("4:cpu,cpuacct:/", {V1.format("quota"): "-1", V1.format("period"): "100"}, 64),
    ],
)
def test_a_quota_limits_the_cores(tmp_path, monkeypatch, own, files, expected):
    for name, text in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(cores, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert cores.usable_cores() == expected
