"""The game as OpenSpiel sees it, and under OpenSpiel's own checks and algorithms."""

import collections
import pickle
import random
import re

import numpy as np
import pyspiel
import pytest
from helpers import ROOT, random_play, random_rules, reshuffled, rngs, seeded, twins
from hypothesis import given
from open_spiel.python import observation, rl_environment
from open_spiel.python.algorithms import generate_playthrough, outcome_sampling_mccfr

import mexitrain_env as mt
import mexitrain_env.openspiel
from mexitrain_agents import evaluate

NAME = "python_mexican_train"
TINY = {"num_players": 2, "highest_double": 3, "hand_size": 2, "rounds": 1}


def load(**params):
    return pyspiel.load_game(NAME, params)


def state_of(game):
    """The state with the deal and moves of a one-round `Game`, by OpenSpiel's strings alone."""
    state, deal = load(**game.rules.to_dict()).new_initial_state(), game.deals[0]
    view, tiles = (
        game.view(0),
        iter([tile for hand in deal["hands"] for tile in hand] + deal["boneyard"]),
    )
    state.apply_action(state.string_to_action(f"round {view.round}, starter {view.starter}"))
    for event in [*game.histories[0], None]:
        while state.is_chance_node():
            high, low = map(int, next(tiles).split("-"))
            state.apply_action(high * (high + 1) // 2 + low)
        if event:
            assert state.current_player() == event.seat
            state.apply_action(state.string_to_action(str(event.move)))
    return state


def random_states(game, rng):
    state = game.new_initial_state()
    while not state.is_terminal():
        yield state
        state.apply_action(rng.choice(state.legal_actions()))
    yield state


def knowledge(state, seat):
    return (
        state.information_state_string(seat),
        state.information_state_tensor(seat),
        state.observation_string(seat),
        state.observation_tensor(seat),
    )


@pytest.mark.parametrize(
    "params",
    [
        TINY,
        {"highest_double": 6, "engine": "drawn", "doubles": "chickenfoot"},
        {"highest_double": 6, "engine": "highest", "players": 2, "mexican_train": "optional"},
        pytest.param({}, marks=pytest.mark.slow),
        pytest.param(mt.Rules.preset("party").to_dict(), marks=pytest.mark.slow, id="party"),
    ],
    ids=str,
)
def test_random_sim_test(params):
    pyspiel.random_sim_test(load(**params), num_sims=2, serialize=True, verbose=False)


@seeded(25)
@given(rngs)
def test_it_plays_the_same_round_as_game(rng):
    rules = random_rules(rng)
    lone = {"only_round": rng.randrange(rules.rounds), "starter": rng.randrange(rules.num_players)}
    game = mt.Game(rules, rng.getrandbits(32), **lone)
    for _ in random_play(game, rng):
        if rng.random() < 0.03:
            state, view = state_of(game), game.view(game.seat)
            assert state.view(game.seat) == view and not any(state.returns())
            assert state.legal_actions() == sorted(mt.encode(view, m) for m in view.legal_moves)
    state, totals = state_of(game), np.array(game.totals)
    others = (totals.sum() - totals) / (rules.num_players - 1)
    assert state.is_terminal() and state.returns() == pytest.approx(others - totals)


def test_chance_offers_every_tile_that_is_left_evenly():
    draws = 0
    for state in random_states(load(highest_double=6, rounds=1), random.Random(0)):
        if state.is_chance_node() and state.history():
            taken = {step.action for step in state.full_history()[1:] if step.player < 0}
            left = sorted(set(range(27)) - taken)  # the 6-6, tile 27, is the engine
            assert state.chance_outcomes() == [(tile, 1 / len(left)) for tile in left]
            draws += len(taken) >= 20
    assert draws


def test_an_information_state_holds_no_hidden_tile():
    pairs = 0
    for seed in range(4):
        for game, twin, seat in twins(random.Random(seed)):
            state, other, pairs = state_of(game), state_of(twin), pairs + 1
            assert str(state) != str(other) and knowledge(state, seat) == knowledge(other, seat)
    assert pairs > 10


def test_the_string_and_the_tensor_recall_all_that_a_seat_has_seen():
    game = load(**TINY | {"engine": "highest", "doubles": "chickenfoot"})
    rng, pasts, strings = random.Random(0), {}, {}
    for _ in range(400):
        past = ()
        for state in random_states(game, rng):
            if not state.is_chance_node():
                string = state.information_state_string(0)
                assert pasts.setdefault(string, past) == past
                assert (
                    strings.setdefault(tuple(state.information_state_tensor(0)), string) == string
                )
                past += (string,)
    assert len(strings) == len(pasts) > 500


@seeded(15)
@given(rngs)
def test_resampling_keeps_the_information_state(rng):
    rules = random_rules(rng)
    for state in random_states(load(**rules.to_dict()), rng):
        if state.is_player_node() and rng.random() < 0.05:
            seat = rng.randrange(rules.num_players)
            other = state.resample_from_infostate(seat, rng.random)
            assert knowledge(other, seat) == knowledge(state, seat)
            assert other.current_player() == state.current_player()


def test_resampling_deals_the_hidden_tiles_evenly():
    rng = random.Random(0)
    state = next(s for s in random_states(load(**TINY), rng) if not s.is_chance_node())
    samples = (state.resample_from_infostate(0, rng.random) for _ in range(1050))
    counts = collections.Counter(sample.view(1).hand for sample in samples)
    assert len(counts) == 21 and min(counts.values()) > 25 and max(counts.values()) < 75


@pytest.mark.slow
def test_ismcts_beats_random_play_in_the_arena(example):
    bot = example("openspiel_bot").IsmctsBot
    rules = mt.Rules(num_players=2, highest_double=6, rounds=1)
    result = evaluate(bot(20), against="random", rules=rules, matches=30, workers=1)
    assert result.verdict == "better" and not result.forfeits


@pytest.mark.slow
def test_outcome_sampling_mccfr_learns_to_beat_random_play():
    np.random.seed(0)
    game, rng = load(**TINY | {"hand_size": 4}), random.Random(0)
    solver = outcome_sampling_mccfr.OutcomeSamplingSolver(game)
    for _ in range(3000):
        solver.iteration()
    policy, margins = solver.average_policy(), []
    for _ in range(4000):
        state = game.new_initial_state()
        while not state.is_terminal():
            odds = dict.fromkeys(state.legal_actions(), 1)
            if state.current_player() == 0:
                odds = policy.action_probabilities(state)
            state.apply_action(rng.choices(list(odds), odds.values())[0])
        margins.append(state.returns()[0])
    assert np.mean(margins) > 2 * np.std(margins) / len(margins) ** 0.5


def test_the_manuals_example_plays_a_round():
    names = {}
    page = (ROOT / "docs/trainers.md").read_text()
    exec(re.search(r"## OpenSpiel.*?```python\n(.*?)```", page, re.S)[1], names)
    assert names["state"].is_terminal()


def test_every_rule_is_a_parameter():
    rules = mt.Rules.preset("strict", num_players=3)
    assert set(load().get_type().parameter_specification) == {*rules.to_dict(), "players"}
    assert load().rules == mt.Rules() and load(players=8).rules == mt.Rules(8)
    game = load(**rules.to_dict())
    assert pyspiel.load_game(str(game)).rules == pickle.loads(pickle.dumps(game)).rules == rules


def test_a_state_pickles_and_openspiels_wrappers_take_the_game():
    state = state_of(mt.Game(mt.Rules(rounds=1), seed=0))
    copied = pickle.loads(pickle.dumps(state))
    assert knowledge(copied, 0) == knowledge(state, 0) and copied.history() == state.history()
    seen = observation.make_observation(state.get_game())
    seen.set_from(state, 0)
    assert np.array_equal(seen.tensor, mt.observe(state.view(0))["observation"])
    step = rl_environment.Environment(NAME, players=3).reset()
    assert len(step.observations["info_state"]) == 3


def test_openspiel_writes_a_playthrough():
    text = generate_playthrough.playthrough(str(load(**TINY)), None, seed=0)
    assert 'PublicObservationString() = "Round 0' in text and "IsTerminal() = True" in text
    assert 'PrivateObservationString(1) = "hand: ' in text


@pytest.mark.parametrize("recall", [False, True])
def test_the_public_observer_sees_no_hand_and_the_private_one_no_table(recall):
    game = mt.Game(mt.Rules(rounds=1), seed=0)
    state, twin = state_of(game), state_of(reshuffled(game, 0, random.Random(0)))

    def strings(table, hand):
        kind = pyspiel.IIGObservationType(table, recall, hand)
        seen = observation.make_observation(state.get_game(), kind)
        seen.set_from(state, 0)
        return [seen.string_from(each, seat) for seat in (0, 1) for each in (state, twin)]

    assert len(set(strings(True, pyspiel.PrivateInfoType.NONE))) == 1
    own, same, other, different = strings(False, pyspiel.PrivateInfoType.SINGLE_PLAYER)
    assert own == same and other != different
    assert re.findall(r"\d+-\d+", own) == [*map(str, game.view(0).hand)]


def test_bad_input_is_named_and_changes_nothing():
    with pytest.raises(mt.InputError, match="did you mean 'cover'"):
        load(doubles="covr")
    with pytest.raises(mt.InputError, match="contradicts"):
        load(players=2, num_players=3)
    with pytest.raises(mt.IllegalMoveError, match="chance outcomes"):
        load().new_initial_state().apply_action(-2)
    with pytest.raises(mt.InputError, match="other rules"):
        load(**TINY).sample_state(mt.Game().view(0))
    state = state_of(mt.Game(mt.Rules(rounds=1), seed=0))
    before = str(state), state.history()
    with pytest.raises(mt.IllegalMoveError, match="allowed"):
        state.apply_action(456)
    assert (str(state), state.history()) == before
