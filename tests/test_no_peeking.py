"""Reshuffling the tiles that a seat cannot see changes nothing that it is shown, or does."""

import pickle

import numpy as np
import pytest
from helpers import features, random_play, random_rules, rngs, seeded
from hypothesis import given

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_agents._bots import BOTS
from mexitrain_agents._loading import shipped_policies
from mexitrain_env._engine.state import MAX_SEATS
from mexitrain_env._text import render_text

SWAPS = 6


def replay(game, deal):
    """`game` on another deal, or None if its moves are not legal there."""
    twin = mt.Game(game.rules, deals=[deal])
    for seat, move in game.histories[0]:
        if twin.seat != seat or move not in twin.legal_moves():
            return None
        twin.play(move)
    return twin


def reshuffled(game, seat, rng):
    """A game with the same moves, in which tiles hidden from `seat` have changed places."""
    unseen = [*map(str, game.view(seat).unseen)]
    for _ in range(SWAPS if len(unseen) > 1 else 0):
        first, second = rng.sample(unseen, 2)
        swap = {first: second, second: first}
        deal = game.deals[0]
        *hands, boneyard = (
            [swap.get(tile, tile) for tile in tiles] for tiles in (*deal["hands"], deal["boneyard"])
        )
        game = replay(game, {"hands": hands, "boneyard": boneyard}) or game
    return game


def twins(rng):
    """Pairs of games that differ in another seat's hand, and the seat that cannot tell."""
    sizes = rng.choice([(4, 12, 15), (2, 6, 7), (7, 9, 5)])
    options = dict(zip(("num_players", "highest_double", "hand_size"), sizes, strict=True))
    rules = random_rules(rng, **options, rounds=1)
    for game in random_play(mt.Game(rules, seed=rng.getrandbits(64)), rng):
        if len(game.legal_moves()) > 1 and rng.random() < 0.25:
            seat = rng.choice([game.seat, game.seat, rng.randrange(rules.num_players)])
            twin = reshuffled(game, seat, rng)
            if not np.array_equal(twin._games["hands"], game._games["hands"]):
                yield game, twin, seat


def choices(agent, game):
    """The agent's move from a view, and from the whole game as the batches hold it."""
    agent.reset(1)
    moves, luck = np.empty(1, np.int64), np.ones((1, MAX_SEATS), np.uint64)
    agent._choose(game._games, np.zeros(1, np.int64), luck, moves)
    return agent.act(game.view(game.seat))._code, int(moves[0])


@pytest.fixture(scope="module")
def agents():
    return [load_agent(name) for name in (*BOTS, *shipped_policies())]


def test_hidden_tiles_change_no_view_feature_or_choice(agents):
    checked, search = [], load_agent("search:2000", seed=1)

    @seeded(20)
    @given(rngs)
    def check(rng):
        for game, twin, seat in twins(rng):
            assert pickle.dumps(game.view(seat)) == pickle.dumps(twin.view(seat))
            assert render_text(game.view(seat)) == render_text(twin.view(seat))
            assert game.view(seat).to_json() == twin.view(seat).to_json()
            for known in (twin._games, game.view(seat)._known):
                np.testing.assert_equal(features(known, seat), features(game._games, seat))
            for agent in agents if seat == game.seat else ():
                assert len({*choices(agent, game), *choices(agent, twin)}) == 1
            if seat == game.seat:
                assert search.act(game.view(seat)) == search.act(twin.view(seat))
            checked.append(seat == game.seat)

    check()
    assert checked.count(True) > 30
    assert checked.count(False) > 5


def test_a_view_holds_neither_the_seed_nor_the_deals_to_come():
    seeded_game = mt.Game(mt.Rules(rounds=2), seed=1)
    later_deal = mt.Game(seeded_game.rules, seed=2, only_round=1).deals
    dealt_game = mt.Game(seeded_game.rules, deals=seeded_game.deals + later_deal)
    assert pickle.dumps(seeded_game.view(0)) == pickle.dumps(dealt_game.view(0))
