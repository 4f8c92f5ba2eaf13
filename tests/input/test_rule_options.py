"""`Rules`: defaults, presets, limits, and rule files as people save and type them."""

import json

import numpy as np
import pytest
from helpers import seeded
from hypothesis import given
from hypothesis import strategies as st

import mexitrain_env as mt
from mexitrain_env.inputs.files import MAX_FILE_CHARS, parse_json, parse_toml

HOUSE = mt.Rules(num_players=6, doubles="chickenfoot", go_out_on_double=False)
HOUSE_FILE = '# Café rules\nnum_players = 6\ndoubles = "chickenfoot"\ngo_out_on_double = false\n'


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "house.toml"

    def load(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return mt.Rules.load(path)

    return load


def test_the_defaults():
    assert mt.Rules() == mt.Rules(4, 12, 15, 13, "set_aside", "free", "play_again", True, True)
    assert (mt.Rules().mexican_train, mt.Rules().double_blank) == ("shared", 0)
    assert [*mt.Rules().to_dict().values()][-3:] == ["each_tile", "own_train", False]
    with pytest.raises(AttributeError):
        mt.Rules().num_players = 5


@pytest.mark.parametrize(
    ("highest", "sizes"),
    [
        (6, [5] * 3),
        (9, [8] * 3),
        (12, [15, 15, 15, 12, 12, 10, 10, 8, 8]),
        (15, [15] * 7 + [11] * 4),
        (18, [15] * 7 + [11] * 4),
    ],
)
def test_the_usual_hands(highest, sizes):
    assert [mt.Rules(2 + index, highest).hand_size for index in range(len(sizes))] == sizes


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("standard", mt.Rules()),
        (
            "strict",
            mt.Rules(
                first_turn="own_train", doubles="cover", go_out_on_double=False, double_blank=50
            ),
        ),
        (
            "Chickenfoot",
            mt.Rules(first_turn="own_train", doubles="chickenfoot", go_out_on_double=False),
        ),
        ("fast", mt.Rules(highest_double=9, first_turn="whole_train")),
        ("private", mt.Rules(mexican_train="none")),
        ("party", mt.Rules(highest_double=15, num_players=10)),
    ],
)
def test_the_presets(name, rules):
    assert mt.Rules.preset(name) == mt.Rules.load(name) == rules
    assert mt.Rules.from_dict(rules.to_dict()) == rules


def test_options_go_on_top_of_a_preset(load):
    rules = mt.Rules.preset("strict", num_players=6)
    assert (rules.hand_size, rules.doubles) == (12, "cover")
    assert load('preset = "Strict"\nnum_players = 6') == rules


@pytest.mark.parametrize("source", [None, "strict", {}, mt.Rules()])
def test_a_misspelt_option_is_named_whatever_it_goes_on_top_of(source):
    with pytest.raises(mt.InputError, match="unknown rule 'dubles'; did you mean 'doubles'"):
        mt.Rules.load(source, dubles="cover")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"num_players": 1}, "num_players must be a whole number from 2 to 12, not 1"),
        ({"num_players": 13}, "from 2 to 12, not 13"),
        ({"num_players": True}, "not True"),
        ({"num_players": np.eye(2)}, r"not array.*\], \["),
        ({"num_players": 10**5000}, "not a huge number"),
        ({"num_players": 11}, "11 players on double-12 has no usual hand; give hand_size"),
        ({"highest_double": 19}, "highest_double must be a whole number from 3 to 18, not 19"),
        ({"highest_double": 3, "num_players": 5}, "cannot be dealt 2 tiles each from 10"),
        ({"hand_size": 1}, "hand_size must be a whole number from 2 to 22, not 1"),
        ({"num_players": 7, "hand_size": 13}, "from 2 to 12, not 13"),  # the whole set
        ({"rounds": 14}, "rounds must be a whole number from 1 to 13, not 14"),
        ({"double_blank": 101}, "double_blank must be a whole number from 0 to 100, not 101"),
        ({"doubles": "chickenfeet"}, "unknown doubles 'chickenfeet'; did you mean 'chickenfoot'"),
        ({"engine": None}, "unknown engine None; allowed: set_aside, drawn"),
        ({"go_out_on_double": "no"}, "go_out_on_double must be true or false, not 'no'"),
        ({"players": 4}, "unknown rule 'players'; did you mean 'num_players'"),
    ],
)
def test_bad_options_are_refused(options, reason):
    with pytest.raises(ValueError, match=reason):
        mt.Rules(**options)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\n \n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_rule_file_as_people_save_it(load, encoding, line_end):
    for text in (HOUSE_FILE, json.dumps(HOUSE.to_dict(), indent=2)):
        assert load(text.replace("\n", line_end).encode(encoding)) == HOUSE


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("num_players", "num-players"),
        ("num_players", '"Num Players"'),
        ("6", '"6"'),
        ("6", "6.0"),
        ("= 6", "=\u00a06"),
        ("chickenfoot", " Chickenfoot"),
        ("chickenfoot", "\uff43hickenfoot"),
        ('"chickenfoot"', "Chickenfoot  # three toes"),
        ('"chickenfoot"', "\u201cchickenfoot\u201d"),
        ("false", '"No"'),
        ("false", "no"),
        ("false", "False"),
        ("false", "0"),
        ("false", 'false\nmark_on_failed_cover = "yes"\nengine = set aside'),
    ],
)
def test_a_rule_file_as_people_type_it(load, clean, typed):
    assert load(HOUSE_FILE.replace(clean, typed)) == HOUSE


@pytest.mark.parametrize("content", ["", "\ufeff\r\n", "# rounds = 3\n", "{}"])
def test_a_rule_file_that_sets_nothing_warns(load, content):
    with pytest.warns(UserWarning, match="house.toml sets no rule"):
        assert load(content) == mt.Rules()


def test_a_path_may_have_spaces_accents_and_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mes règles.toml").write_bytes(HOUSE_FILE.encode())
    assert mt.Rules.load("~/mes règles.toml") == HOUSE


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("num_players = 4\nnum-players = 5", "rule 'num_players' is given twice"),
        ('{"rounds": 1, "rounds": 2}', "'rounds' is given twice"),
        ("num_players = 4.5", "num_players must be a whole number from 2 to 12, not 4.5"),
        ("num_players = four", "not 'four'"),
        ("num_players = [0x" + "f" * 5000 + "]", "num_players must be a whole number"),
        ("go_out_on_double = maybe", "must be true or false, not 'maybe'"),
        ("dubles = 'cover'", "unknown rule 'dubles'; did you mean 'doubles'"),
        ("rounds = 2\nnum_players: 4", "not valid TOML.*line 2"),
        ('{"rounds": 1,', "not valid JSON"),
        (HOUSE_FILE.encode("cp1252"), "is not UTF-8 or UTF-16 text"),
        ("#" * (MAX_FILE_CHARS + 1), "longer than the limit of 1,000,000 characters"),
        ("a = " + "[" * 40 + "]" * 40, "nested more than 32 levels deep"),
        ("a = " + "[" * 9999, "nested more than 32 levels deep"),
        ('{"a":' * 9999, "nested more than 32 levels deep"),
        ("a." * 5000 + "a =", "nested more than 32 levels deep"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_rule_file_is_named_with_the_cause(load, content, reason):
    with pytest.raises(mt.InputError, match=f"house.toml.*{reason}"):
        load(content)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("strikt", "unknown preset or rule file 'strikt'; did you mean 'strict'"),
        ("no such.toml", "cannot read no such.toml: No such file"),
        (".", "cannot read .: Is a directory"),
        ("", "'' is not a path"),
        ("a\0b", "is not a path"),
        ("\ud800", "is not a path"),
        (4, "a preset or a rule file, not 4"),
    ],
    ids=ascii,
)
def test_a_bad_source_is_refused(source, reason):
    with pytest.raises(mt.InputError, match=reason):
        mt.Rules.load(source)


NAMES = st.sampled_from([*mt.Rules().to_dict(), "preset"])
VALUES = st.sampled_from(["nan", "1e999", "[1]", "{a=1}", "2024-01-01", '"1e999"', "cover", "true"])
LINES = st.builds("{} = {}".format, NAMES, VALUES | st.integers(-1, 20) | st.text(max_size=4))
TABLES = st.dictionaries(NAMES, st.none() | st.floats() | st.integers() | st.text() | st.just([]))


@pytest.mark.filterwarnings("ignore:.*sets no rule")
@seeded(300)
@given(st.binary() | st.lists(LINES, max_size=3).map("\n".join) | TABLES.map(json.dumps))
def test_any_file_gives_rules_or_our_error(load, content):
    try:
        assert mt.Game(load(content), seed=0).legal_moves()
    except mt.InputError as error:
        assert len(str(error).splitlines()) == 1


@pytest.mark.parametrize("parse", [parse_json, parse_toml])
@seeded(150)
@given(text=st.text() | st.text("[]{}\"'=:,.\\1a \n"))
def test_any_text_is_parsed_or_our_error(parse, text):
    try:
        parse(text)
    except mt.InputError as error:
        assert str(error).startswith(("not valid", "nested")) or "twice" in str(error)
