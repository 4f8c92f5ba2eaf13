"""Whatever `from_position` accepts either plays out safely, or is refused in one line there.

`.ci/run` runs this file again with bounds checks in the compiled code.
"""

import contextlib
import itertools
import pickle
import random

import numpy as np
import pytest
from positions import odd_position

import mexitrain_env as mt
from mexitrain_agents import Search, load_agent, play_out

KINDS = "flat", "tiles", ("moves", "history")
CROWDED = {
    "rules": {"highest_double": 6},
    "seat": 0,
    "engine": 6,
    "hand": "6-0 6-1 6-2 6-3 6-4 6-5 0-0 0-1 0-2 0-3 0-4 0-5",
    "markers": [1],
    "hand_sizes": [12, 5],
    "mexican_start": 0,
}


class LastAction:
    observation = ("tiles", "history")

    def act_batch(self, observation):
        return observation["action_mask"].sum(1) - 1


def odd_views(seed, count):
    """Each with a generator of its own, so that a failure does not depend on the others."""
    for number in range(count):
        rng = random.Random(f"{seed} {number}")
        with contextlib.suppress(mt.InputError):
            yield mt.View.from_position(odd_position(rng)), rng


def assert_survives_json(view):
    twin = mt.View.from_json(view.to_json())
    # Where a train branches, a tile that fitted both ways may come back turned.
    assert twin == view or (view.history and view.rules.doubles == "chickenfoot")
    assert pickle.loads(pickle.dumps(view)) == view
    for name in ("rules", "legal_moves", "open_ends", "open_doubles", "totals", "unseen"):
        assert getattr(twin, name) == getattr(view, name)


def test_most_odd_positions_are_accepted():
    assert len(list(odd_views("accepted", 200))) > 170


def test_a_view_survives_json_and_is_observed():
    for view, _ in odd_views("views", 60):
        assert_survives_json(view)
        assert {move.tile for move in view.best_train()} <= set(view.hand)
        for kind, features in [*((kind, "v1") for kind in KINDS), ("moves", "v2")]:
            seen = mt.observe(view, kind, features)
            assert all(np.isfinite(array).all() for array in seen.values())
            for move in view.legal_moves[:20]:
                try:
                    action = mt.encode(view, move, kind)
                except mt.InputError:
                    turned = mt.Move("play", move.outer, move.inner, move.train)
                    assert kind == "flat" and turned in view.legal_moves
                else:
                    assert seen["action_mask"][action] and mt.decode(view, action, kind) == move
        assert mt.decode(view, len(view.legal_moves) - 1, "moves") == view.legal_moves[-1]


@pytest.mark.parametrize("name", ["random", "greedy", "planner", "champion", "champion-v2"])
def test_an_agent_chooses_a_legal_move(name):
    agent = load_agent(name, 0)
    for view, _ in odd_views(name, 30):
        assert agent.act(view) in view.legal_moves


def test_a_search_chooses_and_prices():
    search = Search(budget=60)
    for view, _ in odd_views("search", 25):
        assert search.act(view) in view.legal_moves
        costs = search.costs(view)
        assert set(costs) in (set(), set(view.legal_moves))
        assert np.isfinite(list(costs.values())).all()


def test_a_search_samples_and_master_chooses():
    master = load_agent("master")
    quick = (view for view, _ in odd_views("beliefs", 100) if view.rules.highest_double < 6)
    for view in itertools.islice(quick, 5):
        assert master.act(view) in view.legal_moves
        chances = master.beliefs(view).values()
        assert list(map(sum, chances)) == pytest.approx([1] * len(view.unseen))
        games = master.sample_games(view, 2)
        assert all(game.view(view.seat).hand == view.hand for game in games)
        assert play_out(games, "greedy").shape == (2, view.rules.num_players)


def test_a_sample_plays_to_the_end_of_its_match():
    for view, rng in odd_views("games", 150):
        game, rules = view.sample_game(rng.getrandbits(64)), view.rules
        # A tile is drawn and played once at most, and two laps of passes open every train.
        for _ in range(rules.rounds * 2 * rules.num_tiles * (1 + 2 * rules.num_players)):
            if game.over:
                break
            if len(game.histories[-1]) < 3 or rng.random() < 0.02:
                assert_survives_json(mover := game.view(game.seat))
                ends = mover.open_ends.values()
                assert rules.doubles == "chickenfoot" or all(len(each) == 1 for each in ends)
            game.play(rng.choice(game.legal_moves()))
            with contextlib.suppress(mt.IllegalMoveError):
                if rng.random() < 0.1:
                    game.penalize()
        assert game.over and game.winners


@pytest.mark.parametrize("agent", ["random", "planner", "champion-v2", LastAction], ids=str)
def test_samples_are_played_out(agent):
    for view, _ in odd_views("play-outs", 25):
        scores = play_out([view.sample_game(seed) for seed in range(2)], agent, seed=0)
        pips = sum(tile.pips or view.rules.double_blank for tile in (*view.hand, *view.unseen))
        assert (scores >= 0).all() and (scores.sum(1) <= pips).all()


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_batch_plays_samples_or_says_why_not(kind):
    for view, rng in odd_views(kind, 50):
        episode, skips = rng.choice(["round", "match"]), rng.random() < 0.5
        env = mt.BatchEnv(2, rules=view.rules, observation=kind, episode=episode, skip_forced=skips)
        try:
            seen, _ = env.reset(0, {"games": [view.sample_game(seed) for seed in range(2)]})
            for _ in range(8):
                assert seen["action_mask"].shape == (2, env.single_action_space.n)
                assert seen["action_mask"][1].sum() == len(env.view(1).legal_moves)
                assert np.isfinite(env.state()).all()
                seen, *_ = env.step([rng.choice(np.flatnonzero(m)) for m in seen["action_mask"]])
        except mt.InputError as refusal:
            assert kind != "flat" and "legal moves, but these rules have only" in str(refusal)


@pytest.mark.parametrize(("mode", "count"), [("ansi", 50), ("rgb_array", 10)])
def test_a_sample_is_rendered(mode, count):
    for view, _ in odd_views(mode, count):
        env = mt.BatchEnv(1, rules=view.rules, render_mode=mode)
        env.reset(0, {"games": [view.sample_game(0)]})
        assert len(env.render())


@pytest.mark.parametrize("kind", ["moves", "tiles"])
@pytest.mark.parametrize(("changes", "moves"), [({}, 19), ({"phase": "building"}, 20)])
def test_more_moves_than_actions_are_refused_only_by_an_environment(kind, changes, moves):
    view = mt.View.from_position(CROWDED | changes)
    samples = [view.sample_game(seed) for seed in range(4)]
    with pytest.raises(mt.InputError, match=f"game 0 has {moves} legal moves, .* only 18 actions"):
        mt.BatchEnv(4, rules=view.rules, observation=kind).reset(options={"games": samples})
    seen, _ = mt.BatchEnv(4, rules=view.rules).reset(options={"games": samples})
    assert seen["action_mask"].sum(1).tolist() == [moves] * 4
    assert play_out(samples, LastAction()).shape == (4, 2)


def test_a_sample_refuses_a_mexican_train_that_its_rules_lack():
    rules = {"preset": "private", "highest_double": 6}
    view = mt.View.from_position(CROWDED | {"rules": rules, "legal_moves": ["0-1@M"]})
    with pytest.raises(mt.IllegalMoveError, match="these rules have no Mexican train"):
        view.sample_game(0).play("0-1@M")


@pytest.mark.parametrize(("move", "end"), [("7-1@M", 1), ("7-7@M", 7)])
def test_any_tile_that_starts_the_mexican_train_leaves_it_one_end(move, end):
    fields = {"seat": 0, "engine": 12, "hand": "7-1 7-7 3-2", "hand_sizes": [3, 9]}
    game = mt.View.from_position(fields | {"legal_moves": [move]}).sample_game(0)
    game.play(move)
    assert game.view(game.seat).open_ends["M"] == (end,)
    assert_survives_json(game.view(game.seat))
