"""Agents with `act_batch` in the arena."""

import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import mexitrain_env as mt
from mexitrain_agents import BotError, evaluate, load_agent, read_records, tournament
from mexitrain_agents.cli import main
from mexitrain_agents.players.shipped import shipped_policies

SMALL = mt.Rules(num_players=3, highest_double=6, rounds=2)
SOURCE = """
import os
open("pids", "a").write(f"{os.getpid()} ")

class Many:
    def act_batch(self, obs):
        print("thinking")
        return obs["action_mask"].argmax(1)

class One:
    def act(self, view):
        return view.legal_moves[0]
"""


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


class Champion:
    sha256 = "abc"
    widest = 0

    def __init__(self):
        self.policy = load_agent("champion")

    def act_batch(self, obs):
        assert all(isinstance(array, np.ndarray) for array in obs.values())
        assert obs["action_mask"].sum(axis=1).min() > 1
        Champion.widest = max(Champion.widest, len(obs["action_mask"]))
        return self.policy.act_batch(obs)


class FailsInSeatTwo(Champion):
    def act_batch(self, obs):
        if 2 in obs["seat"]:
            raise KeyError(2)
        return super().act_batch(obs)


def test_it_plays_here_in_batches_and_alike_when_recorded():
    bot, expected = Champion(), evaluate("champion", "greedy", SMALL, 60).margins
    result = evaluate(bot, "greedy", SMALL, 60)
    assert np.array_equal(result.margins, expected) and Champion.widest > 50
    assert (result.agent, result.agent_sha256) == ("Champion", "abc")
    recorded = evaluate(Champion, "greedy", SMALL, 5, record="matches")
    assert np.array_equal(recorded.margins, expected[:5])
    assert len(list(read_records("matches"))) == 15


def test_it_is_rated_in_a_tournament():
    ours, theirs = (
        tournament({"A": bot, "B": "greedy"}, SMALL, 10) for bot in (Champion, "champion")
    )
    assert [s.rating for s in ours.standings] == [s.rating for s in theirs.standings]


def test_one_object_is_reset_before_play_and_never_called_twice_at_once():
    class Fragile:
        def __deepcopy__(self, memo):
            return self

        def reset(self, seed):
            self.busy = False

        def act_batch(self, obs):
            assert not self.busy
            self.busy = True
            time.sleep(0.0002)
            self.busy = False
            return obs["action_mask"].argmax(1)

    bot = Fragile()
    assert evaluate(bot, load_agent(bot), SMALL, 40, workers=4).margin == 0


def test_a_fault_is_traced_to_its_position():
    with pytest.raises(BotError, match=r"FailsInSeatTwo failed: KeyError.*deal 0, seat 2"):
        evaluate(FailsInSeatTwo, "greedy", SMALL, 20, fault_folder=".")
    assert next(read_records("mexitrain-fault-1.jsonl")).game.seat == 2


def test_only_the_matches_at_fault_are_forfeited():
    in_batches = evaluate(FailsInSeatTwo, "greedy", SMALL, 12, on_error="forfeit")
    assert in_batches == evaluate(
        FailsInSeatTwo, "greedy", SMALL, 12, on_error="forfeit", record="r"
    )
    assert 0 < in_batches.forfeits <= 12


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda mask: mask.argmin(1), "made an illegal move"),
        (lambda mask: None, "failed: .*act_batch"),
        (lambda mask: [0], "in a batch, but not game by game"),
    ],
)
def test_a_bad_answer_is_a_fault(answer, message):
    class Bad:
        def act_batch(self, obs):
            return answer(obs["action_mask"])

    with pytest.raises(BotError, match=message):
        evaluate(Bad, "greedy", SMALL, 20)


@pytest.mark.slow
def test_a_file_runs_here_only_if_its_class_has_act_batch(capsys):
    Path("bots.py").write_text(SOURCE)
    alone = evaluate("bots.py:One", "greedy", SMALL, 4, workers=1)
    assert str(os.getpid()) not in Path("pids").read_text().split()
    assert evaluate("bots.py:Many", "greedy", SMALL, 4).margin == alone.margin
    assert str(os.getpid()) in Path("pids").read_text().split()
    capsys.readouterr()
    words = "bots.py:Many --against bots.py:One --rules fast --players 2 --matches 2 --json"
    assert main(["evaluate", *words.split()]) == 0
    assert json.loads(capsys.readouterr().out)["margin"] == 0


def test_load_agent_gives_it_act_too():
    Path("bots.py").write_text(SOURCE)
    bot, view = load_agent("bots.py:Many"), mt.Game(seed=0).view(0)
    assert bot.act(view) == view.legal_moves[0]
    assert evaluate(bot, "greedy", SMALL, 2).agent == "Many"


@pytest.mark.slow
def test_a_policys_subclass_with_its_own_act_is_asked_through_that():
    class Heir(type(load_agent("champion"))):
        def act(self, view):
            return view.legal_moves[0]

    Path("bots.py").write_text(SOURCE)
    heir = Heir(shipped_policies()["champion"])
    assert evaluate(heir, load_agent("bots.py:Many"), SMALL, 4, workers=1).margin == 0
