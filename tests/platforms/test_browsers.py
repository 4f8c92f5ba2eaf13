"""A round by real clicks in the browsers that tests/web does not drive. See .ci/browsers."""

import glob
import shutil
import webbrowser

import pytest
from selenium import webdriver
from selenium.common import ElementClickInterceptedException, StaleElementReferenceException
from selenium.webdriver.support.wait import WebDriverWait

import mexitrain_env as mt
from mexitrain_agents import load_agent, read_records
from mexitrain_agents.cli import main

MY_TURN, ROUND_OVER = "#advise:enabled", "#scores[open]"
# A control that has just appeared ignores presses for as long as this animation runs.
SETTLE = "document.getAnimations().forEach((a) => a.animationName === 'settle' && a.finish())"
WATCH = """
window.faults = [];
for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"])
  addEventListener(kind, (event) => faults.push(`${kind}: ${event.message ?? event.reason}`));
const pace = document.querySelector("[name=pace]");
pace.value = 0;
for (const kind of ["input", "change"]) pace.dispatchEvent(new Event(kind, { bubbles: true }));
"""


def firefox(home):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(home))
    return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))


def webkit(home):
    (home / ".config").mkdir()
    (home / ".config" / "user-dirs.dirs").write_text(f'XDG_DOWNLOAD_DIR="{home}"\n')
    options = webdriver.WebKitGTKOptions()
    options.binary_location = glob.glob("/usr/lib/*/webkit2gtk-*/MiniBrowser")[0]
    options.add_argument("--automation")
    return webdriver.WebKitGTK(options, webdriver.WebKitGTKService(shutil.which("WebKitWebDriver")))


class Page:
    def __init__(self, driver):
        self.driver = driver
        redrawn = ElementClickInterceptedException, StaleElementReferenceException
        self.until = WebDriverWait(driver, 120, 0.05, redrawn).until

    def find(self, selector):
        return self.driver.find_elements("css selector", selector)

    def press(self, selector):
        def pressed(driver):
            found = self.find(selector)
            driver.execute_script(SETTLE)
            return found and found[0].click() is None

        self.until(pressed)

    def my_turn(self):
        self.until(lambda _: self.find(f"{MY_TURN}, {ROUND_OVER}"))
        return not self.find(ROUND_OVER)

    def move(self):
        if self.find(".playable"):
            self.press(".playable")
            self.press("[data-move]")
        else:
            self.press("#draw:not([hidden]), #pass:not([hidden])")

    def faults(self):
        return self.driver.execute_script("return window.faults")


@pytest.mark.parametrize("browser", [firefox, webkit])
def test_a_round_survives_a_reload_and_the_opponents_move_as_in_python(
    browser, tmp_path, monkeypatch
):
    opened = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(webbrowser, "open", lambda url: not opened.append(url))
    assert main(["play", "--web", "--seed", "3", "--against", "champion"]) == 0
    champion = load_agent("champion")

    with monkeypatch.context() as patch:
        patch.setenv("HOME", str(tmp_path))
        driver = browser(tmp_path)
    with driver:
        print(driver.execute_script("return navigator.userAgent"))
        driver.set_window_size(1280, 900)
        driver.get(opened[0])
        page = Page(driver)
        page.press("dialog[open] #start")
        driver.execute_script(WATCH)
        for made in range(1000):
            if not page.my_turn():
                break
            if made == 4:
                assert page.faults() == []
                driver.refresh()
                assert page.my_turn()
                driver.execute_script(WATCH)
            page.move()
        for action in (
            "#scores [data-action=close]",
            "[data-action=menu]",
            "#menu [data-action=download]",
        ):
            page.press(action)
        (saved,) = page.until(lambda _: [f for f in tmp_path.glob("*.jsonl") if f.stat().st_size])
        assert made > 4 and page.faults() == []

    (record,) = read_records(saved)
    game = mt.Game(record.game.rules, seed=3)
    for seat, move in record.game.histories[0]:
        assert seat == 0 or move == champion.act(game.view(seat))
        game.play(move)
    assert game.round == 1
