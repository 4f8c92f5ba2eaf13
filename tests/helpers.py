"""Rules, deals and positions that several test files need."""

import json
import random
import re
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

import mexitrain_env as mt
from mexitrain_env.engine.options import CHOICES, FLAGS
from mexitrain_env.engine.state import MAX_MOVES
from mexitrain_env.features.registry import FEATURES, describe
from mexitrain_env.game import stepping

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
TRACES, HOUSE_TRACES = (
    [json.loads(line) for line in (DATA / name).read_text().splitlines()]
    for name in ("rule-traces.jsonl", "house-rule-traces.jsonl")
)

EXTREME_SIZES = [
    {"num_players": 2, "highest_double": 3, "hand_size": 2},
    {"num_players": 4, "highest_double": 3, "hand_size": 2},
    {"num_players": 3, "highest_double": 3, "hand_size": 3},  # no boneyard
    {"num_players": 12, "highest_double": 6, "hand_size": 2},
    {"num_players": 2, "highest_double": 18, "hand_size": 2},
    {"num_players": 2, "highest_double": 18, "hand_size": 94},
    {"num_players": 9, "highest_double": 18, "hand_size": 21},  # no boneyard
    {"num_players": 12, "highest_double": 18, "hand_size": 2},
    {"num_players": 12, "highest_double": 18, "hand_size": 15},
]


class SameCause(str):
    """Python's message. It equals one of JavaScript's that shows its values in another way."""

    def __eq__(self, other):
        return isinstance(other, str) and self._words(self) == self._words(other)

    __hash__ = None

    @staticmethod
    def _words(message):
        message = re.sub(r"did you mean \S+ |version \d+ is newer than .*?: ", "", str(message))
        message = re.sub(r"[\[{].*[]}.]", "", message.lower().replace("none", "null"))
        return re.findall(r"[\w@-]+", message)


def seeded(examples):
    """Settings for a property test that runs the same examples every time."""
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def random_rules(rng, **options):
    """Any valid rules, with `options` fixed. Small sets come often: their corners are near."""
    highest = rng.choice([3, 4, 5, 6, 6, 9, rng.randint(3, 18)])
    dealable = (highest + 1) * (highest + 2) // 2 - 1
    players = rng.randint(2, min(rng.choice([4, 12]), dealable // 2))
    chosen = {name: rng.choice(choices) for name, choices in CHOICES.items()} | {
        "num_players": players,
        "highest_double": highest,
        "hand_size": rng.randint(2, dealable // players),
        "rounds": rng.randint(1, 3),
        **{name: rng.random() < 0.5 for name in FLAGS},
        "double_blank": rng.choice([0, 25, 100]),
    }
    return mt.Rules(**chosen | options)


rngs = st.integers(0, 2**64 - 1).map(random.Random)


def random_play(game, rng):
    """Play `game` to its end at random, yielding it before each move."""
    while not game.over:
        yield game
        game.play(rng.choice(game.legal_moves()))


def all_tiles(highest):
    return [f"{high}-{low}" for high in range(highest, -1, -1) for low in range(high, -1, -1)]


def make_deal(rules, hands, boneyard="", round_index=0):
    """A deal from text such as "6-5 5-1". Unnamed tiles go to the back of the boneyard."""
    hands, boneyard = [hand.split() for hand in hands], boneyard.split()
    named = {tile for tiles in (*hands, boneyard) for tile in tiles}
    if rules.engine == "set_aside":
        named.add("{0}-{0}".format(rules.highest_double - round_index))
    rest = [tile for tile in all_tiles(rules.highest_double) if tile not in named]
    return {"hands": hands, "boneyard": boneyard + rest}


def position(*hands, boneyard="", moves="", **options):
    """One round with these hands, on double-6 unless `options` differ, after `moves`."""
    sizes = {"num_players": len(hands), "hand_size": len(hands[0].split())}
    rules = mt.Rules(**{"highest_double": 6, "rounds": 1} | sizes | options)
    return play(mt.Game(rules, deals=[make_deal(rules, hands, boneyard)]), moves)


def play(game, moves):
    for move in moves.split():
        assert move in legal(game)
        game.play(move)
    return game


def legal(game):
    return {str(move) for move in game.legal_moves()}


def features(games, seat, version="v1"):
    """The position's and the legal moves' features in an engine game; NaN where unwritten."""
    codes, kind = np.empty(MAX_MOVES, np.int16), FEATURES[version]
    count = stepping.list_moves(games, codes) if games["table"]["seat"][0] == seat else 0
    summary = np.full(kind.position_size, np.nan, np.float32)
    moves = np.full((MAX_MOVES, kind.move_size), np.nan, np.float32)[:count]
    records = summary.view(kind.position)[0], moves.view(kind.move)[:, 0]
    describe(games[0], seat, codes[:count], *records)
    return summary, moves


SWAPS = 6


def _replayed(game, deal):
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
        game = _replayed(game, {"hands": hands, "boneyard": boneyard}) or game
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
