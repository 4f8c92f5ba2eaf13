"""Match records: versioned JSON Lines, replayed and checked on the way in. See docs/formats.md."""

import dataclasses
import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mexitrain_env import Game, InputError, Move, Rules
from mexitrain_env.game.game import setup_of
from mexitrain_env.game.view_json import Fields
from mexitrain_env.inputs.errors import blame, quote
from mexitrain_env.inputs.files import PathLike, parse_json
from mexitrain_env.inputs.values import (
    check_int,
    check_version,
    is_list,
    read_as,
    tidy_fields,
    tidy_name,
)

from .record_texts import MAX_RECORD_CHARS, CutShortError, record_texts

FORMAT = "mexitrain-record"
VERSION = 1

_FIELDS: dict[str, type] = {
    "format": str,
    "version": int,
    "rules": dict,
    "players": list,
    "only_round": int,
    "starter": int,
    "rounds": list,
    "totals": list,
    "winners": list,
    "notes": dict,
}
_ROUND_FIELDS: dict[str, type] = dict.fromkeys(("hands", "boneyard", "moves", "scores"), list)
_KINDS: dict[type, str] = {list: "a list", dict: "an object"}


class CutShortWarning(UserWarning):
    """A file ends inside a record, and the whole ones before it have been read."""


@dataclasses.dataclass(frozen=True)
class MatchRecord:
    """A match as a file holds it.

    Args:
        game: The game, finished or not.
        players: A name for each seat.
        notes: Anything else that the writer wants to keep, and that JSON can hold.
    """

    game: Game
    players: tuple[str, ...]
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        seats = self.game.rules.num_players
        names = self.players
        listed = is_list(names) and len(names) == seats
        if not (listed and all(isinstance(name, str) for name in names)):
            raise InputError(f"players must be a list of {seats} names, not {quote(names)}")
        object.__setattr__(self, "players", tuple(names))


def record_line(record: MatchRecord) -> str:
    """The record as one line of JSON, with its line end.

    Args:
        record: The match. Notes that `read_records` would refuse raise `InputError` here instead.
    """
    game = record.game
    setup = setup_of(game)
    rounds = [deal | {"moves": []} for deal in setup.pop("deals")]
    for entry, history in zip(rounds, game.histories, strict=False):
        entry["moves"] = [str(event.move) for event in history]
    for entry, scores in zip(rounds, game.round_scores, strict=False):
        entry["scores"] = scores
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "rules": game.rules.to_dict(),
        "players": record.players,
        **setup,
        "rounds": rounds,
        "totals": game.totals,
        "winners": game.winners,
        "notes": _readable(record.notes),
    }
    line = json.dumps(fields, separators=(",", ":")) + "\n"
    if len(line) > MAX_RECORD_CHARS:
        raise InputError(
            f"a record is limited to {MAX_RECORD_CHARS:,} characters; shorten its notes"
        )
    return line


def _readable(notes: object) -> object:
    """The notes as a reader will find them."""
    if not isinstance(notes, Mapping | None):
        raise InputError(f"notes must be a mapping, not {quote(notes)}")
    try:
        return parse_json(json.dumps({"notes": notes}, default=_plain))["notes"]
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"the notes cannot be stored: {error}") from None


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if not is_list(value):
        raise TypeError(f"JSON cannot hold {quote(value)}")
    return list(value)


def read_records(path: PathLike) -> Iterator[MatchRecord]:
    """Each record of a file in turn, replayed and checked.

    A file cut short yields its whole records, then warns. Any other fault raises `InputError`.

    Args:
        path: A file of records: one to a line, pretty-printed, or in a JSON array.
    """
    whole = 0
    try:
        for line, text in record_texts(path):
            yield parse_record(path, line, text)
            whole += 1
    except CutShortError as error:
        if not whole:
            raise
        warnings.warn(f"{error}; read the {whole} before it", CutShortWarning, stacklevel=2)


def parse_record(path: PathLike, line: int, text: str) -> MatchRecord:
    """The record whose text begins on this line of this file."""
    with blame(f"{path}, line {line}"):
        fields = parse_json(text)
        _check_format(fields)
        fields = _read_fields(fields, _FIELDS, needed=("rules", "players", "rounds"))
        game = _replay(fields)
        _check_result("totals", fields, game.totals)
        _check_result("winners", fields, game.winners)
        return MatchRecord(game, fields["players"], fields.get("notes", {}))


def repeat_move(game: Game, move: Move | str) -> None:
    """Apply one entry of a recorded round: a move, or a penalty."""
    if str(move).strip().lower() == "penalty":
        game.penalize()
    else:
        game.play(move)


def _check_format(fields: Fields) -> None:
    heading = {key: value for key, value in fields.items() if tidy_name(key) in _FIELDS}
    heading = tidy_fields(heading, _FIELDS, "field")
    if tidy_name(str(heading.get("format"))) != tidy_name(FORMAT):
        raise InputError(f'not a match record: it lacks "format": "{FORMAT}"')
    check_version("record", heading.get("version"), VERSION)


def _read_fields(given: object, types: dict[str, type], needed: Sequence[str]) -> Fields:
    fields = tidy_fields(given, types, "field")
    fields = {name: value for name, value in fields.items() if value is not None}
    for name in needed:
        if name not in fields:
            raise InputError(f"{name} is missing")
    for name, value in fields.items():
        if types[name] in _KINDS and not isinstance(value, types[name]):
            raise InputError(f"{name} must be {_KINDS[types[name]]}, not {quote(value)}")
    return fields


def _replay(fields: Fields) -> Game:
    rules = Rules.from_dict(fields["rules"])
    only_round = fields.get("only_round")
    first = 0 if only_round is None else check_int("only_round", only_round, 0, rules.rounds - 1)
    count = rules.rounds if only_round is None else 1
    if len(fields["rounds"]) != count:
        raise InputError(f"rounds must have {count} entries, not {len(fields['rounds'])}")
    rounds = []
    for index, entry in enumerate(fields["rounds"], first):
        with blame(f"round {index}"):
            rounds.append(_read_fields(entry, _ROUND_FIELDS, needed=("hands", "boneyard")))
    game = Game(rules, deals=rounds, only_round=only_round, starter=fields.get("starter"))
    for index, entry in enumerate(rounds, first):
        _replay_round(game, index, entry.get("moves", []))
        with blame(f"round {index}"):
            finished = game.round_scores[index - first :]
            _check_result("scores", entry, finished[0] if finished else [])
    return game


def _replay_round(game: Game, index: int, moves: list[str]) -> None:
    for number, move in enumerate(moves, 1):
        try:
            if game.round < index:
                raise InputError(f"round {game.round} has not ended")
            if game.round > index or game.over:
                raise InputError(f"{quote(move)} comes after the end of the round")
            repeat_move(game, move)
        except InputError as error:
            raise InputError(f"round {index}, move {number}: {error}") from None


def _check_result(name: str, fields: Fields, actual: list[int]) -> None:
    if name not in fields:
        return
    stated = [read_as(int, value) for value in fields[name]]
    if stated != actual:
        truth = actual or "none: play has not ended"
        raise InputError(f"{name} are {quote(stated)}, but the moves give {truth}")
