"""No match in the page is lost: to an extra press, to another tab, or to a new release."""

import json
import shlex
import shutil
import webbrowser
from pathlib import Path

import pytest
from helpers import DATA
from playwright.sync_api import expect

from mexitrain_agents.cli import main

pytestmark = pytest.mark.slow

ONE_ROUND = "--rules fast --players 2 --rounds 1"
FOR_EVER = 1000  # seconds


def new_match(table):
    table.press("Menu")
    table.press("New match")
    table.press("Play")


def test_what_has_just_appeared_takes_no_press(visit):
    table = visit(settling=FOR_EVER, has_touch=True)
    page = table.page

    def only_once_settled(selector, outcome):
        box = page.locator(selector).first.bounding_box()
        for settled in (False, True):
            page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            if not settled:
                page.locator(selector).first.press("Enter")
                page.keyboard.press("Space")
                expect(page.locator(outcome)).to_be_hidden()
                table.settle()
        expect(page.locator(outcome)).to_be_visible()

    only_once_settled("#start", "#hand")  # in a dialog that has opened
    only_once_settled(".playable", "[data-move] >> nth=0")  # under one that has closed
    page.clock.install(time=0)
    page.clock.pause_at(1000)
    page.click("[data-move]")
    only_once_settled("#skip", "#advise:enabled")  # a button in the bar


def test_enter_alone_never_replaces_a_match(visit):
    table = visit(ONE_ROUND).start()
    table.play()
    finished = table.seen()
    for _ in range(7):
        table.page.keyboard.press("Enter")
    table.page.keyboard.press("Escape")
    assert table.seen() == finished and table.record().game.over


def test_skip_stops_at_the_score_sheet(visit):
    table = visit("--rules fast --players 2 --rounds 2").start("Slow")
    page = table.page
    page.clock.install(time=0)
    page.clock.pause_at(1000)
    while page.wait_for_selector("#advise:enabled, #skip:visible, #scores[open]"):
        if page.is_visible("#scores"):
            break
        expect(page.locator("#next")).to_be_hidden()
        table.move() if page.is_enabled("#advise") else page.keyboard.press("k")
    expect(page.locator("#scores-round")).to_have_text("Round 1 of 2")
    table.press("See the table")
    expect(page.locator("#undo")).to_be_disabled()  # the hands have been shown


@pytest.mark.parametrize("refused", [False, True])
def test_a_new_match_asks_first_and_the_last_can_be_had_back(visit, refused):
    refuse = "Storage.prototype.setItem = () => { throw new Error('full') }"
    table = visit(before=refuse * refused).start()
    table.play(2)
    first = table.seen()
    new_match(table)
    table.page.keyboard.press("Enter")  # keep playing
    assert table.seen() == first
    for _ in range(2):  # a match without a move of ours displaces nothing
        new_match(table)
        table.press("Leave it")
    table.play(1)
    second = table.seen()
    assert second != first
    if not refused:
        table.page.reload()
    for expected in (first, second):
        table.press("Menu")
        table.press("Back to the previous match")
        assert table.seen() == expected


def test_another_tab_follows_and_asks_before_it_replaces(visit):
    table = visit()
    other = type(table)(table.page.context.new_page(), table.folder)
    other.page.goto(table.page.url)
    other.page.wait_for_selector("#start")
    table.start().play(2)
    expect(other.page.locator(".tile")).to_have_count(len(table.hand()))
    other.press("Play")
    other.press("Keep playing")
    other.press("Scores")
    table.play()  # the sheet that is open there keeps up
    expect(other.page.locator("#scores-title")).to_have_text(table.page.inner_text("#scores-title"))
    assert other.page.inner_text("#sheet") == table.page.inner_text("#sheet")


def test_a_damaged_save_gets_a_message(visit):
    table = visit().start()
    table.page.evaluate(
        """() => { for (const [key, text] of Object.entries(localStorage))
            localStorage[key] = text.replace("12-", "99-") }"""
    )
    table.page.reload()
    expect(table.page.locator("#notice")).to_contain_text("The saved match cannot be read")
    table.press("OK")
    assert len(table.start().hand()) == 15


@pytest.mark.parametrize("saved", json.loads((DATA / "page-saves-v1.json").read_text()))
def test_matches_that_a_released_page_saved_go_on(visit, monkeypatch, saved):
    shutil.copy(DATA / "policy-v1.safetensors", "master.safetensors")
    monkeypatch.setattr(webbrowser, "open", bool)
    assert main(shlex.split(saved["command"])) == 0
    (path,) = Path().rglob("*.html")
    table = visit(url=path.resolve().as_uri())
    table.page.evaluate("stored => { Object.assign(localStorage, stored) }", saved["storage"])
    table.page.reload()
    expect(table.page.locator("h1")).to_have_text(saved["round"])
    assert table.hand() == saved["rack"]
    assert table.play(1)
