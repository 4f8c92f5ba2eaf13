"""The engine and `View` beside the plain reference, move by move, under any rules."""

import itertools
import random

import pytest
import reference
from helpers import EXTREME_SIZES, random_rules, rngs, seeded
from hypothesis import given

import mexitrain_env as mt
from mexitrain_env.engine.options import CHOICES, FLAGS


def check_view(view, truth):
    others = [hand for seat, hand in enumerate(truth.hands) if seat != view.seat]
    assert list(view.hand) == sorted(truth.hands[view.seat], reverse=True)
    assert list(view.unseen) == sorted(itertools.chain(truth.boneyard, *others), reverse=True)
    assert list(view.drawn) == truth.drawn[view.seat]
    assert list(view.hand_sizes) == [len(hand) for hand in truth.hands]
    assert view.boneyard_size == len(truth.boneyard)
    assert view.markers == truth.markers
    assert view.open_ends == {train: tuple(sorted({*ends})) for train, ends in truth.ends.items()}
    assert list(view.open_doubles) == [(double.train, double.number) for double in truth.doubles]
    laid = {move.tile for plays in view.trains.values() for move in plays}
    assert laid | {(view.engine, view.engine)} == truth.table
    assert (view.first_seat, view.engine_draws) == (truth.first_seat, truth.engine_draws)
    assert view.engine == truth.engine
    assert view.over == truth.over
    moves = truth.legal_moves() if view.seat == truth.seat else []
    assert sorted(map(str, view.legal_moves)) == moves
    for lacks, hand in zip(view.lacks, truth.hands, strict=True):
        assert lacks.isdisjoint(itertools.chain(*hand))
    for may_hold, hand in zip(view._table["may_hold"].tolist(), truth.hands, strict=False):
        for number, most in enumerate(may_hold):
            assert sum(number in tile for tile in hand) <= most <= len(hand)


def check_round(game, rng):
    rules, index = game.rules, game.round
    truth = reference.Round(rules, game.deals[-1], index, index % rules.num_players)
    while not truth.over:
        seat, moves = truth.seat, truth.legal_moves()
        assert (game.over, game.round, game.seat) == (False, index, seat)
        assert sorted(map(str, game.legal_moves())) == moves
        check_view(game.view(rng.randrange(rules.num_players)), truth)
        move = rng.choice(moves)
        game.play(move)
        truth.play(move)
        if "@" in move and len(truth.hands[seat]) == 1 and not truth.over and rng.random() < 0.2:
            game.penalize()
            truth.penalize(seat)
    assert game.round_scores[index:] == [truth.scores()]
    if game.over:
        check_view(game.view(0), truth)


def check_match(rules, rng):
    game = mt.Game(rules, seed=rng.getrandbits(64))
    for _ in range(rules.rounds):
        check_round(game, rng)
    assert game.over
    assert game.totals == [sum(scores) for scores in zip(*game.round_scores, strict=True)]
    assert game.winners == reference.winners(game.round_scores)


@seeded(250)
@given(rngs)
def test_any_rules(rng):
    check_match(random_rules(rng), rng)


@pytest.mark.slow
def test_every_combination_of_options():
    rng = random.Random(0)
    values = CHOICES | dict.fromkeys(FLAGS, (True, False))
    for combination in itertools.product(*values.values()):
        options = dict(zip(values, combination, strict=True))
        sizes = {"num_players": 3, "highest_double": 6, "hand_size": rng.randint(2, 9), "rounds": 1}
        check_match(mt.Rules(**sizes, **options), rng)


@pytest.mark.parametrize("doubles", CHOICES["doubles"])
@pytest.mark.parametrize("sizes", EXTREME_SIZES, ids=lambda sizes: str([*sizes.values()]))
def test_extreme_sizes(sizes, doubles):
    rng = random.Random(f"{sizes} {doubles}")
    check_match(random_rules(rng, **sizes, doubles=doubles, rounds=1), rng)


def test_a_whole_match_of_the_default_game():
    check_match(mt.Rules(), random.Random(0))
