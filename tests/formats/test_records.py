"""Match records: round trips, files as people save them, and faults reported by place."""

import codecs
import collections
import contextlib
import gc
import json
import re
import tracemalloc
import warnings

import numpy as np
import pytest
from helpers import DATA, ROOT, random_rules, rngs, seeded
from hypothesis import given
from hypothesis import strategies as st

import mexitrain_env as mt
from mexitrain_agents.formats import record_texts
from mexitrain_agents.formats.record_texts import MAX_RECORD_CHARS
from mexitrain_agents.formats.records import CutShortWarning, MatchRecord, read_records, record_line

VERSION_1 = DATA / "record-v1.jsonl"
TEXT = VERSION_1.read_text()
LINES = TEXT.splitlines(keepends=True)
OBJECTS = [json.loads(line) for line in LINES]
CLEAN = [record_line(record) for record in read_records(VERSION_1)]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "mes parties é.jsonl"

    def read(data):
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return list(read_records(path))

    return read


def changed(place, value, match=0):
    """A line of the fixture with the value at `place` replaced."""
    part = record = json.loads(LINES[match])
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    return json.dumps(record) + "\n"


def test_version_1_always_loads():
    whole, unfinished, lone = read_records(VERSION_1)
    assert whole.players == ("you", "planner", "greedy")
    assert (whole.game.round_scores, whole.game.winners) == ([[0, 10, 6], [6, 5, 0]], [0, 2])
    assert whole.game.histories[0][25] == (0, mt.Move("penalty"))
    assert whole.notes["play"]["announce"] is True
    assert (unfinished.game.over, unfinished.game.round, unfinished.game.seat) == (False, 1, 1)
    assert (lone.game.round, lone.game.histories[0][0].seat, lone.game.totals) == (1, 0, [0, 13])


@seeded(40)
@given(rngs)
def test_a_game_stopped_anywhere_reads_back_and_continues_identically(read, rng):
    rules = random_rules(rng)
    lone = {"only_round": rules.rounds - 1, "starter": rng.choice([None, 1])}
    game = mt.Game(rules, rng.getrandbits(64), **rng.choice([{}, lone]))
    for _ in range(rng.choice([0, 5, 50, 10_000])):
        if not game.over:
            game.play(rng.choice(game.legal_moves()))
            with contextlib.suppress(mt.IllegalMoveError):
                game.penalize()
    names = tuple(f'{seat} "é{{\n' for seat in range(rules.num_players))
    [record] = read(record_line(MatchRecord(game, names, {"a": [1, {"b": "}"}]})))
    assert (record.players, record.notes) == (names, {"a": [1, {"b": "}"}]})
    while not game.over:
        move = rng.choice(game.legal_moves())
        game.play(move)
        record.game.play(move)
    assert (record.game.view(0), record.game.deals) == (game.view(0), game.deals)


@pytest.mark.parametrize(
    ("notes", "cause"),
    [
        (["a list"], "must be a mapping"),
        ({1: "a", "1": "b"}, "given twice"),
        ({"x": json.loads("[" * 31 + "]" * 31)}, "nested more than"),
        ({"x": "x" * MAX_RECORD_CHARS}, "limited to"),
        ({"x": {1, 2}}, "JSON cannot hold"),
    ],
)
def test_what_could_not_be_read_back_is_not_written(notes, cause):
    with pytest.raises(mt.InputError, match=cause):
        record_line(MatchRecord(mt.Game(seed=0), tuple("abcd"), notes))


def test_notes_may_hold_any_mapping_sequence_or_numpy_number(read):
    deepest = json.loads("[" * 30 + "]" * 30)
    notes = collections.UserDict(a=range(2), b=np.float32(0.5), c=np.arange(1), d=deepest)
    [record] = read(record_line(MatchRecord(mt.Game(seed=0), collections.UserList("abcd"), notes)))
    assert record.notes == {"a": [0, 1], "b": 0.5, "c": [0], "d": deepest}


def as_typed(text):
    text = re.sub(r'"(\d+)-(\d+)@M"', r'"[\2|\1] Mexican"', text, count=9)
    text = text.replace('"num_players":3', '"Num-Players":"3"').replace("chickenf", "Chickenf")
    text = text.replace('"version":1', '"Version":"1"').replace("[0,10,6]", '["0",10.0,6]')
    return text.replace('"go_out_on_double":true', '"go_out_on_double":"yes"')


SAVED = {
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "UTF-16 unmarked": TEXT.encode("utf-16-le"),
    "Windows line ends": TEXT.replace("\n", "\r\n"),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "blank lines": "\n" + TEXT.replace("\n", " \n\t\n"),
    "no last line end": TEXT.strip(),
    "marked files joined": b"".join(line.encode("utf-8-sig") for line in LINES),
    "pretty-printed": "\n".join(json.dumps(each, indent=2) for each in OBJECTS),
    "a line for each round": TEXT.replace('{"hands"', '\n{"hands"'),
    "array": json.dumps(OBJECTS),
    "pretty-printed array": json.dumps(OBJECTS, indent="\t"),
    "typed by hand": as_typed(TEXT),
}


@pytest.mark.parametrize("chunk", [7, 2**16])
@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(read, form, chunk, monkeypatch):
    monkeypatch.setattr(record_texts, "_CHUNK_BYTES", chunk)
    assert [record_line(record) for record in read(SAVED[form])] == CLEAN


@pytest.mark.parametrize(("encoding", "indent"), [("utf-8", None), ("utf-16", None), ("utf-8", 0)])
def test_a_file_cut_at_any_byte_yields_its_whole_matches(read, encoding, indent):
    record = OBJECTS[2] | {"players": ["Zoë 🚂", 'a"\\\x01'], "notes": {"x": [-1.5e-9, None]}}
    line = json.dumps(record, ensure_ascii=False, indent=indent)
    data, whole = f"{line}\n{line}".encode(encoding), len(f"{line}\n{{".encode(encoding))
    for size in range(whole, len(data)):
        with pytest.warns(CutShortWarning, match="cut short"):
            assert [each.game.totals for each in read(data[:size])] == [[0, 13]]


FAULTS = {
    changed(("rounds", 1, "moves", 2), "5-2@0"): "line 2: round 1, move 3: cannot play 5-2@0",
    changed(("rounds", 1, "moves", 2), 7): "line 2: round 1, move 3: 7 is not a move",
    changed(("rounds", 0, "moves", 1), "penalty"): "round 0, move 2: no penalty is due",
    changed(("rounds", 0, "moves"), ["draw"]): "round 0: scores are [0, 10, 6], but the moves",
    changed(("rounds", 2, "moves"), ["draw"], 1): "round 2, move 1: round 1 has not ended",
    LINES[0].replace('"0-3@0"', '"0-3@0","pass"'): "round 0, move 44: 'pass' comes after the end",
    changed(("rounds", 1, "scores", 0), 7): "round 1: scores are [7, 5, 0], but the moves give [6,",
    changed(("rounds", 1, "boneyard", 0), "0-0"): "round 1: the 0-0 is repeated",
    changed(("rounds", 1, "moves"), "draw"): "round 1: moves must be a list",
    changed(("rounds",), []): "rounds must have 2 entries, not 0",
    changed(("totals", 0), 5): "totals are [5, 15, 6]",
    changed(("winners",), [0]): "winners are [0], but the moves give [0, 2]",
    changed(("players",), ["a"]): "players must be a list of 3 names",
    changed(("rules", "doubles"), "chikenfoot"): "did you mean 'chickenfoot'",
    changed(("rules",), None): "rules is missing",
    changed(("total",), []): "unknown field 'total'",
    '{"format": "mexitrain-record", "version": 2, "new": 1}': "version 2 needs a newer mexitrain",
    '{"margin": 3}': "line 2: not a match record",
    "round,you": "line 2: expected a JSON object, not 'round,you'",
    '{\n"a": 1\n"b": 2}': "line 4, column 1: not valid JSON",
    '{"a": 1 2, "b': "line 2, column 9: not valid JSON",
    LINES[0][:500] + "\n" + LINES[2]: "line 2: cut short, though more lines follow",
    '{"a":' + "[" * 99 + "]" * 99 + "}": "line 2: nested more than 32 levels",
}


@pytest.mark.parametrize("bad", FAULTS, ids=FAULTS.values())
def test_a_fault_is_placed_after_the_sound_records_are_read(tmp_path, bad):
    (tmp_path / "bad").write_text(LINES[2] + bad)
    records = read_records(tmp_path / "bad")
    assert next(records).game.totals == [0, 13]
    with pytest.raises(mt.InputError, match=re.escape(FAULTS[bad])):
        next(records)


@pytest.mark.parametrize("line_end", ["", "\n"])
def test_an_endless_record_is_refused_at_the_limit(read, line_end):
    with pytest.raises(mt.InputError, match="line 1: longer than the limit"):
        read('{"notes":' + (" " * 1000 + line_end) * (MAX_RECORD_CHARS // 1000 + 1) + "{}}")


def test_an_array_on_one_line_may_be_longer_than_one_records_limit(read):
    record = OBJECTS[2] | {"notes": {"filler": "x" * (MAX_RECORD_CHARS // 2)}}
    assert len(read(json.dumps([record] * 3))) == 3


def test_a_cut_record_never_swallows_the_next(read):
    line = LINES[2].strip()
    for size in range(1, len(line)):
        with pytest.raises(mt.InputError, match=r"line 1\b"):
            read(f"{line[:size]}\n{line}")


def test_memory_does_not_grow_with_the_file(tmp_path):
    (tmp_path / "many").write_text(changed(("notes",), {"filler": "x" * 20_000}, 2) * 200)
    gc.collect()
    tracemalloc.start()
    try:
        count = sum(1 for _ in read_records(tmp_path / "many"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == 200
    assert peak < (tmp_path / "many").stat().st_size / 5


def places(value, place=()):
    if place:
        yield place
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield from places(value[key], (*place, key))


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)
spliced = st.builds(
    lambda at, gone, new: TEXT.encode()[:at] + new + TEXT.encode()[at + gone :],
    st.integers(0, len(TEXT)),
    st.integers(0, 30),
    st.binary(max_size=3) | st.text('{}[]",:\\\n09', max_size=3).map(str.encode),
)
retyped = st.builds(changed, st.sampled_from(list(places(OBJECTS[2]))), json_values, st.just(2))


@seeded(600)
@given(st.binary() | spliced | retyped)
def test_any_bytes_give_records_or_our_own_error(read, data):
    with warnings.catch_warnings(action="ignore", category=CutShortWarning):
        try:
            lines = [record_line(record) for record in read(data)]
        except mt.InputError as error:
            assert "mes parties" in str(error) and "\n" not in str(error)
        else:
            assert [record_line(record) for record in read("".join(lines))] == lines


def test_the_example_in_the_manual_is_a_sound_record(read):
    page = (ROOT / "docs" / "formats.md").read_text()
    [record] = read(page.split("```json")[1].split("```")[0])
    assert record.game.totals == [0, 5]
