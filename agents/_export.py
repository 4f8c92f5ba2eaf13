"""Writes an agent, a run or a snapshot in another form."""

import os
from pathlib import Path

from mexitrain_env import InputError, Rules
from mexitrain_env._internal import check_choice, quote, tidy_name, user_path

from ._formats.onnx_file import stock_onnx
from ._formats.policy_file import PolicyFile, pack_policy, read_policy, with_chickenfoot
from ._formats.tensor_file import format_of
from ._formats.writing import check_outputs, write_output
from ._loading import is_built_in, load_agent
from ._players.policy import Policy, file_of
from ._players.shipped import shipped_policies
from ._training.folder import SNAPSHOT_FORMAT, RunFolder, Snapshot
from ._training.settings import is_code
from ._web.html import page_html
from ._web.module import write_module

FORMATS = ("safetensors", "onnx", "js", "html")


def export(
    source: str, form: str | None, out: str | None, chickenfoot: str | None, overwrite: bool
) -> Path:
    """Return where the result went. The default `form` is that of `out`'s ending."""
    ending = Path(out or "").suffix.lower().removeprefix(".")
    usual = ending if ending in FORMATS else FORMATS[0]
    form = usual if form is None else check_choice("format", tidy_name(form), FORMATS)
    if form == "js":
        return write_module(_stock(_read(source)[0], chickenfoot), out or "opponent", overwrite)
    out = f"policy.{form}" if out is None else out
    if (form == "onnx") != (ending == "onnx") and out != f"policy.{form}":
        raise InputError(f"{out} could not be loaded: a name ends in .onnx if the file is ONNX")
    policy, inputs = _read(source)
    check_outputs([out], overwrite, *inputs, chickenfoot)
    if form == "onnx" and isinstance(policy, Snapshot) and chickenfoot is None:
        return write_output(out, policy.onnx(), overwrite)
    file = _stock(policy, chickenfoot)
    if form == "html":
        page = page_html([(source, Policy(file))], Rules(), own_hints=True)
        return write_output(out, page, overwrite)
    return write_output(out, stock_onnx(file) if form == "onnx" else pack_policy(file), overwrite)


def _stock(policy: Snapshot | PolicyFile, chickenfoot: str | None) -> PolicyFile:
    file = policy.stock_policy() if isinstance(policy, Snapshot) else policy
    return file if chickenfoot is None else with_chickenfoot(file, read_policy(chickenfoot))


def _read(source: str) -> tuple[Snapshot | PolicyFile, list[Path]]:
    """The policy, and the files that it may have come from."""
    path = user_path(source)
    # An earlier export may have left a folder with the agent's name.
    if os.path.isdir(path / "snapshots" if is_built_in(source) else path):
        if (snapshot := RunFolder(source).latest()) is None:
            raise InputError(
                f"{source} has no snapshots/ with any in it; give a run's folder or a file"
            )
        return snapshot, list(path.glob("snapshots/*"))
    if os.path.isfile(path) and format_of(path) == SNAPSHOT_FORMAT:
        return Snapshot.read(source), [path]
    agent = None if is_code(source) else load_agent(source)
    if not isinstance(agent, Policy):
        raise InputError(f"only a stock policy, a run or a snapshot exports, not {quote(source)}")
    return file_of(agent), [path, *shipped_policies().values()]
