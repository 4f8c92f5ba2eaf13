"""Policy files and training configurations, as users may hand them over."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from helpers import DATA
from hypothesis import given, settings
from hypothesis import strategies as st

import mexitrain_env as mt
from mexitrain_agents import evaluate, load_agent
from mexitrain_agents.cli import main
from mexitrain_agents.formats.policy_file import other_rules_note, read_policy
from mexitrain_agents.formats.tensor_file import pack_tensors
from mexitrain_agents.players.shipped import shipped_policies
from mexitrain_agents.training.settings import Settings, read_config

EASY = shipped_policies()["easy"]
quick = settings(derandomize=True, deadline=None, max_examples=150)


def repacked(weights=None, **about):
    file = read_policy(EASY)
    return pack_tensors(file.weights | (weights or {}), file.about | about)


BAD_FILES = {
    "cut short": lambda: EASY.read_bytes()[:-100],
    "expected safetensors": lambda: b"PK\x03\x04 a zip, as torch.save writes",
    "another program": lambda: safetensors.numpy.save({"weight": np.zeros(3)}),
    "'mexitrain-other' file, not": lambda: repacked(format="mexitrain-other"),
    "a snapshot with no settings": lambda: repacked(format="mexitrain-snapshot"),
    "version 2 is newer": lambda: repacked(version=2),
    "needs features 'v9'": lambda: repacked(features="v9"),
    "checksum": lambda: EASY.read_bytes()[:-4] + b"oops",
    "do not form a policy": lambda: repacked({"move.weight": np.zeros((3, 3), np.float32)}),
    "tensors do not form": lambda: repacked({"chickenfoot.move.weight": np.zeros(3, np.float32)}),
    "not all finite": lambda: repacked(
        {"score.weight": read_policy(EASY).weights["score.weight"] * np.nan}
    ),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_policy_file_is_refused_with_its_cause(tmp_path, cause):
    path = tmp_path / "bad.safetensors"
    path.write_bytes(BAD_FILES[cause]())
    with pytest.raises(mt.InputError, match=f"bad.safetensors: .*{cause}"):
        load_agent(path)


@quick
@given(at=st.integers(0, 3000), patch=st.binary(min_size=1, max_size=8))
def test_a_policy_file_with_any_bytes_changed_is_refused_or_whole(tmp_path_factory, at, patch):
    data = bytearray(EASY.read_bytes())
    data[at : at + len(patch)] = patch
    path = tmp_path_factory.getbasetemp() / "patched.safetensors"
    path.write_bytes(data)
    with contextlib.suppress(mt.InputError):
        np.testing.assert_equal(read_policy(path).weights, read_policy(EASY).weights)


@pytest.mark.parametrize("preset", ["fast", "chickenfoot"])
def test_a_second_network_plays_chickenfoot_and_nothing_else(tmp_path, preset):
    data, both = DATA, tmp_path / "both.safetensors"
    assert main(["export", str(data / "run-v1"), f"--chickenfoot={EASY}", f"--out={both}"]) == 0
    alone = EASY if preset == "chickenfoot" else data / "policy-v1.safetensors"
    scores = [evaluate(policy, "greedy", preset, 3).mean_score for policy in (both, alone)]
    assert scores[0] == scores[1]
    view = mt.Game(mt.Rules.preset(preset), seed=1).view(0)
    np.testing.assert_equal(load_agent(both).logits(view), load_agent(alone).logits(view))
    assert load_agent(both).about["chickenfoot"] == load_agent(EASY).about


def test_a_policy_plays_without_torch_and_the_game_needs_no_agents():
    program = (
        "import sys, mexitrain_env as mt; assert 'mexitrain_agents' not in sys.modules;"
        "from mexitrain_agents import load_agent;"
        "print(load_agent('champion').act(mt.Game(seed=0).view(0)), 'torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.split() == [str(load_agent("champion").act(mt.Game(seed=0).view(0))), "False"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_configuration_as_typed_equals_a_clean_one(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("HOME", str(tmp_path))
    typed = 'Learning-Rate = "1e-3"\r\n\r\nSteps = 1e6\r\nDevice = "CPU"\r\n[Rules]\r\n'
    typed += 'num-players = "3"\r\ndoubles = "Chickenfoot"\r\ngo_out_on_double = "no"\r\n'
    (tmp_path / "mon réglage.toml").write_bytes(typed.encode(encoding))
    rules = mt.Rules(num_players=3, doubles="chickenfoot", go_out_on_double=False)
    clean = Settings(learning_rate=0.001, steps=10**6, minutes=0, rules=((rules, 1.0),))
    assert read_config("~/mon réglage.toml", Settings()) == clean


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["share", "preset", "num_players", "?"]), inner)
    ),
    max_leaves=4,
)


@quick
@given(table=st.dictionaries(st.sampled_from(list(Settings().to_dict())), VALUES, max_size=2))
def test_any_settings_are_refused_or_survive_saving(table):
    try:
        read = Settings().updated(table)
    except mt.InputError as error:
        assert "\n" not in str(error)
    else:
        assert Settings().updated(read.to_dict()) == read


def test_a_policy_under_other_rules_than_its_training_gets_a_mention():
    easy, champion = (load_agent(name).about for name in ("easy", "champion-v2"))
    assert other_rules_note(easy, mt.Rules(rounds=2)) is None
    assert other_rules_note(easy, mt.Rules(2, draws="each_turn")).endswith(
        "had num_players=4, draws=each_tile, and this has num_players=2, draws=each_turn"
    )
    for rules in (mt.Rules(2), mt.Rules.preset("chickenfoot")):
        assert other_rules_note(champion, rules) is None
    assert "double_blank=7" in other_rules_note(champion, mt.Rules(double_blank=7))
    assert other_rules_note({}, mt.Rules()) is None
