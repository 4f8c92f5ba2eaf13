"""Samples the hands that a seat cannot see, given how the others have played.

A guess is a whole game. The first is sampled by counting alone. The rest follow by swaps of two
hidden tiles (Metropolis sampling), so each is as frequent as the belief network finds it likely.
"""

import math
from typing import Any

from mexitrain_env._internal import (
    BONEYARD,
    GAME,
    MAX_SEATS,
    MAX_TILES,
    Array,
    Record,
    as_int,
    jit,
    random_below,
    record,
    sample_game,
    scratch,
    unpack_play,
)

from .belief import log_odds
from .hand_features import HAND, describe_hand

_FINE = 1 << 20  # `random_below` allows bounds up to 2^24

# Each hidden tile has a place: those in hands come first, seat by seat, and then the boneyard's.
GUESS = record(
    ("game", GAME),
    ("stream", "u8"),
    ("count", "i8"),  # of places
    ("held", "i8"),  # places in hands
    ("hands", "i8"),  # how many are hidden
    ("first", "i8", MAX_SEATS + 1),  # where each of them begins
    ("log_odds", "f8", MAX_SEATS + 1),  # by owner
    ("tiles", "i2", MAX_TILES),
    ("owners", "i1", MAX_TILES),
)


@jit
def first_guess(known: Record, weights: Array, seed: Any, guess: Record) -> bool:
    """Begin from what the mover knows. False if no game agrees with it."""
    seat = as_int(known.table.seat)
    if not sample_game(known, seat, seed, guess.game, guess.owners):
        return False
    guess.stream, guess.log_odds[BONEYARD] = guess.game.seed, 0
    list_places(guess, seat)
    for other in range(known.table.rules.num_players):
        guess.log_odds[other] = _weigh(guess, weights, other)
    return True


@jit
def revise_guess(guess: Record, weights: Array, swaps: int) -> None:
    """Propose `swaps` swaps, and shuffle the boneyard."""
    for _ in range(swaps if guess.hands else 0):
        a, b = propose_swap(guess)
        seat, other = as_int(guess.owners[a]), as_int(guess.owners[b])
        if seat == other:
            continue
        swap(guess, a, b)
        ours, theirs = _weigh(guess, weights, seat), _weigh(guess, weights, other)
        change = ours + theirs - guess.log_odds[seat] - guess.log_odds[other]
        if roll(guess, as_int(_FINE)) < _FINE * math.exp(change):
            guess.log_odds[seat], guess.log_odds[other] = ours, theirs
        else:
            swap(guess, a, b)
    shuffle_boneyard(guess)


@jit
def list_places(guess: Record, observer: int) -> None:
    """Give a place to each tile of `guess.game` that `observer` cannot see."""
    game = guess.game
    guess.count = guess.hands = guess.first[0] = 0
    for seat in range(game.table.rules.num_players):
        if seat != observer and game.table.hand_sizes[seat]:
            for tile in game.deck[: game.next_draw]:
                _, high, low = unpack_play(tile)
                if game.hands[seat, high] >> low & 1:
                    guess.tiles[guess.count], guess.owners[guess.count] = tile, seat
                    guess.count += 1
            guess.hands += 1
            guess.first[guess.hands] = guess.count
    guess.held = guess.count
    for tile in game.deck[game.next_draw : game.next_draw + game.table.boneyard_size]:
        guess.tiles[guess.count], guess.owners[guess.count] = tile, BONEYARD
        guess.count += 1


@jit
def propose_swap(guess: Record) -> tuple[int, int]:
    """Each hand is picked alike, so the small hands that decide the round change fastest."""
    hand = roll(guess, guess.hands)
    size = guess.first[hand + 1] - guess.first[hand]
    return guess.first[hand] + roll(guess, size), roll(guess, guess.count)


@jit
def swap(guess: Record, a: int, b: int) -> None:
    for owner in (guess.owners[a], guess.owners[b]):
        if owner != BONEYARD:
            toggle(guess.game.hands[owner], guess.tiles[a])
            toggle(guess.game.hands[owner], guess.tiles[b])
    guess.tiles[a], guess.tiles[b] = guess.tiles[b], guess.tiles[a]


@jit
def shuffle_boneyard(guess: Record) -> None:
    boneyard = guess.game.deck[guess.game.next_draw :]
    for size in range(guess.count - guess.held):
        place = roll(guess, size + 1)
        boneyard[size] = boneyard[place]
        boneyard[place] = guess.tiles[guess.held + size]


@jit
def toggle(hand: Array, tile: int) -> None:
    _, a, b = unpack_play(tile)
    hand[a] ^= 1 << b
    if a != b:
        hand[b] ^= 1 << a


@jit
def roll(guess: Record, bound: int) -> int:
    guess.stream, number = random_below(guess.stream, bound)
    return number


@jit
def _weigh(guess: Record, weights: Array, owner: int) -> float:
    if owner == BONEYARD:
        return 0.0
    hand = scratch(HAND)
    possible = describe_hand(guess.game.table, owner, guess.game.hands[owner], hand)
    return log_odds(hand, weights[owner]) if possible else -math.inf
