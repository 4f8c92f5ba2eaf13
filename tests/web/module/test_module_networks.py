"""Observations in JavaScript, and a user's network there."""

import json
import subprocess

import numpy as np
import pytest
import torch
from helpers import ROOT
from torch import nn

import mexitrain_env as mt
from mexitrain_agents import evaluate, export, load_agent

TABLES = [mt.Rules(), mt.Rules(2, 6), mt.Rules.preset("chickenfoot"), mt.Rules(12, 18)]
# Its game allows a draw although a tile fits.
POSITION = {"seat": 0, "engine": 12, "hand": ["12-5", "12-3", "5-4"], "hand_sizes": [3, 4, 4, 4]}
POSITION |= {"legal_moves": ["draw", "12-5@0", "12-3@0", "12-5@M", "12-3@M"]}


class Mine(nn.Module):
    observation = ("moves", "tiles", "history")

    def __init__(self):
        super().__init__()
        self.move = nn.LazyLinear(8)
        self.number = nn.Embedding(19, 8)

    def forward(self, obs):
        lately = self.number(obs["history"][:, :4, 3].long()).mean(1, keepdim=True)
        end = self.number(obs["legal_moves"][..., 3].long())
        sizes = obs["trains"][..., 0].float().mean(1)[:, None, None] + obs["seat"][:, None, None]
        return (self.move(obs["moves"]) * (end + lately) * sizes).sum(2) / 10


def views_at(rules, count=12):
    game, planner, views = mt.Game(rules, seed=1), load_agent("planner"), []
    while game.round < 2:
        views.append(game.view(game.seat))
        game.play(planner.act(views[-1]))
    return views[:: len(views) // count]


def run(node, folder, code, given):
    """What `code` prints, with `given` as a variable."""
    script = f"const given = JSON.parse((await import('node:fs')).readFileSync(0));\n{code}"
    command = [node, "--input-type=module", "--eval", script]
    return json.loads(
        subprocess.check_output(command, input=json.dumps(given).encode(), cwd=folder)
    )


@pytest.mark.parametrize(
    ("observation", "features"), [("flat", "v1"), (Mine.observation, "v1"), ("moves", "v2")]
)
def test_the_observation_is_pythons(node, folder, observation, features):
    views = [view for rules in TABLES for view in views_at(rules)]
    code = """
        const { loadObserver } = await import("./observation.js");
        const observe = await loadObserver(given.options);
        const plain = (_, each) => (ArrayBuffer.isView(each) ? Array.from(each, Number) : each);
        console.log(JSON.stringify(given.views.map(observe), plain));"""
    options = {"observation": observation, "features": features}
    answers = run(node, folder, code, {"options": options, "views": [v.to_json() for v in views]})
    for view, answer in zip(views, answers, strict=True):
        expected = mt.observe(view, observation, features) | {"seat": np.array(view.seat, np.int64)}
        assert answer["arrays"].keys() == expected.keys()
        for name, tensor in answer["arrays"].items():
            found = np.array(tensor["data"], tensor["type"]).reshape(tensor["dims"])
            np.testing.assert_array_equal(found, expected[name][None], strict=True)
        assert answer["moves"] == list(map(str, view.legal_moves))
        assert answer["actions"] == [mt.encode(view, m, observation) for m in view.legal_moves]


@pytest.mark.slow
@pytest.mark.parametrize("network", [Mine, "graph"])
def test_a_network_picks_pythons_moves(node, tmp_path, network):
    packages = ROOT / "tools/js/node_modules"
    if not (packages / "onnxruntime-web").exists():
        pytest.skip("`make lint-js` installs the JavaScript tools")
    torch.manual_seed(0)
    agent = load_agent(network if network == "graph" else network())
    folder = export(agent, tmp_path / "opponent", "js")
    refusals = """
        const { loadNetwork } = await import("./network.js");
        const { loadOpponent } = await import("./index.js");
        const fault = (load) => load().catch((error) => error.message);
        console.log(JSON.stringify([await fault(loadNetwork), await fault(loadOpponent)]));"""
    no_runtime, no_stock_policy = run(node, folder, refusals, None)
    assert "npm install onnxruntime-web" in no_runtime and "loadNetwork" in no_stock_policy

    (tmp_path / "node_modules").symlink_to(packages)
    views = [view for rules in TABLES for view in views_at(rules, 30)]
    code = """
        const network = await (await import("./network.js")).loadNetwork();
        const answers = [];
        for (const seen of given) answers.push([await network.act(seen), await network.rank(seen)]);
        console.log(JSON.stringify(answers));"""
    answers = run(node, folder, code, [*(view.to_json() for view in views), POSITION])
    for view, (move, ranked) in zip(
        [*views, mt.View.from_position(POSITION)], answers, strict=True
    ):
        assert move == str(agent.act(view))
        expected = {str(each): odds for each, odds in agent.rank(view)}
        assert {r["move"]: r["probability"] for r in ranked} == pytest.approx(expected, abs=1e-4)

    table = {"against": "greedy", "rules": mt.Rules(2, 9, rounds=2), "matches": 1}
    program = f"cmd:'{node}' '{folder / 'bot.js'}'"
    assert evaluate(program, **table, time_limit=60).margin == evaluate(agent, **table).margin
