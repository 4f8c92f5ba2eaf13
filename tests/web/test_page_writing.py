"""The commands that write the page, and one quick look at it in a browser."""

import json
import re
import shutil
import subprocess
import webbrowser
from pathlib import Path

import pytest
from helpers import DATA, ROOT

import mexitrain_env as mt
from mexitrain_agents.cli import main


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """The addresses that a browser would have been sent to. None is found."""
    urls = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(webbrowser, "open", urls.append)
    return urls


def data_in(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', Path(path).read_text("utf-8"))[1])


@pytest.mark.slow
def test_the_exported_page_is_small_and_plays_offline(visit, tmp_path):
    assert main(["export", "champion", "--format", "html", "--out", "table.html"]) == 0
    assert (tmp_path / "table.html").stat().st_size < 2_500_000
    table = visit(url=(tmp_path / "table.html").as_uri()).start()
    (move,) = table.play(1)
    record = table.record()
    assert str(record.game.histories[0][0].move) == move
    assert record.players == ("you", "champion", "champion", "champion")


def test_safari_16_can_parse_every_script(opened):
    """esbuild rewrites whatever its target cannot parse, so it must find nothing to rewrite."""
    esbuild = ROOT / "tools/js/node_modules/.bin/esbuild"
    if not esbuild.exists():
        pytest.skip("`make lint-js` installs the JavaScript tools")
    assert main(["export", "easy", "--format", "html", "--out", "table.html"]) == 0
    boot = re.search(r'id="boot">(.*?)</script>', Path("table.html").read_text("utf-8"), re.DOTALL)
    scripts = {"boot.js": boot[1]} | data_in("table.html")["modules"]
    for name, text in scripts.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, "utf-8")
    for target in ("safari16.0", "esnext"):
        flags = [f"--target={target}", f"--outdir={target}", "--log-level=error"]
        subprocess.run([esbuild, *scripts, *flags], check=True)
    for name in scripts:
        assert Path("safari16.0", name).read_bytes() == Path("esnext", name).read_bytes(), name


def test_an_exported_policy_plays_and_advises_under_its_runs_name(opened):
    Path("runs/first").mkdir(parents=True)
    policy = shutil.copy(DATA / "policy-v1.safetensors", "runs/first/policy.safetensors")
    assert main(["export", policy, "--format", "html", "--out", "table.html"]) == 0
    data = data_in("table.html")
    assert (data["against"], data["adviser"]) == (["first"], "first")
    assert [name for name, _ in data["opponents"]][-2:] == ["master", "first"]


def test_play_writes_a_page_for_each_table_and_opens_it(opened, capsys):
    shutil.copy(DATA / "policy-v1.safetensors", "easy.safetensors")
    against = ["--against", "easy", "--against", "easy.safetensors", "--against", "champion-v1"]
    assert main(["play", "--web", *against, "--rules", "strict", "--name", "</script>"]) == 0
    out, err = capsys.readouterr()
    assert opened == [Path(out.strip()).resolve().as_uri()] and "open that file" in err
    data = data_in(out.strip())
    assert data["against"] == ["easy", "easy+", "champion"] and data["name"] == "</script>"
    assert mt.Rules(**data["rules"]) == mt.Rules.preset("strict")
    assert main(["play", "--web"]) == 0
    assert len({data_in(page)["id"] for page in Path("runs/play").iterdir()}) == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--against planner", "cannot play in a page"),
        ("--against search", "cannot play in a page"),
        ("--against bot.py:Bot", "cannot play in a page"),
        ("--against cmd:bot", "cannot play in a page"),
        ("--against easy --against easy --players 2", "do not fit 2 seats"),
        ("--seat 4", "from 0 to 3"),
        ("--announce", "--announce does not go with --web"),
        ("--resume", "Open a record"),
        ("--save match.jsonl", "downloads it"),
    ],
)
def test_what_a_page_cannot_do_is_refused(opened, capsys, flags, cause):
    assert main(["play", "--web", *flags.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not opened and not Path("runs").exists()
