"""A run's folder has one truth, and only grows."""

import contextlib
import csv
import errno
import os
import pathlib
import random
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from torch.utils.tensorboard import SummaryWriter

import mexitrain_env as mt
from mexitrain_agents import export, load_agent, load_run, tournament, train
from mexitrain_agents.formats.runs import Snapshot, latest_snapshot, snapshot_paths
from mexitrain_agents.formats.tensor_file import weights_sha256
from mexitrain_agents.players.policy import file_of
from mexitrain_agents.training.folder import RunFolder

TINY = dict.fromkeys(("context_width", "first_width", "second_width", "critic_width"), 4)
TINY |= {"rules": "fast", "batch_rounds": 4, "threads": 1, "optimiser": "adam", "steps": 300}
TINY |= {"measure_rounds": 0, "snapshot_seconds": 0}
MEASURED = TINY | {"measure_rounds": 8, "measure_steps": 150}
STOPS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1")]
POSIX_ONLY = pytest.mark.skipif(os.name != "posix", reason="needs flock and SIGUSR1")


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def weights(source):
    return weights_sha256(file_of(load_agent(source)).weights)


def sheet(folder):
    with (folder / "metrics.csv").open() as file:
        return [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]


def plotted(folder):
    """The steps at which TensorBoard shows our figures."""
    events = (
        e for log in sorted(folder.glob("events.*")) for e in LegacyEventFileLoader(str(log)).Load()
    )
    return [e.step for e in events for value in e.summary.value if value.tag == "charts/SPS"]


def stop_by(number):
    return lambda metrics: signal.raise_signal(number)


def test_the_users_own_files_are_kept(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_scalar("mine", 1.0, 10**6)
    (log,) = files(tmp_path).items()
    (tmp_path / "snapshots").mkdir()
    for name in "metrics.csv", "settings.toml", "snapshots/1.safetensors":
        (tmp_path / name).write_text(f"# my {name}")
    before = files(tmp_path)
    run = train(out=tmp_path, **TINY)
    assert log in files(tmp_path).items()
    assert set(before.values()) <= set(files(tmp_path).values())
    assert sheet(tmp_path) == run.metrics


@pytest.mark.parametrize("lost", ["events.*", "metrics.csv", "[emp]*.*", "*.*"])
def test_every_other_file_comes_back_from_the_snapshot(tmp_path, lost):
    first = train(out=tmp_path, **TINY)
    policy = first.policy.read_bytes()
    for steps in None, 600:
        for path in tmp_path.glob(lost):
            path.unlink()
        run = train(out=tmp_path, resume=True, steps=steps)
        assert run.metrics[: len(first.metrics)] == first.metrics
        assert sheet(tmp_path) == run.metrics
        assert plotted(tmp_path) == [row["steps"] for row in run.metrics]
        assert (run.policy.read_bytes() == policy) == (steps is None)
        assert (tmp_path / "settings.toml").exists()


def test_a_run_means_one_set_of_weights(tmp_path):
    out = tmp_path / "run"
    finished = weights(train(out=out, **TINY))
    with pytest.raises(KeyboardInterrupt):
        train(out=out, resume=True, steps=10**6, callback=stop_by(signal.SIGINT))
    child = train(out=tmp_path / "child", start_from=out, learning_rate=0, **TINY)
    sources = out, export(out, tmp_path / "a.safetensors"), out / "policy.safetensors", child
    (newest,) = {weights(source) for source in (*sources, load_run(out).agent)}
    assert newest == weights(snapshot_paths(out)[-1]) != finished
    train(out=out, resume=True, steps=900)
    assert finished in map(weights, snapshot_paths(out))


def test_the_provenance_tells_only_of_settings_that_trained(tmp_path, capsys):
    first = train(out=tmp_path, **TINY)
    before = files(tmp_path)
    again = train(out=tmp_path, resume=True, learning_rate=0.5)
    assert files(tmp_path) == before
    assert again.settings == first.settings and "has finished" in capsys.readouterr().err
    made = train(out=tmp_path, resume=True, learning_rate=0.01, steps=400).agent.about["provenance"]
    change = {"steps": first.metrics[-1]["steps"], "before": {"steps": 300, "learning_rate": 0.003}}
    assert (made["settings"]["learning_rate"], made["changes"]) == (0.01, [change])


@pytest.mark.parametrize("number", STOPS, ids=lambda number: number.name)
def test_a_signal_saves_the_run_and_then_runs_the_launchers_handler(tmp_path, number):
    saved = []
    earlier = signal.signal(number, handler := lambda *_: saved.append(snapshot_paths(tmp_path)))
    try:
        with pytest.raises(KeyboardInterrupt):
            train(out=tmp_path, callback=stop_by(number), **TINY | {"snapshot_seconds": 999})
        assert signal.getsignal(number) is handler
    finally:
        signal.signal(number, earlier)
    assert saved == [[tmp_path / "snapshots" / "00000001.safetensors"]]


@POSIX_ONLY
def test_a_run_under_nohup_outlives_its_terminal(tmp_path):
    earlier = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert train(out=tmp_path, callback=stop_by(signal.SIGHUP), **TINY).policy.exists()
    finally:
        signal.signal(signal.SIGHUP, earlier)


def test_a_best_policy_alone_is_not_trained_over(tmp_path):
    train(out=tmp_path / "first", **MEASURED)
    (tmp_path / "run").mkdir()
    shutil.copy(tmp_path / "first" / "best.safetensors", tmp_path / "run")
    with pytest.raises(mt.InputError, match="already holds a run"):
        train(out=tmp_path / "run", **MEASURED)


def test_other_settings_delete_neither_kept_snapshots_nor_the_best(tmp_path):
    first = train(out=tmp_path, snapshot_steps=1, **MEASURED)
    before, best = files(tmp_path / "snapshots"), (tmp_path / "best.safetensors").read_bytes()
    changes = {"snapshot_steps": 0, "keep_snapshots": 2, "measure_against": "random"}
    run = train(out=tmp_path, resume=True, steps=700, **changes)
    assert len(before) == len(first.metrics) > 2 and len(run.snapshots) == len(before) + 2
    assert before.items() <= files(tmp_path).items()
    assert (tmp_path / "best-1.safetensors").read_bytes() == best


def test_a_best_policy_for_other_tables_is_kept_and_not_compared(tmp_path):
    train(out=tmp_path, **MEASURED)
    shutil.rmtree(tmp_path / "snapshots")  # as if it had been killed before it saved one
    (tmp_path / "policy.safetensors").unlink()
    best = (tmp_path / "best.safetensors").read_bytes()
    run = train(out=tmp_path, resume=True, players=2)
    assert (tmp_path / "best-1.safetensors").read_bytes() == best
    assert Snapshot.read(tmp_path / "best.safetensors").about["settings"] == run.settings


def test_the_figures_of_an_earlier_run_in_the_folder_are_kept(tmp_path):
    train(out=tmp_path, **TINY).policy.rename(tmp_path / "kept.safetensors")
    shutil.rmtree(tmp_path / "snapshots")
    figures = (tmp_path / "metrics.csv").read_bytes()
    run = train(out=tmp_path, seed=1, **TINY)
    assert (tmp_path / "metrics-1.csv").read_bytes() == figures
    assert sheet(tmp_path) == run.metrics


def test_going_back_to_an_earlier_snapshot_keeps_the_later_figures(tmp_path):
    first = train(out=tmp_path, snapshot_steps=1, **TINY)
    figures = (tmp_path / "metrics.csv").read_bytes()
    first.snapshots[-1].unlink()
    run = train(out=tmp_path, resume=True, learning_rate=0.01)
    assert (tmp_path / "metrics-1.csv").read_bytes() == figures
    assert sheet(tmp_path) == run.metrics


@POSIX_ONLY
def test_a_policy_that_was_moved_away_is_not_written_through_its_link(tmp_path):
    run = train(out=tmp_path / "run", **TINY)
    shipped = run.policy.rename(tmp_path / "shipped.safetensors")
    run.policy.symlink_to(shipped)
    before = shipped.read_bytes()
    train(out=run.folder, resume=True, steps=600)
    assert shipped.read_bytes() == before != run.policy.read_bytes()


def test_stopping_and_resuming_does_not_pile_up_snapshots(tmp_path):
    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            train(
                out=tmp_path, resume=True, callback=stop_by(signal.SIGINT), **TINY | {"steps": 999}
            )
    assert [int(path.stem) for path in snapshot_paths(tmp_path)] == [3, 4, 5]


@POSIX_ONLY
@pytest.mark.parametrize("fault", [None, errno.ENOLCK, errno.ENOSYS])
def test_a_live_run_is_kept_out_and_a_dead_one_is_not_on_any_disk(tmp_path, monkeypatch, fault):
    def refuse(*_):
        raise OSError(fault, os.strerror(fault))

    kind, name = ("SoftFileLock", ".owner") if fault else ("FileLock", ".lock")
    dying = f"import filelock, os; held = filelock.{kind}({name!r}); held.acquire(); os._exit(0)"
    subprocess.run([sys.executable, "-c", dying], cwd=tmp_path, check=True)
    assert (tmp_path / name).exists()
    if fault:
        monkeypatch.setattr("fcntl.flock", refuse)
    with RunFolder(tmp_path).locked(), pytest.raises(mt.InputError, match="another run is using"):
        train(out=tmp_path, **TINY)
    assert train(out=tmp_path, **TINY).policy.exists()


def test_a_snapshot_that_is_open_on_windows_is_deleted_later(tmp_path, monkeypatch):
    unlink, refusals = pathlib.Path.unlink, []

    def held_open(path, **options):
        if path.name == "00000001.safetensors" and len(refusals) < 2:
            refusals.append(path)
            raise PermissionError(errno.EACCES, "used by another process")
        unlink(path, **options)

    monkeypatch.setattr(pathlib.Path, "unlink", held_open)
    assert len(train(out=tmp_path, **TINY | {"steps": 600}).snapshots) == 3
    assert len(refusals) == 2


def test_a_best_policy_that_cannot_take_its_name_is_saved_beside_it(tmp_path, monkeypatch):
    replace = pathlib.Path.replace

    def held_open(path, target):
        if target.name == "best.safetensors":
            raise PermissionError(errno.EACCES, "used by another process")
        return replace(path, target)

    monkeypatch.setattr(pathlib.Path, "replace", held_open)
    run = train(out=tmp_path, **MEASURED)
    saved = [Snapshot.read(path).about["provenance"]["measured"] for path in tmp_path.glob("best*")]
    margins = [row["eval/margin"] for row in run.metrics if "eval/margin" in row]
    assert max(measured["margin"] for measured in saved) == max(margins)


@pytest.mark.parametrize("out", ["s3://bucket/run", pathlib.Path("gs://bucket/run")])
def test_an_address_is_not_taken_for_a_folder(tmp_path, monkeypatch, out):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mt.InputError, match="a folder on this machine"):
        train(out=out, **TINY)
    with pytest.raises(mt.InputError, match="a folder on this machine"):
        export("medium", out, "js")
    with pytest.raises(mt.InputError, match="a folder on this machine"):
        tournament(["greedy", "random"], matches=1, out=out)
    assert not os.listdir()


def test_load_run_gives_what_train_returned_and_changes_nothing(tmp_path):
    run = train(out=tmp_path / "run", **MEASURED)
    before = files(run.folder)
    loaded = load_run(run)
    for field in "folder", "policy", "settings", "metrics", "snapshots":
        assert getattr(loaded, field) == getattr(run, field)
    assert loaded.agent.sha256 == run.agent.sha256
    np.testing.assert_equal(*(each.network.move.weight.tolist() for each in (loaded, run)))
    assert files(run.folder) == before
    assert weights(train(out=tmp_path / "again", **loaded.settings)) == weights(run)
    shutil.rmtree(run.folder / "snapshots")
    assert (load_run(run).metrics, load_run(run).settings) == (run.metrics, run.settings)
    with pytest.raises(mt.InputError, match="holds no run"):
        load_run(tmp_path)


class Killed(BaseException):
    pass


@contextlib.contextmanager
def killed_at(moment, folder):
    """Leave the folder as it was just before that many changes to the disk."""
    frozen, left = folder.with_name("frozen"), [moment]

    def counting(change):
        def counted(*arguments, **options):
            left[0] -= 1
            if left[0] == 0:
                shutil.copytree(folder, frozen)
                raise Killed
            return change(*arguments, **options)

        return counted

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Killed):
        for name in "fsync", "replace", "rename", "unlink":
            patch.setattr(os, name, counting(getattr(os, name)))
        yield
    if frozen.exists():
        shutil.rmtree(folder)
        frozen.rename(folder)


CHANGES = [
    *[{}] * 3,
    {"learning_rate": 0.01},
    {"keep_snapshots": 2},
    {"keep_snapshots": 0, "snapshot_steps": 60},
    {"snapshot_steps": 0, "snapshot_seconds": 0},
    {"snapshot_steps": 0, "snapshot_seconds": 999},
    {"measure_against": "random"},
    {"measure_against": "greedy"},
]


def must_be_kept(snapshot):
    settings, made = snapshot.about["settings"], snapshot.about["provenance"]
    keeps_all = settings["snapshot_steps"] and not settings["keep_snapshots"]
    return keeps_all or made["steps"] >= settings["steps"]


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 10))]
)
def test_no_sequence_of_stops_kills_and_changes_loses_anything(tmp_path, seed):
    rng, folder = random.Random(seed), tmp_path / "run"
    folder.mkdir()
    settings, rows = dict(MEASURED), []
    promised = set()  # the contents of files that must always be found
    records = {}  # the best margin that was ever saved, by its opponent
    for turn in range(12):
        if rng.random() < 0.4:
            theirs = ["events.out.tfevents.1.host", "metrics.csv", "best.safetensors", "notes.txt"]
            if not (path := folder / rng.choice(theirs)).exists() or path.name == "metrics.csv":
                path.write_bytes(text := f"the user's, from turn {turn}".encode())
                promised.add(text)
        elif rng.random() < 0.4:
            for path in folder.glob(rng.choice(["*.mexitrain-run", "metrics.csv", "policy.*"])):
                if path.read_bytes() not in promised:
                    path.unlink()

        settings |= rng.choice(CHANGES) | {"steps": (rows[-1]["steps"] if rows else 0) + 250}
        fate, seen = rng.choice(["finish", "signal", "kill", "kill"]), []
        number, patience = rng.choice(STOPS), rng.randint(1, 3)

        def watch(metrics, fate=fate, seen=seen, number=number, patience=patience):
            seen.append(metrics)
            if fate == "signal" and len(seen) == patience:
                signal.raise_signal(number)

        moment = rng.randint(1, 25) if fate == "kill" else -1
        with killed_at(moment, folder), contextlib.suppress(KeyboardInterrupt):
            train(out=folder, resume=True, callback=watch, **settings)

        contents = files(folder)
        assert promised <= set(contents.values())
        snapshots = [Snapshot.read(path) for path in snapshot_paths(folder)]
        promised |= {contents[each.path] for each in snapshots if must_be_kept(each)}
        found = {}
        for best in (path for path in folder.glob("best*") if contents[path] not in promised):
            measured = Snapshot.read(best).about["provenance"]["measured"]
            against, margin = measured["against"], measured["margin"]
            found[against] = max(found.get(against, -np.inf), margin)
        assert all(found[against] >= margin for against, margin in records.items())
        records = found
        if not snapshots:
            assert fate == "kill" and not rows
            continue

        run = load_run(folder)
        assert run.metrics == (rows + seen)[: max(len(rows), len(run.metrics))]
        newest = weights_sha256(latest_snapshot(folder).part("policy"))
        shipped = export(folder, tmp_path / "out.safetensors", overwrite=True)
        assert weights(folder) == weights(shipped) == weights(run.agent) == newest
        if fate != "kill":
            assert run.metrics == rows + seen == sheet(folder)
            assert plotted(folder) == [row["steps"] for row in run.metrics]
            assert all(weights(policy) == newest for policy in folder.glob("policy.*"))
        rows = run.metrics
