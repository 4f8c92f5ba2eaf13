"""Users' bots, in Python and over the protocol: loading, isolation, faults and clean-up."""

import io
import json
import random
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from bots import DUEL, MEXITRAIN, POSIX_ONLY, alive, eventually, program, python_bot
from helpers import ROOT

import mexitrain_env as mt
from mexitrain_agents import BotError, evaluate, load_agent, read_records
from mexitrain_agents.arena.schedule import replays
from mexitrain_agents.cli import main
from mexitrain_agents.players.outside.protocol import MAX_LINE_BYTES
from mexitrain_agents.players.outside.server import serve

EXAMPLES = ROOT / "examples"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def figures(result):
    return result.margin, result.margin_ci, result.match_win_rate, result.gone_out_rate


@pytest.mark.slow
def test_the_python_example_beats_greedy():
    rules = mt.Rules(num_players=2, rounds=4)
    assert (
        evaluate(f"{EXAMPLES}/my_bot.py:MyBot", "greedy", rules, 15, workers=1).verdict == "better"
    )


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_javascript_example_plays_its_heaviest_tile():
    bot = f"cmd:node {shlex.quote(str(EXAMPLES / 'heaviest_bot.js'))}"
    evaluate(bot, "random", mt.Rules(num_players=2, rounds=2), 2, workers=1, record="matches.jsonl")
    choices = [(view, move) for view, move in moves_of(bot) if len(view.legal_moves) > 1]
    assert len(choices) > 20
    for view, move in choices:
        assert move.tile.pips == max(other.tile.pips for other in view.legal_moves)


def moves_of(name):
    """Each recorded move of this player, after the view from which it was made."""
    for record in read_records("matches.jsonl"):
        game = mt.Game(record.game.rules, deals=record.game.deals)
        for seat, move in (event for history in record.game.histories for event in history):
            if record.players[seat] == name:
                yield game.view(seat), move
            game.play(move)


@pytest.mark.slow
def test_a_served_planner_scores_exactly_as_planner():
    rules = mt.Rules(num_players=2, rounds=3, engine="drawn")
    served = evaluate(f"cmd:{shlex.join(MEXITRAIN)} serve planner", "greedy", rules, 3, workers=1)
    assert figures(served) == figures(evaluate("planner", "greedy", rules, 3))


@pytest.mark.parametrize(
    "rules",
    [
        mt.Rules(3, 6, 3, engine="drawn", first_turn="whole_train", finish_first_lap=True),
        pytest.param(
            mt.Rules(2, 9, engine="highest", doubles="chickenfoot"), marks=pytest.mark.slow
        ),
        pytest.param(mt.Rules(9, 6, 2, first_turn="whole_train"), marks=pytest.mark.slow),
    ],
)
def test_a_bot_in_a_worker_gets_the_views_of_the_game(rules):
    class Witness:
        def act(self, view):
            with open("views.jsonl", "a") as file:
                print(view.to_json(), file=file)
            return str(view.legal_moves[-1])

    evaluate(Witness(), "random", rules, matches=3, workers=1, record="matches.jsonl")
    expected = [view.to_json() for view, _ in moves_of("Witness")]
    assert sorted(Path("views.jsonl").read_text().splitlines()) == sorted(expected)


@pytest.mark.slow
def test_a_bot_that_resembles_a_built_in_agent_still_gets_only_views():
    class Lookalike:
        def act(self, view):
            return self._choose(view)

        def _choose(self, view):  # the name of the built-in agents' batch method
            return view.legal_moves[0]

    class Heir(type(load_agent("planner"))):
        def act(self, view):
            return view.legal_moves[0]

    lookalike, heir = (evaluate(bot, "greedy", DUEL, 4) for bot in (Lookalike(), Heir("planner")))
    assert lookalike.margin == heir.margin != evaluate("planner", "greedy", DUEL, 4).margin


@pytest.mark.slow
def test_a_bot_with_chance_and_state_plays_alike_for_any_workers():
    class Fickle:
        def __init__(self):
            self.moves = 0

        def act(self, view):
            self.moves += random.randrange(5)
            return view.legal_moves[self.moves % len(view.legal_moves)]

    one, two = (evaluate(Fickle, "greedy", DUEL, 8, workers=n) for n in (1, 2))
    assert one == two


def test_a_closed_agent_leaves_no_process():
    pids = "os.getpid(), getattr(os, 'getpgrp', os.getpid)()"
    bot = load_agent(program(f"print({pids}, file=open('pids', 'w'))"))
    bot.act(mt.Game(seed=0).view(0))
    bot.close()
    bot.close()
    assert not any(map(alive, Path("pids").read_text().split()))


@POSIX_ONLY
@pytest.mark.slow
def test_a_tournament_of_many_bots_keeps_few_processes():
    bot = program("if not view['history']: print(os.getpid(), file=open('pids', 'a'))")
    words = ["tournament", *[bot] * 24, "--matches=24", "--workers=1", "--rules=short.toml"]
    Path("short.toml").write_text("rounds = 1")
    limited = ["sh", "-c", 'ulimit -n 100; exec "$@"', "sh", *MEXITRAIN, *words]
    assert subprocess.run(limited).returncode == 0
    assert len(set(Path("pids").read_text().split())) > 50


def test_an_unseeded_agent_follows_the_generator_that_the_arena_seeds():
    view = mt.Game(mt.Rules(num_players=2, hand_size=45), seed=0).view(0)

    def moves(seed):
        random.seed(seed)
        agent = load_agent("random")
        return [agent.act(view) for _ in range(20)]

    assert moves(1) == moves(1) != moves(2)


@pytest.mark.parametrize(
    ("make", "misdeed", "message"),
    [
        (python_bot, "1 / 0", r"failed: ZeroDivisionError: .*my bot.py, line 6"),
        (python_bot, "json.loads('')", r"failed: JSONDecodeError: .*my bot.py, line 6"),
        (python_bot, "raise KeyError('x' * 2**21)", r"KeyError: 'xxx.*my bot.py, line 6"),
        (python_bot, "return None", "act returned None"),
        (python_bot, "return '6-6@M'", "illegal move: .*not in your hand"),
        (python_bot, "os._exit(3)", "exited with status 3"),
        (program, "reply = {'move': 'fold'}", "illegal move: 'fold' is not a move"),
        (program, "reply = {'error': 'out of\\nideas'}", "failed: out of ideas"),
        (program, "print('thinking...')", "printed 'thinking...' where"),
        (program, "print('x' * 2**21)", "a line of more than"),
        (program, "sys.exit()", "exited with status 0"),
        (program, "time.sleep(60)", "no answer within 1 s"),
    ],
)
def test_a_fault_names_the_bot_and_saves_the_position(make, misdeed, message):
    history = "view.history" if make is python_bot else "view['history']"
    bot = make(f"if len({history}) > 3: {misdeed}")
    with pytest.raises(BotError, match=message) as raised:
        evaluate(bot, "planner", DUEL, 2, workers=1, time_limit=1, fault_folder=".")
    assert str(raised.value).startswith(bot)
    assert str(raised.value).endswith("saved in mexitrain-fault-1.jsonl")
    (saved,) = read_records("mexitrain-fault-1.jsonl")
    assert saved.players[saved.game.seat] == bot
    luck = replays(0, range(1), np.array([[0, 1]])).agent_seeds
    assert saved.notes["fault"]["seed"] == luck[saved.notes["replay"], saved.game.seat]
    assert f"move {len(saved.game.histories[-1]) + 1})" in str(raised.value)


def test_the_command_stops_with_one_line(capsys):
    Path("mexitrain-fault-1.jsonl").write_text("precious")
    assert main(["evaluate", program("sys.exit(4)"), "--matches", "2"]) == 1
    error = capsys.readouterr().err
    assert "exited with status 4" in error and "fault-2" in error and error.count("\n") == 1
    assert Path("mexitrain-fault-1.jsonl").read_text() == "precious"


def test_a_forfeit_is_counted_and_is_worse_than_playing_on():
    honest = evaluate(program("pass"), "planner", DUEL, 3, record="honest.jsonl")
    bot = program("if view['seat'] == 1: sys.exit()")
    result = evaluate(bot, "planner", DUEL, 3, on_error="forfeit")
    assert (result.matches, result.forfeits, result.opponent_forfeits) == (3, 3, 0)
    assert result.match_win_rate <= min(honest.match_win_rate, 0.5)
    played_out = [r.game.totals[0] for r in read_records("honest.jsonl") if r.players[0] == bot]
    every_pip = sum(high + low for high in range(7) for low in range(high + 1))
    assert result.mean_score == pytest.approx((sum(played_out) + 3 * 2 * every_pip) / 12)
    assert "exited with status 0" in result.faults[0]


@POSIX_ONLY
@pytest.mark.slow
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_ended_run_reports_so_far_and_leaves_no_process(name):
    ending = signal.Signals[name]
    bot = program("""if os.path.exists("hang"):
            helper = subprocess.Popen(["sleep", "120"])
            print(os.getpid(), helper.pid, file=open("pids", "a"))
            time.sleep(120)""")
    words = [bot, "--rules=fast", "--players=2", "--time-limit=200", "--record=record", "--json"]
    run = subprocess.Popen(
        [*MEXITRAIN, "evaluate", *words],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        eventually(lambda: Path("record").exists() and Path("record").read_text().count("\n") > 2)
        Path("hang").touch()
        eventually(lambda: Path("pids").exists() and Path("pids").read_text())
        run.send_signal(ending)
        output = run.communicate(timeout=60)[0]
    finally:
        run.kill()
    eventually(lambda: not any(map(alive, Path("pids").read_text().split())))
    if ending != signal.SIGKILL:
        report = json.loads(output)
        assert (run.returncode, report["interrupted"]) == (130, True)
        assert 1 <= report["matches"] <= len(list(read_records("record"))) // 2


def test_what_a_python_bot_prints_stays_out_of_the_report(capfd):
    bot = python_bot("print('hmm'); os.write(1, b'well')")
    assert main(["evaluate", bot, "--rules=fast", "--players=2", "--matches=1", "--json"]) == 0
    printed = capfd.readouterr()
    assert json.loads(printed.out)["matches"] == 1 and "hmm" in printed.err


def test_load_agent_takes_files_modules_and_commands():
    Path("some_package").mkdir()
    Path("some_package/bots.py").write_text(
        "class Seeded:\n"
        "    def reset(self, seed): self.seed = seed\n"
        "    def act(self, view): return view.legal_moves[0]\n"
    )
    assert load_agent("some_package.bots:Seeded", seed=7).seed == 7
    view = mt.Game(seed=0).view(0)
    for name in ("some_package/bots.py:Seeded", python_bot("pass"), program("pass")):
        assert load_agent(name).act(view) == view.legal_moves[0]


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("", "absent.py:Bot", "cannot read absent.py"),
        ("", "absent_module:Bot", "No module named 'absent_module'"),
        ("class Bot:\n def act(s, v): 0", "bot.py:Bott", "did you mean 'Bot'"),
        ("class Bot: pass", "bot.py:Bot", r"no method act\(self, view\)"),
        ("class Bot:\n def __init__(s, x): 0", "bot.py:Bot", r"cannot make Bot\(\): TypeError"),
        ("\nraise SystemExit", "bot.py:Bot", "cannot import bot.py: SystemExit.*line 2"),
        ("", "cmd:node 'bot.js", "No closing quotation"),
    ],
)
def test_a_bot_that_cannot_be_loaded_is_bad_input(source, name, message):
    Path("bot.py").write_text(source)
    with pytest.raises(mt.InputError, match=message):
        load_agent(name)


def test_the_arena_calls_that_bad_input_too():
    with pytest.raises(mt.InputError, match="unknown class 'Other'"):
        evaluate(python_bot("pass").replace(":Bot", ":Other"), workers=1, on_error="forfeit")


def test_serve_answers_every_request_once_and_goes_on_after_a_bad_one():
    game = mt.Game(mt.Rules(num_players=2, hand_size=45), seed=0)
    act = '{{"type": "act", "view": {}}}'.format
    exchanges = [
        ('\ufeff{"type": "hello", "protocol": 1}', {"protocol": 1}),
        ('{"type": "hello", "protocol": 2}', "speaks protocol 1, not 2"),
        ("rubbish", "not valid JSON"),
        ("[]", "a request is an object"),
        ("[" * 100_000, "nested more than"),
        ("x" * (2 * MAX_LINE_BYTES), "a line is limited"),
        ('{"type": "akt"}', "did you mean 'act'"),
        ('{"type": "reset", "seed": -1}', "seed must be"),
        ('{"type": "reset", "seed": 3}', {"ok": True}),
        (act("{}"), "not a view"),
        (act(game.view(1).to_json()), "not its turn"),
        (act(game.view(0).to_json()), {"move": str(load_agent("random", 3).act(game.view(0)))}),
    ]
    replies = io.BytesIO()
    requests = "\r\n\r\n".join(request for request, _ in exchanges).encode()
    serve(load_agent("random", 0), io.BytesIO(requests), replies)
    for line, (_, expected) in zip(replies.getvalue().splitlines(), exchanges, strict=True):
        reply = json.loads(line)
        assert reply == expected if isinstance(expected, dict) else expected in reply["error"]
