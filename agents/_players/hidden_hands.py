"""Samples the hands that a seat cannot see, given how the others have played.

A guess puts each unseen tile in a place: in an opponent's hand, or in the boneyard. The first is
a sampled game's. The rest follow by swaps (Metropolis sampling), so each is as frequent as the
policy would have been to make the opponents' recent moves with those hands.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mexitrain_env import View
from mexitrain_env._internal import (
    DRAW,
    GAME,
    MAX_SEATS,
    MAX_TILES,
    MOVE_LIST,
    NUMBERS,
    PASS,
    PENALTY,
    Array,
    Record,
    clear,
    code_of,
    game_moves,
    jit,
    overwrite,
    random_below,
    record,
    replay_round,
    sample_game,
    scratch,
    state_of,
    unpack_play,
)

from .policy import Weights, Workspace, score_moves

_BONEYARD = MAX_SEATS
_PLAYS_WEIGHED = 5  # of each opponent, the latest
# Opponents need not play as the policy does, so it is softened and mixed with random play.
_TEMPERATURE = 3.0
_RANDOM_SHARE = 0.04
_FINE = 1 << 20

GUESS = record(
    ("stream", "u8"),
    ("work", "i8"),  # moves scored by the network so far
    ("count", "i8"),  # of places; those in hands come first
    ("held", "i8"),
    ("first", "i8", MAX_SEATS),  # a hand's places begin here, from its newest tile to its oldest
    ("log_likelihood", "f8", MAX_SEATS + 1),
    ("tiles", "i2", MAX_TILES),
    ("owners", "i1", MAX_TILES),
)
_HAND = record(("tiles", "i4", NUMBERS))


class Past(NamedTuple):
    """This round's moves, and the game before each as the observer knows it; then the present."""

    seats: Array
    codes: Array
    games: Array


def past_of(view: View) -> Past:
    history = () if state_of(view)["history"]["partial"][0] else view.history
    seats = np.array([seat for seat, _ in history], np.int64)
    codes = np.array([code_of(move) for _, move in history], np.int64)
    past = Past(seats, codes, np.empty(len(codes) + 1, GAME))
    replay_round(state_of(view), past.seats, past.codes, past.games)
    return past


@jit
def first_guess(weights: Weights, space: Workspace, past: Past, stream: Any, guess: Record) -> bool:
    """Begin with the hands of a sampled game. False if there is none, or no tile is hidden."""
    table, game = past.games[-1].table, scratch(GAME)
    clear(guess)
    guess.stream = stream
    if not sample_game(past.games[-1], int(table.seat), stream, game, guess.owners):
        return False
    for seat in range(table.rules.num_players):
        guess.first[seat] = guess.count
        for place in range(game.next_draw - 1 if seat != table.seat else -1, -1, -1):
            _, high, low = unpack_play(game.deck[place])
            if game.hands[seat, high] >> low & 1:
                _add_place(guess, seat, int(game.deck[place]))
    guess.held = guess.count
    for place in range(game.next_draw, game.next_draw + table.boneyard_size):
        _add_place(guess, np.int64(_BONEYARD), int(game.deck[place]))
    for seat in range(table.rules.num_players):
        if seat != table.seat:
            guess.log_likelihood[seat] = _weigh(weights, space, past, guess, seat)
    return guess.held > 0


@jit
def _add_place(guess: Record, owner: int, tile: int) -> None:
    guess.tiles[guess.count], guess.owners[guess.count] = tile, owner
    guess.count += 1


@jit
def revise_guess(weights: Weights, space: Workspace, past: Past, guess: Record) -> None:
    """Propose one swap, and keep it as often as it explains the play."""
    table = past.games[-1].table
    guess.work += 1
    # Each opponent is picked alike, so the small hands that decide the round change fastest.
    seat = _roll(guess, table.rules.num_players - 1)
    seat += seat >= table.seat
    if not table.hand_sizes[seat]:
        return
    a, b = guess.first[seat] + _roll(guess, table.hand_sizes[seat]), _roll(guess, guess.count)
    other = int(guess.owners[b])
    _swap(guess, a, b)
    if _fits(table, guess, a) and _fits(table, guess, b):
        ours = _weigh(weights, space, past, guess, seat)
        change = ours - guess.log_likelihood[seat]
        theirs = ours if other == seat else 0.0
        if other != seat and other != _BONEYARD:
            theirs = _weigh(weights, space, past, guess, other)
            change += theirs - guess.log_likelihood[other]
        if _roll(guess, _FINE) < _FINE * math.exp(change):
            guess.log_likelihood[seat], guess.log_likelihood[other] = ours, theirs
            return
    _swap(guess, a, b)


@jit
def deal_guess(past: Past, guess: Record, game: Record) -> None:
    """Make `game` the present, with the guessed hands and a freshly shuffled boneyard."""
    overwrite(game, past.games[-1])
    for place in range(guess.held):
        _toggle(game.hands[guess.owners[place]], guess.tiles[place])
    game.next_draw = 0
    for size in range(guess.count - guess.held):
        place = _roll(guess, size + 1)
        game.deck[size] = game.deck[place]
        game.deck[place] = guess.tiles[guess.held + size]


@jit
def _weigh(weights: Weights, space: Workspace, past: Past, guess: Record, seat: int) -> float:
    """The log-likelihood of the seat's latest plays, found by undoing its moves one by one."""
    hand, size = scratch(_HAND), past.games[-1].table.hand_sizes[seat]
    clear(hand)
    for place in range(guess.first[seat], guess.first[seat] + size):
        _toggle(hand.tiles, guess.tiles[place])
    total, plays, kept_draws = 0.0, 0, 0
    for index in range(len(past.codes) - 1, -1, -1):
        code, game = past.codes[index], past.games[index]
        if past.seats[index] != seat or code == DRAW:
            continue
        if code == PENALTY or plays == _PLAYS_WEIGHED:
            break
        if not game.table.just_drew and code != PASS:
            _toggle(hand.tiles, code)
            for number in range(NUMBERS):
                game.hands[seat, number] = hand.tiles[number]
            total += math.log(_chance_of(weights, space, game, code, guess))
            plays += 1
        elif game.table.just_drew and code == PASS and kept_draws < size:
            _toggle(hand.tiles, guess.tiles[guess.first[seat] + kept_draws])
            kept_draws += 1
    return total


@jit
def _chance_of(weights: Weights, space: Workspace, game: Record, move: int, guess: Record) -> float:
    codes = scratch(MOVE_LIST).codes
    count = game_moves(game, codes)
    if count == 1:
        return 1.0
    guess.work += count
    score_moves(weights, game, codes[:count], space)
    highest, total, own = space.logits[0], 0.0, 0.0
    for index in range(count):
        highest = max(highest, space.logits[index])
    for index in range(count):
        odds = math.exp((space.logits[index] - highest) / _TEMPERATURE)
        total += odds
        own += odds * (codes[index] == move)
    # A hand that could not have been held then may give features that are not numbers.
    chance = own / total if total > 0 else 0.0
    return (1 - _RANDOM_SHARE) * chance + _RANDOM_SHARE / count


@jit
def _fits(table: Record, guess: Record, place: int) -> bool:
    """A number that a seat has shown it lacks can only be on the tiles that it drew since."""
    owner = guess.owners[place]
    if owner == _BONEYARD:
        return True
    _, high, low = unpack_play(guess.tiles[place])
    return place - guess.first[owner] < min(table.may_hold[owner, high], table.may_hold[owner, low])


@jit
def _swap(guess: Record, a: int, b: int) -> None:
    guess.tiles[a], guess.tiles[b] = guess.tiles[b], guess.tiles[a]


@jit
def _toggle(hand: Array, tile: int) -> None:
    _, a, b = unpack_play(tile)
    hand[a] ^= 1 << b
    if a != b:
        hand[b] ^= 1 << a


@jit
def _roll(guess: Record, bound: int) -> int:
    guess.stream, number = random_below(guess.stream, bound)
    return number
