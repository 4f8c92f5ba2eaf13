"""Compiled episodes, one in each row of a batch: dealing, moving, rewarding and starting again."""

from typing import Any, NamedTuple

from .._engine.chance import child_seed, random_below
from .._engine.compiler import inlined, jit
from .._engine.intrinsics import clear, overwrite, scratch
from .._engine.match import (
    deal,
    game_moves,
    match_over,
    play,
    play_forced,
    round_over,
    start_lone_round,
    start_match,
    start_next_round,
)
from .._engine.state import GAME, MAX_TILES, NUMBERS, PASS, Array, Record, record
from .actions import NO_MOVE, offered_move
from .hardware import as_bool, as_int, prefetch
from .observer import CODES, COUNT, SEAT, observe_flat
from .rewards import add_rewards

ANY_SEAT = -1
# The engine's streams come first. The last of these is followed by one for each further seat.
_EPISODE_STREAM, _SEAT_STREAM, _LUCK_STREAM = range(2 * NUMBERS, 2 * NUMBERS + 3)


def _offset(layout: Any, field: str) -> int:
    return layout.fields[field][1]


# Where a move's memory lies in a game, in bytes.
_SHEET, _HANDS = _offset(GAME, "sheet"), _offset(GAME, "hands")
_MAY_HOLD = _offset(GAME["table"], "may_hold")

EPISODE = record(
    ("next_seed", "u8"),
    ("number", "i8"),  # of episodes begun in this row
    ("moves", "i4"),
    ("logged", "i4"),
    ("given", "i1"),  # whether it plays the row's `decks`
    # The settings, alike in every row.
    ("whole_match", "i1"),
    ("reward", "i1"),
    ("skip_forced", "i1"),
)


class Batch(NamedTuple):
    games: Array
    episodes: Array
    offers: Array  # see `observer.new_offers`
    rewards: Array  # [row, seat]: earned, and not yet handed out
    log: Array  # [row, entry]: (number, code) of each move but the passes; may have no entries
    decks: Array  # [row, round, tile]; has no rounds until deals are given


@jit
def following_seed(seed: Any) -> Any:
    """The seed of the episode after the one that `seed` deals."""
    return child_seed(seed, _EPISODE_STREAM)


@jit
def _begin(batch: Batch, row: int, given: bool) -> None:
    game, episode = batch.games[row], batch.episodes[row]
    seed, episode.next_seed = episode.next_seed, following_seed(episode.next_seed)
    episode.number += 1
    episode.moves = episode.logged = 0
    episode.given = given
    if given:
        game.seed = seed
        clear(game.sheet)
        _deal_given(game, batch.decks[row], as_int(0))
    elif episode.whole_match:
        start_match(game, seed)
    else:
        start_lone_round(game, seed)


@jit
def _deal_given(game: Record, decks: Array, round_index: int) -> None:
    for place in range(MAX_TILES):
        game.deck[place] = decks[round_index, place]
    starter = round_index % game.table.rules.num_players
    deal(game, round_index, starter, len(decks) - 1 - round_index)


@inlined
def _make_move(game: Record, episode: Record, log: Array, move: int) -> None:
    if len(log) and move != PASS:
        log[episode.logged, 0], log[episode.logged, 1] = episode.moves, move
        episode.logged += 1
    episode.moves += 1
    play(game, move)


@jit
def _end_round(batch: Batch, row: int) -> None:
    game, episode = batch.games[row], batch.episodes[row]
    add_rewards(batch.games, row, int(episode.reward), batch.rewards)
    if match_over(game):
        return
    if episode.given:
        _deal_given(game, batch.decks[row], game.table.round + 1)
    else:
        start_next_round(game)


@inlined
def _play_on(batch: Batch, row: int, move: int, forced_seats: int) -> None:
    """Make `move`, if any, then the forced moves of `forced_seats`; offer the moves that follow."""
    game, episode, offer = batch.games[row], batch.episodes[row], batch.offers[row]
    while True:
        if move != NO_MOVE:
            _make_move(game, episode, batch.log[row], move)
            if round_over(game):
                _end_round(batch, row)
        offer[COUNT] = game_moves(game, offer[CODES:])
        if offer[COUNT] != 1 or not forced_seats >> game.table.seat & 1:
            return
        move = int(offer[CODES])


@jit
def find_moves(batch: Batch, actions: Array, indexed: bool, moves: Array) -> int:
    """Write each row's move, or NO_MOVE if its action is not on offer. Return how many are not."""
    rules, refused = batch.games[0].table.rules, 0
    for row in range(len(actions)):
        offer = batch.offers[row]
        codes = offer[CODES : CODES + offer[COUNT]]
        moves[row] = offered_move(rules, int(offer[SEAT]), codes, actions[row], indexed)
        refused += moves[row] == NO_MOVE
    return refused


@jit
def offers_a_choice(games: Array, row: int) -> bool:
    """Whether any seat will have a choice in the rest of this round."""
    ahead = scratch(GAME)
    overwrite(ahead, games[row])
    play_forced(ahead)
    return not round_over(ahead)


@jit
def _begin_self_play(batch: Batch, row: int, given: bool) -> None:
    _begin(batch, row, given)
    # A reset pays no reward, so it must not skip to the end of a round.
    skips = batch.episodes[row].skip_forced != 0 and offers_a_choice(batch.games, row)
    _play_on(batch, row, as_int(NO_MOVE), -as_int(skips))
    batch.offers[row, SEAT] = batch.games[row].table.seat


@jit
def reset_self_play(batch: Batch, rows: Array, given: bool) -> None:
    for row in rows:
        _begin_self_play(batch, row, given)


@jit
def step_self_play(
    batch: Batch, rows: Array, moves: Array, done: Array, totals: Array, flat: Array, masks: Array
) -> None:
    """Move in `rows`. Unless `flat` is empty, observe each at once, while it is in the cache.

    A batch outgrows the cache, so memory for later rows is fetched during the work on this one.
    """
    seats, half = totals.shape[1], flat.strides[0] // 2
    for row in rows:
        game = batch.games[row]
        prefetch(batch.games, row + 2, 0, _MAY_HOLD + seats * NUMBERS)
        prefetch(flat, row + 1, 0, half)
        _play_on(batch, row, moves[row], -as_int(batch.episodes[row].skip_forced))
        prefetch(flat, row + 1, half, 2 * half)
        batch.offers[row, SEAT] = game.table.seat
        for seat in range(seats):
            totals[row, seat] = game.sheet.totals[seat]
        done[row] = match_over(game)
        if done[row]:
            _begin_self_play(batch, row, as_bool(False))
        prefetch(batch.games, row + 2, _SHEET, _HANDS + seats * game.hands.strides[0])
        if len(flat):
            observe_flat(game, batch.offers[row], flat[row], masks[row])
            prefetch(masks, row + 2, 0, masks.strides[0])


@jit
def begin_against(batch: Batch, rows: Array, given: bool, learner: int, luck: Array) -> None:
    """Deal, seat the learner (at random for ANY_SEAT), and seed the built-in opponents."""
    for row in rows:
        _begin(batch, row, given)
        game = batch.games[row]
        seats = game.table.rules.num_players
        _, drawn = random_below(child_seed(game.seed, _SEAT_STREAM), seats)
        batch.offers[row, SEAT] = drawn if learner == ANY_SEAT else learner
        for seat in range(seats):
            luck[row, seat] = child_seed(game.seed, _LUCK_STREAM + seat)
            batch.rewards[row, seat] = 0


@jit
def play_wave(batch: Batch, rows: Array, moves: Array) -> int:
    """Play on from `moves`. Gather the rows where an opponent must choose; return their count."""
    waiting = 0
    for row in rows:
        game, learner = batch.games[row], batch.offers[row, SEAT]
        forced_seats = -1 if batch.episodes[row].skip_forced else ~(1 << learner)
        _play_on(batch, row, moves[row], forced_seats)
        if not match_over(game) and game.table.seat != learner:
            rows[waiting] = row
            waiting += 1
    return waiting
