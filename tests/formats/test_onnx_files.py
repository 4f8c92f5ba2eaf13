"""ONNX policies that are damaged, or that cannot play the table."""

import gymnasium as gym
import onnx
import pytest
from helpers import ROOT

import mexitrain_env as mt
from mexitrain_agents import evaluate, export, load_agent, play_out
from mexitrain_agents.cli import main
from mexitrain_agents.formats.onnx_file import pack_onnx

HEAD = '<ir_version: 8, opset_import: ["" : 18]> policy'
FITS_ONE_TABLE = {
    "by its shapes": f"""{HEAD} (int8[batch, WIDTH] action_mask) => (float[batch, WIDTH] logits)
        {{ logits = Cast<to = 1>(action_mask) }}""",
    "by its workings": f"""{HEAD} (int8[batch, rows] action_mask) => (float[batch, rows] logits)
        <int64[2] shape = {{0, WIDTH}}>
        {{ mask = Cast<to = 1>(action_mask)  logits = Reshape(mask, shape) }}""",
}


@pytest.mark.parametrize("source", ["easy", ROOT / "tests" / "data" / "run-own-v1"])
def test_damage_anywhere_is_refused_in_our_own_words(tmp_path, source):
    path = export(source, tmp_path / "a.onnx")
    whole = path.read_bytes()
    assert load_agent(path).about["onnx_checksum"]
    for start in range(0, len(whole), 512):
        if any(sector := whole[start : start + 512]):
            path.write_bytes(whole[:start] + bytes(len(sector)) + whole[start + 512 :])
            with pytest.raises(mt.InputError, match=r"a\.onnx: damaged") as refusal:
                load_agent(path)
            assert "ONNXRuntime" not in str(refusal.value)


@pytest.mark.parametrize("graph", FITS_ONE_TABLE.values(), ids=FITS_ONE_TABLE)
def test_a_policy_is_refused_at_a_table_that_it_cannot_play(tmp_path, capsys, graph):
    width = mt.observe(mt.Game(seed=0).view(0), "moves")["action_mask"].size
    model = onnx.parser.parse_model(graph.replace("WIDTH", str(width))).SerializeToString()
    path, other = tmp_path / "a.onnx", mt.Rules(2, highest_double=6)
    path.write_bytes(pack_onnx(model, {}, {"observation": ["moves"], "trim": False}))
    assert evaluate(path, matches=1).forfeits == 0
    for seat in (
        lambda: evaluate(path, rules=other, on_error="forfeit"),
        lambda: gym.make("MexicanTrain-v0", rules=other, opponents=path),
        lambda: play_out([mt.Game(other)], path),
    ):
        with pytest.raises(mt.InputError, match=r"cannot play .* 2 players and a double-6 set"):
            seat()
    assert main(["play", f"--against={path}", "--rules=fast", f"--save={tmp_path / 's'}"]) == 2
    assert "cannot play" in capsys.readouterr().err and not (tmp_path / "s").exists()
