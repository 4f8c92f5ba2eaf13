"""Rebuilds what a seat knows from its history, and finds any fault that no game could give."""

from ..compiler.intrinsics import as_int, clear, count_bits, scratch
from ..compiler.jit import jit
from ..compiler.records import Array, Record
from ..engine import faults, match
from ..engine.faults import report
from ..engine.referee import why_not_play, why_not_word
from ..engine.round_rules import legal_moves, set_table
from ..engine.state import (
    DRAW,
    MOVE_LIST,
    PENALTY,
    UNSTATED,
    Engine,
    pack_play,
    unpack_entry,
    unpack_play,
)
from .tile_sets import TILE_SET, add_tile, count_tiles, has_tile, remove_tile


@jit
def replay_view(
    games: Array, seat: int, hand: Array, drawn: Array, history: Array, fault: Array
) -> int:
    """Play `history` in a cleared game, and follow the seat's tiles from the deal to `hand`.

    The table comes with its rules, round, rounds_left, starter and engine_draws, and with its
    first_seat and engine or UNSTATED. `history` holds entries. Returns the kind of fault.
    """
    game = games[0]
    table = game.table
    if _open_round(table, fault) or _find_first_hand(game, seat, hand, drawn, history, fault):
        return fault[0]
    followed = _early_draws(table, seat)
    for index in range(len(history)):
        _, mover, move = unpack_entry(as_int(history[index]))
        size = table.hand_sizes[seat]
        kind = _show(game, seat, mover, move, fault)
        if not kind and followed + table.hand_sizes[seat] - size > len(drawn):
            kind = report(fault, faults.DRAWN_TOO_FEW)
        if kind:
            fault[faults.AT_MOVE] = index + 1
            return kind
        if mover == seat and move < DRAW:
            remove_tile(game.hands[seat], move)
        for _ in range(table.hand_sizes[seat] - size):
            add_tile(game.hands[seat], as_int(drawn[followed]))
            followed += 1
    if followed < len(drawn):
        return report(fault, faults.DRAWN_TOO_MANY, drawn[followed])
    if _check_room(table, seat, game.hands[seat], fault):
        return fault[0]
    if match.round_over(game) and table.rounds_left:
        return report(fault, faults.NEXT_ROUND)
    return faults.NONE


@jit
def _open_round(table: Record, fault: Array) -> int:
    rules, draws = table.rules, as_int(table.engine_draws)
    set_aside = rules.engine == Engine.SET_ASIDE
    tiles = (rules.highest_double + 1) * (rules.highest_double + 2) // 2
    most_draws = 0 if set_aside else tiles - rules.num_players * rules.hand_size
    if draws > most_draws:
        return report(fault, faults.ENGINE_DRAWS, most_draws, draws)
    expected = (table.starter + max(draws - 1, 0)) % rules.num_players
    first_seat = expected if table.first_seat == UNSTATED else table.first_seat
    if first_seat != expected and (draws or set_aside):
        return report(fault, faults.FIRST_SEAT, expected, first_seat)
    usual = rules.highest_double - table.round
    engine = usual if table.engine == UNSTATED else table.engine
    if rules.engine == Engine.HIGHEST and table.engine == UNSTATED:
        return report(fault, faults.NO_ENGINE)
    if rules.engine != Engine.HIGHEST and engine != usual:
        return report(fault, faults.WRONG_ENGINE, usual, table.round, engine)
    set_table(table, engine, first_seat, draws)
    return faults.NONE


@jit
def _early_draws(table: Record, seat: int) -> int:
    """How many tiles the seat drew in search of the engine."""
    draws = 0
    for draw in range(table.engine_draws):
        draws += (table.starter + draw) % table.rules.num_players == seat
    return draws


@jit
def _find_first_hand(
    game: Record, seat: int, hand: Array, drawn: Array, history: Array, fault: Array
) -> int:
    """Give the seat the tiles that it must have held before the first move."""
    table, held = game.table, game.hands[seat]
    engine = pack_play(0, as_int(table.engine), as_int(table.engine))
    for tile in hand:
        add_tile(held, as_int(tile))
    if has_tile(held, engine):
        return report(fault, faults.HELD_AND_LAID, engine)
    for entry in history:
        move = unpack_entry(as_int(entry))[2]
        if move < DRAW and has_tile(held, move):
            return report(fault, faults.HELD_AND_LAID, move)
    for entry in history:
        _, mover, move = unpack_entry(as_int(entry))
        if move < DRAW and mover == seat:
            add_tile(held, move)

    early = _early_draws(table, seat)
    engine_at = early - 1 if table.first_seat == seat else -1
    if engine_at >= 0 and (len(drawn) < early or drawn[engine_at] != engine):
        return report(fault, faults.DREW_ENGINE, seat, early, table.engine)
    for index in range(len(drawn)):
        if index != engine_at and not has_tile(held, as_int(drawn[index])):
            return report(fault, faults.NEVER_HELD, drawn[index])
        if index >= early:
            remove_tile(held, as_int(drawn[index]))
    if count_tiles(held) != table.hand_sizes[seat] or len(drawn) < early:
        return report(fault, faults.FIRST_HAND, seat, count_tiles(held), table.hand_sizes[seat])
    if table.rules.engine == Engine.HIGHEST:
        for number in range(0 if table.engine_draws else table.engine + 1, len(held)):
            if held[number] >> number & 1:
                return report(fault, faults.BEATS_ENGINE, seat, number, table.engine)
    return faults.NONE


@jit
def _show(game: Record, seat: int, mover: int, move: int, fault: Array) -> int:
    """Apply an entry of the history that `seat` saw, unless it cannot have happened."""
    table = game.table
    if move == PENALTY:
        if match.penalty_seat(game) != mover:
            return report(fault, faults.NO_PENALTY, mover)
        match.show_penalty(game, mover)
        return faults.NONE
    if match.round_over(game):
        return report(fault, faults.AFTER_THE_END, move)
    if mover != table.seat:
        return report(fault, faults.OUT_OF_TURN, table.seat, mover)
    if move < DRAW and has_tile(table.played, move):
        return report(fault, faults.ALREADY_LAID, move)
    # A hidden hand gets the benefit of the doubt: it holds the tile it plays, and no other.
    hidden = scratch(TILE_SET)
    clear(hidden)
    if move < DRAW:
        add_tile(hidden.tiles, move)
    if _check_move(table, game.hands[seat] if mover == seat else hidden.tiles[:], move, fault):
        return fault[0]
    _, inner, outer = unpack_play(move)
    if move < DRAW and not (table.may_hold[mover, inner] and table.may_hold[mover, outer]):
        return report(fault, faults.SHOWN_LACKING, mover, move)
    match.show_move(game, move)
    return faults.NONE


@jit
def _check_move(table: Record, hand: Array, move: int, fault: Array) -> int:
    codes = scratch(MOVE_LIST).codes
    legal = codes[: legal_moves(table, hand, codes)]
    if move in legal:
        return faults.NONE
    if move >= DRAW:
        return why_not_word(table, legal, move, fault)
    train, inner, outer = unpack_play(move)
    return why_not_play(table, hand, inner, outer, train, fault)


@jit
def _check_room(table: Record, seat: int, held: Array, fault: Array) -> int:
    """The hidden tiles with each number must fit in the places that could hold them."""
    numbers = table.rules.highest_double + 1
    for number in range(numbers):
        places = table.boneyard_size - as_int(table.may_hold[seat, number])
        for other in range(table.rules.num_players):
            places += as_int(table.may_hold[other, number])
        if numbers - count_bits(table.played[number] | held[number]) > places:
            return report(fault, faults.NO_ROOM, number)
    return faults.NONE
