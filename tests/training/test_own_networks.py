"""`train` from Python, with networks of the user's own."""

import contextlib
import csv
import os
import pickle
import runpy
import shutil
import subprocess
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import ROOT
from small_runs import QUICK, Linear, SeesAll, snapshots, weights
from torch import nn

import mexitrain_env as mt
from mexitrain_agents import Policy, Run, evaluate, load_agent, load_run, train
from mexitrain_agents.cli import main
from mexitrain_agents.formats.runs import Snapshot, latest_snapshot
from mexitrain_agents.networks import GraphNetwork

EXPORTED = QUICK | {"export": True}


class Small(nn.Module):
    observation = ("moves", "tiles", "history")

    def __init__(self):
        super().__init__()
        self.move, self.position = nn.LazyLinear(16), nn.LazyLinear(16)
        self.totals, self.number = nn.LazyLinear(16), nn.Embedding(19, 16)
        self.score = nn.Sequential(nn.LayerNorm(16), nn.Dropout(), nn.ReLU(), nn.Linear(16, 1))
        self.unused, self.frozen = nn.Linear(2, 2), nn.Linear(2, 2).requires_grad_(False)

    def forward(self, obs):
        recent = self.number(obs["history"][:, :4, 3].long()).mean(1) / 10
        context = self.position(obs["position"]) + self.totals(obs["match"].float()) + recent
        moves = self.move(obs["moves"]) + self.number(obs["legal_moves"][..., 3].long()) / 10
        return self.score(moves + context[:, None])[..., 0]


class WithValue(Linear):
    def __init__(self):
        super().__init__()
        self.value = nn.LazyLinear(1)

    def forward(self, obs):
        return super().forward(obs), self.value(obs["position"])


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A run in another thread than the main one, as in a notebook's background."""
    runs, seen = [], []
    options = EXPORTED | {
        "out": tmp_path_factory.mktemp("own"),
        "steps": 25_000,
        "measure_rounds": 40,
    }
    thread = threading.Thread(
        target=lambda: runs.append(train(network=Small, callback=seen.append, **options))
    )
    thread.start()
    thread.join()
    assert seen == runs[0].metrics
    return runs[0]


def test_an_own_network_learns_is_evaluated_from_onnx_and_sits_as_an_opponent(exported):
    assert isinstance(exported, Run)
    assert exported.policy.name == "policy.onnx"
    result = evaluate(exported.policy, "greedy", "fast", matches=10)
    assert result.margin - result.margin_ci > 0
    assert result.agent_sha256 == exported.agent.sha256
    assert result.margin == evaluate(exported.agent, "greedy", "fast", matches=10).margin

    env = gym.make_vec("MexicanTrain-v0", 32, opponents=exported.policy, rules="fast")
    observation, total = env.reset(seed=0)[0], 0
    for _ in range(40):
        observation, rewards, *_ = env.step(observation["action_mask"].argmax(1))
        total += rewards.sum()
    assert total < 0


def test_the_export_has_the_trained_logits_and_is_shown_no_match(exported):
    game, agent = mt.Game(mt.Rules.preset("fast", rounds=2), seed=0), exported.agent
    match = [name.startswith("match.") for name in mt.env().position_features]
    while not game.over:
        view = game.view(game.seat)
        seen = {k: torch.tensor(v)[None] for k, v in mt.observe(view, Small.observation).items()}
        assert seen["match"].any()
        seen["position"][0, match] = seen["match"][:] = 0
        expected = exported.network(seen)[0, : len(view.legal_moves)].detach()
        assert agent.logits(view) == pytest.approx(expected.numpy(), abs=1e-4)
        assert agent.act(view) == agent.rank(view)[0][0]
        game.play(agent.act(view))
    assert pickle.loads(pickle.dumps(agent)).about == agent.about
    with pytest.raises(mt.InputError, match="players and the set that it was trained for"):
        agent.act(mt.Game(mt.Rules.preset("fast", num_players=2), seed=0).view(0))


@pytest.mark.slow
def test_a_snapshot_exports_and_plays_with_no_torch_and_no_source(exported, tmp_path):
    out = tmp_path / "again.onnx"
    program = (
        "import sys; sys.modules['torch'] = None; from mexitrain_agents.cli import main;"
        f"assert not main(['export', {str(exported.folder)!r}, '--format=onnx', '--out={out}']);"
        f"assert not main(['evaluate', '{out}', '--rules=fast', '--matches=1'])"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert out.read_bytes() == exported.policy.read_bytes()
    assert os.fsencode(ROOT) not in out.read_bytes()
    assert main(["export", str(exported.folder), f"--out={tmp_path / 'a.safetensors'}"]) == 2


@pytest.mark.slow
def test_a_network_on_features_v2_is_exported_with_them(tmp_path):
    class Exportable(Linear):
        def forward(self, obs):
            return self.move(obs["moves"])[..., 0]

    run = train(network=Exportable, features="v2", out=tmp_path, **EXPORTED)
    game = mt.Game(mt.Rules.preset("fast"), seed=0)
    while len(game.legal_moves()) < 2:
        game.play(game.legal_moves()[0])
    view = game.view(game.seat)
    seen = {k: torch.tensor(v)[None] for k, v in mt.observe(view, "moves", "v2").items()}
    expected = run.network.move(seen["moves"])[0, : len(view.legal_moves), 0].detach()
    assert load_agent(run.policy).logits(view) == pytest.approx(expected.numpy(), abs=1e-4)
    assert evaluate(run.policy, "greedy", "fast", matches=2).margin_ci > 0


@pytest.mark.slow
def test_a_finished_run_is_exported_later_and_never_keeps_a_stale_policy(tmp_path):
    class Exportable(Linear):
        def forward(self, obs):
            return self.move(obs["moves"])[..., 0]

    again = {"network": Exportable, "out": tmp_path, "resume": True}
    assert train(**again, **QUICK).policy is load_run(tmp_path).agent is None
    run = train(**again, export=True)
    assert load_agent(tmp_path).sha256 == run.agent.sha256 and load_run(run).settings["export"]
    assert "export = true" in (tmp_path / "settings.toml").read_text()
    exported = run.policy.read_bytes()
    assert train(**again, export=False, steps=4000).policy is None
    assert (tmp_path / "policy-1.onnx").read_bytes() == exported and not run.policy.exists()


def test_the_metrics_are_returned_and_written_as_csv(exported):
    with (exported.folder / "metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [int(row["steps"]) for row in rows] == [row["steps"] for row in exported.metrics]
    assert float(rows[-1]["eval/margin"]) == pytest.approx(exported.metrics[-1]["eval/margin"])
    assert rows[0]["eval/margin"] == ""


@pytest.mark.parametrize("damage", [lambda data: data[:-200], lambda data: b"PK", lambda data: b""])
def test_a_damaged_onnx_file_is_refused(exported, tmp_path, damage):
    (tmp_path / "bad.onnx").write_bytes(damage(exported.policy.read_bytes()))
    with pytest.raises(mt.InputError, match=r"bad.onnx: .*(cut short|another program)"):
        load_agent(tmp_path / "bad.onnx")


@pytest.mark.parametrize("rules", ["standard", "chickenfoot"])
def test_a_stock_policy_exports_as_onnx_with_both_its_networks(tmp_path, rules):
    assert main(["export", "champion", "--format=onnx", f"--out={tmp_path / 'c.onnx'}"]) == 0
    seen = mt.BatchEnv(64, rules=rules, observation="moves", skip_forced=True).reset(seed=0)[0]
    ours, stock = load_agent(tmp_path / "c.onnx"), load_agent("champion")
    assert ours.act_batch(seen).tolist() == stock.act_batch(seen).tolist()
    view = mt.Game(mt.Rules.preset(rules), seed=0).view(0)
    assert ours.logits(view) == pytest.approx(stock.logits(view), abs=1e-3)
    later = mt.BatchEnv(2, rules=rules, observation="moves", features="v2").reset(seed=0)[0]
    with pytest.raises(mt.InputError, match="it reads features='v1'"):
        ours.act_batch(later)


@pytest.mark.parametrize(
    "options",
    [
        {"network": Small, "threads": 2},
        {"network": WithValue, "optimiser": "adam", "episode": "match", "reward": "win"},
        {"network": Linear(), "critic": SeesAll, "opponents": [load_agent("easy"), "greedy"]},
    ],
    ids=["two threads", "value head", "own critic"],
)
@pytest.mark.slow
def test_a_run_resumes_exactly_once_its_code_is_named_again(tmp_path, options):
    options = options | QUICK | {"steps": 3000, "snapshot_seconds": 0, "keep_snapshots": 99}
    whole = train(out=tmp_path / "whole", **options)
    broken = shutil.copytree(whole.folder, tmp_path / "broken")
    for later in snapshots(broken)[1:]:
        later.unlink()
    with pytest.raises(mt.InputError, match="a file never runs code"):
        train(out=broken, resume=True)
    code = {name: options[name] for name in ("network", "critic") if name in options}
    resumed = train(out=broken, resume=True, **code)
    assert len(snapshots(broken)) > 1
    np.testing.assert_equal(weights(resumed), weights(whole))
    assert [row["steps"] for row in resumed.metrics] == [row["steps"] for row in whole.metrics]


class Pooled(Linear):
    def forward(self, obs):
        return super().forward(obs) * obs["moves"].abs().mean((1, 2))[:, None] * 100


class Flattened(WithValue):
    def forward(self, obs):
        return Linear.forward(self, obs) + self.value(obs["moves"].flatten(1))


@pytest.mark.parametrize(("network", "trim"), [(Linear, True), (Pooled, False), (Flattened, False)])
def test_a_network_that_reads_the_padding_is_always_given_all_of_it(tmp_path, network, trim):
    run = train(network=network, out=tmp_path, learning_rate=0, **QUICK)
    assert run.agent.trim == trim
    assert run.metrics[0]["losses/approx_kl"] < 1e-8


class AnyTable(nn.Module):
    observation = "tiles"
    seats = set()  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.move, self.train_ = nn.Linear(4, 1), nn.Linear(6, 1)

    def forward(self, obs):
        if torch.is_grad_enabled() and len(obs["seat"]) > 16:
            self.seats.add(obs["lacks"].shape[1])
        gain = self.train_(obs["trains"].float()).mean(1)
        return self.move(obs["legal_moves"].float())[..., 0] * gain / 100


def test_a_network_that_reads_any_size_learns_at_tables_of_several(tmp_path):
    rules = [{"preset": "fast", "num_players": seats} for seats in (2, 3)]
    options = {"rules": rules, "batch_rounds": 8, "learning_rate": 0}
    run = train(network=AnyTable, out=tmp_path, **QUICK | options)
    assert AnyTable.seats == {2, 3}
    assert max(row["losses/approx_kl"] for row in run.metrics) < 1e-8


def test_a_compiled_network_trains_under_its_own_names(tmp_path):
    compiled = torch.compile(Linear(), backend="eager")
    first = train(network=compiled, out=tmp_path / "first", **QUICK | {"steps": 1})
    snapshot = latest_snapshot(first.folder)
    assert snapshot.part("policy").keys() == {"move.weight", "move.bias"}
    # As earlier releases saved it.
    tensors = {k.replace(".move", "._orig_mod.move"): t for k, t in snapshot.tensors.items()}
    snapshot.about["settings"]["network"] = "OptimizedModule"
    snapshot.path.write_bytes(Snapshot(tensors, snapshot.about).to_bytes())
    (first.folder / "settings.toml").unlink()
    frozen = {"network": Linear, "learning_rate": 0}
    child = train(out=tmp_path / "child", start_from=first, **QUICK | frozen)
    resumed = train(out=first.folder, resume=True, steps=1500, **frozen)
    np.testing.assert_equal([weights(child), weights(resumed)], [weights(first)] * 2)


@contextlib.contextmanager
def in_float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("options", [{}, {"network": Linear, "precision": "bfloat16"}])
def test_the_callers_torch_settings_do_not_change_a_run(tmp_path, options):
    options = QUICK | {"batch_rounds": 8, "steps": 300} | options
    plain = train(out=tmp_path / "plain", **options)
    for index, state in enumerate([in_float64(), torch.autocast("cpu"), torch.inference_mode()]):
        with state:
            run = train(out=tmp_path / str(index), **options)
        np.testing.assert_equal(weights(run), weights(plain))


def test_the_shipped_graph_network_plays_under_a_default_of_float64():
    view = mt.Game(seed=0).view(0)
    with in_float64():
        logits = load_agent("graph").logits(view)
    np.testing.assert_equal(logits, load_agent("graph").logits(view))


class Casual(Linear):
    def forward(self, obs):
        self.latest = self.move(obs["moves"])
        return self.move(obs["moves"]).squeeze()


def test_a_network_may_squeeze_a_batch_of_one_and_keep_a_result(tmp_path):
    run = train(network=Casual, out=tmp_path, **QUICK)
    view = mt.Game(seed=0).view(0)
    expected = run.network.move(torch.tensor(mt.observe(view, "moves")["moves"])).detach()
    assert run.agent.logits(view) == pytest.approx(expected[: len(view.legal_moves), 0], abs=1e-5)


def test_matches_of_one_round_do_not_count_as_knowing_matches(tmp_path):
    options = QUICK | {"rules": mt.Rules.preset("fast", rounds=1), "episode": "match"}
    agent = train(network=Small, out=tmp_path, **options).agent
    views = [mt.Game(mt.Rules.preset("fast", rounds=n), seed=0).view(0) for n in (1, 5)]
    assert views[0].legal_moves == views[1].legal_moves
    assert agent.logits(views[0]).tolist() == agent.logits(views[1]).tolist()


def returning(output):
    return type("Wrong", (Linear,), {"forward": lambda self, obs: output(self.move(obs["moves"]))})


def through(layer):
    """A network whose position passes through `layer`."""

    class Through(Linear):
        def __init__(self):
            super().__init__()
            self.layer, self.gain = layer, nn.Linear(107, 1)

        def forward(self, obs):
            return super().forward(obs) * self.gain(self.layer(obs["position"]))

    return Through


@pytest.mark.parametrize(
    "network", [through(nn.BatchNorm1d(107)), returning(lambda x: x[..., 0] - x.max())]
)
def test_a_network_whose_odds_ignore_the_batch_is_not_refused(tmp_path, network):
    run = train(network=network, out=tmp_path, learning_rate=0, **QUICK)
    assert run.metrics[0]["losses/approx_kl"] < 1e-8


class OnTrunk(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.trunk = network.move

    def forward(self, obs):
        return self.trunk(obs["moves"][:, 0])


@pytest.mark.parametrize("made", ["neither", "network", "critic"])
def test_a_layer_that_the_critic_shares_stays_one_layer(tmp_path, made):
    network = Linear()
    code = {"network": network, "critic": OnTrunk(network)}
    code = {name: (lambda x=x: x) if name == made else x for name, x in code.items()}
    first = train(out=tmp_path, **code, **QUICK)
    train(out=tmp_path, **code, resume=True, steps=first.metrics[-1]["steps"] + 1)
    snapshot = latest_snapshot(tmp_path)
    policy, critic = snapshot.part("policy"), snapshot.part("critic")
    np.testing.assert_equal(policy["move.weight"], critic["trunk.weight"])
    assert snapshot.part("critic_optimiser").keys() == {"steps"}
    assert made == "network" or nn.parameter.is_lazy(network.move.weight)


class Unexportable(Linear):
    def forward(self, obs):
        return super().forward(obs) * float(obs["position"].numpy().any())


class Attentive(Linear):
    observation = ("moves", "history")

    def forward(self, obs):
        weights = torch.where(obs["history"][..., 0] == 0, -torch.inf, 0).softmax(1)
        return self.move(obs["moves"])[..., 0] * weights[:, :1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": returning(lambda x: x)}, r"\[batch, rows\], here \[5, 45\].*\[5, 45, 1\]"),
        ({"network": returning(lambda x: (x[..., 0], x))}, r"\(logits, values\), not"),
        ({"network": returning(lambda x: x[..., 0].detach())}, "no gradient"),
        ({"network": Attentive}, "not finite at a round's first move"),
        ({"network": returning(lambda x: (x[..., 0] * 0).sqrt())}, "gradient that is not finite"),
        ({"network": nn.Linear(3, 1)}, r"dict of .*moves float32 \[5, 45, 95\].* raised TypeError"),
        ({"network": nn.Linear}, "cannot make"),
        ({"network": dict}, "is a torch.nn.Module"),
        ({"network": type("Flat", (Linear,), {"observation": "flat"})}, "cannot read 'flat'"),
        ({"network": type("Later", (Linear,), {"features": "v2"})}, "but the run has 'v1'"),
        ({"start_chickenfoot": True}, "needs start_from"),
        ({"start_from": "champion", "start_chickenfoot": "flase"}, "start_chickenfoot must be"),
        ({"network": Small, "rules": [{}, {"num_players": 2}]}, "sizes differ"),
        ({"network": WithValue, "critic": SeesAll}, "takes no critic"),
        ({"critic": returning(lambda x: x)}, r"values of shape \[batch\]"),
        ({"network": Linear, "start_from": "easy"}, "has the stock network"),
        ({"network": Unexportable, "export": True}, "cannot be exported as ONNX"),
        ({"network": returning(lambda x: x[..., 0] * x.mean(0).std())}, "the rest of the batch"),
        ({"network": through(nn.BatchNorm1d(107, track_running_stats=False))}, "rest of the batch"),
        ({"network": through(lambda x: x.cumsum(0))}, "the rest of the batch"),
        ({"network": through(nn.functional.dropout)}, "or on chance"),
        ({"lerning_rate": 1}, "did you mean 'learning_rate'"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(mt.InputError, match=message):
        train(out=tmp_path / "run", **QUICK | options)
    assert not (tmp_path / "run").exists()


def test_a_missing_extra_is_found_when_the_run_starts(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(mt.InputError, match="need the package onnxscript"):
        train(network=Linear, out=tmp_path / "run", **EXPORTED)


@pytest.mark.parametrize("setting", ["network", "opponents", "start_from", "measure_against"])
def test_a_config_never_runs_the_code_that_it_names(tmp_path, setting):
    (tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "run.toml").write_text(f'{setting} = "{tmp_path}/code.py:Mine"')
    with pytest.raises(mt.InputError, match=r"never runs code|must be a policy"):
        train(config=tmp_path / "run.toml", out=tmp_path / "run", **QUICK)
    assert not (tmp_path / "ran").exists()


def test_a_config_may_name_a_network_of_ours_but_not_a_users_copy(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    small = {"rules": "fast", "batch_rounds": 2, "steps": 1, "measure_rounds": 0}
    first = train(config="graph", out=tmp_path / "first", **small)
    run = train(out=first.folder, resume=True, steps=first.metrics[-1]["steps"] + 1)
    assert run.policy.name == "policy.safetensors"
    np.testing.assert_equal(weights(load_run(run)), weights(run))
    child = train(out=tmp_path / "child", start_from=run.policy, **small)
    assert type(child.network) is GraphNetwork

    copy = type("GraphNetwork", (GraphNetwork,), {"__module__": "mine"})
    mine = train(network=copy, out=tmp_path / "mine", export=False, **small)
    with pytest.raises(mt.InputError, match="a file never runs code"):
        train(out=mine.folder, resume=True, steps=1000)


def test_the_command_takes_a_network_from_a_file(tmp_path):
    (tmp_path / "my net.py").write_text(
        "import torch\nclass Mine(torch.nn.Linear):\n"
        "    def __init__(self): super().__init__(95, 1)\n"
        "    def forward(self, obs): return super().forward(obs['moves'])[..., 0]\n"
    )
    flags = [f"--set={name}={value}" for name, value in QUICK.items()]
    flags += [f"--out={tmp_path / 'run'}", f"--network={tmp_path / 'my net.py'}:Mine"]
    assert main(["train", *flags]) == 0
    assert latest_snapshot(tmp_path / "run").part("policy")["weight"].shape == (1, 95)


def test_an_agent_with_act_batch_is_a_training_opponent_like_any_other(tmp_path):
    class Wrapped:
        def act_batch(self, observation):
            return easy.act_batch(observation)

    easy, options = load_agent("easy"), QUICK | {"rules": ["fast", "chickenfoot"], "steps": 500}
    runs = [
        train(out=tmp_path / str(i), opponents=[x], **options)
        for i, x in enumerate((Wrapped, "easy"))
    ]
    assert isinstance(runs[0].agent, Policy)
    np.testing.assert_equal(*map(weights, runs))


def test_a_callback_can_end_a_run_and_its_error_loses_nothing(tmp_path):
    options = QUICK | {"steps": 10**9}
    for truth in (bool, np.bool_):
        out = tmp_path / str(truth.__module__)
        run = train(out=out, callback=lambda m, truth=truth: truth(m["steps"] < 1000), **options)
        assert 1000 <= run.agent.about["provenance"]["steps"] < 2000
    with pytest.raises(ZeroDivisionError):
        train(out=tmp_path / "failed", callback=lambda metrics: 1 / 0, **options)
    assert len(snapshots(tmp_path / "failed")) == 1


@pytest.mark.slow
def test_the_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example = ROOT / "examples" / "own_network.py"
    runpy.run_path(str(example))["main"](0.2)
    assert evaluate("runs/run-1/policy.onnx", "greedy", matches=10).verdict == "better"
    assert "has a margin of -" in capsys.readouterr().out
