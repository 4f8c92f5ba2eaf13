"""Finds the legal move that someone means, or the rule that forbids it."""

from collections.abc import Sequence

from .._engine import round_rules
from .._engine.state import NO_TRAIN, Doubles, Draws, FirstTurn, Phase, Record
from .._input.errors import IllegalMoveError
from .moves import Move, Tile, Train, read_move, tile_of, train_from_index, train_index


def find_move(
    table: Record, hand: Sequence[Tile], legal: Sequence[Move], wanted: Move | str
) -> Move:
    """The legal move that `wanted` names. Text may reverse the tile, or leave out the train."""
    if isinstance(wanted, Move):
        if wanted in legal:
            return wanted
        if wanted.inner is None or wanted.outer is None:
            raise IllegalMoveError(f"cannot {wanted}: {_why_not_word(table, legal, wanted.kind)}")
        reason = _why_not_play(table, hand, wanted.inner, wanted.outer, wanted.train)
        raise IllegalMoveError(f"cannot play {wanted}: {reason}")

    typed = read_move(wanted)
    if isinstance(typed, str):
        return find_move(table, hand, legal, Move(typed))
    first, second, train = typed
    tile = tile_of(first, second)
    fits = [move for move in legal if move.tile == tile and train in (None, move.train)]
    if len(fits) > 1 and len({move.train for move in fits}) == 1:
        fits = [move for move in fits if move.inner == first]
    if len(fits) > 1:
        options = " or ".join(map(str, fits))
        raise IllegalMoveError(f"the {tile} fits more than one train; write {options}")
    if not fits:
        name = f"{first}-{second}" + ("" if train is None else f"@{train}")
        reason = _why_not_play(table, hand, first, second, train)
        raise IllegalMoveError(f"cannot play {name}: {reason}")
    return fits[0]


def _name(table: Record, train: Train) -> str:
    if train == "M":
        return "the Mexican train"
    return "your train" if train == table["seat"] else f"seat {train}'s train"


def _double_on(table: Record, index: int) -> str:
    number = int(table["open_double"][index]).bit_length() - 1
    return f"the {number}-{number} on {_name(table, train_from_index(index))}"


def _why_not_word(table: Record, legal: Sequence[Move], kind: str) -> str:
    plays = [move for move in legal if move.kind == "play"]
    if kind == "penalty":
        return "a penalty is not a move"
    if table["phase"] == Phase.BUILDING:
        return "you owe no tile, so play on or pass"
    if len(plays) == len(legal):
        return f"you must play when a tile fits, as {plays[0]} does"
    if kind == "pass":
        return "you must draw first"
    if not table["has_drawn"]:
        return "the boneyard is empty"
    once_a_turn = table["rules"]["draws"] == Draws.EACH_TURN
    return f"you have already drawn {'in this turn' if once_a_turn else 'for this tile'}"


def _why_not_play(
    table: Record, hand: Sequence[Tile], first: int, second: int, train: Train | None
) -> str:
    tile = tile_of(first, second)
    if tile not in hand:
        return f"the {tile} is not in your hand"
    seat, seats = int(table["seat"]), int(table["rules"]["num_players"])
    if isinstance(train, int) and train >= seats:
        return f"there is no seat {train}; the seats are 0 to {seats - 1}"
    if train is not None and not table["ends"][train_index(train)]:
        return "these rules have no Mexican train"
    required = round_rules.required_train(table)
    if required != NO_TRAIN and (train is None or train_index(train) != required):
        needs = "needs three tiles" if table["rules"]["doubles"] == Doubles.CHICKENFOOT else ""
        return f"{_double_on(table, required)} {needs or 'must be covered'} first"
    playable = round_rules.playable_trains(table)
    if train is None:
        ends = _numbers(round_rules.ends_of(table, playable))
        return f"it fits no train that is open to you; you need {ends}"

    index = train_index(train)
    if not playable >> index & 1:
        if round_rules.eligible_trains(table, seat) >> index & 1:
            return f"{_double_on(table, int(table['open_trains'][0]))} must be covered first"
        if round_rules.public_trains(table) >> index & 1 or round_rules.lays_whole_train(
            table, seat
        ):
            if table["rules"]["first_turn"] == FirstTurn.UNTIL_STARTED:
                return "until your own train is started you may play only there"
            return "on your first turn you may play only on your own train"
        return f"{_name(table, train)} has no marker"
    if table["open_double"][index]:
        return f"{_double_on(table, index)} needs {_numbers(table['open_double'][index])}"
    return f"{_name(table, train)} needs {_numbers(table['ends'][index])}"


def _numbers(mask: int) -> str:
    numbers = [number for number in range(int(mask).bit_length()) if mask >> number & 1]
    return " or ".join(f"{'an' if n in (8, 11, 18) else 'a'} {n}" for n in numbers)
