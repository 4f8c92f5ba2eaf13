"""Finds the legal move that someone means, or the rule that forbids it."""

from collections.abc import Sequence

from ..compiler.records import Array
from ..engine import referee
from ..engine.state import NO_TRAIN
from ..inputs.errors import IllegalMoveError
from .fault_text import explain, new_fault
from .moves import Move, Train, read_move, tile_of, train_index


def find_move(games: Array, legal: Sequence[Move], wanted: Move | str) -> Move:
    """The legal move that `wanted` names. Text may reverse the tile, or leave out the train."""
    if isinstance(wanted, Move):
        if wanted in legal:
            return wanted
        if wanted.inner is None or wanted.outer is None:
            fault = new_fault()
            referee.why_not(games, wanted._code, 0, 0, NO_TRAIN, fault)
            raise IllegalMoveError(explain(fault, wanted))
        raise _refuse_play(games, int(wanted.inner), int(wanted.outer), wanted.train)

    typed = read_move(wanted)
    if isinstance(typed, str):
        return find_move(games, legal, Move(typed))
    first, second, train = typed
    tile = tile_of(first, second)
    fits = [move for move in legal if move.tile == tile and train in (None, move.train)]
    if len(fits) > 1 and len({move.train for move in fits}) == 1:
        fits = [move for move in fits if move.inner == first]
    if len(fits) > 1:
        options = " or ".join(map(str, fits))
        raise IllegalMoveError(f"the {tile} fits more than one train; write {options}")
    if not fits:
        raise _refuse_play(games, first, second, train)
    return fits[0]


def _refuse_play(games: Array, first: int, second: int, train: Train | None) -> IllegalMoveError:
    play = f"{first}-{second}" + ("" if train is None else f"@{train}")
    seats = int(games["table"]["rules"]["num_players"][0])
    if train is not None and train != "M" and train >= seats:
        return IllegalMoveError(
            f"cannot play {play}: there is no seat {train}; the seats are 0 to {seats - 1}"
        )
    fault = new_fault()
    referee.why_not(
        games, 0, first, second, NO_TRAIN if train is None else train_index(train), fault
    )
    return IllegalMoveError(explain(fault, play))
