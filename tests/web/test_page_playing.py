"""The table in the browser, played in Chromium as a person would."""

import re

import pytest
from playwright.sync_api import expect

import mexitrain_env as mt
from mexitrain_agents import MatchRecord, load_agent, record_line
from mexitrain_agents.cli import main

pytestmark = pytest.mark.slow

PHONE, LAPTOP = (360, 640), (1280, 680)
SMALL = "--rules fast --players 3 --rounds 2"


def moves_of(record, seat):
    return [str(move) for history in record.game.histories for who, move in history if who == seat]


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_whole_match_by_clicks_with_a_reload(visit):
    table = visit(f"{SMALL} --against easy --against champion --seat 1").start()
    made = table.play()
    expect(table.page.locator("#standings .held")).to_have_count(3)
    table.press("Next round")
    made += table.play(1)
    table.press("Best train")
    before = table.seen()
    table.page.reload()
    expect(table.page.locator("h1")).to_have_text("Round 2 of 2")
    assert table.seen() == before
    made += table.play()
    verdict = table.page.inner_text("#scores-title")
    totals = table.page.locator("#standings td b").all_inner_texts()
    table.press("See the table")

    assert main(["replay", str(table.download()), "--check"]) == 0
    record = table.record()
    game = record.game
    assert game.over and moves_of(record, 1) == made
    assert record.players == ("champion", "you", "easy")
    assert totals == [str(total) for total in sorted(game.totals)]
    assert re.search(f"{['Ada', 'You', 'Bruno'][game.winners[0]]} wins? with {totals[0]}", verdict)
    # The deals are those of the seed, and the opponents' moves those of Python's policies.
    twin = mt.Game(game.rules, seed=3)
    for seat, move in (event for history in game.histories for event in history):
        assert seat == 1 or load_agent(record.players[seat]).act(twin.view(seat)) == move
        twin.play(move)


def test_a_round_by_touch_with_storage_refused(visit):
    refuse = "Object.defineProperty(window, 'localStorage', {get() { throw new Error('no') }})"
    table = visit(SMALL, size=PHONE, has_touch=True, is_mobile=True, before=refuse).start()
    expect(table.page.get_by_role("button", name="Not saved")).to_be_visible()
    made = table.play(gesture="tap")
    table.press("See the table")
    record = table.record()
    assert moves_of(record, 0) == made and len(record.game.round_scores) == 1


def test_places_reasons_best_train_and_undo_agree_with_python(visit):
    table = visit().start()
    page, view = table.page, mt.Game(seed=3).view(0)
    expect(page.locator("h1")).to_have_text("Round 1 of 13")
    assert page.locator(".plate b").all_inner_texts()[:4] == ["You", "Ada", "Bruno", "Clara"]
    for tile in view.hand:
        page.click(f'.tile[data-key="{tile}"]')
        lit = page.locator("[data-move]").evaluate_all("all => all.map(p => p.dataset.move)")
        assert sorted(lit) == sorted(str(move) for move in view.legal_moves if move.tile == tile)
        assert lit or "you need a 12" in page.inner_text("#prompt")
    page.click(".playable >> nth=0")
    page.click('[data-train="2"] .plate')
    expect(page.locator("#prompt")).to_contain_text("Bruno's train has no marker")

    table.press("Best train")
    train = [f"{move.inner}-{move.outer}" for move in view.best_train()]
    assert train and table.hand()[: len(train)] == train
    before = table.seen()
    table.move()
    assert table.my_turn() and table.seen() != before
    table.press("Undo")
    assert table.seen() == before


@pytest.mark.parametrize("finger", [False, True])
def test_dragging_arranges_and_plays(visit, finger):
    table = visit(size=PHONE if finger else LAPTOP, has_touch=finger).start()
    page = table.page
    devtools = page.context.new_cdp_session(page)

    def drag(source, target):
        (x, y), (to_x, to_y) = middle(page.locator(source)), middle(page.locator(target))
        if not finger:
            return page.drag_and_drop(source, target, steps=4)
        for kind, points in (
            ("touchStart", [{"x": x, "y": y}]),
            ("touchMove", [{"x": to_x, "y": to_y}]),
            ("touchEnd", []),
        ):
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    first = table.hand()[0]
    drag(".tile >> nth=0", ".tile >> nth=4")
    expect(page.locator(".tile").nth(4)).to_have_attribute("data-key", first)
    tile = page.get_attribute(".playable", "data-key")
    drag(".playable >> nth=0", '[data-train="M"]')
    assert moves_of(table.record(), 0) == [f"{tile}@M"]


@pytest.mark.parametrize("motion", ["no-preference", "reduce"])
def test_opponents_move_at_a_pace_that_can_be_skipped(visit, motion):
    table = visit(reduced_motion=motion).start("Slow")
    page = table.page
    table.hold_clock()
    page.evaluate("""() => {
        const animate = Element.prototype.animate;
        Element.prototype.animate = function (...given) {
            window.animated = true;
            return animate.apply(this, given);
        };
    }""")
    table.move()
    expect(page.locator("#prompt")).to_have_text("Ada is playing…")
    page.clock.run_for(1700)
    expect(page.locator("#spoken")).to_contain_text("Ada ")
    assert page.evaluate("!!window.animated") == (motion != "reduce")
    table.press("Skip")
    expect(page.locator("#prompt")).to_contain_text("Your turn")


def test_forced_draws_and_passes_can_be_left_to_the_page(visit):
    table = visit("--rules fast --players 2 --rounds 1").start()
    table.choose("Forced draws and passes", "Make them for me")
    while table.page.wait_for_selector(".playable, #scores[open]").get_attribute("id") != "scores":
        assert "@" in table.move()
    table.press("See the table")
    assert "draw" in moves_of(table.record(), 0)


def test_the_form_sets_the_table_and_any_house_rule(visit):
    table = visit()
    page = table.page
    page.get_by_label("Rules", exact=False).first.select_option("strict")
    page.get_by_label("Players").select_option("12")  # too many for double-12
    page.get_by_label("Rounds").select_option("2")
    page.get_by_label("Opponents").select_option(label="Medium")
    page.click("summary")
    page.get_by_label("Everyone gets a first turn").select_option(label="Yes")
    page.get_by_label("Tiles each").fill("40")
    expect(page.locator("#setup-summary")).to_contain_text("from 2 to 11")
    expect(page.locator("#start")).to_be_disabled()
    page.get_by_label("Tiles each").fill("")
    record = table.start().record()
    assert record.players == ("you", *["medium"] * 11)
    assert record.game.rules == mt.Rules.preset(
        "strict", num_players=12, highest_double=15, rounds=2, finish_first_lap=True
    )
    assert len(set(page.locator(".plate b").all_inner_texts())) == 13


def test_the_form_keeps_what_was_chosen_and_shows_its_fault(visit):
    table = visit(size=PHONE)
    page = table.page
    page.click("summary")
    page.get_by_label("Rules", exact=False).first.select_option("fast")
    page.locator("[name=highest_double]").select_option("6")
    page.get_by_label("Players").select_option("5")
    page.keyboard.press("Escape")
    expect(page.locator("[name=first_turn]")).to_have_value("whole_train")
    page.get_by_label("Everyone gets a first turn").scroll_into_view_if_needed()
    expect(page.locator("#setup-summary")).to_contain_text("5 players on double-6 has no usual")
    expect(page.locator("#setup-summary")).to_be_in_viewport(ratio=1)
    page.get_by_label("Tiles each").fill("4")
    rules = mt.Rules.preset("fast", num_players=5, highest_double=6, hand_size=4)
    assert table.start().record().game.rules == rules


def test_a_preset_starts_its_own_game_whatever_was_chosen_before(visit):
    table = visit()
    page, preset = table.page, table.page.locator("[name=preset]")
    page.click("summary")
    page.locator("[name=highest_double]").select_option("6")
    page.get_by_label("Tiles each").fill("3")
    preset.select_option("fast")
    assert table.start().record().game.rules == mt.Rules.preset("fast")

    for earlier, rules in (("party", "strict"), ("fast", "standard"), ("private", "party")):
        table.press("Menu")
        table.press("New match")
        preset.select_option(earlier)
        preset.select_option(rules)
        page.get_by_label("Players").select_option(index=10)  # twelve need a larger set,
        players = mt.Rules.preset(rules).num_players
        page.get_by_label("Players").select_option(str(players))  # but only while they are there
        table.press("Play")
        assert table.record().game.rules == mt.Rules.preset(rules)

    table.press("Menu")
    table.press("New match")
    expect(preset).to_have_value("party")
    preset.select_option("standard")
    table.press("Play")
    assert table.record().game.rules == mt.Rules()


def dealt(table, hand, others):
    """Go on with a round of two players, in which the person holds `hand` and is to start."""
    rules = mt.Rules(num_players=2, hand_size=len(hand), rounds=1)
    tiles = [f"{high}-{low}" for high in range(13) for low in range(high + 1)][:-1]
    deal = {"hands": [hand, others], "boneyard": [t for t in tiles if t not in hand + others]}
    notes = {"play": {"seat": 0}}
    table.open(record_line(MatchRecord(mt.Game(rules, deals=[deal]), ["you", "easy"], notes)))
    table.press("Continue this match")
    table.choose("Pace", "Instant")
    return table


def test_a_moved_tile_turns_the_way_that_it_will_be_laid(visit):
    table = dealt(visit(), ["12-8", "11-8", "8-7", "7-3"], ["1-0", "2-0", "3-0", "4-0"])
    page = table.page
    page.press('[data-key="12-8"]', "Shift+ArrowRight")
    assert table.hand() == ["11-8", "12-8", "8-7", "7-3"]
    expect(page.locator(".chained")).to_have_count(0)
    page.press('[data-key="11-8"]', "Shift+ArrowRight")
    assert table.hand() == ["12-8", "8-11", "8-7", "7-3"]
    expect(page.locator(".chained")).to_have_count(2)


@pytest.mark.parametrize("way", ["right click", "key", "finger"])
def test_a_tile_can_be_turned_where_it_stands(visit, way):
    table = visit(size=PHONE, has_touch=True).start()
    page, hand = table.page, table.hand()
    for position in (0, -1):  # one that can be played, and one that cannot
        tile = page.locator(".tile").nth(position)
        if way == "right click":
            tile.click(button="right")
        elif way == "key":
            tile.press("t")
        else:
            tile.tap()
            page.get_by_role("button", name="Turn").tap(timeout=5000)
        turned = "-".join(reversed(hand[position].split("-")))
        assert turned != hand[position]
        hand[position] = turned
        assert table.hand() == hand
    page.reload()
    page.wait_for_selector(".tile")
    assert table.hand() == hand


def test_the_prompt_says_why_the_turn_goes_on(visit):
    table = dealt(visit(), ["12-8", "8-8", "8-1", "5-5"], ["1-0", "2-0", "3-0", "4-0"])
    assert table.play(2) == ["12-8@0", "8-8@0"]
    expect(table.page.locator("#prompt")).to_have_text(
        "After a double, you play again. The 8-8 on your train is open. Pick a tile."
    )


def test_the_line_follows_the_train_and_undo_says_what_it_took(visit):
    table = dealt(visit(), ["12-8", "8-7", "7-3", "5-5"], ["1-0", "2-0", "3-0", "4-0"])
    page = table.page
    table.press("Best train")
    for place, underlined in (("12-8@0", 2), ("12-8@M", 0)):
        expect(page.locator(".chained")).to_have_count(3)
        page.click('[data-key="12-8"]')
        page.click(f'[data-move="{place}"]')
        assert table.my_turn()
        expect(page.locator(".chained")).to_have_count(underlined)
        table.press("Undo")
    table = dealt(visit(), ["12-8", "5-5"], ["1-0", "2-0"])
    assert table.play(2)[1] == "draw"
    table.press("Undo")
    expect(table.page.locator("#prompt")).to_have_text(
        "Took back your 12-8, your draw and 2 moves by others."
    )


@pytest.mark.parametrize("size", [PHONE, PHONE[::-1]])
def test_a_phone_has_room_for_the_hints_and_the_scores(visit, size):
    table = visit("--rounds 1", size=size).start()
    table.press("Hint")
    for index in range(4):
        expect(table.page.locator("#hint button").nth(index)).to_be_in_viewport(ratio=1)
    table.play()
    for row in table.page.locator("#standings tr").all():
        row.locator("th").first.click(trial=True)  # nothing covers it
    assert table.page.locator("#scores").evaluate("sheet => sheet.scrollTop") == 0


@pytest.mark.parametrize("missing", ["WebAssembly", "Worker"])
def test_a_browser_that_cannot_run_the_page_is_told_so(visit, missing):
    page = visit(before=f"delete window.{missing}").page
    expect(page.locator("body")).to_contain_text(re.compile(f"cannot start.*{missing} is not"))
