"""Rebuilds what a seat knows from a view's fields, refusing any that no game could give."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._engine import match, round_rules
from .._engine.state import MAX_MOVES, NUMBERS, PENALTY, Array, Engine, Phase, Record, new_games
from .._input.errors import InputError, blame, quote
from .._input.values import check_int, list_of
from .._rules import Rules, most_pips
from .move_lookup import find_move
from .moves import (
    Event,
    Move,
    Tile,
    event_from_code,
    move_from_code,
    read_move,
    read_tile,
    tiles_in,
)


def replay_view(fields: dict[str, Any]) -> tuple[Any, ...]:
    """The arguments of `View` for the fields of a JSON view."""
    rules = Rules.from_dict(fields.get("rules", {}))
    seat = check_int("seat", fields["seat"], 0, rules.num_players - 1)
    hand, drawn = (_read_tiles(rules, name, fields.get(name, [])) for name in ("hand", "drawn"))
    history = _read_history(rules, "history", fields["history"])

    known = new_games(rules, 1)
    table = known["table"][0]
    _open_round(rules, table, fields)
    _replay(known[0], seat, hand, drawn, history)
    _check_room(rules, table, seat, known["hands"][0, seat])

    earlier, over = int(table["round"]), int(table["phase"]) == Phase.ROUND_OVER
    if over and table["rounds_left"]:
        raise InputError("the history ends its round, so give the view of the next round")
    past_rounds = tuple(
        _read_history(rules, f"past round {index}", entries)
        for index, entries in enumerate(_rounds("past_rounds", fields, earlier))
    )
    scores = _enter_scores(
        rules, known["sheet"][0], _rounds("round_scores", fields, earlier + over)
    )
    return rules, seat, known, history, drawn, past_rounds, scores


def _read_tiles(rules: Rules, name: str, texts: Any) -> tuple[Tile, ...]:
    list_of(name, texts)
    with blame(name):
        tiles = tuple(map(read_tile, texts))
        seen = set()
        for tile in tiles:
            if tile.high > rules.highest_double:
                raise InputError(f"the {tile} is not in a double-{rules.highest_double} set")
            if tile in seen:
                raise InputError(f"the {tile} is repeated")
            seen.add(tile)
    return tiles


def _read_history(rules: Rules, name: str, entries: Any) -> tuple[Event, ...]:
    events = []
    for entry in list_of(name, entries):
        try:
            seat, text = entry if isinstance(entry, list | tuple) and len(entry) == 2 else (0, 0)
            if type(seat) is not int or not isinstance(text, str):
                raise InputError(f'expected [seat, move], as [2, "12-5@M"], not {quote(entry)}')
            events.append(_read_event(rules.num_players, rules.highest_double, seat, text))
        except InputError as error:
            raise InputError(f"{name}, move {len(events) + 1}: {error}") from None
    return tuple(events)


@functools.lru_cache(maxsize=2**16)
def _read_event(seats: int, highest_double: int, seat: int, text: str) -> Event:
    check_int("the seat", seat, 0, seats - 1)
    typed = text if text == "penalty" else read_move(text)
    if isinstance(typed, str):
        return event_from_code(seat, Move(typed)._code)
    inner, outer, train = typed
    if max(inner, outer) > highest_double:
        raise InputError(f"the {inner}-{outer} is not in a double-{highest_double} set")
    if train != "M":
        check_int(f"the train of {quote(text)}, unless it is M,", train, 0, seats - 1)
    return event_from_code(seat, Move("play", inner, outer, train)._code)


def _open_round(rules: Rules, table: Record, fields: dict[str, Any]) -> None:
    def read(name: str, usual: int, highest: int) -> int:
        return check_int(name, fields.get(name, usual), 0, highest)

    seats, last_round = rules.num_players, rules.rounds - 1
    table["round"] = index = read("round", 0, last_round)
    table["rounds_left"] = read("rounds_left", last_round - index, last_round - index)
    table["starter"] = starter = read("starter", index % seats, seats - 1)
    boneyard = rules.num_tiles - seats * rules.hand_size
    draws = read("engine_draws", 0, 0 if rules.engine == "set_aside" else boneyard)
    expected = (starter + draws - 1) % seats if draws else starter
    first_seat = read("first_seat", expected, seats - 1)
    if first_seat != expected and (draws or rules.engine == "set_aside"):
        raise InputError(f"first_seat must be {expected} after this opening, not {first_seat}")
    usual = rules.highest_double - index
    engine = read("engine", usual, rules.highest_double)
    if rules.engine == "highest" and "engine" not in fields:
        raise InputError("the view lacks engine, which these rules leave to the deal")
    if rules.engine != "highest" and engine != usual:
        raise InputError(f"engine must be {usual} in round {index}, not {engine}")
    round_rules.set_table(table, engine, first_seat, draws)


def _replay(
    game: Record,
    seat: int,
    hand: tuple[Tile, ...],
    drawn: tuple[Tile, ...],
    history: tuple[Event, ...],
) -> None:
    """Advance the table through `history`, and the seat's tiles from the deal to `hand`."""
    table, held = game["table"], game["hands"][seat]
    played = {event.move.tile: event.seat for event in history if event.move.kind == "play"}
    engine = Tile(int(table["engine"]), int(table["engine"]))
    for tile in hand:
        if tile in played or tile == engine:
            raise InputError(f"the {tile} is in the hand, but also on the table")
    ever_held = {*hand, *(tile for tile, player in played.items() if player == seat and tile)}
    seats, starter = int(table["rules"]["num_players"]), int(table["starter"])
    early = sum((starter + draw) % seats == seat for draw in range(table["engine_draws"]))
    drew_engine = bool(early and table["first_seat"] == seat)
    if drew_engine and drawn[early - 1 : early] != (engine,):
        raise InputError(f"seat {seat} drew the engine, so tile {early} of drawn is the {engine}")
    for tile in set(drawn[: early - drew_engine] + drawn[early:]) - ever_held:
        raise InputError(f"the {tile} was drawn, but is neither in the hand nor played from it")
    at_first = ever_held.difference(drawn[early:])
    if len(at_first) != table["hand_sizes"][seat] or len(drawn) < early:
        raise InputError(
            f"hand, drawn and history give seat {seat} {len(at_first)} tiles before the first "
            f"move, not {table['hand_sizes'][seat]}"
        )
    for tile in at_first:
        beats_engine = tile.is_double and (tile > engine or table["engine_draws"])
        if beats_engine and table["rules"]["engine"] == Engine.HIGHEST:
            raise InputError(
                f"seat {seat} began with the {tile}, so the {engine} is not the engine"
            )
        _toggle(held, tile)

    to_draw = iter(drawn[early:])
    for number, event in enumerate(history):
        try:
            size = int(table["hand_sizes"][seat])
            if event.move._code != PENALTY:
                _check_move(table, event, held if event.seat == seat else None)
                match.show_move(game, event.move._code)
            elif match.penalty_seat(game) == event.seat:
                match.show_penalty(game, event.seat)
            else:
                raise InputError(
                    f"no penalty is due: seat {event.seat} has not just played down to one tile"
                )
            if event.seat == seat:
                _follow_hand(held, event.move, int(table["hand_sizes"][seat]) - size, to_draw)
        except InputError as error:
            raise InputError(f"history, move {number + 1}: {error}") from None
    for tile in to_draw:
        raise InputError(f"the {tile} is in drawn, but the history has no draw for it")


def _toggle(tiles: Array, tile: Tile) -> None:
    tiles[tile.high] ^= 1 << tile.low
    if not tile.is_double:
        tiles[tile.low] ^= 1 << tile.high


def _follow_hand(held: Array, move: Move, growth: int, to_draw: Iterator[Tile]) -> None:
    for tile in [move.tile] if move.tile else [next(to_draw, None) for _ in range(growth)]:
        if tile is None:
            raise InputError("drawn lacks the tile of this draw")
        _toggle(held, tile)


def _check_move(table: Record, event: Event, held: Array | None) -> None:
    """A hidden hand gets the benefit of the doubt: it holds the tile it plays, and no other."""
    seat, move = event
    tile = move.tile
    if int(table["phase"]) == Phase.ROUND_OVER:
        raise InputError(f"{move} comes after the end of the round")
    if seat != table["seat"]:
        raise InputError(f"seat {table['seat']} is to move, not seat {seat}")
    if tile and table["played"][tile.high] >> tile.low & 1:
        raise InputError(f"the {tile} is already on the table")
    if held is None:
        held = np.zeros(NUMBERS, np.int32)
        if tile:
            _toggle(held, tile)
    room = np.empty(MAX_MOVES, np.int16)
    codes = room[: round_rules.legal_moves(table, held, room)].tolist()
    if move._code not in codes:
        find_move(table, tiles_in(held.tolist()), list(map(move_from_code, codes)), move)
    if tile and not all(table["may_hold"][seat, number] for number in tile):
        raise InputError(f"seat {seat} cannot hold the {tile}: it would have had to play earlier")


def _check_room(rules: Rules, table: Record, seat: int, held: Array) -> None:
    """The hidden tiles with each number must fit in the places that could hold them."""
    may_hold = table["may_hold"].astype(int)
    places = (table["boneyard_size"] + may_hold.sum(axis=0) - may_hold[seat]).tolist()
    seen = (table["played"] | held).tolist()
    for number in range(rules.highest_double + 1):
        if rules.highest_double + 1 - seen[number].bit_count() > places[number]:
            raise InputError(f"by the draws and passes, nobody can hold the unseen {number}s")


def _rounds(name: str, fields: dict[str, Any], finished: int) -> list[Any]:
    rounds = list(list_of(name, fields.get(name, [])))
    if len(rounds) > finished:
        raise InputError(f"{name} has {len(rounds)} entries, but only {finished} rounds have ended")
    return rounds


def _enter_scores(rules: Rules, sheet: Record, rounds: list[Any]) -> tuple[tuple[int, ...], ...]:
    for scores in rounds:
        for seat, score in enumerate(list_of("a round's scores", scores, rules.num_players)):
            match.enter_score(sheet, seat, check_int("a score", score, 0, most_pips(rules)))
    return tuple(tuple(map(int, scores)) for scores in rounds)
