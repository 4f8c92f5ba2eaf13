"""Torch modules as agents, and policies as torch modules."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch import nn

import mexitrain_env as mt
from mexitrain_agents import (
    Policy,
    Search,
    collect,
    evaluate,
    export,
    judge,
    load_agent,
    load_network,
    play_out,
    tournament,
    train,
)
from mexitrain_agents.players.shipped import shipped_policies


class Heaviest(nn.Module):
    """Plays any table, and keeps a result on itself as it runs."""

    observation = "tiles"

    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(1))
        self.act = nn.ReLU()  # a layer, and no agent's method
        self.dropout = nn.Dropout()

    def forward(self, obs):
        self.kept = [self.weight * obs["legal_moves"][..., 2:].sum(2)]
        seats = obs["trains"][..., 0].sum(1, keepdim=True) + obs["tiles"].sum((1, 2))[:, None]
        return self.dropout(self.act(self.kept[0])) + seats


class HeaviestBot:
    observation = "tiles"

    def act_batch(self, obs):
        return np.where(obs["action_mask"], obs["legal_moves"][..., 2:].sum(2), -1).argmax(1)


class Flat(nn.Linear):
    observation = "flat"

    def __init__(self, **rules):
        space = mt.env(**rules).observation_space("player_0")
        super().__init__(space["observation"].shape[0], space["action_mask"].shape[0])

    def forward(self, obs):
        return super().forward(obs["observation"])


def returning(output, **attributes):
    def forward(self, obs):
        return output(nn.Linear.forward(self, obs["moves"]))

    return type("Odd", (nn.Linear,), {"forward": forward, **attributes})(95, 1)


def choices(rules, count=30):
    """Views with a choice, from a match's later rounds too."""
    game, planner, views = mt.Game(rules, seed=0), load_agent("planner"), []
    while not game.over:
        view = game.view(game.seat)
        views += [view] * (len(view.legal_moves) > 1)
        game.play(planner.act(view))
    return views[:: max(1, len(views) // count)]


def final_scores(opponent):
    env = gym.make_vec("MexicanTrain-v0", 4, opponents=opponent)
    seen, total = env.reset(seed=0)[0], 0
    for _ in range(30):
        seen, rewards, *_ = env.step(seen["action_mask"].argmax(1))
        total += rewards
    return total.tolist()


PLACES = {
    "evaluate": lambda agent: evaluate(agent, "greedy", "fast", matches=2).margins.tolist(),
    "against": lambda agent: evaluate("greedy", agent, "party", matches=1).margin,
    "tournament": lambda agent: (
        tournament({"A": agent, "B": "planner"}, "fast", 2).standings[1].rating
    ),
    "judge": lambda agent: judge(agent, rules=mt.Rules(2, 6, rounds=1), rounds=2).loss,
    "play_out": lambda agent: play_out([mt.Game(seed=n) for n in range(3)], agent).tolist(),
    "collect": lambda agent: collect(agent, 100, agent)["return"].tolist(),
    "opponent": final_scores,
}


@pytest.mark.parametrize("place", PLACES)
def test_a_module_plays_anywhere_as_its_adapter_would(place):
    assert PLACES[place](Heaviest()) == PLACES[place](HeaviestBot())


def test_a_class_and_a_wrapped_module_are_agents_too():
    views = choices(mt.Rules())
    expected = [load_agent(HeaviestBot()).act(view) for view in views]
    for source in Heaviest, Heaviest().double(), nn.DataParallel(Heaviest()):
        agent = pickle.loads(pickle.dumps(load_agent(source)))
        assert [agent.act(view) for view in views] == expected


def test_search_runs_over_a_module():
    search = Search(Heaviest(), budget=200)
    assert all(search.act(view) in view.legal_moves for view in choices(mt.Rules(), 3))


def test_playing_leaves_the_module_alone_and_later_changes_leave_the_agent_alone():
    module, view = Heaviest(), choices(mt.Rules())[0]
    seen = {name: torch.tensor(each)[None] for name, each in mt.observe(view, "tiles").items()}
    module(seen).sum().backward()
    kept, gradient, state = module.kept, module.weight.grad.clone(), torch.get_rng_state()
    agent = load_agent(module)
    before = agent.logits(view).tolist()
    assert module.training and module.dropout.training and module.weight.requires_grad
    assert module.kept is kept and module.weight.grad == gradient
    assert torch.equal(torch.get_rng_state(), state)
    module.weight.data += 1
    assert agent.logits(view).tolist() == before != load_agent(module).logits(view).tolist()
    assert agent.sha256 != load_agent(module).sha256


def test_threads_share_an_agent_whose_module_keeps_results():
    agent, views = load_agent(Heaviest()), choices(mt.Rules()) * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(agent.act, views)) == list(map(agent.act, views))


@pytest.mark.parametrize("knows_matches", [False, True])
def test_a_module_is_shown_the_match_only_if_it_knows_matches(knows_matches):
    rules = mt.Rules(num_players=3, highest_double=9)
    module = Flat(rules=rules)
    module.knows_matches = knows_matches
    agent = load_agent(module)
    for view in choices(rules):
        seen = torch.tensor(mt.observe(view)["observation"])
        assert seen[-1] or seen[-6:-3].any()
        if not knows_matches:
            seen[-1] = seen[-6:-3] = 0  # the rounds left, and the totals
        actions = [mt.encode(view, move) for move in view.legal_moves]
        expected = module({"observation": seen})[actions].tolist()
        assert agent.logits(view) == pytest.approx(expected, abs=1e-5)


def test_a_module_for_the_later_features_is_recognised():
    size = len(mt.env(features="v2").move_features)
    module = type(returning(lambda x: x[..., 0]))(size, 1)
    assert load_agent(module).features == "v2"


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (returning(lambda x: x), r"shape \[batch, rows\], here \[5, 60\].* not float32 \[5, 60, 1"),
        (returning(lambda x: x[..., 0].argmax(1)), r"not int64 \[5\]"),
        (returning(lambda x: x[:, :12, 0]), r"logits of shape \[batch, rows\], here .*, 12\]$"),
        (nn.Linear(3, 1), "must turn a dict of .* raised TypeError"),
        (nn.Linear, "cannot make"),
        (returning(lambda x: x[..., 0], observation="tile"), "did you mean 'tiles'"),
        (returning(lambda x: x[..., 0] * torch.rand_like(x[..., 0])), "or on chance"),
        (returning(lambda x: x[..., 0] * torch.nan), "finite score"),
        (Flat(num_players=2), "cannot play these rules, with 4 players"),
    ],
)
def test_a_module_that_cannot_play_is_refused_in_one_line(module, message):
    def never(*_):
        raise AssertionError("a game was played")

    with pytest.raises(mt.InputError, match=message) as refusal:
        evaluate(module, matches=1, progress=never)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("name", ["medium", "champion-v2"])
def test_a_stock_policy_comes_back_from_torch_unchanged(tmp_path, name):
    module, stock = load_network(name), load_agent(name)
    again = export(module, tmp_path / "again.safetensors")
    assert again.read_bytes() == export(name, tmp_path / "first.safetensors").read_bytes()
    for view in choices(mt.Rules(), 5) + choices(mt.Rules.preset("chickenfoot"), 5):
        seen = mt.observe(view, "moves", stock.features)
        logits = module({key: torch.tensor(each)[None] for key, each in seen.items()})
        found = logits[0, : len(view.legal_moves)].tolist()
        assert found == pytest.approx(stock.logits(view), abs=1e-3)


def test_a_changed_stock_network_plays_as_changed_and_claims_no_old_provenance(tmp_path):
    module, view = load_network("medium"), choices(mt.Rules())[0]
    logits = load_agent("medium").logits(view)
    module.score.weight.data *= -1
    flipped = load_agent(export(module, tmp_path / "flipped.safetensors"))
    assert isinstance(flipped, Policy) and flipped.logits(view) == pytest.approx(-logits)
    assert list(flipped.about["provenance"]) == ["parent"]

    module.score.register_forward_hook(lambda layer, inputs, output: 2 * output)
    assert load_agent(module).logits(view) == pytest.approx(-2 * logits, abs=1e-3)
    with pytest.raises(mt.InputError, match="export it as onnx or js"):
        export(module, tmp_path / "hooked.safetensors")


@pytest.mark.slow
def test_a_run_of_ones_own_network_loads_with_its_class(tmp_path):
    quick = {"batch_rounds": 32, "rules": "fast", "measure_rounds": 0, "export": False}
    run = train(network=Heaviest, steps=500, out=tmp_path, **quick)
    assert load_network(run, network=Heaviest).weight == run.network.weight != 1
    with pytest.raises(mt.InputError, match=r"load_network\(run, network=Heaviest\)"):
        load_network(run)
    with pytest.raises(mt.InputError, match="do not fit Flat"):
        load_network(run, network=Flat)


@pytest.mark.slow
def test_an_exported_module_plays_every_table_that_the_module_does(tmp_path):
    exported, module = load_agent(export(Heaviest(), tmp_path / "a.onnx")), load_agent(Heaviest())
    for rules in mt.Rules(2), mt.Rules(8), mt.Rules.preset("party"), mt.Rules(3, 6):
        for view in choices(rules, 5):
            assert exported.logits(view).tolist() == module.logits(view).tolist()


@pytest.mark.parametrize("place", ["evaluate", "play_out", "opponent"])
def test_graph_plays_without_onnx_and_comes_back_from_torch(tmp_path, monkeypatch, place):
    for package in ("onnx", "onnxruntime", "onnxscript"):
        monkeypatch.setitem(sys.modules, package, None)
    assert "tiles" in load_agent("graph").observation
    again = export(load_network("graph"), tmp_path / "again.safetensors")
    assert load_agent(again).about == load_agent("graph").about
    assert PLACES[place]("graph") == PLACES[place](again)


def test_a_module_plays_on_one_thread_and_leaves_its_callers_threads_alone():
    seen = set()

    class Counting(Heaviest):
        def forward(self, obs):
            seen.add(torch.get_num_threads())
            return super().forward(obs)

    agent, before = load_agent(Counting()), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        seen.clear()
        agent.act(choices(mt.Rules(), 1)[0])
        assert (seen, torch.get_num_threads()) == ({1}, 2)
    finally:
        torch.set_num_threads(before)


def test_a_policy_file_names_no_code_but_ours(tmp_path):
    from mexitrain_agents.formats.policy_file import POLICY_HEADING
    from mexitrain_agents.formats.tensor_file import pack_tensors

    path = tmp_path / "odd.safetensors"
    path.write_bytes(pack_tensors({}, POLICY_HEADING | {"network": "torch.nn:Identity"}))
    with pytest.raises(mt.InputError, match="a file never runs code"):
        load_agent(path)


def test_the_package_and_its_stock_policies_import_no_torch():
    program = (
        "import sys, mexitrain_agents as a;"
        f"a.load_agent({str(shipped_policies()['easy'])!r}); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
