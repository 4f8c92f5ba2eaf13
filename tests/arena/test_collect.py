"""`collect`, against episodes that are replayed from its arrays."""

import subprocess
import sys

import numpy as np
import pytest

import mexitrain_env as mt
from mexitrain_agents import collect, evaluate, load_agent

SMALL = mt.Rules(num_players=3, highest_double=6, rounds=3)


class Diarist:
    """Plays its last legal move, and writes down each view. Its copies write in the same book."""

    views = []  # noqa: RUF012

    def act(self, view):
        self.views.append(view)
        return view.legal_moves[-1]


@pytest.mark.parametrize("observation", ["flat", ("moves", "tiles", "history")])
@pytest.mark.parametrize("against", [None, "planner"])
def test_the_rows_are_what_the_agent_saw_and_chose_in_order(observation, against):
    Diarist.views.clear()
    data = collect(Diarist, 150, against, observation, SMALL, episode="match")
    assert {len(array) for array in data.values()} == {150}
    assert set(np.diff(data["episode"])) == {0, 1} and set(data["seat"]) == {0, 1, 2}

    def key(seen):
        return b"".join(seen[name].tobytes() for name in names)

    names = sorted(mt.observe(Diarist.views[0], observation))
    views = {key(mt.observe(view, observation)): view for view in Diarist.views}
    times = []
    for row in range(150):
        view = views[key({name: data[name][row] for name in names})]
        assert view.seat == data["seat"][row] and len(view.legal_moves) > 1
        assert mt.decode(view, data["action"][row], observation) == view.legal_moves[-1]
        times.append((data["episode"][row], view.round, len(view.history)))
    assert times == sorted(set(times))
    if against:
        assert (data["seat"] == data["episode"] % 3).all()


def test_a_return_is_the_movers_own_from_there_on():
    data = collect("planner", 600, rules=SMALL, episode="match", reward="score")
    # So far and to come, a seat's scores add up to the same total at each of its decisions.
    totals = np.rint(data["match"][:, 0] - 30 * data["return"])
    by_seat = set(zip(data["episode"], data["seat"], totals, strict=True))
    assert len(by_seat) == len({(episode, seat) for episode, seat, _ in by_seat})
    assert len(set(totals)) > 10

    data = collect("planner", 5000, against="random")
    first_rows = np.unique(data["episode"], return_index=True)[1]
    assert 30 * data["return"][first_rows].mean() > 15
    data = collect("random", 5000, against="planner")
    assert 30 * data["return"].mean() < -15


def test_the_agent_would_choose_the_same_from_the_arrays_trimmed_or_not():
    whole, cut = (collect("medium", 3000, observation="moves", trim=trim) for trim in (False, True))
    width = cut["moves"].shape[1]
    assert whole["moves"].shape[1] == 60 > width and cut["action_mask"][:, -1].any()
    np.testing.assert_equal(cut["moves"], whole["moves"][:, :width])
    for data in whole, cut:
        np.testing.assert_equal(load_agent("medium").act_batch(data), data["action"])


def test_a_seed_fixes_the_data():
    first, again, other = (collect("random", 500, "random", seed=seed) for seed in (1, 1, 2))
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first["tiles"], other["tiles"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decisions": 0}, "decisions must be"),
        ({"observation": "tile"}, "did you mean 'tiles'"),
        ({"against": "planer"}, "did you mean 'planner'"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(mt.InputError, match=message):
        collect("planner", **options)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in KiB on Linux")
def test_it_needs_little_more_memory_than_its_arrays():
    program = (
        "from resource import RUSAGE_SELF, getrusage; from mexitrain_agents import collect;"
        "collect('greedy', 100); before = getrusage(RUSAGE_SELF).ru_maxrss;"
        "size = sum(each.nbytes for each in collect('greedy', 500_000).values());"
        "print(1024 * (getrusage(RUSAGE_SELF).ru_maxrss - before) / size)"
    )
    assert float(subprocess.check_output([sys.executable, "-c", program])) < 1.25


@pytest.mark.slow
def test_the_example_clones_a_player_that_beats_planner(example):
    clone = example("clone_champion").clone(30_000)
    assert evaluate(clone, "planner", matches=100).verdict == "better"
