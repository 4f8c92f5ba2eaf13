"""A run's settings, as `help`, a type checker and the command line see them."""

import dataclasses
import pydoc
import typing

import pytest
from small_runs import train as command

from mexitrain_agents import load_run, train
from mexitrain_agents.cli import main
from mexitrain_agents.training.options import TrainOptions
from mexitrain_agents.training.settings import _CHOICES, Settings


def test_help_shows_each_setting_with_its_type_and_meaning(capsys):
    names = [field.name for field in dataclasses.fields(Settings)]
    assert list(TrainOptions.__annotations__) == names
    for name, choices in _CHOICES.items():
        assert typing.get_args(TrainOptions.__annotations__[name]) == choices
    shown = pydoc.plain(pydoc.render_doc(train))
    assert all(f" {name} (" in shown for name in names)
    assert "gae_lambda (float): The lambda of the advantages." in shown
    assert main(["train", "--help"]) == 0
    assert "--gae-lambda" in capsys.readouterr().out


def test_a_misspelt_keyword_is_the_usual_type_error():
    with pytest.raises(TypeError, match="unexpected keyword argument 'lerning_rate'; did you mean"):
        train(lerning_rate=1)


def test_flags_as_sweep_tools_write_them_equal_keywords(tmp_path):
    flags = "--learning_rate=0.001", "--gae-lambda", "0.3", "--steps=1e2", "--measure_rounds=0"
    assert command(tmp_path / "shell", *flags, "--players=3", "--critic_warmup=0.5") == 0
    keywords = {"learning_rate": 0.001, "gae_lambda": 0.3, "steps": 1e2, "measure_rounds": 0}
    keywords |= {"batch_rounds": 32, "minibatch": 512, "threads": 1, "snapshot_seconds": 0}
    run = train(out=tmp_path / "python", rules="fast", players=3, critic_warmup=0.5, **keywords)
    assert load_run(tmp_path / "shell").settings == run.settings
    assert (run.settings["steps"], run.settings["rules"][0]["num_players"]) == (100, 3)
