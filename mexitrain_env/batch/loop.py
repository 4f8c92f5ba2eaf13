"""The compiled loop over a batch's rows: dealing, moving, skipping forced moves and rewarding."""

from typing import NamedTuple

import numpy as np

from ..compiler.intrinsics import as_int, clear, overwrite, prefetch, scratch
from ..compiler.jit import inlined, jit
from ..compiler.records import Array, record
from ..compiler.rng import child_seed
from ..engine.match import deal, game_moves, play, random_opening, round_over, shuffle
from ..engine.options import MAX_SEATS
from ..engine.rewards import add_rewards
from ..engine.state import GAME, HISTORY, MAX_TILES, MOVE_LIST, NO_MOVE, NUMBERS, TABLE

CALLER = -1  # in a seating: whoever drives the batch moves for this seat
SEAT, COUNT, CODES = range(3)  # the columns of `Rows.turns`
# Streams of an episode's seed, after the engine's. The last is followed by one for each seat.
_EPISODE_STREAM, SEAT_STREAM, PLAYER_STREAM = range(2 * NUMBERS, 2 * NUMBERS + 3)

EPISODE = record(
    ("next_seed", "u8"),
    ("number", "i8"),  # of episodes begun in this row
    ("gone_out", "i1", MAX_SEATS),  # in how many of its rounds
    ("given", "i1"),  # whether it plays the row's `decks`
    ("always_asked", "i2"),  # a bit for each seat whose player makes even its forced moves
    # The options, alike in every row.
    ("whole_match", "i1"),
    ("reward", "i1"),
    ("skip_forced", "i1"),  # for the caller
)


def _offset(layout: np.dtype, field: str) -> int:
    assert layout.fields
    return layout.fields[field][1]


# Where a move's memory lies in a game, in bytes.
_SHEET, _HANDS, _HISTORY = (_offset(GAME, name) for name in ("sheet", "hands", "history"))
_MAY_HOLD, _HAND_BYTES = _offset(TABLE, "may_hold"), GAME["hands"].itemsize // MAX_SEATS
_REPEATS, _DECK = _offset(TABLE, "repeated_ends"), _offset(GAME, "deck")
_ENTRIES = _HISTORY + _offset(HISTORY, "entries")


class Rows(NamedTuple):
    """A batch as compiled code sees it. Each array has a row for each game."""

    games: Array
    episodes: Array
    turns: Array  # the caller's SEAT, and the COUNT and CODES of the legal moves; none at the end
    seating: Array  # [row, seat]: CALLER, or the index of a player
    rewards: Array  # [row, seat]: earned, and not yet handed out
    histories: Array  # [row, round], of finished rounds; has no rounds unless they are kept
    decks: Array  # [row, round, tile]; has no rounds until deals are given


@inlined
def prefetch_table(games: Array, row: int, seats: int) -> None:
    """A batch outgrows the cache, so a later row is fetched during the work on this one.

    Only so many fetches can be under way, so the rest of a game is asked for apart.
    """
    prefetch(games, row, 0, _MAY_HOLD + seats * NUMBERS)


@inlined
def prefetch_hands(games: Array, row: int, seats: int) -> None:
    prefetch(games, row, _REPEATS, _REPEATS + seats * NUMBERS)
    prefetch(games, row, _SHEET - NUMBERS, _HANDS + seats * _HAND_BYTES)


@inlined
def prefetch_history(games: Array, row: int) -> None:
    """The next entry and draw of `row`, and the counts that place them in the row after it."""
    if row < len(games):
        entry = _ENTRIES + games[row].history.count * games[row].history.entries.itemsize
        prefetch(games, row, entry, entry + 1)
        draw = _DECK + games[row].next_draw * games[row].deck.itemsize
        prefetch(games, row, draw, draw + 1)
    prefetch(games, row + 1, _HISTORY, _HISTORY + 1)


@inlined
def prefetch_game(games: Array, row: int, seats: int) -> None:
    prefetch_table(games, row, seats)
    prefetch_hands(games, row, seats)


@jit
def begin_episode(batch: Rows, row: int, given: bool) -> None:
    game, episode = batch.games[row], batch.episodes[row]
    seed, episode.next_seed = episode.next_seed, following_seed(episode.next_seed)
    episode.number += 1
    episode.given = given
    episode.always_asked = 0
    for seat in range(MAX_SEATS):
        episode.gone_out[seat] = 0
    game.seed = seed
    clear(game.sheet)
    round_index, starter = (0, 0) if given or episode.whole_match else random_opening(game, seed)
    rounds_left = game.table.rules.rounds - 1 if episode.whole_match else 0
    _begin_round(batch, row, round_index, starter, rounds_left)


@jit
def begin_episodes(batch: Rows, rows: Array, given: bool) -> None:
    for row in rows:
        begin_episode(batch, row, given)
        for seat in range(batch.rewards.shape[1]):
            batch.rewards[row, seat] = 0


@inlined
def play_on(batch: Rows, row: int, move: int, skip_forced: bool) -> None:
    """Make `move`, if any, and the forced moves after it. List the moves that then follow."""
    game, turn = batch.games[row], batch.turns[row]
    while True:
        if move != NO_MOVE:
            play(game, move)
            if round_over(game):
                _end_round(batch, row)
        turn[COUNT] = game_moves(game, turn[CODES:])
        if turn[COUNT] != 1 or batch.episodes[row].always_asked >> game.table.seat & 1:
            return
        if not skip_forced and batch.seating[row, game.table.seat] == CALLER:
            return
        move = int(turn[CODES])


@jit
def play_wave(batch: Rows, rows: Array, moves: Array, is_quick: Array, movers: Array) -> int:
    """Play on from `moves`. Gather the rows where a quick player must choose, and count them."""
    waiting = 0
    for row in rows:
        play_on(batch, row, moves[row], batch.episodes[row].skip_forced != 0)
        if not batch.turns[row, COUNT]:
            continue
        seat = batch.games[row].table.seat
        mover = batch.seating[row, seat]
        if mover == CALLER:
            batch.turns[row, SEAT] = seat
        elif is_quick[mover]:
            rows[waiting] = row
            movers[waiting] = mover
            waiting += 1
    return waiting


@jit
def _end_round(batch: Rows, row: int) -> None:
    game, episode = batch.games[row], batch.episodes[row]
    is_last = game.table.rounds_left == 0 or not episode.whole_match
    add_rewards(batch.games, row, as_int(episode.reward), is_last, batch.rewards)
    for seat in range(game.table.rules.num_players):
        episode.gone_out[seat] += game.table.hand_sizes[seat] == 0
    if is_last:
        return
    if batch.histories.shape[1]:
        overwrite(batch.histories[row, game.table.round], game.history)
    table, following = game.table, game.table.round + 1
    _begin_round(batch, row, following, following % table.rules.num_players, table.rounds_left - 1)


@jit
def following_seed(seed: np.uint64) -> np.uint64:
    """The seed of the episode after the one that `seed` deals."""
    return child_seed(seed, _EPISODE_STREAM)


@jit
def _begin_round(batch: Rows, row: int, round_index: int, starter: int, rounds_left: int) -> None:
    game = batch.games[row]
    if batch.episodes[row].given:
        for place in range(MAX_TILES):
            game.deck[place] = batch.decks[row, round_index, place]
    else:
        shuffle(game, round_index)
    deal(game, round_index, starter, rounds_left)


@jit
def has_a_choice(games: Array, row: int) -> bool:
    """Whether any seat will have a choice in the rest of this round."""
    ahead, codes = scratch(GAME), scratch(MOVE_LIST).codes
    overwrite(ahead, games[row])
    while game_moves(ahead, codes) == 1:
        play(ahead, int(codes[0]))
    return not round_over(ahead)
