"""The PettingZoo environment, and the actions, observations and rewards that all four share."""

import copy
import itertools
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from helpers import EXTREME_SIZES, all_tiles, features, make_deal, random_rules, rngs, seeded, twins
from hypothesis import given

import mexitrain_env as mt
from mexitrain_env.game.pictures.text import render_text


def random_steps(env, rng):
    """Play an episode at random, yielding the mover's observation before each step."""
    while not env.terminations[env.agent_selection]:
        observation = env.last()[0]
        yield observation
        env.step(rng.choice(np.flatnonzero(observation["action_mask"])))


def expected_slices(view):
    """The flat observation as documented, from the view's public face."""
    rules, numbers = view.rules, range(view.rules.highest_double + 1)
    seats = [(view.seat + step) % rules.num_players for step in range(rules.num_players)]
    tiles = [mt.Tile(high, low) for high in numbers for low in range(high + 1)]
    hand, unseen, ends, lacks = set(view.hand), set(view.unseen), view.open_ends, view.lacks
    oldest = view.open_doubles[0][1] if view.open_doubles else None
    return {
        "hand": [tile in hand for tile in tiles],
        "played": [tile not in hand and tile not in unseen for tile in tiles],
        "ends": [n in ends.get(train, ()) for train in (*seats, "M") for n in numbers],
        "lacks": [n in lacks[seat] for seat in seats[1:] for n in numbers],
        "oldest_double": [n == oldest for n in numbers],
        "open_doubles": [train in dict(view.open_doubles) for train in (*seats, "M")],
        "markers": [seat in view.markers for seat in seats],
        "had_turn": [view._table["had_turn"] >> seat & 1 for seat in seats],
        "to_move": [seat == view.to_move for seat in seats],
        "phase": [view._table["phase"] == phase for phase in range(4)],
        "has_drawn": [view._table["has_drawn"]],
        "hand_sizes": [view.hand_sizes[seat] / 8 for seat in seats],
        "totals": [view.totals[seat] / 128 for seat in seats],
        "boneyard": [view.boneyard_size / 8],
        "toes": [0 if oldest is None else view._table["toes"][view._table["open_trains"][0]]],
        "rounds_left": [view.rounds_left / 8],
    }


def check_what_a_seat_sees(env, seat, kind):
    view, agent = env.game.view(seat), f"player_{seat}"
    seen = env.observe(agent)
    assert seen in env.observation_space(agent)
    assert data_equivalence(seen, mt.observe(view, kind), exact=True)
    actions = [mt.encode(view, move, kind) for move in view.legal_moves]
    assert np.flatnonzero(seen["action_mask"]).tolist() == sorted(actions)
    if actions:
        assert mt.decode(view, actions[-1], kind) == view.legal_moves[-1]
    if kind == "flat":
        found = {name: seen["observation"][at] for name, at in env.observation_slices.items()}
        assert {name: values.tolist() for name, values in found.items()} == expected_slices(view)
    else:
        position, moves = features(view._known, seat)
        assert np.array_equal(seen["position"], position)
        assert np.array_equal(seen["moves"][: len(actions)], moves)
        assert not seen["moves"][len(actions) :].any()


def check_an_episode(rules, kind, rng, share):
    env = mt.env(rules=rules, episode="match", observation=kind)
    env.reset(seed=rng.getrandbits(64))
    for _ in random_steps(env, rng):
        if rng.random() < share:
            check_what_a_seat_sees(env, env.game.seat, kind)
            check_what_a_seat_sees(env, rng.randrange(rules.num_players), kind)
    check_what_a_seat_sees(env, rng.randrange(rules.num_players), kind)


@pytest.mark.parametrize("kind", ["flat", "moves"])
@seeded(15)
@given(rngs)
def test_observations_and_masks_say_what_the_view_says(kind, rng):
    check_an_episode(random_rules(rng), kind, rng, share=0.1)


@pytest.mark.parametrize("size", EXTREME_SIZES, ids=str)
def test_observations_at_the_limits_of_size(size):
    rules = mt.Rules(**size, rounds=1, doubles="chickenfoot")
    check_an_episode(rules, "flat", random.Random(0), share=0.05)


def test_flat_actions_are_numbered_as_documented():
    assert mt.env().action_space("player_0").n == 457
    rules = mt.Rules(num_players=3, highest_double=6, hand_size=2, rounds=1)
    game = mt.Game(rules, deals=[make_deal(rules, ["1-0 2-0", "6-4 3-0", "4-0 5-0"], "1-1")])
    for move, action in (("draw", 4 * 28), ("pass", 4 * 28 + 1)):
        assert mt.encode(game.view(0), move) == action
        game.play(move)
    actions = [mt.encode(game.view(1), f"6-4@{train}") for train in (1, 0, "M")]
    assert actions == [place * 28 + 21 + 4 for place in (0, 2, 3)]


def test_the_table_of_moves_holds_the_most_moves_possible():
    sixes = " ".join(all_tiles(6)[1:7])
    rules = mt.Rules(num_players=2, highest_double=6, hand_size=6, rounds=1)
    env = mt.env(rules=rules, observation="moves")
    env.reset(options={"deals": [make_deal(rules, ["1-0 2-0 3-0 4-0 5-0 1-1", sixes])]})
    env.step(0)  # draw
    env.step(0)  # pass
    assert env.last()[0]["action_mask"].tolist() == [1] * 18


@pytest.mark.parametrize("reward", ["margin", "score", "win"])
@seeded(15)
@given(rngs)
def test_rewards_follow_the_scores_and_reach_last(reward, rng):
    rules = random_rules(rng, highest_double=4, num_players=3, hand_size=rng.randint(2, 4))
    episode, skip = rng.choice(["round", "match"]), rng.random() < 0.5
    env = mt.env(rules=rules, episode=episode, reward=reward, skip_forced=skip)
    env.reset(seed=rng.getrandbits(64))
    from_last, from_rewards = dict.fromkeys(env.agents, 0.0), dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter():
        observation, earned, terminated, _, info = env.last()
        from_last[agent] += earned
        assert info == {"score": env.game.totals[int(agent[-1])], "illegal_action": 0}
        env.step(None if terminated else rng.choice(np.flatnonzero(observation["action_mask"])))
        for other, earned in env.rewards.items():
            from_rewards[other] += earned
    totals, winners = env.game.totals, env.game.winners
    expected = {
        "margin": [((sum(totals) - total) / 2 - total) / 30 for total in totals],
        "score": [-total / 30 for total in totals],
        "win": [(seat in winners) / len(winners) - 1 / 3 for seat in range(3)],
    }[reward]
    assert len(env.game.round_scores) == (rules.rounds if episode == "match" else 1)
    assert [*from_last.values()] == pytest.approx(expected)
    assert [*from_rewards.values()] == pytest.approx(expected)


def test_skipping_offers_only_choices_unless_the_round_has_none():
    env = mt.env(skip_forced=True, episode="match", rounds=2)
    env.reset(seed=0)
    assert all(seen["action_mask"].sum() > 1 for seen in random_steps(env, random.Random(0)))

    rules = mt.Rules(2, highest_double=3, hand_size=2, mexican_train="none")
    env = mt.env(rules=rules, skip_forced=True)
    env.reset(options={"deals": [make_deal(rules, ["3-2 2-1", "3-0 1-1"], "2-2")]})
    assert [seen["action_mask"].sum() for seen in random_steps(env, random.Random(0))] == [1]
    assert env.rewards["player_0"] == pytest.approx(env.game.totals[1] / 30)


def test_a_seed_deals_as_game_does_and_later_episodes_differ():
    env = mt.env(episode="match")
    env.reset(seed=7, options={"something else": 1})
    assert env.game.deals == mt.Game(seed=7).deals
    env, openings, hands = mt.env(), set(), set()
    for seed in range(300):
        env.reset(seed=seed // 3 if seed % 3 == 0 else None)
        openings.add((env.game.round, env.game.seat))
        hands.add(env.game.view(0).hand)
    assert len(hands) == 300 and len(openings) == 13 * 4


@pytest.mark.parametrize("action", [-1, 457, 2**70, "illegal", 1.0, None, "draw", True, [0]])
def test_a_bad_action_raises_and_changes_nothing(action):
    env = mt.env()
    env.reset(seed=0)
    before = pickle.dumps((env.last(), env.rewards, env.state(), env.game.histories))
    with pytest.raises(mt.InputError, match=r"allowed: [0-9]|an action is a whole number"):
        env.step(env.last()[0]["action_mask"].argmin() if action == "illegal" else action)
    assert pickle.dumps((env.last(), env.rewards, env.state(), env.game.histories)) == before


@pytest.mark.parametrize(
    ("reward", "episode", "expected"),
    [("margin", "round", -1092 / 30), ("score", "match", -13 * 1092 / 30), ("win", "match", -0.25)],
)
def test_terminating_on_an_illegal_action_pays_the_worst(reward, episode, expected):
    env = mt.env(illegal_action="terminate", reward=reward, episode=episode)
    env.reset(seed=0)
    env.step(-1)
    observation, earned, terminated, _, info = env.last()
    assert earned == pytest.approx(expected) == sum(env.rewards.values())
    assert terminated and info["illegal_action"] and not observation["action_mask"].any()
    for _ in env.agent_iter():
        env.step(None)
    with pytest.raises(ResetNeeded):
        env.step(None)


def test_nothing_handed_out_is_overwritten_and_copies_continue_alike():
    env, kept = mt.env(episode="match", rounds=2), []
    env.reset(seed=1)
    env.step(env.last()[0]["action_mask"].argmax())
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for observation in random_steps(env, random.Random(0)):
        handed = observation, env.state(), env.rewards, env.infos, env.terminations
        kept.append((handed, pickle.dumps(handed)))
    assert all(pickle.dumps(handed) == then for handed, then in kept)
    for twin in copies:
        list(random_steps(twin, random.Random(0)))
        assert twin.game.round_scores == env.game.round_scores


def test_state_adds_the_other_hands_to_the_movers_observation():
    env = mt.env(num_players=3)
    env.reset(seed=3)
    state, seat, at = env.state(), env.game.seat, env.state_slices
    assert state in env.state_space and state[at["seat"]].tolist() == np.eye(3)[seat].tolist()
    others = [env.observe(f"player_{(seat + step) % 3}")["observation"][:91] for step in (1, 2)]
    assert np.array_equal(state[at["other_hands"]], np.concatenate(others))
    assert np.array_equal(state[at["hand"].start :], env.last()[0]["observation"])


def test_hidden_tiles_change_no_observation_mask_or_info():
    def shown(game, seat, kind):
        env = mt.env(rules=game.rules, observation=kind)
        batch = mt.BatchEnv(1, rules=game.rules, observation=kind)
        env.reset(options={"deals": game.deals})
        row = batch.reset(options={"deals": game.deals})
        for mover, move in game.histories[0]:
            action = mt.encode(env.game.view(mover), move, kind)
            env.step(action)
            row = batch.step([action])
        agent = f"player_{seat}"
        return env.state(), (env.observe(agent), env.infos, row if seat == game.seat else None)

    rng, checked = random.Random(0), 0
    while checked < 20:
        for game, twin, seat in itertools.islice(twins(rng), 5):
            kind = rng.choice(["flat", "moves"])
            (state, seen), (twin_state, twin_seen) = (shown(g, seat, kind) for g in (game, twin))
            assert data_equivalence(seen, twin_seen, exact=True)
            assert not np.array_equal(state, twin_state)
            checked += 1


def test_text_rendering(capsys):
    env = mt.env(render_mode="ansi")
    env.reset(seed=0)
    assert env.render() == render_text(env.game.view(env.game.seat))
    mt.env(render_mode="human").reset(seed=0)
    assert capsys.readouterr().out == env.render() + "\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episodes": "match"}, "did you mean 'episode'"),
        ({"num_player": 3}, "did you mean 'num_players'"),
        ({"reward": "points"}, "allowed: margin, score, win"),
        ({"features": "v9"}, "allowed: v1, v2"),
        ({"skip_forced": "no"}, "true or false"),
        ({"render_mode": "text"}, "allowed: ansi"),
        ({"rules": 4}, "rules must be"),
        ({"rules": mt.Rules(), "num_players": 8}, "contradicts rules"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(mt.InputError, match=message):
        mt.env(**options)


@pytest.mark.parametrize("call", ["step(0)", "last()", "state()", "observe('player_0')"])
def test_use_before_reset_says_so(call):
    with pytest.raises(ResetNeeded):
        eval(f"mt.env().{call}")


def test_the_environments_import_neither_torch_nor_the_agents():
    code = "import sys, mexitrain_env; print({'torch', 'mexitrain_agents', 'PIL'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
