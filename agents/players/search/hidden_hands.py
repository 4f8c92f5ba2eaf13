"""Samples the hands that a seat cannot see, given how the others have played.

A sample is a whole game. The first comes from counting alone. The rest follow by swaps of two
hidden tiles (Metropolis sampling), so each is as frequent as the belief network finds it likely.
"""

import numpy as np

from mexitrain_env.compiler.intrinsics import scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record, record
from mexitrain_env.compiler.rng import child_seed, random_below
from mexitrain_env.engine.options import MAX_SEATS
from mexitrain_env.engine.state import GAME, MAX_TILES, ONE_GAME, unpack_play
from mexitrain_env.game.stepping import copy_known
from mexitrain_env.knowledge.sampler import sample_game

from .belief import odds_of, weigh_features
from .hand_features import HAND, HAND_FEATURES, describe_hand

BONEYARD = MAX_SEATS  # as the owner of a place
_FINE = 1 << 20  # `random_below` allows bounds up to 2^24
_SETTLING_SWAPS = 200  # for each hidden hand

# Each hidden tile has a place: those in hands come first, seat by seat, and then the boneyard's.
SAMPLE = record(
    ("game", GAME),
    ("stream", "u8"),
    ("count", "i8"),  # of places
    ("held", "i8"),  # places in hands
    ("hands", "i8"),  # how many are hidden
    ("first", "i8", MAX_SEATS + 1),  # where each of them begins
    ("tiles", "i2", MAX_TILES),
    ("owners", "i1", MAX_TILES),
)
SAMPLER = record(
    ("sample", SAMPLE),
    ("odds", "f8", MAX_SEATS + 1),  # of each owner's hand
    ("weights", "f4", (MAX_SEATS, HAND_FEATURES)),
)


@jit
def start_sampler(games: Array, seat: int, belief: Array, seed: np.uint64, sampler: Record) -> bool:
    """Begin from what `seat` knows of the first of `games`. False if no game agrees with that."""
    room, sample = scratch(ONE_GAME).games[:], sampler.sample
    copy_known(games, seat, room)
    known, table = room[0], room[0].table
    if known.history.partial:  # a position proves nothing of what the seats lack
        for other in range(table.rules.num_players):
            for number in range(table.rules.highest_double + 1):
                table.may_hold[other, number] = table.hand_sizes[other]
    seed = child_seed(child_seed(seed, table.round), known.history.moves)
    if not sample_game(known, seat, seed, sample.game, sample.owners):
        return False
    sample.stream = sample.game.seed
    list_places(sample, seat)
    weigh_features(known, belief, sampler.weights)
    sampler.odds[BONEYARD] = 1
    for other in range(table.rules.num_players):
        sampler.odds[other] = _odds(sampler, other)
    next_sample(sampler, _SETTLING_SWAPS)
    return True


@jit
def next_sample(sampler: Record, swaps: int) -> None:
    """Propose `swaps` swaps for each hidden hand, and shuffle the boneyard."""
    sample, odds = sampler.sample, sampler.odds
    for _ in range(swaps * sample.hands):
        a, b = propose_swap(sample)
        seat, other = sample.owners[a], sample.owners[b]
        if seat == other:
            continue
        swap(sample, a, b)
        ours, theirs = _odds(sampler, seat), _odds(sampler, other)
        if roll(sample, _FINE) * odds[seat] * odds[other] < _FINE * ours * theirs:
            odds[seat], odds[other] = ours, theirs
        else:
            swap(sample, a, b)
    shuffle_boneyard(sample)


@jit
def list_places(sample: Record, observer: int) -> None:
    """Give a place to each tile of `sample.game` that `observer` cannot see."""
    game = sample.game
    sample.count = sample.hands = sample.first[0] = 0
    for seat in range(game.table.rules.num_players):
        if seat != observer and game.table.hand_sizes[seat]:
            for tile in game.deck[: game.next_draw]:
                _, high, low = unpack_play(tile)
                if game.hands[seat, high] >> low & 1:
                    sample.tiles[sample.count], sample.owners[sample.count] = tile, seat
                    sample.count += 1
            sample.hands += 1
            sample.first[sample.hands] = sample.count
    sample.held = sample.count
    for tile in game.deck[game.next_draw : game.next_draw + game.table.boneyard_size]:
        sample.tiles[sample.count], sample.owners[sample.count] = tile, BONEYARD
        sample.count += 1


@jit
def propose_swap(sample: Record) -> tuple[int, int]:
    """Each hand is picked alike, so the small hands that decide the round change fastest."""
    hand = roll(sample, sample.hands)
    size = sample.first[hand + 1] - sample.first[hand]
    return sample.first[hand] + roll(sample, size), roll(sample, sample.count)


@jit
def swap(sample: Record, a: int, b: int) -> None:
    for owner in (sample.owners[a], sample.owners[b]):
        if owner != BONEYARD:
            for tile in (sample.tiles[a], sample.tiles[b]):
                _, high, low = unpack_play(tile)
                sample.game.hands[owner, high] ^= 1 << low
                sample.game.hands[owner, low] ^= (high != low) << high
    sample.tiles[a], sample.tiles[b] = sample.tiles[b], sample.tiles[a]


@jit
def shuffle_boneyard(sample: Record) -> None:
    boneyard = sample.game.deck[sample.game.next_draw :]
    for size in range(sample.count - sample.held):
        place = roll(sample, size + 1)
        boneyard[size] = boneyard[place]
        boneyard[place] = sample.tiles[sample.held + size]


@jit
def roll(sample: Record, bound: int) -> int:
    sample.stream, number = random_below(sample.stream, bound)
    return number


@jit
def _odds(sampler: Record, owner: int) -> float:
    if owner == BONEYARD:
        return 1.0
    game, hand = sampler.sample.game, scratch(HAND)
    possible = describe_hand(game.table, owner, game.hands[owner], hand)
    return odds_of(hand, sampler.weights[owner]) if possible else 0.0
