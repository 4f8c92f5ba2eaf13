"""What features v2 add: the belief network's chances, and the race."""

import numpy as np
import pytest
from helpers import play, position

import mexitrain_env as mt
from mexitrain_env.features.v1 import counting
from mexitrain_env.features.v2 import belief_network
from tools.beliefs import train_v2 as training
from tools.beliefs.styles import player_of, sample_positions

NAMES = {version: mt.env(features=version).unwrapped for version in ("v1", "v2")}


def described(game, version="v2"):
    view, names = game.view(game.seat), NAMES[version]
    seen = mt.observe(view, "moves", features=version)
    moves = {
        str(move): dict(zip(names.move_features, row, strict=True))
        for move, row in zip(view.legal_moves, seen["moves"], strict=False)
    }
    return dict(zip(names.position_features, seen["position"], strict=True)), moves


def race_of(summary, move):
    """The move's own figures, from their mean and its difference; pips unscaled."""
    names = [name for name in move if name.startswith("race.")]
    return {
        name[5:]: (summary[name] + move[name] / 5) * (50 if "pips" in name else 1) for name in names
    }


@pytest.fixture(scope="module")
def strangers():
    """Decisions between planners, which the belief network never saw; and their v2_examples."""
    seating, rng = np.zeros((300, 4), np.int64), np.random.default_rng(0)
    games, ends = sample_positions([mt.Rules()], [player_of("planner")], seating, rng)
    return games, training.examples_of(games, ends, np.zeros(len(games), bool))


def test_it_keeps_every_v1_column_but_the_dead_one():
    assert set(NAMES["v1"].position_features) < set(NAMES["v2"].position_features)
    dropped = set(NAMES["v1"].move_features) - set(NAMES["v2"].move_features)
    assert dropped == {"prospects.public_trains"}
    game = position("6-5 5-3 3-3 2-1", "6-4 4-4 1-0 2-0")
    (old, old_moves), (new, new_moves) = described(game, "v1"), described(game)
    for ours, theirs in ((new, old), (new_moves["6-5@M"], old_moves["6-5@M"])):
        own = [name for name in theirs if name.startswith(("plan.", "on_", "regret"))]
        assert [ours[name] for name in own] == [theirs[name] for name in own]
    assert new["next.lacks_own_end"] != old["next.lacks_own_end"]


def test_what_a_pass_proves_stays_certain():
    game = position("6-5 5-3 6-2 1-1", "4-4 1-0 2-0 3-0", boneyard="0-0", moves="6-5@0 draw pass")
    summary, moves = described(game)
    assert summary["next.lacks_own_end"] == moves["6-2@1"]["inner_hands.survives"] == 1


def test_the_race_weights_each_tile_by_the_chance_of_its_turn():
    summary, moves = described(position("6-5 5-3 3-3 3-1", "6-4 4-4 1-0 2-0"))
    one, two = summary["lasts.one"], summary["lasts.two"]
    assert 1 >= one > two > summary["lasts.three"] > summary["lasts.eight"] > 0
    # The 5-3 follows a turn later, and the 3-3 and 3-1 together a turn after that.
    left = pytest.approx(18 - one * 8 - two * 10, abs=1e-3)
    home, away = race_of(summary, moves["6-5@0"]), race_of(summary, moves["6-5@M"])
    assert [home["home_pips"], home["best_pips"], away["best_pips"]] == [left] * 3
    assert (home["home_out"], away["best_out"]) == pytest.approx((two, two), abs=1e-5)
    assert (away["home_pips"], away["home_out"]) == pytest.approx((18, 0), abs=1e-3)
    assert away["best_pips"] < away["likely_pips"] < 18


@pytest.mark.parametrize(("doubles", "goes_out"), [("play_again", 1), ("cover", 0)])
def test_the_race_knows_where_a_double_may_be_followed(doubles, goes_out):
    game = position("6-5 5-5 6-1", "6-4 4-4 1-0", moves="6-5@0 6-4@1", doubles=doubles)
    summary, moves = described(game)
    assert race_of(summary, moves["5-5@0"])["best_out"] == pytest.approx(goes_out, abs=1e-5)


def test_a_position_says_that_it_has_no_history():
    fields = {"seat": 0, "engine": 12, "hand": "12-5", "trains": {}, "hand_sizes": [1, 1]}
    view = mt.View.from_position(fields | {"rules": {"draws": "each_turn"}})
    seen = mt.observe(view, "moves", features="v2")["position"]
    summary = dict(zip(NAMES["v2"].position_features, seen, strict=True))
    assert summary["no_history"] == summary["rules_v2.each_turn"] == 1
    assert described(position("6-5 5-3", "6-4 4-4"))[0]["no_history"] == 0


def test_the_compiled_reader_is_the_trained_one_and_beats_counting(strangers):
    games, examples = strangers
    chances = np.empty((len(games), 3, 2, 13))
    counts, beliefs = np.zeros(1, counting.COUNTS)[0], np.zeros(1, belief_network.BELIEFS)[0]
    for game, room in zip(games, chances, strict=True):
        seat = int(game["table"]["seat"])
        others = [(seat + step) % 4 for step in (1, 2, 3)]
        counting.count_unseen(game["table"], seat, game["hands"][seat], counts)
        room[:, 0] = counts["lacks"][:13, others].T
        belief_network.predict_hands(game, seat, counts, beliefs)
        room[:, 1] = counts["lacks"][:13, others].T
    counted, read = chances.reshape(-1, 2, 13).transpose(1, 0, 2)
    lacks, unsure = examples["numbers"]["lacks"][:, :13], (counted > 0) & (counted < 1)
    np.testing.assert_array_equal(read[~unsure], lacks[~unsure])
    losses = [-np.log(np.where(lacks, p, 1 - p)[unsure]).mean() for p in (counted, read)]
    in_torch = training.losses(training.as_parameters(belief_network.WEIGHTS), examples)[
        "lacks"
    ].item()
    assert losses[1] == pytest.approx(in_torch, rel=1e-4)
    assert losses[1] < losses[0] - 0.02


def test_a_lesson_says_on_which_turn_a_seat_went_out():
    game = position("6-5 5-3 0-0", "6-4 4-2 2-1", boneyard="1-0", moves="6-5@0 6-4@1")
    start = game._games.copy()
    play(game, "5-3@0 4-2@1 draw pass 2-1@1")
    (example,) = training.examples_of(start, game._games, np.zeros(1, bool))
    assert game.over
    assert (example["turns"], example["hand"]["goes_out"][:3].tolist()) == (2, [0, 1, 0])
    assert example["hand"]["hand"]["no_spares"] == 1
    assert np.flatnonzero(example["numbers"]["lacks"] == 0).tolist() == [1, 2, 4]


@pytest.mark.slow
def test_a_short_run_learns_much_of_what_the_reader_knows(strangers):
    blank, short, shipped = (
        training.losses(training.as_parameters(weights), strangers[1])
        for weights in (
            np.zeros_like(belief_network.WEIGHTS),
            training.train_network(300),
            belief_network.WEIGHTS,
        )
    )
    for name in blank:
        assert short[name] < (blank[name] + shipped[name]) / 2
