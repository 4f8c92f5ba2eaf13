"""Reshuffling the tiles that a seat cannot see changes nothing that it is shown, or does."""

import pickle
import random
import zlib

import numpy as np
import pytest
from helpers import features, twins

import mexitrain_env as mt
from mexitrain_agents import load_agent
from mexitrain_agents.players.shipped import shipped_policies
from mexitrain_agents.players.yardsticks import BOTS
from mexitrain_env.batch.batch import Batch
from mexitrain_env.engine.options import MAX_SEATS
from mexitrain_env.engine.state import MAX_MOVES
from mexitrain_env.features.registry import FEATURES
from mexitrain_env.game.game import state_of
from mexitrain_env.game.stepping import list_moves
from mexitrain_env.seating.by_observations import BatchPlayer
from mexitrain_env.seating.seat import player_for


@pytest.fixture(scope="module")
def pairs():
    found = [
        (game.copy(), twin.copy(), seat)
        for seed in range(30)
        for game, twin, seat in twins(random.Random(seed))
    ]
    to_move = [seat == game.seat for game, _, seat in found]
    assert to_move.count(True) > 100
    assert to_move.count(False) > 5
    return found


@pytest.mark.parametrize("version", FEATURES)
def test_hidden_tiles_change_no_view_or_feature(pairs, version):
    for game, twin, seat in pairs:
        assert pickle.dumps(game.view(seat)) == pickle.dumps(twin.view(seat))
        for known in (twin._games, game.view(seat)._known):
            np.testing.assert_equal(
                features(known, seat, version), features(game._games, seat, version)
            )


def peeks(player, pairs):
    """Whether its moves in whole games, as a batch shows them, depend on anything hidden."""
    choices = []
    movers = [(game, twin, game.view(seat)) for game, twin, seat in pairs if seat == game.seat]
    for sources in zip(*movers, strict=True):
        games = np.concatenate([state_of(source) for source in sources])
        moves, streams = np.empty(len(games), np.int64), np.ones((len(games), MAX_SEATS), np.uint64)
        player._choose(games, np.arange(len(games)), streams, moves)
        choices.append(moves.tolist())
    return not choices[0] == choices[1] == choices[2]


@pytest.mark.parametrize("name", [*BOTS, *shipped_policies(), "search:300"])
def test_no_built_in_agent_reads_what_is_hidden(pairs, name):
    player = load_agent(name)
    if name == "graph":  # it is shown observations, and not games
        player = BatchPlayer(player, list(dict.fromkeys(game.rules for game, _, _ in pairs)))
    assert not peeks(player, pairs)


@pytest.mark.parametrize("secret", ["hands", "deck", "seed"])
def test_a_player_that_reads_any_secret_is_caught(pairs, secret):
    class Peeker:
        def _choose(self, games, rows, streams, moves):
            codes = np.empty(MAX_MOVES, np.int16)
            for row in rows:
                count = list_moves(games[row : row + 1], codes)
                moves[row] = codes[zlib.crc32(games[secret][row].tobytes()) % count]

    assert peeks(Peeker(), pairs)


def test_only_our_own_types_are_shown_whole_games():
    class Heir(type(load_agent("planner"))):
        def act(self, view):
            return view.legal_moves[0]

    planner, heir, batch = load_agent("planner"), Heir("planner"), Batch([mt.Rules()], 1)
    assert player_for(planner, batch) is planner
    assert not isinstance(player_for(heir, batch), type(planner))


def test_a_view_holds_neither_the_seed_nor_the_deals_to_come():
    seeded_game = mt.Game(mt.Rules(rounds=2), seed=1)
    later_deal = mt.Game(seeded_game.rules, seed=2, only_round=1).deals
    dealt_game = mt.Game(seeded_game.rules, deals=seeded_game.deals + later_deal)
    assert pickle.dumps(seeded_game.view(0)) == pickle.dumps(dealt_game.view(0))
