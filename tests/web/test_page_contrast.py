"""Every text in the page has the contrast that WCAG AA asks for, computed from its styles."""

from pathlib import Path

import pytest

import mexitrain_env as mt
from mexitrain_agents import MatchRecord, load_agent, record_line

pytestmark = pytest.mark.slow

FAINT_TEXTS = Path(__file__).with_name("contrast.js").read_text()
REFUSE = "Storage.prototype.setItem = () => { throw new Error('full') }"


@pytest.mark.parametrize("size", [(360, 640), (1280, 680)])
def test_every_text_has_enough_contrast(visit, size):
    table = visit("--rounds 1", size=size, before=REFUSE)
    page, faint = table.page, set()

    def look():
        page.mouse.move(0, 0)
        faint.update(page.evaluate(FAINT_TEXTS))

    page.click("summary")
    page.get_by_label("Tiles each").fill("99")
    look()
    page.get_by_label("Tiles each").fill("")
    look()
    table.start().choose("Tiles show", "Numbers")
    table.press("Hint")
    page.wait_for_selector("#hint button")
    look()
    page.click(".playable")
    look()
    page.keyboard.press("Escape")
    table.play()
    look()
    table.press("Review")
    page.wait_for_selector("[data-label=played]")
    look()
    table.press("Done")

    # Every number, on tiles and at the ends of trains, at the most crowded table.
    game = mt.Game(mt.Rules(num_players=12, highest_double=18, rounds=1), seed=1)
    easy = load_agent("easy")
    while not game.over:
        game.play(easy.act(game.view(game.seat)))
    table.open(record_line(MatchRecord(game, ["bot"] * 12)))
    for made in range(0, len(game.histories[0]), 25):
        page.fill("#step", str(made))
        look()
    for key, button in (("m", "How to play"), ("Escape", "Saved matches")):
        page.keyboard.press(key)
        table.press(button)
        look()
    assert faint == set()
