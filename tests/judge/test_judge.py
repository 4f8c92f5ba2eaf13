"""What `judge` takes, refuses and reports, as a function and as a command."""

import base64
import io
import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import position

import mexitrain_env as mt
from mexitrain_agents import BotError, judge, load_agent, read_records
from mexitrain_agents.arena.judge import judging, pricing
from mexitrain_agents.arena.judge.choices import kind_of, stage_of
from mexitrain_agents.cli import arena_options as _arena_options
from mexitrain_agents.cli import main

SMALL = mt.Rules(num_players=3, highest_double=6, rounds=7)
FLAGS = "--rules=small.json", "--workers=1"


@pytest.fixture(autouse=True)
def quick(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("small.json").write_text(json.dumps(SMALL.to_dict()))
    monkeypatch.setattr(pricing, "_SAMPLES", 10)
    monkeypatch.setattr(judging, "_SWAPS", 2)
    monkeypatch.setattr(judging, "_GROUP_SIZE", 10)


class FirstMove:
    def act(self, view):
        assert isinstance(view, mt.View)
        return view.legal_moves[0]


class FirstAction:
    def act_batch(self, observation):
        return np.zeros(len(observation["action_mask"]), int)


class RandomAction:
    def act_batch(self, observation):
        return np.random.default_rng().integers(observation["action_mask"].sum(axis=1))


class Forgetful:
    """The champion, except that it declines to go out where the rules allow that."""

    def __init__(self):
        self.champion = load_agent("champion")

    def act(self, view):
        if len(view.hand) == 1 and view.legal_moves[-1].kind != "play":
            return view.legal_moves[-1]
        return self.champion.act(view)


def test_the_losses_add_up_and_a_seed_fixes_them_for_any_workers():
    result = judge("greedy", rules=SMALL, rounds=30, workers=1)
    assert (result.matches, result.rounds) == (5, 35)
    assert result.margin == pytest.approx(result.champion_margin - result.loss)
    for parts in result.losses, result.losses_by_stage:
        assert sum(loss.pips for loss in parts.values()) == pytest.approx(result.loss)
        assert sum(loss.decisions > 0 for loss in parts.values()) > 1
    assert result == judge("greedy", rules=SMALL, rounds=30, workers=3)
    assert result.margin != judge("greedy", rules=SMALL, rounds=30, seed=3).margin


def test_the_champion_loses_nothing_but_its_margin_is_not_certain():
    result = judge("champion", rules=SMALL, rounds=30)
    assert (result.loss, result.mistakes) == (0, ())
    assert result.margin_ci == result.champion_margin_ci > result.loss_ci


def test_a_planted_flaw_is_found_and_named():
    rules = mt.Rules(3, 6, mexican_train="optional")
    result = judge(Forgetful, rules=rules, rounds=70, workers=1)
    flaw = result.losses["whether to play"]
    assert flaw.pips == result.losses_by_stage["ending"].pips == result.loss > 0
    assert result.mistakes
    for mistake in result.mistakes:
        assert len(mistake.view.hand) == 1 and mistake.better.kind == "play" != mistake.played.kind


@pytest.mark.parametrize(
    ("played", "usual", "kind"),
    [
        ("6-1@0", "6-2@0", "which tile on its own train"),
        ("6-1@0", "6-1@M", "its own train, not another"),
        ("6-1@M", "6-2@0", "another train, not its own"),
        ("6-1@M", "6-2@1", "which play on other trains"),
        ("5-5@M", "6-2@0", "playing a double"),
        ("6-2@0", "5-5@M", "keeping a double"),
        ("draw", "5-5@M", "whether to play"),
    ],
)
def test_the_kinds_of_choice(played, usual, kind):
    game = position("6-1 6-2 5-5", "0-0 1-0 2-0")
    moves = (
        mt.Move(text) if text == "draw" else mt.Move("play", int(text[0]), int(text[2]), train)
        for text in (played, usual)
        for train in [{"0": 0, "1": 1}.get(text[-1], "M")]
    )
    assert kind_of(pricing.Decision(game, *moves)) == kind


def test_the_smallest_hand_sets_the_stage():
    game, stages = position("6-1 2-1 3-2", "6-0 4-0 5-4"), []
    for move in "6-1@0", "6-0@1", "1-2@0", "0-4@1":
        stages.append(stage_of(pricing.Decision(game, None, None)))
        game.play(move)
    assert stages == ["opening", "middle", "middle", "ending"]


def test_a_mistake_is_priced_afresh(monkeypatch):
    def lucky(pricer, replays):
        matches = price(pricer, replays)
        return [m._replace(losses=[(pips + 500, d) for pips, d in m.losses]) for m in matches]

    price, honest = pricing.Pricer.price, judge("random", rules=SMALL, rounds=14).mistakes
    monkeypatch.setattr(pricing.Pricer, "price", lucky)
    assert honest and judge("random", rules=SMALL, rounds=14).mistakes == honest


def figures(agent, against="planner"):
    result = judge(agent, against, SMALL, 14, workers=1)
    return result.margin, result.losses, result.mistakes


@pytest.mark.slow
def test_a_bot_is_judged_alike_from_views_or_observations():
    assert figures(FirstMove) == figures(FirstAction()) != figures("planner")


@pytest.mark.slow
def test_a_program_is_judged_as_the_agent_that_it_serves():
    program = shlex.join([sys.executable, "-m", "mexitrain_agents", "serve", "medium"])
    assert figures(f"cmd:{program}") == figures("medium")


def test_an_opponent_with_act_batch_is_asked_again():
    class Wrapped:
        act_batch = load_agent("medium").act_batch

    assert figures("greedy", Wrapped()) == figures("greedy", "medium")


def test_a_time_limit_holds_for_the_judged_agent_and_leaves_the_opponent_here():
    class Stuck:
        def act_batch(self, observation):
            while True:
                pass

    free = judge("greedy", FirstAction(), SMALL, 7)
    assert judge("greedy", FirstAction(), SMALL, 7, time_limit=30) == free
    with pytest.raises(BotError, match=r"Stuck gave no answer within 0\.5 s"):
        judge(Stuck(), FirstAction(), SMALL, 7, time_limit=0.5)


@pytest.mark.parametrize(
    ("against", "reason"),
    [
        (FirstMove, "memory"),
        ("cmd:no-such-program", "memory"),
        ("search", "too slow"),
        (RandomAction(), "changed its move"),
    ],
)
def test_other_opponents_are_refused_with_a_reason(against, reason):
    with pytest.raises(mt.InputError, match=f"{reason}.*Use evaluate"):
        judge("greedy", against, SMALL, 70)


@pytest.mark.parametrize(
    "options",
    [{"rounds": 0}, {"rounds": 2.5}, {"precision": 0}, {"rounds": 9, "precision": 1}],
    ids=str,
)
def test_bad_sizes_are_refused(options):
    with pytest.raises(mt.InputError, match=next(iter(options))):
        judge("greedy", **options)


def test_a_bots_fault_stops_it_and_is_saved():
    class Broken:
        def act_batch(self, observation):
            raise KeyError("oops")

    with pytest.raises(BotError, match=r"Broken failed.*oops.*saved in"):
        judge(Broken(), rules=SMALL, fault_folder=".")
    assert [path.name for path in Path().glob("*.jsonl")] == ["mexitrain-fault-1.jsonl"]


@pytest.mark.parametrize("step", ["price", "losses"])
def test_an_opponent_that_fails_while_moves_are_priced_is_named(step, monkeypatch):
    class Fragile(FirstAction):
        pass

    def breaking(*arguments):
        Fragile.act_batch = lambda self, observation: {}["oops"]
        return usual(*arguments)

    usual = getattr(pricing.Pricer, step)
    monkeypatch.setattr(pricing.Pricer, step, breaking)
    with pytest.raises(BotError, match=r"^Fragile failed: KeyError.*while moves were priced"):
        judge("random", Fragile(), SMALL, 7, workers=1)


def test_precision_sizes_the_run(monkeypatch):
    monkeypatch.setattr(judging, "_PILOT_ROUNDS", 70)
    pilot = judge("greedy", rules=SMALL, precision=50)
    result = judge("greedy", rules=SMALL, precision=0.7 * pilot.margin_ci)
    assert pilot.rounds == 70 < result.rounds and result.margin_ci <= 0.7 * pilot.margin_ci


def test_the_command_saves_mistakes_that_open_at_the_decision(capsys, monkeypatch):
    assert main(["judge", "planner", "--rounds=35", *FLAGS]) == 0
    shown, result = capsys.readouterr(), judge("planner", rules=SMALL, rounds=35)
    assert f"{result.margin:+.2f} ± {result.margin_ci:.2f}" in shown.out
    records = list(read_records("mexitrain-mistakes-1.jsonl"))
    assert records
    for record, mistake in zip(records, result.mistakes, strict=True):
        view = record.game.view(record.game.seat)
        assert view == mistake.view and record.notes["mistake"]["better"] == str(mistake.better)
        assert load_agent("planner").act(view) == mistake.played
        assert load_agent("champion").act(view) == mistake.better
        assert re.search(f"{mistake.played} +{mistake.better} +{mistake.pips:.1f} ±", shown.out)
    monkeypatch.setattr(sys, "stdin", io.StringIO("q\n"))
    assert main(shown.err.partition("1: mexitrain ")[2].split()) == 0
    assert "Play stopped here" in capsys.readouterr().out


def test_the_command_says_when_it_has_no_mistake_to_record(capsys):
    assert main(["judge", "champion", "--rounds=1", "--record=record", *FLAGS]) == 0
    assert "record is not written" in capsys.readouterr().err and not Path("record").exists()


def test_ctrl_c_keeps_every_output(capsys, monkeypatch):
    def update(watch, so_far, done, planned):
        usual(watch, so_far, done, planned)
        if done >= 4:
            raise KeyboardInterrupt

    usual = _arena_options.Watch.update
    monkeypatch.setattr(_arena_options.Watch, "update", update)
    assert main(["judge", "random", "--json", "--html=page", "--record=record", *FLAGS]) == 130
    report, result = json.loads(capsys.readouterr().out), judge("random", rules=SMALL, rounds=28)
    assert report == result.to_dict() | {"interrupted": True}
    assert len(list(read_records("record"))) == len(report["mistakes"]) > 0
    page = Path("page").read_text("utf-8")
    assert "Interrupted" in page and f"{result.loss:.2f} ± {result.loss_ci:.2f}" in page
    assert b"keeping a double" in base64.b64decode(re.search(r'base64,([^"]+)', page)[1])


@pytest.mark.parametrize("flag", ["--html", "--record"])
def test_no_file_is_replaced(flag, capsys):
    assert main(["judge", "greedy", flag, "small.json"]) == 2
    assert "exists already" in capsys.readouterr().err


def test_one_match_has_no_interval(capsys):
    assert main(["judge", "greedy", "--rounds=1", "--json", *FLAGS]) == 0
    assert json.loads(capsys.readouterr().out)["margin_ci"] is None
