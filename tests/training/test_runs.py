"""`mexitrain train` and `export` as users run them, and the faults that a run must survive."""

import errno
import os
import runpy
import shutil
import signal
import sys
import tomllib

import numpy as np
import pytest
from helpers import ROOT
from small_runs import STEPS, assert_same_policy, snapshots, start, train, wait_for_snapshots
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

from mexitrain_agents import load_agent
from mexitrain_agents.cli import main
from mexitrain_agents.formats.policy_file import read_policy
from mexitrain_agents.formats.runs import Snapshot, latest_snapshot
from mexitrain_agents.training import measuring, rollout
from mexitrain_agents.training.folder import RunFolder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "sans arrêt"
    assert train(out, STEPS) == 0
    return out


def test_a_run_leaves_a_policy_its_settings_logs_and_a_few_snapshots(unbroken):
    about = load_agent(unbroken / "policy.safetensors").about
    assert (about["version"], about["features"]) == (1, "v1")
    assert about["rules"][0]["highest_double"] == 9
    assert 30_000 <= about["provenance"]["steps"] < 32_000
    settings = tomllib.loads((unbroken / "settings.toml").read_text())
    assert (settings["steps"], settings["minibatch"]) == (30_000, 512)
    assert len(snapshots(unbroken)) == 3
    log = EventAccumulator(str(unbroken)).Reload()
    for tag in "approx_kl", "clipfrac", "explained_variance", "entropy":
        assert len(log.Scalars(f"losses/{tag}")) == about["provenance"]["updates"]
    assert log.Scalars("eval/margin")[-1].step == about["provenance"]["steps"]


@pytest.mark.slow
def test_saved_settings_repeat_the_run_and_another_seed_does_not(unbroken, tmp_path):
    config = f"--config={unbroken / 'settings.toml'}"
    assert main(["train", config, f"--out={tmp_path / 'same'}"]) == 0
    assert_same_policy(unbroken, tmp_path / "same")
    assert main(["train", config, "--seed=1", f"--out={tmp_path / 'other'}"]) == 0
    with pytest.raises(AssertionError):
        assert_same_policy(unbroken, tmp_path / "other")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "already holds a run"),
        (["--resume", "--seed=5"], "seed differs"),
        (["--resume", "--steps=500"], "the length is a total"),
    ],
)
def test_a_run_is_never_overwritten(unbroken, capsys, flags, message):
    before = contents(unbroken)
    assert train(unbroken, STEPS, *flags) == 2
    assert message in capsys.readouterr().err
    assert contents(unbroken) == before


def test_a_policy_whose_snapshots_are_gone_is_not_trained_over(unbroken, tmp_path, capsys):
    run = shutil.copytree(unbroken, tmp_path / "run", ignore=shutil.ignore_patterns("snapshots"))
    assert train(run, "--resume") == 2
    assert "--start-from" in capsys.readouterr().err
    assert_same_policy(unbroken, run)


def test_editing_the_saved_settings_does_not_change_a_run(unbroken, tmp_path, capsys):
    settings = shutil.copytree(unbroken, tmp_path / "run") / "settings.toml"
    settings.write_text(settings.read_text().replace("seed = 0", "seed = 5"))
    assert train(settings.parent, "--resume") == 2
    assert "seed differs" in capsys.readouterr().err


def test_the_command_that_began_a_run_resumes_it(tmp_path):
    flags = "--config=easy", "--start-from=champion", "--steps=100"
    assert train(tmp_path, *flags) == 0
    assert train(tmp_path, *flags, "--resume") == 0


@pytest.mark.parametrize(
    ("flag", "text", "hand_size"),
    [
        ("--rules", "hand_size = 15", 15),
        ("--rules", "double_blank = 25", 12),
        ("--config", "rules = { hand_size = 7 }", 7),
        ("--config", "rules = { highest_double = 8, hand_size = 5 }", 5),
        ("--config", "rules = 'strict'", 12),
    ],
)
def test_players_keeps_a_chosen_hand_size(tmp_path, flag, text, hand_size):
    (tmp_path / "typed.toml").write_text(text)
    flags = [f"{flag}={tmp_path / 'typed.toml'}", "--players=6", "--steps=1"]
    assert main(["train", f"--out={tmp_path}", "--set=batch_rounds=4", *flags]) == 0
    (rules,) = load_agent(tmp_path / "policy.safetensors").about["rules"]
    assert (rules["num_players"], rules["hand_size"]) == (6, hand_size)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set=lerning_rate=1"], "did you mean 'learning_rate'"),
        (["--set=clip"], "NAME=VALUE"),
        (["--set=gae_lambda=2"], "gae_lambda must be a number from 0 to 1, not 2"),
        (["--set=batch_rounds=100000000"], "from 1 to 65536"),
        (["--minutes=1", "--steps=5"], "exactly one of minutes and steps"),
        (["--minutes=nan"], "minutes must be a number"),
        (["--players=13"], "num_players must be a whole number from 2 to 12, not 13"),
        (["--config=champon"], "did you mean 'champion'"),
        (["--device=tpu"], "unknown device 'tpu'"),
        (["--device=cuda:99"], "not available"),
        (["--against=planer"], "did you mean 'planner'"),
        (["--start-from=greedy"], "start_from must be a policy"),
        (["--start-from=."], "a folder with no policy and no snapshots"),
        ([f"--out={'x' * 300}"], "as a folder"),
        (["--resume"], "holds no run to resume"),
        (["--minuts=1"], "--minutes"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(tmp_path, capsys, flags, message):
    assert main(["train", f"--out={tmp_path / 'run'}", *flags]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGUSR1, signal.SIGINT])
def test_a_stopped_run_resumes_to_the_same_weights(unbroken, tmp_path, fate):
    # Unless it is killed outright, the only snapshot is the one that the signal asks for.
    killed = fate == signal.SIGKILL
    with start(tmp_path, STEPS, f"--set=snapshot_seconds={0 if killed else 1000}") as process:
        if killed:
            wait_for_snapshots(tmp_path, process)
        else:
            next(line for line in process.stderr if "steps" in line)
        process.send_signal(fate)
        assert process.wait() == (-fate if killed else 128 + fate)
    assert snapshots(tmp_path)
    assert not (tmp_path / "policy.safetensors").exists()
    assert main(["train", f"--out={tmp_path}", "--resume"]) == 0
    assert_same_policy(unbroken, tmp_path)


def test_a_damaged_snapshot_falls_back_to_the_one_before(unbroken, tmp_path, capsys):
    assert train(tmp_path, STEPS, "--set=keep_snapshots=4") == 0
    *_, mislabelled, flipped, cut = snapshots(tmp_path)
    cut.write_bytes(cut.read_bytes()[:1000])
    flipped.write_bytes(flipped.read_bytes()[:-4] + b"oops")
    mislabelled.write_bytes(mislabelled.read_bytes().replace(b'version\\": 1', b'version\\": 3'))
    (tmp_path / "policy.safetensors").unlink()
    assert train(tmp_path, "--resume") == 0
    assert capsys.readouterr().err.count("using the snapshot before it") == 3
    assert_same_policy(unbroken, tmp_path)


def test_a_full_disk_stops_the_run_and_keeps_the_last_snapshot(
    unbroken, tmp_path, capsys, monkeypatch
):
    def fill_up(descriptor):
        if len(snapshots(tmp_path)) == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        assert train(tmp_path, STEPS) == 1
    assert "No space left on device" in capsys.readouterr().err
    assert len(list((tmp_path / "snapshots").iterdir())) == 2
    assert train(tmp_path, "--resume") == 0
    assert_same_policy(unbroken, tmp_path)


def test_a_loss_that_is_not_finite_stops_the_run_and_is_never_saved(tmp_path, capsys):
    assert train(tmp_path, STEPS, "--set=learning_rate=1e20", "--set=critic_warmup=0.1") == 1
    assert "not finite" in capsys.readouterr().err
    assert not (tmp_path / "policy.safetensors").exists()
    assert all(np.isfinite(t).all() for t in latest_snapshot(tmp_path).tensors.values())
    assert train(tmp_path, "--resume", "--steps=5000", "--set=learning_rate=1e-3") == 0


def test_two_runs_cannot_share_a_folder(tmp_path, capsys):
    with RunFolder(tmp_path).locked():
        assert train(tmp_path, STEPS, "--resume") == 2
    assert "another run is using" in capsys.readouterr().err


def test_a_snapshot_keeps_its_opponents(unbroken, tmp_path):
    opponent = tmp_path / "opponent.safetensors"
    opponent.write_bytes((unbroken / "policy.safetensors").read_bytes())
    for name in "whole", "resumed":
        flags = "--steps=2000", f"--against={opponent}", "--against=greedy"
        assert train(tmp_path / name, *flags) == 0
    opponent.unlink()
    snapshots(tmp_path / "resumed")[-1].unlink()
    (tmp_path / "resumed" / "policy.safetensors").unlink()
    assert train(tmp_path / "resumed", "--resume") == 0
    assert_same_policy(tmp_path / "whole", tmp_path / "resumed")


def test_export_makes_a_policy_from_any_snapshot(unbroken, tmp_path, capsys):
    out = tmp_path / "policy.safetensors"
    oldest = snapshots(unbroken)[0]
    assert main(["export", str(oldest), f"--out={out}"]) == 0
    np.testing.assert_equal(read_policy(out).weights, Snapshot.read(oldest).part("policy"))
    assert main(["export", str(unbroken), f"--out={out}"]) == 2
    assert "exists already" in capsys.readouterr().err
    assert main(["export", str(unbroken), f"--out={out}", "--overwrite"]) == 0
    assert_same_policy(unbroken, tmp_path)


def test_the_learning_curve_example_plots_a_run(unbroken, tmp_path, capsys):
    example = runpy.run_path(str(ROOT / "examples" / "learning_curve.py"))
    example["plot"](str(unbroken), str(tmp_path / "curve.png"))
    last = EventAccumulator(str(unbroken)).Reload().Scalars("eval/margin")[-1].value
    assert f"ending at {last:+.1f}" in capsys.readouterr().out
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_the_work_is_saved_before_the_last_measurement(tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(measuring.Gauge, "measure", interrupt)
    assert train(tmp_path, "--steps=500", "--set=snapshot_seconds=1000") == 130
    assert load_agent(tmp_path / "policy.safetensors").about["provenance"]["steps"] >= 500


def test_a_slow_measurement_makes_do_with_fewer_rounds(tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "_MOST_SECONDS", 0)
    assert (
        train(tmp_path, "--steps=1", "--set=measure_rounds=1e7", "--set=measure_against=easy") == 0
    )
    assert EventAccumulator(str(tmp_path)).Reload().Scalars("eval/margin_ci")[0].value > 1


@pytest.mark.slow
def test_a_closed_pipe_loses_nothing(tmp_path):
    with start(tmp_path, "--steps=5000") as process:
        process.stderr.close()
    assert process.returncode == 0
    assert (tmp_path / "policy.safetensors").exists()


def test_a_log_that_cannot_be_written_does_not_stop_the_run(tmp_path, capsys):
    (tmp_path / "metrics.csv").mkdir()
    assert train(tmp_path, "--steps=2000") == 0
    assert capsys.readouterr().err.count("training goes on") == 1


def test_a_resumed_run_removes_what_the_killed_one_logged_later(unbroken, tmp_path):
    run = shutil.copytree(unbroken, tmp_path / "run")
    first, *later = snapshots(run)
    for path in *later, run / "policy.safetensors":
        path.unlink()
    steps = Snapshot.read(first).about["provenance"]["steps"]
    assert train(run, "--resume", f"--steps={steps + 1}", "--set=measure_rounds=0") == 0
    events = [
        event for log in sorted(run.glob("events.*")) for event in EventFileLoader(str(log)).Load()
    ]
    tagged = [(value.tag, event.step) for event in events for value in event.summary.value]
    logged = [step for tag, step in tagged if tag == "charts/SPS"]
    assert logged == sorted(set(logged))
    assert logged[-2] == steps
    assert [step for tag, step in tagged if tag == "settings"] == [steps]
    assert len((run / "metrics.csv").read_text().splitlines()) == 1 + len(logged)


def test_a_users_config_in_the_runs_folder_is_never_lost(tmp_path):
    config, text = tmp_path / "settings.toml", "steps = 500  # my own note\n"
    config.write_text(text)
    assert train(tmp_path, f"--config={config}", "--resume") == 0
    assert config.read_text() == text
    assert train(tmp_path, "--resume", "--steps=2000") == 0
    assert (tmp_path / "settings-1.toml").read_text() == text
    assert train(tmp_path, "--resume", "--steps=3000") == 0
    assert not (tmp_path / "settings-2.toml").exists()


def test_a_batch_too_large_for_memory_gets_one_line_and_a_smaller_retry(
    tmp_path, capsys, monkeypatch
):
    extend = rollout._Tape.extend

    def limited(tape, count):
        return extend(tape, count if tape.length < 10_000 else 2**50)

    monkeypatch.setattr(rollout._Tape, "extend", limited)
    assert train(tmp_path, "--steps=500", "--set=batch_rounds=2048") == 1
    assert "out of memory" in capsys.readouterr().err
    assert train(tmp_path, "--steps=500") == 0


def test_without_torch_the_command_says_what_to_install(tmp_path):
    program = "import sys; sys.modules['torch'] = None; from mexitrain_agents.cli import main;"
    with start(tmp_path / "run", launcher=(sys.executable, "-c", program + "exit(main())")) as run:
        (line,) = run.stderr.read().splitlines()
    assert (run.returncode, "pip install torch" in line) == (2, True)
    assert not (tmp_path / "run").exists()
