"""`serve` takes positions, ranks moves, and compiles before it answers."""

import io
import json
import subprocess
import sys

import pytest
from positions import EXAMPLE

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_agents.players.outside import server

POSITION = EXAMPLE | {"legal_moves": ["7-1@M", "pass", "9-4@0"]}


def answers(agent, *requests):
    lines, replies = "\n".join(map(json.dumps, requests)), io.BytesIO()
    server.serve(load_agent(agent), io.BytesIO(lines.encode()), replies)
    return list(map(json.loads, replies.getvalue().splitlines()))


def test_a_policy_ranks_a_position_and_a_view():
    views = mt.View.from_position(POSITION), mt.Game(seed=1).view(0)
    given = {"position": POSITION}, {"view": json.loads(views[1].to_json())}
    for view, seen in zip(views, given, strict=True):
        ranking = load_agent("champion").rank(view)
        assert answers("champion", {"type": "rank"} | seen, {"type": "act"} | seen) == [
            {"moves": [{"move": str(move), "probability": odds} for move, odds in ranking]},
            {"move": str(ranking[0][0])},
        ]


def test_an_agent_without_probabilities_ranks_its_own_move_first():
    (answer,) = answers("greedy", {"type": "rank", "position": POSITION})
    ranking = [tuple(each.values()) for each in answer["moves"]]
    assert ranking == [("9-4@0", 1), ("7-1@M", 0), ("pass", 0)]


def test_costs_in_pips_come_on_request_unless_the_moves_are_not_ours():
    ask = {"type": "rank", "position": EXAMPLE | {"open_doubles": [], "legal_moves": None}}
    foreign = ask | {"position": POSITION}
    plain, priced, unpriced, bad = answers(
        "greedy", ask, ask | {"pips": True}, foreign | {"pips": True}, ask | {"pips": "some"}
    )
    assert [each["move"] for each in priced["moves"]] == [each["move"] for each in plain["moves"]]
    best, other = sorted((each["pips"], each["pips_ci"]) for each in priced["moves"])
    assert best == (0, 0) < other
    assert not any("pips" in each for each in plain["moves"] + unpriced["moves"])
    assert "give open_doubles" in unpriced["why_no_costs"] and "why_no_costs" not in priced
    assert bad["error"].startswith("pips must be")


def test_a_request_needs_one_thing_to_answer():
    neither, both = {"type": "rank"}, {"type": "act", "view": {}, "position": POSITION}
    impossible = {"type": "act", "position": POSITION | {"hand": "9-4 9-4 7-1"}}
    assert [answer["error"] for answer in answers("greedy", neither, both, impossible)] == [
        'a request to rank needs a "view" or a "position", and not both',
        'a request to act needs a "view" or a "position", and not both',
        "the 9-4 is in the hand twice",
    ]


# A function is compiled, or loaded from the cache, at its first call with each signature.
SERVE_AND_COUNT = """
import gc, sys
from numba.core.dispatcher import Dispatcher
from mexitrain_agents import cli
from mexitrain_agents.players.outside import server

def count():
    return sum(len(f.overloads) for f in gc.get_objects() if type(f).__base__ is Dispatcher)

def serve(*arguments, real=server.serve):
    ready = count()
    real(*arguments)
    sys.exit(not 0 < ready == count())

server.serve = serve
cli.main(["serve", sys.argv[1]])
"""


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["planner", "champion", "search"])
def test_nothing_is_left_to_compile_once_it_answers(agent):
    late = EXAMPLE | {"open_doubles": [], "hand_sizes": [3, 2, 2]}
    seen = {"position": late}, {"view": json.loads(mt.Game(seed=1).view(0).to_json())}
    lines = "\n".join(
        json.dumps({"type": kind} | each) for kind in ("act", "rank") for each in seen
    )
    command = [sys.executable, "-c", SERVE_AND_COUNT, agent]
    assert subprocess.check_output(command, input=lines, text=True).count('{"move') >= 4
