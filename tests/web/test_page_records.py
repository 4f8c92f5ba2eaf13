"""Records opened in the page, and how their tables are drawn."""

import io
import json
import random

import pytest
from helpers import DATA, random_play
from playwright.sync_api import expect

import mexitrain_env as mt
from mexitrain_agents import MatchRecord, read_records, record_line
from mexitrain_agents.cli import main

pytestmark = pytest.mark.slow

HOSTILE = "</script><img src=x onerror=alert(1)>$&"


def record_of(rules, players=None, **options):
    game = mt.Game(rules, seed=5, **options)
    for _ in random_play(game, random.Random(5)):
        pass
    return MatchRecord(game, players or ["bot"] * rules.num_players)


def ends_drawn(page):
    return page.locator(".train").evaluate_all(
        """trains => Object.fromEntries(trains.map(train => [train.dataset.train,
            [...new Set([...train.querySelectorAll(".badge")].map(b => +b.textContent))]
                .sort((a, b) => a - b)]))"""
    )


def test_the_released_records_step_to_their_ends(visit):
    table, path = visit(), DATA / "record-v1.jsonl"
    page = table.page
    table.open(path.read_bytes())
    expect(page.locator("#prompt")).to_contain_text("Move 0 of")
    for index, record in enumerate(read_records(path)):
        page.get_by_label("Match", exact=True).select_option(index=index)
        for _ in range(sum(len(history) + 1 for history in record.game.histories) - 1):
            page.keyboard.press("ArrowRight")
        last = len(record.game.histories[-1])
        assert page.inner_text("#prompt").startswith(f"Move {last} of {last}.")
        assert table.record().game.histories == record.game.histories
    for back, control in enumerate(("#step", "#which-match", "#which-hand"), 1):
        page.press(control, "ArrowLeft")
        expect(page.locator("#prompt")).to_contain_text(f"Move {last - back} of")
    page.press("#step", "s")
    expect(page.locator("#scores")).to_be_visible()


def test_files_open_as_people_save_them(visit):
    line = record_line(record_of(mt.Rules.preset("fast", rounds=3), only_round=2))
    pretty = json.dumps(json.loads(line), indent=2)
    table = visit()
    for content, matches in [
        ("\ufeff" + (line * 2).replace("\n", "\r\n"), 2),
        (f"[{pretty},\n{pretty},\n{pretty}]", 3),
        (pretty.encode("utf-16"), 1),
    ]:
        table.open(content)
        expect(table.page.locator("#which-match option")).to_have_count(matches)
        expect(table.page.locator("h1")).to_have_text("Round 3 of 3")
        expect(table.page.locator("#notice")).to_be_hidden()


def test_a_bad_file_or_a_good_one_leaves_the_match_alone(visit):
    table = visit().start()
    table.play(2)
    before, line = table.seen(), record_line(record_of(mt.Rules(rounds=1)))
    for content, cause in [
        ("", "holds no record"),
        (b"\x89PNG\r\n\x1a\n\x00", "a.jsonl: it is not a text file."),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF", "a.jsonl: it is not a text file."),
        (line[:500], "cut short"),
        (line.replace('"version":1', '"version":9'), "newer"),
        (line.replace('"moves":[', '"moves":["0-0@9",'), "move 1"),
    ]:
        table.open(content)
        expect(table.page.locator("#notice")).to_contain_text(cause)
        table.press("OK")
        assert table.seen() == before
    table.open(line + line[:500])
    expect(table.page.locator("#notice")).to_contain_text("more than 1 record of a.jsonl: line 2")
    table.press("OK")
    table.press("Step")
    table.press("Close")
    assert table.seen() == before


def test_a_downloaded_match_goes_on_in_another_browser_or_the_terminal(visit, monkeypatch):
    first = visit().start()
    first.play(2)
    second = visit()
    second.open(first.download().read_bytes())
    second.press("Continue this match")
    assert second.seen()[:2] == first.seen()[:2]
    assert second.play(1)
    path, before = second.download(), len(second.record().game.histories[0])
    monkeypatch.setattr("sys.stdin", io.StringIO("1\n"))
    assert main(["play", "--resume", str(path)]) == 0
    assert len(next(read_records(path)).game.histories[0]) > before


def test_names_stay_text(visit):
    table = visit(f"--name '{HOSTILE}'").start()
    assert table.page.text_content(".plate b") == HOSTILE
    assert table.record().players[0] == HOSTILE
    table.open(record_line(record_of(mt.Rules(rounds=1), [HOSTILE, "constructor", "", "a\nb"])))
    table.press("Step")
    names = table.page.locator(".plate b").all_text_contents()
    assert names[:4] == [HOSTILE, "constructor", "Seat 2", "a b"]
    expect(table.page.locator("#news")).to_contain_text(HOSTILE)
    table.press("Scores")
    expect(table.page.locator("#sheet")).to_contain_text(HOSTILE)
    assert table.page.locator("img").count() == 0


@pytest.mark.parametrize("size", [(360, 640), (1280, 680)])
def test_every_end_and_tile_is_drawn_within_the_screen(visit, size):
    table = visit(size=size)
    page = table.page
    for rules in (
        mt.Rules(num_players=2, hand_size=30, rounds=1),
        mt.Rules(num_players=12, highest_double=18, rounds=1),
        mt.Rules.preset("chickenfoot", rounds=1),
        mt.Rules.preset("chickenfoot", num_players=12, highest_double=15, rounds=1),
        mt.Rules.preset("chickenfoot", num_players=2, highest_double=6, hand_size=12, rounds=1),
    ):
        record = record_of(rules)
        history, game = record.game.histories[0], mt.Game(rules, seed=5)
        table.open(record_line(record))
        expect(page.locator("#prompt")).to_contain_text(f"Move 0 of {len(history)}.")
        for made, (_, move) in enumerate(history, 1):
            game.play(move)
            if made % 12 and made < len(history):
                continue
            page.fill("#step", str(made))
            ends = game.view(0).open_ends
            assert ends_drawn(page) == {str(train): list(ends[train]) for train in ends}
            assert not page.locator("#table .end, #table .domino, .tile").evaluate_all(
                """all => all.filter(piece => {
                    const box = piece.getBoundingClientRect();
                    const frame = piece.closest(".train, #table, body").getBoundingClientRect();
                    return box.width < 16 || box.right > frame.right || box.bottom > frame.bottom;
                }).map(piece => piece.ariaLabel)"""
            )
