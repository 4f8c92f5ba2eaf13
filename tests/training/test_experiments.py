"""What an experiment changes: an extra loss, a parent, a league, curves by step, the precision."""

import csv
import hashlib
import re
import shutil
import tomllib

import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import DATA
from small_runs import QUICK, Linear, SeesAll, assert_same_policy, snapshots, weights
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

import mexitrain_env as mt
from mexitrain_agents import load_agent, train
from mexitrain_agents.formats.runs import Snapshot, latest_snapshot
from mexitrain_agents.training import learner, measuring
from mexitrain_agents.training.networks import _padded
from mexitrain_agents.training.ppo import Trainer
from mexitrain_agents.training.settings import Settings

FROZEN = {"learning_rate": 0, "critic_learning_rate": 0, "steps": 1}


def provenance(run):
    return latest_snapshot(run.folder).about["provenance"]


def sheet(run):
    with (run.folder / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


def cut_back(run, to, keep):
    """A copy of the run's folder, as if it had been killed after its first `keep` snapshots."""
    folder = shutil.copytree(run.folder, to, ignore=shutil.ignore_patterns("policy.*"))
    for later in snapshots(folder)[keep:]:
        later.unlink()
    return folder


class Guessing(Linear):
    """Its head learns from noisy targets how many tiles the others hold."""

    def __init__(self):
        super().__init__()
        self.head = nn.LazyLinear(1)

    def extra_loss(self, obs):
        held = obs["state"][:, 4 : 4 + 3 * 55].sum(1) / 20
        noisy = held + torch.randn_like(held) / 100
        return {"held": (self.head(obs["position"])[:, 0] - noisy).square().mean(), "one": 1.0}


def test_an_extra_loss_is_learned_and_logged_and_repeats(tmp_path):
    options = QUICK | {"network": Guessing, "steps": 10_000, "threads": 2, "learning_rate": 0.02}
    run, again = (train(out=tmp_path / name, **options) for name in "ab")
    assert run.metrics[-1]["losses/held"] < run.metrics[0]["losses/held"] / 10
    assert [float(row["losses/one"]) for row in sheet(run)] == [1] * len(run.metrics)
    np.testing.assert_equal(weights(run), weights(again))


@pytest.mark.slow
def test_the_export_leaves_out_what_only_the_extra_loss_uses(tmp_path):
    class Exportable(Guessing):
        def forward(self, obs):
            return self.move(obs["moves"])[..., 0]

    run = train(network=Exportable, out=tmp_path, **QUICK | {"export": True})
    for layer, is_kept in ("move", True), ("head", False):
        assert (weights(run)[f"{layer}.weight"].tobytes() in run.policy.read_bytes()) == is_kept


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda x: x.mean(), "a dict of names and single numbers, not float32"),
        (lambda x: {"each": x}, r"such as means, not 'each': float32 \[5"),
        (lambda x: {"entropy": x.mean()}, "PPO's name"),
        (lambda x: x.state, "it raised"),
    ],
)
def test_a_wrong_extra_loss_is_refused_at_the_start(tmp_path, loss, message):
    network = type("Wrong", (Linear,), {"extra_loss": lambda self, obs: loss(obs["position"])})
    with pytest.raises(mt.InputError, match=message):
        train(network=network, out=tmp_path / "run", **QUICK)
    assert not (tmp_path / "run").exists()


def test_a_callbacks_figures_are_logged_and_outlast_a_resume(tmp_path):
    def add(metrics):
        if metrics.pop("steps") > 2000:
            metrics |= {"mine": torch.tensor(2.5), "note": "7", "row": np.ones(3), "charts/SPS": -1}

    first = train(out=tmp_path, callback=add, **QUICK | {"steps": 3000})
    run = train(out=tmp_path, resume=True, steps=first.metrics[-1]["steps"] + 1)
    mine = [row["mine"] for row in sheet(run)]
    assert (mine[0], mine[-2], mine[-1]) == ("", "2.5", "")
    assert not {"note", "row"} & sheet(run)[0].keys()
    assert min(row["charts/SPS"] for row in run.metrics) > 0
    assert EventAccumulator(str(tmp_path)).Reload().Scalars("mine")[-1].value == 2.5


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    options = {"steps": 9000, "batch_rounds": 32, "critic_width": 16, "measure_rounds": 40}
    options |= {"snapshot_steps": 1500, "measure_steps": 2000}
    return train(out=tmp_path_factory.mktemp("stock"), **QUICK | options)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return train(out=tmp_path_factory.mktemp("own"), network=Linear, critic=SeesAll, **QUICK)


def test_the_hash_of_the_weights_is_the_same_for_a_retraining(stock, tmp_path):
    again = train(config=stock.folder / "settings.toml", out=tmp_path, measure_rounds=0)
    tensors = safetensors.numpy.load_file(again.policy)
    digest = hashlib.sha256(b"".join(k.encode() + tensors[k].tobytes() for k in sorted(tensors)))
    assert again.agent.sha256 != stock.agent.sha256
    for run in stock, again:
        assert run.agent.about["provenance"]["weights_sha256"] == digest.hexdigest()


def test_a_run_goes_on_from_a_run_or_a_snapshot_with_its_critic(stock, own, tmp_path):
    cases = [
        (stock, snapshots(stock.folder)[-1], {"rules": "strict"}),
        (snapshots(stock.folder)[0], snapshots(stock.folder)[0], {}),
        (own.folder, snapshots(own.folder)[-1], {"network": Linear, "critic": SeesAll}),
    ]
    for index, (start, source, options) in enumerate(cases):
        run = train(out=tmp_path / str(index), start_from=start, **QUICK | FROZEN | options, seed=1)
        ours, theirs = latest_snapshot(run.folder), Snapshot.read(source)
        for part in "policy", "critic":
            np.testing.assert_equal(ours.part(part), theirs.part(part))
        made = theirs.about["provenance"]
        assert provenance(run)["first_weights_sha256"] == made["weights_sha256"]
        assert provenance(run)["parent"]["steps"] == made["steps"]
    grandchild = train(out=tmp_path / "3", start_from=tmp_path / "0", **QUICK)
    assert provenance(grandchild)["parent"]["parent"]["name"] == str(stock.folder)
    assert train(out=grandchild.folder, resume=True, steps=5000).agent.about["provenance"]["parent"]


def test_a_critic_keeps_its_weights_in_their_places_under_later_features(stock, tmp_path):
    run = train(out=tmp_path, start_from=stock, features="v2", **QUICK | FROZEN)
    ours, theirs = (latest_snapshot(r.folder).part("critic")["first.weight"] for r in (run, stock))
    old, new = (mt.env(features=version).unwrapped.position_features for version in ("v1", "v2"))
    np.testing.assert_equal(ours[:, len(new) :], theirs[:, len(old) :])
    for column, name in enumerate(new):
        np.testing.assert_equal(ours[:, column], theirs[:, old.index(name)] if name in old else 0)


def test_what_a_parent_lacks_begins_anew_with_a_warning(own, tmp_path, capsys):
    run = train(out=tmp_path, start_from=own, network=Guessing, **QUICK | FROZEN)
    np.testing.assert_equal(weights(run)["move.weight"], weights(own)["move.weight"])
    said = capsys.readouterr().err
    assert "the critic begins anew" in said and "has no head.bias, head.weight" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "has the network 'Linear'; give it by network="),
        ({"network": Linear, "features": "v2"}, r"its move.weight is \[1, 95\], and Linear has"),
    ],
)
def test_a_parent_that_does_not_fit_is_refused(own, tmp_path, options, message):
    with pytest.raises(mt.InputError, match=message):
        train(out=tmp_path / "run", start_from=own, **QUICK | options)
    assert not (tmp_path / "run").exists()


def test_a_replay_from_other_first_weights_is_refused(stock, own, tmp_path):
    tuned = train(out=tmp_path / "tuned", network=own.network, **QUICK)
    assert provenance(tuned)["parent"]["weights_sha256"] == provenance(own)["weights_sha256"]
    config = tuned.folder / "settings.toml"
    for network in Linear, Linear():
        with pytest.raises(mt.InputError, match="began from other weights"):
            train(out=tmp_path / "replay", config=config, network=network)
    replay = train(out=tmp_path / "replay", config=config, network=own.network)
    np.testing.assert_equal(weights(replay), weights(tuned))

    parent = shutil.copytree(stock.folder, tmp_path / "parent")
    config = train(out=tmp_path / "child", start_from=parent, **QUICK).folder / "settings.toml"
    snapshots(parent)[-1].unlink()
    with pytest.raises(mt.InputError, match="began from other weights"):
        train(out=tmp_path / "other", config=config)
    assert train(out=tmp_path / "other", config=config, start_from="easy").policy.exists()


def test_seats_are_drawn_by_weight_and_the_past_is_spread_over_the_run():
    opponents = {"Self": 2, "past": "1", "planner": 1, "greedy": 0}
    trainer = Trainer(Settings().updated({"opponents": opponents, "threads": 1}))
    league, (batch,) = trainer.league, trainer.batches
    for updates in range(101):
        league.remember(updates)
        assert min(updates + 1, 5) <= len(league.past) <= 8
    assert list(league.past) == [0, 16, 32, 48, 64, 80, 96]
    rollout = trainer.play(batch, trainer.recorders[0], np.random.default_rng(0))
    shares = np.bincount(batch.seating[:, 1:].ravel() + 1) / batch.seating[:, 1:].size
    assert shares == pytest.approx([1 / 2, 1 / 4, *[1 / 28] * 7], abs=0.02)
    assert set(rollout.players) <= set(np.flatnonzero(batch.seating == -1))
    assert set(rollout.players % 4) == {0, 1, 2, 3}


def test_every_bot_that_a_run_made_is_closed_when_it_ends(tmp_path):
    open_bots = set()

    class Closing:
        def act(self, view):
            open_bots.add(self)
            return view.legal_moves[0]

        def close(self):
            open_bots.discard(self)

    def fail(metrics):
        raise ValueError(len(open_bots))

    with pytest.raises(ValueError, match=r"^[1-6]$"):
        train(out=tmp_path, opponents=Closing, callback=fail, **QUICK | {"batch_rounds": 2})
    assert not open_bots


def test_a_run_is_an_opponent_with_a_weight(stock, tmp_path):
    run = train(out=tmp_path, opponents={"self": 2, stock: 1}, **QUICK)
    opponents = latest_snapshot(run.folder).about["settings"]["opponents"]
    assert opponents == {"self": 2, str(stock.folder): 1}


@pytest.mark.parametrize("network", [None, Linear])
def test_a_league_resumes_exactly(tmp_path, network):
    options = QUICK | {"batch_rounds": 8, "snapshot_steps": 1, "network": network}
    whole = train(out=tmp_path / "whole", opponents={"self": 2, "past": 2, "easy": 1}, **options)
    broken = cut_back(whole, tmp_path / "broken", keep=10)
    saved = latest_snapshot(broken)
    assert saved.about["past"] == [0, 2, 4, 6, 8] and len(whole.metrics) > 11
    np.testing.assert_equal(saved.part("past4"), Snapshot.read(snapshots(broken)[3]).part("policy"))
    resumed = train(out=broken, resume=True, network=network)
    np.testing.assert_equal(weights(resumed), weights(whole))


@pytest.mark.parametrize(
    ("opponents", "message"),
    [
        ({"self": -1}, "the weight of the opponent 'self' must be a number from 0"),
        ({"self": 0}, "a weight above 0"),
        (["greedy"] * 200, "up to 119"),
    ],
)
def test_bad_opponents_are_refused(tmp_path, opponents, message):
    with pytest.raises(mt.InputError, match=message):
        train(out=tmp_path, opponents=opponents)


def first_after_each(multiple, run):
    steps = [row["steps"] for row in run.metrics]
    firsts = {next(s for s in steps if s >= goal) for goal in range(multiple, steps[-1], multiple)}
    return sorted({*firsts, steps[-1]})


def curve(run):
    return {
        row["steps"]: round(row["eval/margin"], 3) for row in run.metrics if "eval/margin" in row
    }


def test_snapshots_and_measurements_follow_the_steps_and_not_the_clock(
    stock, tmp_path, monkeypatch
):
    saved = [Snapshot.read(path).about["provenance"]["steps"] for path in snapshots(stock.folder)]
    assert saved == first_after_each(1500, stock) and len(saved) > 3
    assert list(curve(stock)) == first_after_each(2000, stock)
    monkeypatch.setattr(measuring, "_MOST_SECONDS", 0)
    resumed = train(out=cut_back(stock, tmp_path / "run", keep=2), resume=True, keep_snapshots=2)
    assert curve(resumed) == curve(stock)
    assert len(snapshots(resumed.folder)) == 2 + 2  # the earlier setting kept its own
    assert_same_policy(stock.folder, resumed.folder)


def test_the_best_snapshot_measured_is_kept_through_a_resume(stock, tmp_path, monkeypatch):
    monkeypatch.setattr(measuring.Gauge, "measure", lambda *_: {"eval/margin": -99.0})
    folder = shutil.copytree(stock.folder, tmp_path / "run")
    assert train(out=folder, resume=True, steps=11_000).metrics[-1]["eval/margin"] == -99
    steps, margin = max(curve(stock).items(), key=lambda point: point[1])
    best = load_agent(folder / "best.safetensors").about["provenance"]
    assert (best["steps"], round(best["measured"]["margin"], 3)) == (steps, margin)


def test_a_short_run_shows_its_steps(tmp_path, capsys):
    run = train(out=tmp_path, **QUICK)
    assert f"{run.metrics[-1]['steps']:,} steps" in capsys.readouterr().err


def test_bfloat16_finds_nearly_the_gradients_of_float32_from_few_shapes():
    pair = [Trainer(Settings(batch_rounds=8, precision=each)) for each in ("float32", "bfloat16")]
    rollout = pair[0].play(pair[0].batches[0], pair[0].recorders[0], np.random.default_rng(0))
    found = []
    for each in (trainer.learner for trainer in pair):
        logits, values = each.forward(each.decisions(rollout))
        gradients = each.gradients(logits.exp().mean() + values.square().mean())
        found.append(torch.cat([gradient.ravel() for gradient in gradients]))
    assert found[1].dtype == torch.float32
    assert 0 < (found[0] - found[1]).norm() < 0.05 * found[0].norm()
    lengths = {n: len(_padded(torch.ones(n), torch.bfloat16)) for n in range(1, 8192, 7)}
    assert len(set(lengths.values())) == 40
    assert all(n <= padded < max(n + 64, 1.13 * n) for n, padded in lengths.items())


@pytest.mark.parametrize(("is_native", "chosen"), [(True, "bfloat16"), (False, "float32")])
def test_the_precision_is_chosen_anew_on_each_processor(tmp_path, monkeypatch, is_native, chosen):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(learner, "get_host_cpu_features", lambda: {"avx512bf16": not is_native})
    first = train(out=tmp_path / "new", **QUICK | {"batch_rounds": 4, "steps": 1})
    assert provenance(first)["precision"] != chosen
    monkeypatch.setattr(learner, "get_host_cpu_features", lambda: {"avx512bf16": is_native})
    old = shutil.copytree(DATA / "run-v1", tmp_path / "old")
    for folder, setting, used in (old, "float32", "float32"), (first.folder, "auto", chosen):
        steps = latest_snapshot(folder).about["provenance"]["steps"]
        run = train(out=folder, resume=True, steps=steps + 1)
        (written,) = folder.glob("settings*.toml")
        assert tomllib.loads(written.read_text())["precision"] == setting
        assert provenance(run)["precision"] == used


@pytest.mark.slow
def test_the_example_that_predicts_hands_runs(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example("predict_hands").main(100_000, 40)
    saved = dict(re.findall(r"(.*) saves (\S+)", capsys.readouterr().out))
    assert float(saved["the head"]) > 0 and float(saved["Search.beliefs"]) > 0


@pytest.mark.slow
def test_the_example_that_compares_settings_runs(example, tmp_path):
    example("compare_settings").main(4000, 2, tmp_path)
    rows = (tmp_path / "table.md").read_text(encoding="utf-8").splitlines()[2:5]
    plain, league, difference = (np.array(row.split("|")[2:5], float) for row in rows)
    assert difference == pytest.approx(league - plain, abs=0.011)
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")
