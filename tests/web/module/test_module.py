"""The exported JavaScript module gives Python's answers, and refuses for Python's reasons."""

import errno
import itertools
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import DATA, SameCause, random_rules
from positions import (
    COVERED,
    EXAMPLE,
    IMPOSSIBLE,
    THIN,
    bare_position,
    foreign_positions,
    movers_views,
    with_needless_moves,
)

import mexitrain_env as mt
from mexitrain_agents import MatchRecord, Search, evaluate, load_agent, read_records, record_line
from mexitrain_agents.cli import main
from mexitrain_agents.players.outside.server import describe_moves
from mexitrain_agents.players.search.search import MASTER_POLICY
from mexitrain_agents.web.module import LEVELS
from tools.wasm import build


def export(source, folder, *flags):
    return main(["export", str(source), "--format", "js", "--out", str(folder), *flags])


def refusal(work, *arguments):
    """What drive.mjs would answer if it refused for Python's reason."""
    with pytest.raises(mt.InputError) as caught:
        work(*arguments)
    return {"error": SameCause(caught.value), "expected": True}


def decisions(rng):
    """Views and positions with a choice, under random options; each as JSON and as a View."""
    while True:
        game = mt.Game(random_rules(rng, rounds=rng.choice([1, 1, 1, 2])), rng.getrandbits(64))
        positions = list(foreign_positions(rng, most=20))[-2:] if rng.random() < 0.2 else []
        while not game.over:
            moves = game.legal_moves()
            if len(moves) > 1:
                view = game.view(game.seat)
                yield view.to_json(), view
                if rng.random() < 0.1:
                    unstated = rng.choice([{}, {"legal_moves": None, "open_doubles": None}])
                    positions.append(bare_position(view, rng) | unstated)
            game.play(rng.choice(moves))
        for position in positions:
            if len((view := mt.View.from_position(position)).legal_moves) > 1:
                yield position, view


def some_decisions(count):
    return list(itertools.islice(decisions(random.Random(0)), count))


def late_decisions(count):
    """Where search plays moves out: near the ends of the rounds of short standard matches."""
    asked, planner = [], load_agent("planner")
    for seed in itertools.count():
        game = mt.Game(mt.Rules(rounds=3), seed)
        while not game.over:
            view = game.view(game.seat)
            if len(view.legal_moves) > 2 and min(view.hand_sizes) <= 5:
                asked.append((view.to_json(), view))
            game.play(planner.act(view))
        if len(asked) >= 3 * count:
            return asked[::3][:count]


def ranking(agent, view, pips=False):
    moves = describe_moves(agent, view, pips)
    return [move | {"probability": pytest.approx(move["probability"], rel=1e-9)} for move in moves]


@pytest.mark.parametrize("count", [1000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_the_moves_are_pythons(ask, count):
    champion, calls, expected = load_agent("champion"), [], []
    for seen, view in itertools.islice(decisions(random.Random(count)), count):
        calls.append(["act", seen])
        expected.append(str(champion.act(view)))
    assert ask(*calls) == expected


@pytest.mark.parametrize("policy", ["champion", "champion-v2", DATA / "policy-v1.safetensors"])
def test_any_stock_policy_ranks_as_in_python(ask, policy, tmp_path):
    assert export(policy, tmp_path) == 0
    asked, agent = some_decisions(300), load_agent(policy)
    answers = ask(*(["rank", seen] for seen, _ in asked), folder=tmp_path)
    assert answers == [ranking(agent, view) for _, view in asked]


@pytest.mark.parametrize("level", LEVELS[:-1])
def test_each_level_ranks_as_in_python(ask, level):
    asked, agent = some_decisions(100), load_agent(level)
    _, *answers = ask(["load", {"level": level}], *(["rank", seen] for seen, _ in asked))
    assert answers == [ranking(agent, view) for _, view in asked]


@pytest.mark.parametrize("count", [30, pytest.param(200, marks=pytest.mark.slow)])
def test_master_moves_as_in_python(ask, count):
    asked = some_decisions(count * 10)[::10] + late_decisions(count)
    master, policy = load_agent("master", count), load_agent(MASTER_POLICY)
    expected = [str(master.act(view)) for _, view in asked]
    options = {"level": "master", "seed": count}
    assert ask(["load", options], *(["act", seen] for seen, _ in asked))[1:] == expected
    assert expected != [str(policy.act(view)) for _, view in asked]


@pytest.mark.parametrize("count", [2, pytest.param(8, marks=pytest.mark.slow)])
@pytest.mark.parametrize("level", ["easy", "master"])
@pytest.mark.slow
def test_the_costs_are_those_that_python_serves(ask, level, count):
    foreign = EXAMPLE | {"legal_moves": ["9-4@0", "draw"]}
    needless = COVERED | {"legal_moves": "7-4@M 4-3@0 draw pass"}
    asked = some_decisions(count * 50)[::50] + late_decisions(count)
    asked += [(position, mt.View.from_position(position)) for position in (needless, foreign)]
    calls = (["rank", seen, {"pips": True}] for seen, _ in asked)
    _, *answers = ask(["load", {"level": level}], *calls)
    assert answers == [ranking(load_agent(level, 0), view, pips=True) for _, view in asked]
    assert answers[-2][0]["pips"] >= 0 and "pips" not in answers[-1][0]


@pytest.mark.parametrize("level", LEVELS)
def test_no_level_makes_a_needless_draw_or_pass_at_any_temperature(ask, level):
    pairs = [with_needless_moves(view) for _, view in late_decisions(10)]
    hot = ["load", {"level": level, "temperature": 1e6, "seed": 0}]
    plain, offered = (ask(hot, *(["act", p] for p in each)) for each in zip(*pairs, strict=True))
    assert offered == plain


def test_the_reason_for_no_costs_is_pythons(ask):
    cases = [*THIN, (COVERED, None)]
    assert ask(*(["whyNoCosts", position] for position, _ in cases)) == [why for _, why in cases]


def test_an_exported_search_keeps_its_policy_and_budget(ask, tmp_path):
    assert export("search:900:easy", tmp_path) == 0
    asked, seed = late_decisions(20), 2**53 - 1
    search = Search("easy", 900, seed)
    calls = [["rank", seen, {"pips": True}] for seen, _ in asked]
    _, *answers = ask(["load", {"seed": seed}], *calls, folder=tmp_path)
    for (_, view), answer in zip(asked, answers, strict=True):
        assert answer[0]["move"] == str(search.act(view))
        costs = {str(move): cost for move, cost in search.costs(view).items()}
        assert {each["move"]: (each["pips"], each["pips_ci"]) for each in answer} == costs


def test_a_temperature_varies_the_moves_and_a_seed_repeats_them(ask):
    seen, view = next(pair for pair in late_decisions(20) if len(pair[1].legal_moves) > 3)
    seeds = [{"seed": 1}, {"seed": 1}, {"seed": 2}, {}, {}]
    loads = [["load", {"level": "medium", "temperature": 2} | seed] for seed in seeds]
    drawn = ask(*(call for load in loads for call in (load, ["acts", seen, 500])))[1::2]
    assert drawn[0] == drawn[1] and len(set(map(tuple, drawn))) == 4
    odds = {str(move): chance**0.5 for move, chance in load_agent("medium").rank(view)}
    shares = {move: (drawn[0] + drawn[2]).count(move) / 1000 for move in odds}
    expected = {move: each / sum(odds.values()) for move, each in odds.items()}
    assert shares == pytest.approx(expected, abs=0.05) and max(shares.values()) < 0.9


def test_master_at_a_low_temperature_keeps_its_own_move(ask):
    asked, master = late_decisions(30), load_agent("master", 5)
    options = {"level": "master", "temperature": 1e-9, "seed": 5}
    _, *answers = ask(["load", options], *(["act", seen] for seen, _ in asked))
    assert answers == [str(master.act(view)) for _, view in asked]


def test_bad_options_are_refused_by_name(ask):
    causes = [
        ("master", "expected a table of options, not 'master'"),
        ({"levle": "easy"}, "unknown option 'levle'; allowed: level, temperature, seed, files"),
        ({"level": "hard"}, f"unknown level 'hard'; allowed: {', '.join(LEVELS)}"),
        ({"temperature": -1}, "temperature must be a number from 0 up, not -1"),
        ({"temperature": "hot"}, "temperature must be a number from 0 up, not 'hot'"),
        ({"seed": 0.5}, f"seed must be a whole number from 0 to {2**64 - 1}, not 0.5"),
    ]
    calls = [["load", options] for options, _ in causes]
    causes += [("pips", "unknown option 'pip'; allowed: pips")]
    answers = ask(*calls, ["rank", EXAMPLE, {"pip": True}])
    assert answers == [{"error": SameCause(cause), "expected": True} for _, cause in causes]


def test_an_impossible_position_has_pythons_cause(ask):
    positions = [EXAMPLE | changes for changes, _ in IMPOSSIBLE] + [[], None, "x" * 1_000_001]
    answers = ask(*(["act", position] for position in positions))
    assert answers == [refusal(mt.View.from_position, position) for position in positions]


def test_a_damaged_view_has_pythons_cause(ask):
    rng, damaged, expected, champion = random.Random(0), [], [], load_agent("champion")
    while len(damaged) < 500:
        for view in movers_views(rng, 0.3, highest_double=6, num_players=3, hand_size=5):
            fields = json.loads(view.to_json())
            tile = f"{rng.randrange(8)}-{rng.randrange(7)}"
            name = rng.choice([*fields, *["history", "hand", "drawn"] * 5])
            if name == "history" and fields[name]:
                words = "draw", "pass", "penalty"
                rng.choice(fields[name][-3:])[1] = rng.choice([f"{tile}@0", f"{tile}@M", *words])
            elif name in ("hand", "drawn"):
                fields[name] = [*fields[name][1:], tile]
            else:
                fields[name] = rng.choice([1, 2, "x", []])
            damaged.append(fields)
            try:
                expected.append(str(champion.act(mt.View.from_json(fields))))
            except mt.InputError as error:
                expected.append(str(error))
    answers = [a if isinstance(a, str) else a["error"] for a in ask(*(["act", f] for f in damaged))]
    for answer, text in zip(answers, expected, strict=True):
        assert answer == SameCause(text)


def test_rules_are_read_as_in_python(ask):
    good = [{}, {"Preset": "Party", "num-players": "12", "Go Out On Double": "no", "rounds": 2.0}]
    bad = [{"num_players": 11}, {"hand_size": 30}, {"highest_double": 3, "num_players": 5}]
    bad += [{"rounds": 14}, {"double": "cover"}, {"draws": 2}, {"finish_first_lap": 2}]
    assert ask(*(["rules", options] for options in good + bad)) == [
        *(mt.Rules.from_dict(options).to_dict() for options in good),
        *(refusal(mt.Rules.from_dict, options) for options in bad),
    ]


def random_match(rng):
    """A match with penalties, as drive.mjs follows it; and what it should answer."""
    rules = random_rules(rng, highest_double=7, num_players=3, hand_size=7)
    seed, lone = (
        rng.getrandbits(64),
        rng.choice([{}, {"onlyRound": rules.rounds - 1, "starter": 2}]),
    )
    game = mt.Game(rules, seed, only_round=lone.get("onlyRound"), starter=lone.get("starter"))
    steps, seen = [], []
    while not game.over:
        view, mover = game.view(rng.randrange(3)), game.view(game.seat)
        tiles = [f"{tile}{train}" for tile in mover.hand[-2:] for train in ("", "@0", "@M", "@12")]
        for illegal in [*rng.sample([*tiles, "draw", "pass"], 2), "99-1"]:
            try:
                mover.find_move(illegal)
            except mt.IllegalMoveError as error:
                train = list(map(str, view.best_train()))
                seen.append([json.loads(view.to_json()), train, str(error)])
                break
        move = "penalty"
        try:
            game.penalize()
        except mt.IllegalMoveError:
            game.play(move := str(rng.choice(game.legal_moves())))
        steps.append([view.seat, illegal, move])
    options = {"rules": rules.to_dict(), "seed": str(seed), **lone}
    record = record_line(MatchRecord(game, ("a", "b", "c")))
    return ["follow", options, steps, ["a", "b", "c"]], {"seen": seen, "record": record}


def test_a_game_is_pythons_from_its_seed_to_its_record(ask):
    calls, expected = zip(*(random_match(random.Random(seed)) for seed in range(20)), strict=True)
    assert ask(*calls) == list(expected)
    lines = [each["record"] for each in expected]
    pretty = "\ufeff" + json.dumps(list(map(json.loads, lines)), indent=1).replace("\n", "\r\n")
    assert ask(["records", "".join(lines)], ["records", pretty]) == [lines, lines]


def test_a_game_goes_back_to_the_end_of_a_round(ask):
    game = mt.Game(mt.Rules(rounds=2), seed=0)
    while not game.over:
        game.play(game.legal_moves()[0])
    line = record_line(MatchRecord(game, tuple("abcd")))
    (ended,) = ask(["at", line, 0, len(game.histories[0])])
    pips = [sum(int(n) for tile in hand for n in tile.split("-")) for hand in ended["hands"]]
    assert ended["roundOver"] and ended["scores"] == [pips] == game.round_scores[:1]


def test_a_bad_record_has_pythons_cause(ask, tmp_path):
    game = mt.Game(mt.Rules(num_players=2, highest_double=6, rounds=2), seed=0)
    game.play(game.legal_moves()[0])
    good = json.loads(record_line(MatchRecord(game, ("a", "b"))))
    first, second = good["rounds"]
    changes = [{"version": 2}, {"format": "x"}, {"players": ["a"]}, {"totals": [1, 2]}, {"x": 1}]
    changes += [{"rounds": [first]}, {"rounds": [first, second | {"moves": ["draw"]}]}]
    changes += [
        {"rounds": [first | change, second]}
        for change in ({"moves": ["1-1@5"]}, {"scores": [0, 1]}, {"boneyard": []}, {"hands": None})
    ]
    texts = ["\n" + json.dumps(good | change) for change in changes]
    for text, answer in zip(texts, ask(*(["records", text] for text in texts)), strict=True):
        (path := tmp_path / "a").write_text(text)
        assert answer | {"error": f"{path}, {answer['error']}"} == refusal(list, read_records(path))


def test_other_bytes_are_not_taken_for_weights(ask, folder):
    master = (folder / "master.bin").read_bytes()
    others = master[:400], master[:-4], b"<h1>Not found</h1>", b""
    *answers, empty = ask(*(["weights", list(each)] for each in others))
    for answer in answers:
        assert answer == {"error": "not the bytes of a weights.bin, or cut short", "expected": True}
    assert empty["expected"] and empty["error"].startswith("it is empty; if you exported a network")


def test_javascripts_own_values_are_read_or_refused_by_name(node, folder):
    script = f"""
        import {{ readFileSync }} from "node:fs";
        import {{ loadEngine }} from "./index.js";
        const buffer = (name) => new Uint8Array(readFileSync(name)).buffer;
        const engine = await loadEngine(buffer("engine.wasm"));
        const opponent = engine.opponent(buffer("weights.bin"));
        const easy = buffer("easy.bin");
        const position = {json.dumps(EXAMPLE)};
        for (const work of [
          () => opponent.act(position),
          () => opponent.act({{ ...position, trains: new Map(Object.entries(position.trains)) }}),
          () => opponent.act({{ ...position, markers: new Set([1]) }}),
          () => engine.newGame({{ num_players: 2 }}),
          () => engine.opponent(easy, {{ files: () => easy }}).rank(position, {{ pips: true }}),
          () => engine.opponent(easy, {{ files: "/a/" }}).rank(position, {{ pips: true }}),
        ]) try {{ console.log(work()); }} catch (error) {{ console.log(error.message); }}
    """
    command = [node, "--input-type=module", "--eval", script]
    assert subprocess.check_output(command, cwd=folder, text=True).splitlines() == [
        "draw",
        'trains must be a table, as {"0": [...]}, not [object Map]',
        "markers must be a list, not [object Set]",
        'unknown game option "num_players"; allowed: rules, seed, deals, onlyRound, starter',
        "master.bin holds a policy, not a search",
        'cannot load master.bin (files must be a function or a table of names, not "/a/"); '
        'see "Loading" in the README.md of the exported folder',
    ]


def test_bot_js_speaks_the_protocol(node, folder):
    requests = [{"type": "hello", "protocol": 1}, {"type": "rank", "position": EXAMPLE}, 7]
    requests += [{"type": "act"}, {"type": "act", "position": EXAMPLE}]
    thin, reason = THIN[0]
    requests += [{"type": "rank", "position": thin, "pips": True}]
    lines = "\ufeff" + "\r\n\r\n".join(map(json.dumps, requests))
    answers = subprocess.check_output([node, "bot.js"], cwd=folder, input=lines.encode())
    assert list(map(json.loads, answers.splitlines())) == [
        {"protocol": 1},
        {"moves": [{"move": "draw", "probability": 1}]},
        {"error": 'a request is an object with a "type", not 7'},
        {"error": 'a request to act needs a "view" or a "position", and not both'},
        {"move": "draw"},
        {"moves": [{"move": "7-4@M", "probability": 1}], "why_no_costs": reason},
    ]


def test_bot_js_takes_a_level_and_a_seed(node, folder):
    def bot(flags, *requests):
        lines = "\n".join(map(json.dumps, requests))
        command = [node, "bot.js", *flags.split()]
        return subprocess.run(command, cwd=folder, input=lines, capture_output=True, text=True)

    ((seen, view),) = late_decisions(1)
    priced = bot("--level Beginner", {"type": "rank", "view": seen, "pips": True})
    assert json.loads(priced.stdout) == {"moves": ranking(load_agent("beginner"), view, True)}
    acts = [{"type": "act", "view": seen}] * 20
    drawn = bot("--temperature 9.5 --seed 3", *acts, {"type": "reset", "seed": 3}, *acts)
    first, second = drawn.stdout.split('{"ok":true}\n')
    assert first == second and len(set(first.split())) > 1
    refused = bot("--level hard")
    assert refused.returncode == 2 and refused.stderr.startswith('bot.js: unknown level "hard"')


@pytest.mark.slow
@pytest.mark.parametrize(("level", "matches"), [("champion", 8), ("master", 2)])
def test_bot_js_scores_as_the_level_does(node, folder, level, matches):
    theirs, ours = (
        evaluate(agent, against="planner", matches=matches, seed=0, workers=1)
        for agent in (f'cmd:{node} "{folder / "bot.js"}" --level {level}', level)
    )
    assert theirs.margin == ours.margin


def test_an_export_replaces_nothing_unasked(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("easy").mkdir()
    Path("easy/README.md").write_text("mine")
    Path("easy/notes.txt").write_text("mine")
    assert export("easy", "easy") == 2 and export("planner", "other") == 2
    assert "README.md exists already" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["README.md", "easy", "notes.txt"]
    assert export("easy", "easy", "--overwrite") == 0
    assert Path("easy/notes.txt").read_text() == "mine" != Path("easy/README.md").read_text()


@pytest.mark.parametrize(("exists", "fails_at"), [(False, 3), (True, 3), (True, 55)])
def test_an_export_that_fails_leaves_the_folder_as_it_was(tmp_path, monkeypatch, exists, fails_at):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    calls, usual = itertools.count(), Path.replace

    def replace(source, target):
        if next(calls) == fails_at:
            raise OSError(errno.ENOSPC, "No space left on device")
        return usual(source, target)

    folder = tmp_path / "apps" / "opponent"
    if exists:
        assert export("easy", folder) == 0
        (folder / "index.js").write_text("mine")
        (folder / "bot.js").unlink()
    before = contents()
    monkeypatch.setattr(Path, "replace", replace)
    assert export("medium", folder, "--overwrite") == 2
    assert contents() == before


def test_the_folder_of_the_largest_agent_is_small(tmp_path):
    assert export("master", tmp_path) == 0
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 1_500_000


@pytest.mark.slow
def test_the_check_for_staleness_is_the_same_in_every_process():
    script = "from tools.wasm import build; print(build.tables_for(b''))"
    settings = [os.environ | {"PYTHONHASHSEED": str(seed)} for seed in range(4)]
    printed = {subprocess.check_output([sys.executable, "-c", script], env=env) for env in settings}
    assert len(printed) == 1


def test_the_check_for_staleness_notices_the_bytes_and_the_code(monkeypatch):
    engine = build.ENGINE.read_bytes()
    tables = build.tables_for(engine)
    assert build.tables_for(engine) == tables != build.tables_for(engine + b"\0")
    points = build.entry_points()
    monkeypatch.setattr(build, "entry_points", lambda: points | {"winners": points["try_penalty"]})
    assert build.tables_for(engine) != tables
