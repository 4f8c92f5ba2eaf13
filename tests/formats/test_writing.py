"""No output destroys a file."""

import os
from pathlib import Path

import pytest

import mexitrain_env as mt
from mexitrain_agents.formats.writing import check_outputs, write_output


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents():
    return {path.name: path.read_text() for path in Path().iterdir()}


def test_a_file_made_meanwhile_is_kept_and_so_is_the_result(capsys):
    check_outputs(["t.csv"])
    Path("t.csv").write_text("theirs")
    Path("t-1.csv").write_text("theirs too")
    assert write_output("t.csv", b"ours") == Path("t-2.csv")
    assert contents() == {"t.csv": "theirs", "t-1.csv": "theirs too", "t-2.csv": "ours"}
    assert "saved as t-2.csv" in capsys.readouterr().err


def test_a_file_made_during_the_write_is_kept(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: Path("t.csv").write_text("theirs"))
    write_output("t.csv", b"ours")
    assert contents() == {"t.csv": "theirs", "t-1.csv": "ours"}


def test_overwriting_goes_through_a_link_and_keeps_a_file_private():
    Path("real").write_text("old")
    Path("real").chmod(0o600)
    Path("link").symlink_to("real")
    write_output("link", b"new", overwrite=True)
    assert Path("link").is_symlink() and contents() == {"link": "new", "real": "new"}
    assert Path("real").stat().st_mode & 0o777 == 0o600


def test_the_longest_name_can_be_written():
    assert write_output("x" * 255, b"ours").read_text() == "ours"


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_no_output_is_an_input_under_another_name(link):
    Path("input").write_text("precious")
    link("input", "output")
    with pytest.raises(mt.InputError, match="named twice"):
        check_outputs(["output"], True, None, "input")


def test_only_an_ordinary_file_is_replaced():
    os.mkfifo("pipe")
    with pytest.raises(mt.InputError, match="cannot write pipe"):
        check_outputs(["pipe"], True)
