import os
import shlex
import shutil
import webbrowser

import pytest
from playwright.sync_api import expect, sync_playwright

from mexitrain_agents import read_records
from mexitrain_agents.cli import main

expect.set_options(timeout=30_000)

# Without these, Chromium calls home as it starts.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

# How long a control that has just appeared ignores presses. Tests do not wait for the clock.
SETTLING = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("* { animation-duration: %ss !important }");
    document.adoptedStyleSheets = [sheet];
}"""


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. For one module at a time, since Playwright holds the event loop."""
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


class Table:
    """The page in a tab of its own, and what a person does there."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def start(self, pace="Instant"):
        self.page.get_by_role("button", name="Play", exact=True).click()
        self.choose("Pace", pace)
        return self

    def choose(self, setting, value):
        self.press("Menu")
        self.page.locator("#menu").get_by_label(setting).select_option(label=value)
        self.press("Close")

    def press(self, name):
        reachable = "dialog[open] button, body:not(:has(dialog[open])) button"
        self.page.locator(reachable).get_by_text(name, exact=True).locator("visible=true").click()

    def my_turn(self):
        """Wait for the person's turn; false if the round ends first."""
        self.page.wait_for_selector("#advise:enabled, #scores[open]")
        return not self.page.is_visible("#scores")

    def move(self, gesture="click"):
        """Make some legal move, and return it."""
        point = getattr(self.page, gesture)
        if not self.page.locator(".playable").count():
            move = self.page.get_attribute("#bar > button:visible", "id")
            point(f"#{move}")
            return move
        point(".playable")
        move = self.page.get_attribute("[data-move]", "data-move")
        point("[data-move]")
        return move

    def play(self, moves=10_000, gesture="click"):
        """Make up to this many moves in this round, and return them."""
        made = []
        while self.my_turn() and len(made) < moves:
            made.append(self.move(gesture))
        return made

    def hold_clock(self):
        """Keep the opponents from moving, unless the pace is instant or they are skipped."""
        self.page.clock.install(time=0)
        self.page.clock.pause_at(1000)

    def focus(self):
        return self.page.evaluate("document.activeElement.dataset.key ?? document.activeElement.id")

    def second_tab(self):
        page = self.page.context.new_page()
        page.goto(self.page.url)
        page.wait_for_selector("body[data-mode]")
        return Table(page, self.folder)

    def settle(self):
        """Let the time pass in which new controls ignore presses."""
        self.page.evaluate(
            "document.getAnimations().forEach(a => a.animationName == 'settle' && a.finish())"
        )

    def hand(self):
        return self.page.locator(".tile").evaluate_all("all => all.map(t => t.dataset.turned)")

    def seen(self):
        """All that a screen reader finds on the table and the rack."""
        return [self.page.locator(part).aria_snapshot() for part in ("h1", "#table", "#hand")]

    def download(self):
        """The file of the match so far."""
        self.press("Menu")
        with self.page.expect_download() as download:
            self.press("Download this match")
        self.press("Close")
        download.value.save_as(self.folder / "downloaded.jsonl")
        return self.folder / "downloaded.jsonl"

    def record(self):
        (record,) = read_records(self.download())
        return record

    def open(self, content):
        data = content.encode() if isinstance(content, str) else content
        self.page.set_input_files("#file", {"name": "a.jsonl", "mimeType": "", "buffer": data})


@pytest.fixture
def visit(browser, tmp_path, monkeypatch):
    """Opens the page of `mexitrain play --web FLAGS`, or a given one, from its file.

    A console message, an uncaught error or a request for anything else fails the test.
    """
    monkeypatch.chdir(tmp_path)
    opened, faults, contexts = [], [], []
    monkeypatch.setattr(webbrowser, "open", lambda url: not opened.append(url))

    def visit(flags="", *, url=None, size=(1280, 680), before="", settling=0, **options):
        if url is None:
            assert main(["play", "--web", "--seed", "3", *shlex.split(flags)]) == 0
            url = opened[-1]
        viewport = dict(zip(("width", "height"), size, strict=True))
        options = {"reduced_motion": "reduce", **options}
        context = browser.new_context(viewport=viewport, offline=True, **options)
        contexts.append(context)
        context.add_init_script(SETTLING % settling + before)
        context.on("console", lambda message: faults.append(message.text))
        context.on("weberror", lambda error: faults.append(error.error.stack))
        allowed = url, "data:", "blob:"
        context.on("request", lambda sent: sent.url.startswith(allowed) or faults.append(sent.url))
        page = context.new_page()
        page.goto(url)
        page.wait_for_selector("body[data-mode], body:not(:has(main))")
        return Table(page, tmp_path)

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
