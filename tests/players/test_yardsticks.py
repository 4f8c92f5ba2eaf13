"""The compiled bots and train search beside plain restatements of their definitions."""

import copy
import functools
import itertools
import random
from collections import Counter

import numpy as np
import pytest
import reference
from helpers import all_tiles, position, random_rules, rngs, seeded
from hypothesis import given

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_env.engine.exact_train import SELECTION, find_better_train


def worth(rules, tile):
    return 30 + reference.score(rules, tile)


def best_worth(rules, hand, ends):
    """The worth of the best train, by trying them all."""

    @functools.cache
    def search(tiles, end):
        fitting = [tile for tile in tiles if end in tile]
        return max(
            (worth(rules, t) + search(tiles - {t}, sum(t) - end) for t in fitting), default=0
        )

    return max(search(frozenset(hand), end) for end in ends)


def planner_choice(truth):
    rules, seat = truth.rules, truth.seat

    def merit(play):
        inner, outer, train = play
        tile = reference.tile_of(inner, outer)
        after = copy.deepcopy(truth, {id(rules): rules})
        after.lay(*play)
        rest = after.hands[seat]
        value = worth(rules, tile) + best_worth(rules, rest, after.ends[seat])
        if seat in truth.markers - after.markers:
            value += 60
        if inner == outer:
            value += 10 if any(inner in other for other in rest) else -10
        distance = rules.num_players if train == "M" else (train - seat) % rules.num_players
        return value, reference.score(rules, tile), -distance, -outer

    merits = {"{}-{}@{}".format(*play): merit(play) for play in truth.plays()}
    return {move for move in merits if merits[move] == max(merits.values())}


def positions(rules, rng):
    """Each position of a round of random play that offers a choice."""
    game = mt.Game(rules, seed=rng.getrandbits(64))
    truth = reference.Round(rules, game.deals[0], 0, 0)
    while not game.over:
        if len(game.legal_moves()) > 1:
            yield game.view(game.seat), truth
        move = rng.choice(truth.legal_moves())
        game.play(move)
        truth.play(move)


@seeded(40)
@given(rngs)
def test_planner_and_greedy_follow_their_definitions(rng):
    highest, players, hand_size = rng.choice([(6, 2, 10), (6, 4, 5), (9, 3, 11), (12, 4, 15)])
    sizes = {"highest_double": highest, "num_players": players, "hand_size": hand_size}
    rules = random_rules(rng, **sizes, rounds=1)
    planner, greedy = load_agent("planner"), load_agent("greedy", seed=0)
    for view, truth in positions(rules, rng):
        if len(view.hand) <= 18:
            assert str(planner.act(view)) in planner_choice(truth)
        scores = {move: reference.score(rules, move.tile) for move in view.legal_moves if move.tile}
        assert scores[greedy.act(view)] == max(scores.values())


def test_planner_ties_go_clockwise_before_the_mexican_train():
    hands = "5-4 2-1 3-0", "6-5 6-4 1-1", "3-3 2-2 2-0"
    game = position(*hands, boneyard="1-0 0-0 4-4", moves="draw pass 6-5@1 draw pass")
    game.play("draw")
    game.play("pass")
    # 0* (6)
    # 1  6-5    seat 1 holds 6-4 1-1
    # 2* (6)
    assert [*map(str, game.legal_moves())] == ["6-4@2", "6-4@0", "6-4@M"]
    assert str(load_agent("planner").act(game.view(1))) == "6-4@2"


@pytest.mark.parametrize(
    ("name", "choices"), [("random", "6-5@0 6-5@M 6-1@0 6-1@M"), ("greedy", "6-5@0 6-5@M")]
)
def test_chance_is_fair_and_follows_the_seed(name, choices):
    view = position("6-5 6-1", "6-4 3-0").view(0)
    agent = load_agent(name, seed=5)
    moves = [str(agent.act(view)) for _ in range(2000)]
    counts = Counter(moves)
    assert counts.keys() == {*choices.split()}
    assert all(count == pytest.approx(2000 / len(counts), abs=90) for count in counts.values())
    agent.reset(5)
    assert [str(agent.act(view)) for _ in range(50)] == moves[:50]


def view_of(hand, highest):
    """Seat 0's view of a new round in which it holds `hand`."""
    others = [tile for tile in all_tiles(highest)[1:] if tile not in hand][: len(hand)]
    return position(" ".join(hand), " ".join(others), highest_double=highest).view(0)


def check_train(view, train, start):
    assert len({move.tile for move in train}.intersection(view.hand)) == len(train)
    assert train[0].inner == start
    assert all(move.outer == following.inner for move, following in itertools.pairwise(train))


@pytest.mark.parametrize("seed", range(6))
def test_the_train_search_is_exact_on_18_tiles_of_few_numbers(seed):
    hand = random.Random(seed).sample(all_tiles(5 + seed % 2), 18)
    view = view_of(hand, 12)
    train = view.best_train(seed % 5)
    check_train(view, train, seed % 5)
    found = sum(worth(view.rules, move.tile) for move in train)
    assert found == best_worth(view.rules, view.hand, [seed % 5])


@pytest.mark.parametrize("seed", [2, 8, 19, 21, 30])
def test_the_best_train_of_23_tiles_is_exact(seed):
    view = view_of(random.Random(seed).sample(all_tiles(12)[1:], 23), 12)
    start = view.hand[0].high
    train = view.best_train(start)
    check_train(view, train, start)
    found = sum(worth(view.rules, move.tile) for move in train)
    assert found == best_worth(view.rules, view.hand, [start])


@seeded(60)
@given(rngs)
def test_the_search_for_large_hands_is_exact_by_itself(rng):
    view = view_of(rng.sample(all_tiles(7), rng.randint(2, 13)), 12)
    start, best = rng.randrange(8), np.zeros(1, SELECTION)[0]
    found = find_better_train(view._table, view._known["hands"][0, 0], start, 0, best)
    assert found == best_worth(view.rules, view.hand, [start])


@pytest.mark.parametrize(("highest", "left_out"), [(12, 0), (11, 5), (16, 0), (17, 8)])
def test_the_best_train_of_a_whole_set_is_eulers(highest, left_out):
    hand = all_tiles(highest)
    fields = {"rules": {"highest_double": 18}, "seat": 0, "engine": 18, "hand": hand}
    view = mt.View.from_position(fields | {"hand_sizes": [len(hand), 0]})
    train = view.best_train(0)
    check_train(view, train, 0)
    assert len(train) == len(hand) - left_out


@pytest.mark.parametrize("size", [45, 90])
@pytest.mark.parametrize("dense", [False, True])
def test_the_train_search_finishes_on_huge_hands(size, dense):
    tiles = all_tiles(18)[1:]
    hand = ["18-0", *tiles[1 - size :]] if dense else random.Random(size).sample(tiles, size)
    view = view_of(hand, 18)
    train = view.best_train()
    check_train(view, train, 18)
    assert len(train) > size // 3
    assert load_agent("planner").act(view) in view.legal_moves
