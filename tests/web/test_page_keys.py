"""The page by keyboard alone."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

FOR_EVER = 1000  # seconds


def test_a_round_by_keyboard(visit):
    table = visit("--rules fast --players 2 --rounds 1")
    page, press = table.page, table.page.keyboard.press
    for key in ("Enter", "m", *["Tab"] * 5, "End", "Escape"):  # the instant pace
        press(key)
    first, second, *rest = table.hand()
    for _ in range(8):
        if table.focus() == first:
            break
        press("ArrowLeft")
    press("Shift+ArrowRight")
    assert [sorted(tile.split("-")) for tile in table.hand()] == [
        sorted(tile.split("-")) for tile in (second, first, *rest)
    ]
    press("h")
    expect(page.locator("#hint button").first).to_be_focused()
    while table.my_turn():
        press("Enter")  # the focus is always on the next step
    press("Escape")
    assert table.record().game.over


def test_enter_skips_at_once_and_a_second_enter_picks_no_tile(visit):
    table = visit(settling=FOR_EVER)
    page, press = table.page, table.page.keyboard.press
    for _ in range(3):  # start, pick a tile, lay it
        table.settle()
        press("Enter")
        if page.is_visible("[data-move]"):
            table.hold_clock()
    assert table.focus() == "skip"
    press("Enter")
    expect(page.locator("#prompt")).to_contain_text("Your turn")
    before = table.seen()
    for _ in range(2):
        press("Enter")
    assert table.seen() == before
    table.settle()
    press("Enter")
    expect(page.locator("[data-move]").first).to_be_focused()


def test_a_key_held_down_acts_once(visit):
    table = visit().start()
    table.play(2)
    before = table.seen()
    assert "@" in table.play(1)[0]
    for _ in range(4):
        table.page.keyboard.down("u")
    assert table.seen() == before


def test_n_and_v_work_on_the_score_sheet(visit):
    table = visit("--rules fast --players 2 --rounds 3").start()
    page, press = table.page, table.page.keyboard.press
    table.play()
    press("v")
    expect(page.locator("body")).to_have_attribute("data-mode", "reviewing")
    press("v")
    press("s")
    expect(page.locator("#scores")).to_be_visible()
    press("u")  # a key for what lies under the sheet
    press("n")
    expect(page.locator("h1")).to_have_text("Round 2 of 3")


def test_the_arrows_go_through_a_hint_and_the_focus_comes_back(visit):
    table = visit().start()
    page, press = table.page, table.page.keyboard.press
    hints = page.locator("#hint button")
    for away in ("h", "Escape"):
        tile = page.locator(".tile:not(.playable)").last
        tile.press("h")
        expect(hints.first).to_be_focused()
        press("ArrowRight")
        expect(hints.nth(1)).to_be_focused()
        press(away)
        expect(tile).to_be_focused()


def test_a_late_hint_does_not_take_the_focus_from_one_who_has_moved_on(visit):
    hold = """const post = Worker.prototype.postMessage;
        Worker.prototype.postMessage = function (...sent) {
            if (sent[0].costs) window.release = () => post.apply(this, sent);
            else post.apply(this, sent);
        }"""
    table = visit(before=hold).start()
    table.page.press(".playable", "h")
    table.page.keyboard.press("ArrowRight")
    tile = table.focus()
    table.page.evaluate("release()")
    table.page.wait_for_selector("#hint button")
    assert table.focus() == tile
