"""The rest of the rules, which need the hidden tiles: dealing, drawing, scoring and winning."""

import numpy as np

from ..compiler.intrinsics import clear, count_bits, lowest_bit, overwrite, scratch
from ..compiler.jit import inlined, jit
from ..compiler.records import Array, Record
from ..compiler.rng import child_seed, random_below
from .round_rules import add_drawn_tile, advance, end_if_blocked, legal_moves, set_table, tile_score
from .state import (
    DRAW,
    NUMBERS,
    PASS,
    PENALTY,
    RULES,
    Engine,
    Phase,
    pack_entry,
    pack_play,
    unpack_entry,
    unpack_play,
)

PENALTY_TILES = 2
_OPENING_STREAM = NUMBERS  # the streams below this shuffle the rounds


@jit
def random_opening(game: Record, seed: np.uint64) -> tuple[int, int]:
    """The round and starter that `seed` gives to a round played alone."""
    state, round_index = random_below(child_seed(seed, _OPENING_STREAM), game.table.rules.rounds)
    return round_index, random_below(state, game.table.rules.num_players)[1]


@jit
def shuffle(game: Record, round_index: int) -> None:
    """Fill the deck for a round, from the game's seed alone."""
    rules = game.table.rules
    set_aside = rules.highest_double - round_index if rules.engine == Engine.SET_ASIDE else -1
    state = child_seed(game.seed, round_index)
    size = 0
    for high in range(rules.highest_double + 1):
        for low in range(high + (high != set_aside)):
            state, place = random_below(state, size + 1)
            game.deck[size] = game.deck[place]
            game.deck[place] = pack_play(0, high, low)
            size += 1


@jit
def deal(game: Record, round_index: int, starter: int, rounds_left: int) -> None:
    """Begin a round from the deck as it lies."""
    table, rules = game.table, game.table.rules
    _clear_table(game, round_index, starter, rounds_left)
    game.next_draw = 0
    for seat in range(rules.num_players):
        for number in range(NUMBERS):
            game.hands[seat, number] = 0
        for _ in range(rules.hand_size):
            take_tile(game, seat)
    double = rules.highest_double - round_index
    if rules.engine == Engine.SET_ASIDE:
        set_table(table, double, starter, 0)
    elif rules.engine == Engine.DRAWN:
        set_table(table, *_find_engine(game, double, double))
    else:
        set_table(table, *_find_engine(game, rules.highest_double, 0))


@jit
def rewind(game: Record) -> None:
    """Put the table and the history back to how they were before the round's first move."""
    table = game.table
    opening = int(table.engine), int(table.first_seat), int(table.engine_draws)
    _clear_table(game, int(table.round), int(table.starter), int(table.rounds_left))
    set_table(table, *opening)


@inlined
def following_move(history: Record, game: Record) -> tuple[int, int]:
    """The seat and move of `history` that come next in `game`, which is replaying it."""
    index, seat, move = unpack_entry(int(history.entries[game.history.count]))
    if game.history.count == history.count or index != game.history.moves:
        return int(game.table.seat), PASS
    return seat, move


@inlined
def _clear_table(game: Record, round_index: int, starter: int, rounds_left: int) -> None:
    table = game.table
    rules = scratch(RULES)
    overwrite(rules, table.rules)
    clear(table)
    overwrite(table.rules, rules)
    table.round, table.starter, table.rounds_left = round_index, starter, rounds_left
    game.history.moves = game.history.count = game.history.partial = 0


@jit
def _find_engine(game: Record, highest: int, lowest: int) -> tuple[int, int, int]:
    """Take the highest double in this range from a hand, drawing until one is held.

    Return its number, the seat that held it and the count of draws.
    """
    seats = game.table.rules.num_players
    draws = 0
    while True:
        for engine in range(highest, lowest - 1, -1):
            for seat in range(seats):
                if game.hands[seat, engine] >> engine & 1:
                    game.hands[seat, engine] &= ~(1 << engine)
                    return engine, seat, draws
        take_tile(game, (game.table.starter + draws) % seats)
        draws += 1


@jit
def take_tile(game: Record, seat: int) -> None:
    _, high, low = unpack_play(game.deck[game.next_draw])
    game.next_draw += 1
    game.hands[seat, high] |= 1 << low
    game.hands[seat, low] |= 1 << high


@inlined
def game_moves(game: Record, moves: Array) -> int:
    """`legal_moves` for the seat to move, or in their order those that a position gave."""
    if game.table.given_moves:
        for index in range(game.table.given_moves):
            moves[index] = game.history.entries[index]
        return game.table.given_moves
    return legal_moves(game.table, game.hands[game.table.seat], moves)


@inlined
def play(game: Record, move: int) -> None:
    """Make a legal move. If it ends the round, score it; the caller deals the next."""
    seat = game.table.seat
    if move == DRAW:
        take_tile(game, seat)
    elif move != PASS:
        train, inner, outer = unpack_play(move)
        game.hands[seat, inner] &= ~(1 << outer)
        game.hands[seat, outer] &= ~(1 << inner)
        if game.table.given_moves and not game.table.lengths[train]:
            game.table.ends[train] = 1 << inner  # an app may let any tile start the Mexican train
    show_move(game, move)
    if round_over(game):
        _score_round(game)


@inlined
def show_move(game: Record, move: int) -> None:
    """Apply what everyone sees of a legal move."""
    _note(game.history, game.table.seat, move)
    advance(game.table, move)


@inlined
def _note(history: Record, seat: int, move: int) -> None:
    if move != PASS:
        history.entries[history.count] = pack_entry(history.moves, seat, move)
        history.count += 1
    history.moves += 1


@jit
def penalty_seat(game: Record) -> int:
    """The seat that has just played down to one tile, and so must call it; or else -1."""
    history = game.history
    index, seat, move = unpack_entry(int(history.entries[max(history.count - 1, 0)]))
    just_played = history.count > 0 and index == history.moves - 1 and move < DRAW
    return seat if just_played and game.table.hand_sizes[seat] == 1 and not round_over(game) else -1


@jit
def draw_penalty(game: Record, seat: int) -> None:
    """Draw for a last tile that was not called."""
    for _ in range(min(PENALTY_TILES, game.table.boneyard_size)):
        take_tile(game, seat)
    show_penalty(game, seat)
    if round_over(game):
        _score_round(game)


@jit
def show_penalty(game: Record, seat: int) -> None:
    """Apply what everyone sees of `draw_penalty`."""
    _note(game.history, seat, PENALTY)
    for _ in range(min(PENALTY_TILES, game.table.boneyard_size)):
        add_drawn_tile(game.table, seat)
    end_if_blocked(game.table)


@jit
def round_over(game: Record) -> bool:
    return game.table.phase == Phase.ROUND_OVER


@jit
def hand_score(table: Record, hand: Array) -> int:
    score = 0
    for high in range(table.rules.highest_double + 1):
        lows = hand[high] & (2 << high) - 1
        while lows:
            score += tile_score(table, high, lowest_bit(lows))
            lows &= lows - 1
    return score


@jit
def _score_round(game: Record) -> None:
    for seat in range(game.table.rules.num_players):
        enter_score(game.sheet, seat, hand_score(game.table, game.hands[seat]))


@jit
def enter_score(sheet: Record, seat: int, score: int) -> None:
    sheet.scores[seat] = score
    sheet.totals[seat] += score
    if score == 0:
        sheet.zero_rounds[seat] += 1
    elif sheet.lowest_score[seat] == 0 or score < sheet.lowest_score[seat]:
        sheet.lowest_score[seat] = score


@jit
def margin(game: Record, seat: int) -> float:
    """The others' mean score minus this seat's, in the latest finished round."""
    seats = game.table.rules.num_players
    everyone = 0
    for other in range(seats):
        everyone += game.sheet.scores[other]
    return (everyone - seats * game.sheet.scores[seat]) / (seats - 1)


@jit
def winners(game: Record) -> int:
    """A bit for each seat that wins if the match ends now."""
    sheet = game.sheet
    best = _standing(sheet, 0)
    seats = 0
    for seat in range(game.table.rules.num_players):
        standing = _standing(sheet, seat)
        if standing < best:
            best, seats = standing, 0
        if standing == best:
            seats |= 1 << seat
    return seats


@jit
def _standing(sheet: Record, seat: int) -> tuple[int, int, int]:
    return sheet.totals[seat], -sheet.zero_rounds[seat], sheet.lowest_score[seat]


@jit
def win_share(game: Record, seat: int) -> float:
    seats = winners(game)
    return (seats >> seat & 1) / count_bits(seats)
