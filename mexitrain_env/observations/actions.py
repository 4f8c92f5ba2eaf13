"""Actions: the numbers by which the environments know moves.

A flat action is `train * tiles + tile`, and the last two are draw and pass. Trains count from the
mover's own, clockwise, to the Mexican. Tile high-low is `high * (high + 1) // 2 + low`; under
chickenfoot, where it may fit both ways round, it is `inner * (highest_double + 1) + outer`.
"""

import operator
from collections.abc import Sequence
from typing import SupportsIndex, cast

import numpy as np
from numpy.typing import ArrayLike

from ..batch.loop import CODES, COUNT, SEAT
from ..compiler.jit import inlined, jit
from ..compiler.records import Array, Record
from ..engine.match import game_moves
from ..engine.options import Rules, most_moves
from ..engine.state import DRAW, MEXICAN, NO_MOVE, Doubles, unpack_play
from ..game.game import View
from ..game.moves import Move, move_from_code
from ..inputs.errors import IllegalMoveError, InputError, quote
from .parts import read_kinds


def is_indexed(observation: object) -> bool:
    """Whether, with this `observation`, an action is a position in the list of legal moves."""
    return read_kinds(observation) != ("flat",)


def count_actions(rules: Rules, indexed: bool) -> int:
    if indexed:
        return most_moves(rules)
    tiles = (rules.highest_double + 1) ** 2 if rules.doubles == "chickenfoot" else rules.num_tiles
    return (rules.num_players + 1) * tiles + 2


@inlined
def place_from(seat: int, train: int, seats: int) -> int:
    """A train or seat, counted clockwise from `seat`. The Mexican train comes last."""
    # Arithmetic in place of branches, which the processor could not predict.
    place = train - seat + seats * (train < seat)
    return place + (seats - place) * (train == MEXICAN)


@jit
def flat_action(rules: Record, seat: int, move: int) -> int:
    seats, numbers = rules.num_players, rules.highest_double + 1
    train, inner, outer = unpack_play(move)
    if rules.doubles == Doubles.CHICKENFOOT:
        tiles, tile = numbers * numbers, inner * numbers + outer
    else:
        high = max(inner, outer)
        tiles, tile = numbers * (numbers + 1) >> 1, (high * (high + 1) >> 1) + min(inner, outer)
    play = place_from(seat, train, seats) * tiles + tile
    return play + ((seats + 1) * tiles + move - DRAW - play) * (move >= DRAW)


@jit
def listed_move(rules: Record, seat: int, codes: Array, action: int, indexed: bool) -> int:
    """The move among `codes` that `action` stands for, or NO_MOVE."""
    if indexed:
        return codes[action] if 0 <= action < len(codes) else NO_MOVE
    for code in codes:
        if flat_action(rules, seat, int(code)) == action:
            return code
    return NO_MOVE


@jit
def movers_move(games: Array, codes: Array, action: int, indexed: bool) -> int:
    """`listed_move` for an array of one game, with `codes` as room to work in."""
    table = games[0].table
    count = game_moves(games[0], codes)
    return listed_move(table.rules, int(table.seat), codes[:count], action, indexed)


def encode(view: View, move: Move | str, observation: str | Sequence[str] = "flat") -> int:
    """The action that makes a legal move.

    A position may let a tile start a train either way round. "flat" has one action for the two,
    which makes the first of them, so the second is refused.

    Args:
        view: That of the seat to move.
        move: A `Move`, or its text.
        observation: That of the environment, which decides how moves are numbered.
    """
    move = view.find_move(move)
    actions = actions_of(view, is_indexed(observation))
    action = actions[view.legal_moves.index(move)]
    made = view.legal_moves[actions.index(action)]
    if made != move:
        raise InputError(
            f"{move} has no flat action, since action {action} makes {made}; "
            "use the observation 'moves' or 'tiles', which has an action for each move"
        )
    return action


def decode(view: View, action: SupportsIndex, observation: str | Sequence[str] = "flat") -> Move:
    """The legal move that an action makes.

    Args:
        view: That of the seat to move.
        action: One that the observation's `action_mask` allows.
        observation: That of the environment, which decides how moves are numbered.
    """
    actions = actions_of(view, is_indexed(observation))
    number = read_action(action)
    if number not in actions:
        legal = sorted(zip(actions, map(str, view.legal_moves), strict=True))
        allowed = ", ".join(f"{each} ({move})" for each, move in legal)
        raise IllegalMoveError(
            f"action {quote(operator.index(action))} is not legal for seat {view.seat}; "
            f"allowed: {allowed or 'none, since it is not to move'}"
        )
    return view.legal_moves[actions.index(number)]


def actions_of(view: View, indexed: bool) -> list[int]:
    """The action for each legal move. Where two share one, it makes the first."""
    if indexed:
        return list(range(len(view.legal_moves)))
    rules = view._table["rules"]
    return [flat_action(rules, view.seat, move._code) for move in view.legal_moves]


def read_action(action: object) -> int:
    """A whole number that is safe to hand to compiled code."""
    try:
        number = operator.index(cast(SupportsIndex, action))
    except TypeError:
        number = None
    if number is None or isinstance(action, bool):
        raise InputError(f"an action is a whole number, not {quote(action)}; see encode")
    return number if number.bit_length() < 32 else NO_MOVE


def read_actions(actions: ArrayLike, count: int) -> Array:
    """One whole number for each of `count` rows."""
    try:
        array = np.asarray(actions)
    except (TypeError, ValueError):
        raise InputError(f"actions must be {count} whole numbers, not {quote(actions)}") from None
    if array.shape != (count,) or array.dtype.kind not in "iu":
        raise InputError(
            f"actions must be whole numbers of shape ({count},), "
            f"not {array.dtype} of shape {array.shape}"
        )
    return array.astype(np.int64)


def find_moves(
    games: Array,
    turns: Array,
    actions: ArrayLike,
    indexed: bool,
    strict: Array | bool,
    moves: Array,
) -> None:
    """Write the move for each of `turns`, which all have the rules of `games[0]`.

    An illegal action gives NO_MOVE, or in a `strict` row an error.
    """
    if not _find_moves(games, turns, read_actions(actions, len(turns)), indexed, moves):
        return
    for row in np.flatnonzero((moves == NO_MOVE) & strict):
        rules = games[0]["table"]["rules"]
        seat = int(turns[row, SEAT])
        codes = turns[row, CODES : CODES + turns[row, COUNT]].tolist()
        legal = {i if indexed else flat_action(rules, seat, c): c for i, c in enumerate(codes)}
        allowed = ", ".join(f"{key} ({move_from_code(legal[key])})" for key in sorted(legal))
        action = quote(int(np.asarray(actions)[row]))
        raise IllegalMoveError(
            f"row {row}: action {action} is not legal for seat {seat}; allowed: {allowed}"
        )


@jit
def _find_moves(games: Array, turns: Array, actions: Array, indexed: bool, moves: Array) -> int:
    rules, refused = games[0].table.rules, 0
    for row in range(len(actions)):
        turn = turns[row]
        codes = turn[CODES : CODES + turn[COUNT]]
        moves[row] = listed_move(rules, int(turn[SEAT]), codes, actions[row], indexed)
        refused += moves[row] == NO_MOVE
    return refused
