"""Reads a view's fields into the engine's arrays, and has the engine replay and check them."""

from typing import Any

from .._compiler.records import Record
from .._engine import faults
from .._engine.state import MAX_TILES, PENALTY, UNSTATED, Phase, new_games, pack_entry, pack_play
from .._input.errors import InputError, quote
from .._input.values import check_int, is_list, list_of
from .._knowledge import replay
from .._rules import Rules, most_pips
from . import stepping
from .fault_text import explain, int_array, new_fault
from .moves import Event, Tile, event_from_code, read_code, read_tiles, tile_of


def replay_view(fields: dict[str, Any]) -> tuple[Any, ...]:
    """The arguments of `View` for the fields of a JSON view."""
    rules = Rules.from_dict(fields.get("rules", {}))
    seat = check_int("seat", fields["seat"], 0, rules.num_players - 1)
    hand, drawn = (_read_set(rules, name, fields.get(name, [])) for name in ("hand", "drawn"))
    history = _read_history(rules, "history", fields["history"])
    known, fault = new_games(rules, 1), new_fault()
    table = known["table"][0]
    _read_opening(rules, table, fields)

    held, taken = (int_array(pack_play(0, *tile) for tile in each) for each in (hand, drawn))
    entries = int_array(pack_entry(0, event.seat, event.move._code) for event in history)
    if replay.replay_view(known, seat, held, taken, entries, fault):
        if number := fault[faults.AT_MOVE]:
            raise InputError(f"history, move {number}: {explain(fault, history[number - 1].move)}")
        raise InputError(explain(fault))

    earlier, over = int(table["round"]), int(table["phase"]) == Phase.ROUND_OVER
    past_rounds = tuple(
        _read_history(rules, f"past round {index}", entries)
        for index, entries in enumerate(_rounds("past_rounds", fields, earlier))
    )
    round_scores = tuple(
        _read_scores(rules, scores) for scores in _rounds("round_scores", fields, earlier + over)
    )
    seats, most = rules.num_players, rules.rounds * most_pips(rules)
    totals = list_of("earlier_totals", fields.get("earlier_totals", [0] * seats), seats)
    known["sheet"]["totals"][0, :seats] = [check_int("a total", n, 0, most) for n in totals]
    for scores in round_scores:
        stepping.enter_scores(known, int_array(scores))
    return rules, seat, known, history, drawn, past_rounds, round_scores


def _read_set(rules: Rules, name: str, texts: Any) -> tuple[Tile, ...]:
    tiles: dict[Tile, None] = {}
    for halves in read_tiles(name, texts, rules.highest_double):
        if (tile := tile_of(*halves)) in tiles:
            raise InputError(f"{name}: the {tile} is repeated")
        tiles[tile] = None
    return tuple(tiles)


def _read_history(rules: Rules, name: str, entries: Any) -> tuple[Event, ...]:
    events: list[Event] = []
    seats, highest = rules.num_players, rules.highest_double
    for entry in list_of(name, entries):
        try:
            listed = type(entry) is list or is_list(entry)  # the first test is the quick one
            seat, text = entry if listed and len(entry) == 2 else (0, 0)
            if type(seat) is not int or not isinstance(text, str):
                raise InputError(f'expected [seat, move], as [2, "12-5@M"], not {quote(entry)}')
            if not 0 <= seat < seats:
                check_int("the seat", seat, 0, seats - 1)
            code = PENALTY if text == "penalty" else read_code(text, seats, highest)
            events.append(event_from_code(seat, code))
        except InputError as error:
            raise InputError(f"{name}, move {len(events) + 1}: {error}") from None
    return tuple(events)


def _read_opening(rules: Rules, table: Record, fields: dict[str, Any]) -> None:
    def read(name: str, usual: int, highest: int) -> int:
        table[name] = check_int(name, fields[name], 0, highest) if name in fields else usual
        return int(table[name])

    seats, last_round = rules.num_players, rules.rounds - 1
    index = read("round", 0, last_round)
    read("rounds_left", last_round - index, last_round - index)
    read("starter", index % seats, seats - 1)
    read("engine_draws", 0, MAX_TILES)
    read("first_seat", UNSTATED, seats - 1)
    read("engine", UNSTATED, rules.highest_double)


def _rounds(name: str, fields: dict[str, Any], finished: int) -> list[Any]:
    rounds = list(list_of(name, fields.get(name, [])))
    if len(rounds) > finished:
        raise InputError(f"{name} has {len(rounds)} entries, but only {finished} rounds have ended")
    return rounds


def _read_scores(rules: Rules, scores: Any) -> tuple[int, ...]:
    listed = list_of("a round's scores", scores, rules.num_players)
    return tuple(check_int("a score", score, 0, most_pips(rules)) for score in listed)
