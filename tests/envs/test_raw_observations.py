"""The "tiles" and "history" observations, their combinations, and trimming."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import EXTREME_SIZES, position, random_play, random_rules, rngs, seeded, twins
from hypothesis import given

import mexitrain_env as mt

ALL = ("moves", "tiles", "history")
KINDS = {"play": 1, "draw": 2, "pass": 3, "penalty": 4}


def expected(view):
    """Both observations as the manual defines them, from the view's public members."""
    count, numbers = view.rules.num_players, range(view.rules.highest_double + 1)
    seats = [(view.seat + step) % count for step in range(count)]
    trains, doubles = [*seats, "M"], [train for train, _ in view.open_doubles]

    def token(move):
        where = [trains.index(move.train), move.inner, move.outer] if move.tile else [0, 0, 0]
        return [KINDS[move.kind], *where]

    def whereabouts(a, b):
        tile = mt.Tile(max(a, b), min(a, b))
        return 0 if tile in unseen else 1 if tile in view.hand else 2

    def end(train, number):
        return ((train, number) in view.open_doubles) + (number in view.open_ends.get(train, ()))

    unseen = set(view.unseen)
    return {
        "tiles": [[whereabouts(a, b) for b in numbers] for a in numbers],
        "ends": [[end(train, number) for number in numbers] for train in trains],
        "lacks": [[number in view.lacks[seat] for number in numbers] for seat in seats],
        "trains": [
            [
                0 if train == "M" else view.hand_sizes[train],
                train in view.markers,
                0 if train == "M" else view._table["had_turn"] >> train & 1,
                len(view.trains.get(train, ())),
                doubles.index(train) + 1 if train in doubles else 0,
                view._table["toes"][12 if train == "M" else train],
            ]
            for train in trains
        ],
        "turn": [
            seats.index(view.to_move),
            view._table["phase"],
            view._table["has_drawn"],
            view.boneyard_size,
            view.engine,
        ],
        "match": [*(view.totals[seat] for seat in seats), view.rounds_left],
        "legal_moves": [token(move) for move in view.legal_moves],
        "action_mask": [1] * len(view.legal_moves),
        "history": [[*token(move), seats.index(seat)] for seat, move in view.history[::-1]],
    }


def check(view):
    seen = mt.observe(view, ("tiles", "history"))
    wanted = expected(view)
    assert seen.keys() == wanted.keys()
    for name, rows in wanted.items():
        assert seen[name][: len(rows)].tolist() == rows[: len(seen[name])], name
        assert not seen[name][len(rows) :].any()
    return seen


def check_match(rules, rng):
    game = mt.Game(rules, seed=rng.getrandbits(64))
    space = mt.env(rules=rules, observation=("tiles", "history")).observation_space("player_0")
    for _ in random_play(game, rng):
        if rng.random() < 0.1:
            assert check(game.view(rng.choice([game.seat, 0]))) in space
    assert check(game.view(1)) in space


@seeded(30)
@given(rngs)
def test_they_say_what_the_view_says(rng):
    check_match(random_rules(rng), rng)


@seeded(9)
@given(rngs)
def test_they_hold_at_the_extreme_sizes(rng):
    check_match(random_rules(rng, **rng.choice(EXTREME_SIZES), rounds=1), rng)


def test_a_history_has_the_newest_move_first_and_counts_from_the_observer():
    game = position("6-5 5-4", "1-0 2-0", "3-0 4-0", boneyard="0-0 1-1 2-1 2-2", moves="6-5@M")
    game.penalize()
    game.play("draw")
    game.play("pass")
    tokens = check(game.view(2))["history"][:5].tolist()
    assert tokens == [[3, 0, 0, 0, 2], [2, 0, 0, 0, 2], [4, 0, 0, 0, 1], [1, 3, 6, 5, 1], [0] * 5]


@seeded(6)
@given(rngs)
def test_whole_games_that_differ_in_hidden_tiles_are_observed_alike(rng):
    for game, twin, seat in twins(rng):
        if seat == game.seat:
            batch = mt.BatchEnv(2, rules=game.rules, observation=ALL)
            for first, second in batch.reset(options={"games": [game, twin]})[0].values():
                np.testing.assert_equal(first, second)
            assert not np.array_equal(*batch.state())


@pytest.mark.parametrize("episode", ["round", "match"])
def test_a_batch_shows_what_its_views_show_and_trimming_only_cuts_padding(episode):
    options = {"observation": ALL, "highest_double": 6, "rounds": 3, "episode": episode}
    whole, trimmed = mt.BatchEnv(6, **options), mt.BatchEnv(6, trim=True, num_threads=2, **options)
    seen, cut = whole.reset(seed=0)[0], trimmed.reset(seed=0)[0]
    for step in range(150):
        row, width = step % 6, seen["action_mask"].sum(1).max()
        view = whole.view(row)
        np.testing.assert_equal(
            {name: seen[name][row] for name in seen}, mt.observe(view, ALL) | {"seat": view.seat}
        )
        per_move = {name: seen[name][:, :width] for name in ("moves", "legal_moves", "action_mask")}
        np.testing.assert_equal(cut, seen | per_move)
        actions = seen["action_mask"].sum(1) - 1
        seen, cut = whole.step(actions)[0], trimmed.step(actions)[0]


@pytest.mark.parametrize("observation", ["tiles", ["history", "moves"]])
def test_every_environment_shows_what_observe_does(observation):
    aec = mt.env(observation=observation)
    aec.reset(seed=3)
    view = aec.game.view(aec.game.seat)
    np.testing.assert_equal(aec.last()[0], mt.observe(view, observation))
    assert mt.encode(view, mt.decode(view, 0, observation), observation) == 0

    single = gym.make("MexicanTrain-v0", observation=observation, seat=2)
    seen, _ = single.reset(seed=3)
    np.testing.assert_equal(seen, mt.observe(single.unwrapped.game.view(2), observation))
    vector = gym.make_vec("MexicanTrain-v0", 2, observation=observation, seat=2)
    np.testing.assert_equal({name: rows[0] for name, rows in vector.reset(seed=3)[0].items()}, seen)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observation": ("flat", "tiles")}, "cannot go with another"),
        ({"observation": ()}, "unknown observation"),
        ({"observation": ["tile"]}, "did you mean 'tiles'"),
        ({"trim": True}, "'flat' has none"),
    ],
)
def test_a_bad_choice_of_observations_is_refused(options, message):
    with pytest.raises(mt.InputError, match=message):
        mt.BatchEnv(2, **options)
