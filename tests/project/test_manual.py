"""The README's and the manual's examples run, and their links lead somewhere."""

import dataclasses
import re
from pathlib import Path

import pytest
from helpers import ROOT

import mexitrain_env as mt
from mexitrain_agents import evaluate
from mexitrain_agents.cli import main
from mexitrain_agents.training.settings import Settings, read_config
from mexitrain_env.features.registry import FEATURES

PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("checkpoints/*.md")]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_example(code):
        names = {"__name__": "example"}
        exec(code, names)
        return names

    return run_example


def test_the_readme_plays_the_same_round_every_time(run):
    first, second = (run(examples("README.md")[0])["env"].unwrapped.game for _ in range(2))
    assert first.over
    assert first.histories == second.histories


@pytest.mark.slow
def test_the_readme_measures_a_bot(run):
    assert run(examples("README.md")[2])["result"].verdict == "worse"


def every_example():
    for page in PAGES:
        for number, code in enumerate(examples(page)):
            marks = [pytest.mark.slow] * bool(re.search(r"\b(train|learn|judge|Search)\(", code))
            yield pytest.param(code, id=f"{page.name}-{number}", marks=marks)


@pytest.mark.parametrize("code", list(every_example()))
def test_every_example_runs(run, code):
    if "mexitrain-fault-1.jsonl" not in code:
        trained = run(code).get("run")
        assert trained is None or trained.policy.exists()
        return
    Path("bot.py").write_text("class Bot:\n    def act(self, view):\n        return 1 / 0\n")
    assert main(["evaluate", "bot.py:Bot", "--matches=1", "--workers=1"]) == 1
    with pytest.raises(ZeroDivisionError):
        run(code)


@pytest.mark.slow
def test_the_readme_trains_a_policy_that_beats_greedy(run):
    assert evaluate(run(examples("README.md")[1])["run"], "greedy", matches=10).verdict == "better"


def test_the_release_has_one_number():
    assert f"\nversion: {mt.__version__}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {mt.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_the_code_points_to_pages_that_exist():
    sources = [*ROOT.glob("mexitrain_env/**/*.py"), *ROOT.glob("agents/**/*.py")]
    named = {name for path in sources for name in re.findall(r"docs/\w+\.md", path.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_training_setting_is_documented():
    page = (ROOT / "docs/training.md").read_text()
    assert [f.name for f in dataclasses.fields(Settings) if f"`{f.name}`" not in page] == []


def test_every_shipped_configuration_loads_by_name():
    for path in ROOT.glob("configs/*.toml"):
        assert read_config(path.stem, Settings()) == read_config(str(path), Settings())


def test_the_sample_rule_file_is_the_default_game():
    assert mt.Rules.load(ROOT / "configs/rules/standard.toml") == mt.Rules()


@pytest.mark.parametrize("features", FEATURES)
def test_every_move_feature_and_array_is_documented(features):
    documented = set(re.findall(r"`([\w.*]+)`", (ROOT / "docs/observations.md").read_text()))
    env = mt.env(observation=("moves", "tiles", "history"), features=features)
    for name in (*env.position_features, *env.move_features, *env.observation_space("player_0")):
        group, _, column = name.rpartition(".")
        assert name in documented or {f"{group}.*", column} <= documented
