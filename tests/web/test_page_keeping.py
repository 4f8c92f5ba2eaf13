"""No match in the page is lost: to a stray press, a new match, a tab, full storage or a release."""

import json
import re
import shlex
import shutil
import webbrowser
from pathlib import Path

import pytest
from helpers import DATA
from playwright.sync_api import expect

from mexitrain_agents import read_records
from mexitrain_agents.cli import main

pytestmark = pytest.mark.slow

ONE_ROUND = "--rules fast --players 2 --rounds 1"
FOR_EVER = 1000  # seconds
STORAGE_OFF = "Object.defineProperty(window, 'localStorage', {get() { throw new Error('no') }})"
FILL_STORAGE = """() => {
    for (let size = 2 ** 23; size >= 1; size /= 2) {
        try { localStorage[`filler ${size}`] = "x".repeat(size) } catch {}
    }
}"""
RELEASED_SAVES = [
    saved
    for name in ("page-saves-v1.json", "page-saves-v2.json")  # by a42e4c7 and by 0e125b7
    for saved in json.loads((DATA / name).read_text())
]


def new_match(table):
    table.press("Menu")
    table.press("New match")
    table.press("Play")


def listed(table):
    """Open the list of saved matches, and return its rows."""
    table.press("Menu")
    table.press("Saved matches")
    return table.page.locator("#match-list li")


def choose(row, verb):
    row.get_by_role("button", name=verb).click()


def reload(table):
    table.page.reload()
    table.page.wait_for_selector("body[data-mode=playing]")


def test_what_has_just_appeared_takes_no_press(visit):
    table = visit(settling=FOR_EVER, has_touch=True)
    page = table.page

    def tap(selector):
        box = page.locator(selector).first.bounding_box()
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def only_once_settled(selector, outcome):
        tap(selector)
        page.locator(selector).first.press("Enter")
        page.keyboard.press("Space")
        expect(page.locator(outcome)).to_be_hidden()
        table.settle()
        tap(selector)
        expect(page.locator(outcome)).to_be_visible()

    only_once_settled("#start", "#hand")  # in a dialog that has opened
    only_once_settled(".playable", "[data-move] >> nth=0")  # under one that has closed
    page.keyboard.press("h")
    page.wait_for_selector("#hint button")
    table.hold_clock()
    only_once_settled("#hint button", "#skip")  # a button in the bar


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
    table.hold_clock()
    while page.wait_for_selector("#advise:enabled, #skip:visible, #scores[open]"):
        if page.is_visible("#scores"):
            break
        expect(page.locator("#next")).to_be_hidden()
        table.move() if page.is_enabled("#advise") else page.keyboard.press("k")
    expect(page.locator("#scores-round")).to_have_text("Round 1 of 2")
    table.press("See the table")
    expect(page.locator("#undo")).to_be_disabled()  # the hands have been shown


@pytest.mark.parametrize("storage", [True, False])
def test_every_match_is_kept_and_can_be_continued(visit, storage):
    table = visit(before="" if storage else STORAGE_OFF).start()
    matches = []
    for moves in (2, 0, 1, 1):
        if matches:
            new_match(table)
        table.play(moves)
        matches.append(table.seen())
    if storage:
        reload(table)
    for position, expected in enumerate(reversed(matches)):
        rows = listed(table)
        expect(rows).to_have_count(4)
        expect(rows.filter(has_text="Not saved")).to_have_count(0 if storage else 4)
        choose(rows.nth(position), "Continue")
        assert table.seen() == expected
    if storage:
        reload(table)
        assert table.seen() == matches[0]  # the one that was open, though not the latest


def test_a_saved_match_can_be_reviewed_downloaded_and_deleted(visit):
    table = visit("--rules fast --players 2 --rounds 2").start()
    page = table.page
    table.play()
    table.press("Next round")
    table.play()
    table.press("See the table")
    finished = table.record().game
    new_match(table)
    assert table.my_turn()
    current = table.seen()

    rows = listed(table)
    expect(rows.first).to_contain_text("Round 1 of 2 against champion")
    expect(rows.last).to_contain_text("Won" if 0 in finished.winners else "Lost")
    expect(rows.last).to_contain_text(f"your total {finished.totals[0]}")
    with page.expect_download() as download:
        choose(rows.last, "Download")
    (record,) = read_records(download.value.path())
    assert record.game.histories == finished.histories

    choose(rows.last, "Review")
    for number in (2, 1):
        page.get_by_label("Round", exact=True).select_option(label=f"Round {number}")
        expect(page.locator("h1")).to_have_text(f"Round {number} of 2")
        expect(page.locator("#prompt")).to_contain_text(re.compile("Better was|none was found"))
    table.press("Done")
    table.press("Close")
    assert table.seen() == current

    choose(listed(table).last, "Delete")
    page.keyboard.press("Enter")  # keeps it
    expect(rows).to_have_count(2)
    for left in (1, 0):
        choose(rows.last, "Delete")
        table.press("Delete it")
        expect(rows).to_have_count(left)
    table.press("Close")
    expect(page.locator("#setup")).to_be_visible()
    assert page.evaluate("Object.keys(localStorage)") == ["mexitrain preferences"]


def test_a_full_storage_is_told_and_nothing_is_deleted_for_room(visit):
    table = visit().start()
    page = table.page
    table.play(4)
    page.evaluate(FILL_STORAGE)
    stored = "Object.entries(localStorage).filter(([key]) => key.startsWith('mexi')).sort()"
    before = page.evaluate(stored)
    new_match(table)
    table.play(1)
    assert page.evaluate(stored) == before
    leave = "dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    assert not page.evaluate(leave)  # the browser would ask first

    second = table.seen()
    table.press("Not saved")
    expect(page.locator("#matches")).to_contain_text("storage is full", use_inner_text=True)
    choose(page.locator("#match-list li").last, "Delete")
    table.press("Delete it")
    expect(page.locator("#unsaved")).to_be_hidden()
    assert page.evaluate(leave)
    reload(table)
    assert table.seen() == second


def test_a_tab_follows_another_and_plays_on_when_that_one_closes(visit):
    table = visit().start("Slow")
    other = table.second_tab()
    other.choose("Pace", "Instant")
    other.play(2)
    expect(table.page.locator("#hand")).to_match_aria_snapshot(other.seen()[2])
    assert table.my_turn() and table.seen() == other.seen()
    while table.page.is_enabled("#advise"):
        table.move()
    held = len(table.hand())
    table.page.close()  # while its opponents are still to move
    expect(other.page.locator(".tile")).to_have_count(held)
    assert other.my_turn() and other.play(1)


def test_two_tabs_keep_two_matches_apart(visit):
    table = visit().start()
    table.play(1)
    other = table.second_tab()
    new_match(other)
    for tab in (other, table, other):
        tab.play(1)
    seen = table.seen(), other.seen()
    assert seen[0] != seen[1]
    for tab, expected in zip((table, other), seen, strict=True):
        reload(tab)
        assert tab.seen() == expected
        expect(listed(tab)).to_have_count(2)


def test_a_tab_that_missed_the_news_does_not_overwrite_the_match(visit):
    asleep = "addEventListener('storage', event => event.stopImmediatePropagation())"
    table = visit(before=asleep).start()
    other = table.second_tab()
    table.play(3)
    ahead = table.seen()
    other.move()
    assert other.seen() == ahead
    reload(table)
    assert table.seen() == ahead


def test_moves_that_could_not_be_stored_survive_another_tabs(visit):
    table = visit().start()
    other = table.second_tab()
    table.page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    table.play(3)
    ahead = table.seen()
    other.play(1)
    expect(listed(table)).to_have_count(2)
    table.press("Close")
    assert table.seen() == ahead


def test_a_damaged_save_gets_a_message_and_is_kept(visit):
    table = visit().start()
    table.page.evaluate(
        """() => { for (const [key, text] of Object.entries(localStorage))
            localStorage[key] = text.replace("12-", "99-");
            localStorage["mexitrain 0123456789abcdef"] = "{cut sh" }"""
    )
    table.page.reload()
    expect(table.page.locator("#notice")).to_contain_text("The saved match cannot be read")
    table.press("OK")
    assert len(table.start().hand()) == 15
    rows = listed(table)
    expect(rows).to_have_count(3)
    with table.page.expect_download() as download:
        choose(rows.filter(has_text="cannot be read"), "Download")
    assert download.value.path().read_text() == "{cut sh"


@pytest.mark.parametrize("saved", RELEASED_SAVES)
def test_matches_that_a_released_page_saved_go_on(visit, monkeypatch, saved):
    shutil.copy(DATA / "policy-v1.safetensors", "master.safetensors")
    monkeypatch.setattr(webbrowser, "open", bool)
    assert main(shlex.split(saved["command"])) == 0
    (path,) = Path().rglob("*.html")
    table = visit(url=path.resolve().as_uri())
    table.page.evaluate("stored => { Object.assign(localStorage, stored) }", saved["storage"])
    table.page.reload()
    slots = [saved, saved["previous"]] if "previous" in saved else [saved]
    for position, slot in enumerate(slots):
        if position:
            choose(listed(table).last, "Continue")
        expect(table.page.locator("h1")).to_have_text(slot["round"])
        assert table.hand() == slot["rack"]
        assert table.play(1)
    new_match(table)
    if not table.my_turn():  # where a whole train may be laid, a round can end at once
        table.press("See the table")
    expect(listed(table)).to_have_count(len(slots) + 1)
