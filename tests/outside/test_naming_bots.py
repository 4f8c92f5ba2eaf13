"""A plain function is a bot, and a bot's name may have arguments."""

import copy
import functools
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import data_equivalence

import mexitrain_env as mt
from mexitrain_agents import evaluate, load_agent, play_out

DUEL = mt.Rules(num_players=2, highest_double=6, rounds=1)
VIEW = mt.Game(mt.Rules(num_players=2, hand_size=45), seed=0).view(0)
BOTS = """
class Bot:
    def __init__(self, pick=0, note=None):
        self.pick, self.note = pick, note
    def act(self, view):
        return view.legal_moves[self.pick]

def choose(view, pick=0):
    return view.legal_moves[pick]

def make(pick=0):
    return Bot(pick)
"""


@pytest.fixture(autouse=True)
def among_the_bots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("named.py").write_text(BOTS)


def last(view, pick=-1):
    return view.legal_moves[pick]


@pytest.mark.parametrize("place", ["named.py", "named"])
@pytest.mark.parametrize("name", ["Bot", "choose", "make"])
def test_literal_arguments_are_passed(place, name):
    assert len(VIEW.legal_moves) > 1
    for call, pick in ("", 0), ("()", 0), ("(pick=-1)", -1), (" ( -1 ) ", -1):
        assert load_agent(f"{place}:{name}{call}").act(VIEW) == VIEW.legal_moves[pick]


def test_an_argument_may_hold_any_text():
    assert load_agent("named.py:Bot(note={'a.py:B(': [1.5, None]})").note == {
        "a.py:B(": [1.5, None]
    }


@pytest.mark.parametrize(
    "call",
    ["(open('ran', 'w'))", "(pick=x)", "(pick=1", "(**{})", "(1)(2)", "(1); 2", "(pick=1, pick=2)"],
)
def test_anything_else_is_refused_and_never_run(call):
    with pytest.raises(mt.InputError, match="cannot read the arguments"):
        load_agent(f"named.py:Bot{call}")
    assert not Path("ran").exists()


def test_a_wrong_argument_is_named():
    with pytest.raises(mt.InputError, match=r"cannot make Bot.*'depth'"):
        load_agent("named.py:Bot(depth=2)")


@pytest.mark.parametrize("bot", [last, functools.partial(last, pick=-1), "named.py:choose(-1)"])
def test_a_function_plays_as_a_class_does(bot):
    games = [mt.Game(DUEL, seed) for seed in range(5)]
    assert (play_out(games, bot) == play_out(games, "named.py:Bot(-1)")).all()
    envs = [gym.make("MexicanTrain-v0", opponents=each) for each in (bot, "named.py:Bot(-1)")]
    assert data_equivalence(*(env.reset(seed=1)[0] for env in envs))


@pytest.mark.slow
def test_a_function_is_measured_as_a_class_is():
    ours, theirs = (evaluate(bot, "greedy", DUEL, 4) for bot in (last, "named.py:Bot(pick=-1)"))
    assert ours.agent == "last" and (ours.margins == theirs.margins).all()


def test_no_two_seats_share_what_a_function_remembers():
    hands = []

    def remembering(view, seen=[]):  # noqa: B006
        hands.append(view.hand)
        seen.append(view.hand)
        return view.legal_moves[len(hands) + len(seen) - 2]

    bot = load_agent(remembering)
    assert [copy.deepcopy(bot).act(VIEW) for _ in range(2)] == [VIEW.legal_moves[0]] * 2
