"""JavaScript accepts and refuses the positions that Python does, and reads them alike."""

import json
import random
import shutil
import subprocess

import pytest
from helpers import SameCause
from positions import COVERED, EXAMPLE, IMPOSSIBLE, SAME, odd_position

import mexitrain_env as mt
from mexitrain_agents import export, load_agent

# With these the seat has a choice, so that a misreading shows in the probabilities.
CHOICE = {"hand": ["9-4", "4-4", "7-1"], "rules": {"doubles": "no_cover"}}


@pytest.fixture(scope="module")
def assert_alike(tmp_path_factory):
    node = shutil.which("node") or pytest.skip("node is not on PATH")
    folder, champion = tmp_path_factory.mktemp("export") / "js", load_agent("champion")
    export("champion", out=folder, format="js")

    def pythons(seen):
        try:
            view = (mt.View.from_json if "history" in seen else mt.View.from_position)(seen)
        except mt.InputError as error:
            return {"error": SameCause(error)}
        ranked = [(str(move), pytest.approx(odds)) for move, odds in champion.rank(view)]
        return {"moves": [{"move": move, "probability": odds} for move, odds in ranked]}

    def assert_alike(positions):
        lines = "".join(json.dumps({"type": "rank", "position": p}) + "\n" for p in positions)
        answers = subprocess.check_output([node, "bot.js"], cwd=folder, input=lines.encode())
        for position, answer in zip(positions, answers.splitlines(), strict=True):
            assert json.loads(answer) == pythons(position), position

    return assert_alike


def test_the_forms_that_people_type(assert_alike):
    assert_alike([base | changes for changes in SAME for base in (EXAMPLE, EXAMPLE | CHOICE)])
    assert_alike([{"seat": 0, "engine": 6, "hand": "6-1 6-2", "hand_sizes": "2 5"}])


def test_what_is_worked_out(assert_alike):
    totals = EXAMPLE | CHOICE | {"totals": [90, 20, 40]}
    unknown = totals | {"rules": {"doubles": "no_cover", "engine": "highest"}}
    assert_alike([totals, unknown, COVERED, COVERED | {"legal_moves": "7-4@M 4-3@0 draw pass"}])


def test_impossible_positions(assert_alike):
    assert_alike([EXAMPLE | changes for changes, _ in IMPOSSIBLE])


def test_odd_positions(assert_alike):
    assert_alike([odd_position(random.Random(seed)) for seed in range(300)])


def test_a_key_that_is_given_twice(assert_alike):
    text = json.dumps(EXAMPLE | {"phase": '{"seat": 1}'})
    assert_alike([text, text.replace('"1": []', '"0": []'), text[:-1] + ', "seat" : 1}'])


def test_a_later_round_of_a_match_that_was_taken_up_from_a_position(assert_alike):
    view = mt.View.from_position(EXAMPLE | {"rounds_left": 1, "totals": [50, 6, 70]})
    game = view.sample_game(0)
    while not game.round_scores or len(game.legal_moves()) < 2:
        game.play(game.legal_moves()[0])
    fields = json.loads(game.view(game.seat).to_json())
    assert fields["earlier_totals"] == [50, 6, 70]
    assert mt.View.from_json(fields).totals == tuple(game.totals)
    assert_alike([fields | {"earlier_totals": each} for each in ([50, 6, 70], [1], [-1, 0, 0])])
