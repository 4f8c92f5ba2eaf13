"""`evaluate` with built-in agents: its figures, its intervals and its command."""

import dataclasses
import hashlib
import json
import statistics
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT

import mexitrain_env as mt
from mexitrain_agents import evaluate, load_agent, read_records
from mexitrain_agents.arena.statistics import t_quantile
from mexitrain_agents.cli import main
from mexitrain_agents.formats.policy_file import PolicyFile, pack_policy, weight_shapes

SMALL = mt.Rules(num_players=3, highest_double=6, rounds=3)


@pytest.fixture
def policy(tmp_path, monkeypatch):
    """The name of a policy file with random weights."""
    monkeypatch.chdir(tmp_path)
    rng, shapes = np.random.default_rng(0), weight_shapes(8, 8, 8)
    weights = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    with open("policy.safetensors", "wb") as file:
        file.write(pack_policy(PolicyFile(weights, {}, "")))
    return "policy.safetensors"


def test_the_yardstick_figures():
    assert evaluate("greedy", "random", matches=500).margin == pytest.approx(7.5, abs=0.5)
    assert evaluate("planner", "greedy", matches=500).margin == pytest.approx(19.3, abs=0.5)
    assert evaluate("random", "random", matches=250).mean_score == pytest.approx(27.3, abs=0.5)


@pytest.mark.parametrize(
    ("agent", "rules"),
    [
        ("greedy", SMALL),
        ("policy.safetensors", mt.Rules.preset("chickenfoot", rounds=2)),
        ("planner", mt.Rules(num_players=12, highest_double=15, rounds=1, engine="drawn")),
        ("random", mt.Rules(num_players=2, highest_double=3, hand_size=2, go_out_on_double=False)),
        ("greedy", mt.Rules(3, 4, 2, first_turn="whole_train", finish_first_lap=True)),
    ],
)
def test_the_figures_are_those_of_the_recorded_matches(agent, rules, policy):
    seats, file = rules.num_players, "matches.jsonl"
    result = evaluate(agent, "random", rules, matches=6, record=file)
    assert result == evaluate(agent, "random", rules, matches=6)  # in compiled batches
    records = list(read_records(file))
    assert result.rounds == len(records) * rules.rounds == 6 * seats * rules.rounds

    margins, wins, outs = [], [], []
    for start in range(0, len(records), seats):
        games = [record.game for record in records[start : start + seats]]
        assert all(game.deals == games[0].deals for game in games)
        assert all(records[start + seat].players[seat] == agent for seat in range(seats))
        margin = sum(sum(g.totals) - seats * g.totals[seat] for seat, g in enumerate(games))
        margins.append(margin / (seats - 1) / seats / rules.rounds)
        wins += [(seat in g.winners) / len(g.winners) for seat, g in enumerate(games)]
        outs += [went_out(rules, h, seat) for seat, g in enumerate(games) for h in rounds_of(g)]
    assert result.margins.tolist() == pytest.approx(margins)
    assert result.margin == pytest.approx(statistics.mean(margins))
    assert result.margin_ci == pytest.approx(2.5706 * statistics.stdev(margins) / 6**0.5, rel=1e-3)
    assert result.match_win_rate == pytest.approx(statistics.mean(wins))
    assert result.wins == pytest.approx(np.reshape(wins, (6, seats)).mean(1))
    assert result.gone_out_rate == pytest.approx(statistics.mean(outs))
    assert result.margin == pytest.approx(result.opponent_mean_score - result.mean_score)


def rounds_of(game):
    return zip(range(game.rules.rounds), game.deals, game.histories, strict=True)


def went_out(rules, played, seat):
    index, deal, history = played
    game = mt.Game(rules, deals=[deal], only_round=index)
    for event in history:
        game.play(event.move)
    return not game.view(seat).hand


def test_a_seed_fixes_the_result_for_any_workers():
    results = [evaluate("greedy", "random", SMALL, 700, seed=5, workers=n) for n in (1, 2, 7)]
    assert results[0] == results[1] == results[2]
    assert evaluate("greedy", "random", SMALL, 700, seed=6).margin != results[0].margin


@pytest.mark.slow
def test_the_intervals_cover_the_truth_95_times_in_100():
    truth = evaluate("planner", "random", SMALL, matches=20_000, seed=10**6)
    runs = [evaluate("planner", "random", SMALL, 20, seed, workers=1) for seed in range(400)]
    margins = [abs(run.margin - truth.margin) <= run.margin_ci for run in runs]
    wins = [abs(run.match_win_rate - truth.match_win_rate) <= run.match_win_ci for run in runs]
    assert 0.925 <= np.mean(margins) <= 0.975
    assert 0.925 <= np.mean(wins) <= 0.975


def test_t_quantiles_match_the_tables():
    table = {1: 12.706, 5: 2.571, 6: 2.447, 10: 2.228, 30: 2.042, 10**6: 1.960}
    assert {degrees: round(t_quantile(degrees), 3) for degrees in table} == table


def test_precision_sizes_the_run():
    result = evaluate("greedy", "random", SMALL, precision=0.1)
    assert 0.085 < result.margin_ci <= 0.1
    assert result == evaluate("greedy", "random", SMALL, result.matches, workers=1)


def test_verdicts():
    assert evaluate("planner", "random", SMALL, 200).verdict == "better"
    assert evaluate("random", "planner", SMALL, 200).verdict == "worse"
    assert evaluate("planner", "planner", SMALL, 50).verdict.startswith("even")
    unsure = evaluate("random", "random", SMALL, 10)
    near_tie = dataclasses.replace(unsure, margin=-0.3, margin_ci=0.492)
    assert near_tie.verdict == "can't tell yet: within 0.80 pips a round of each other"
    assert evaluate("random", "random", SMALL, 1).verdict == "can't tell yet: too few deals"


def test_margins_grow_with_the_run_and_stay_out_of_the_summary():
    seen = []
    result = evaluate("greedy", "random", SMALL, 900, progress=lambda r, _: seen.append(r))
    assert len(seen) > 3 and len(result.margins) == 900
    for so_far in seen:
        assert np.array_equal(so_far.margins, result.margins[: so_far.matches])
        assert so_far.margins.mean() == pytest.approx(so_far.margin)
        assert so_far.wins.mean() == pytest.approx(so_far.match_win_rate)
    assert not {"margins", "wins"} & (result.to_dict() | dataclasses.asdict(result)).keys()
    assert not (result.margins.flags.writeable or result.wins.flags.writeable)


def test_a_record_of_an_agent_against_itself_says_that_it_repeats(tmp_path, capsys):
    evaluate("planner", "greedy", matches=2, record=tmp_path / "differ")
    assert "repeat" not in capsys.readouterr().err
    evaluate("planner", "planner", matches=2, record=tmp_path / "alike")
    assert capsys.readouterr().err.count("replays repeat each other") == 1


def test_any_mapping_will_do_for_the_rules():
    rules = types.MappingProxyType(SMALL.to_dict())
    assert evaluate("greedy", "random", rules, 1).rules == SMALL


def test_a_win_never_seen_is_not_reported_as_impossible():
    result = evaluate("random", "planner", mt.Rules(), matches=10)
    assert (result.match_win_rate, round(result.match_win_ci, 2)) == (0, 0.31)


def test_agents_may_be_objects_and_paths(policy):
    by_name = evaluate(policy, "greedy", SMALL, 5)
    assert evaluate(Path(policy), load_agent("greedy"), SMALL, 5).margin == by_name.margin


def test_json_names_all_that_the_result_depends_on(policy, capsys):
    assert (
        main(["evaluate", policy, "--rules", "Fast", "--players", "2", "--matches", "1", "--json"])
        == 0
    )
    report = json.loads(capsys.readouterr().out)
    assert report["rules"] == mt.Rules.preset("fast", num_players=2).to_dict()
    assert (report["rounds"], report["seed"], report["margin_ci"]) == (20, 0, None)
    assert report["agent_sha256"] == hashlib.sha256(Path(policy).read_bytes()).hexdigest()
    assert report["versions"]["mexitrain"] == mt.__version__


def test_the_script_prints_a_table_without_torch():
    script = ROOT / "evaluate.py"
    command = [
        sys.executable,
        "-X",
        "importtime",
        script,
        "planner",
        "--against=random",
        "--matches=9",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert f"{evaluate('planner', 'random', matches=9).margin:+.2f} ±" in done.stdout
    assert done.stdout.endswith("planner against random: better\n")
    assert "torch" not in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("planer", "did you mean 'planner'"),
        ("planner --matches 0", "matches must be a whole number from 1"),
        ("planner --matches 5 --precision 1", "not both"),
        ("planner --precision nan", "precision must be a number of 0.01 or more"),
        ("planner --workers 0", "workers must be"),
        ("planner --seed -1", "seed must be"),
        ("planner --players 13", "num_players must be"),
        ("planner --on-error skip", "allowed: stop, forfeit"),
        ("planner --time-limit 0", "time_limit must be"),
        ("planner --record taken", "taken exists already"),
        ("planner --record no/such.jsonl", "cannot write no/such.jsonl"),
        ("planner --record " + "x" * 300, "cannot write xxx"),
        ("bot.py", "as in bot.py:MyBot"),
        ("cmd:", "needs a program"),
        ("cmd:./absent --record new", "cannot run './absent'"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("taken").write_text("precious")
    assert main(["evaluate", *words.split()]) == 2
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"taken": "precious"}
