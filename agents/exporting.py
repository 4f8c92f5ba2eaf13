"""Writes a policy, a run or a snapshot in another form."""

import os
from pathlib import Path
from typing import Any

from mexitrain_env import InputError, Rules
from mexitrain_env.inputs.files import PathLike, user_path
from mexitrain_env.inputs.values import check_bool, check_choice, tidy_name

from .formats.onnx_file import stock_onnx
from .formats.policy_file import PolicyFile, pack_policy, with_chickenfoot
from .formats.runs import policy_paths, snapshot_paths
from .formats.writing import check_outputs, write_output
from .players.loading import is_search, load_agent, load_policy
from .players.network_agent import NetworkAgent, OnnxPolicy
from .players.policy import Policy, file_of
from .players.shipped import shipped_policies
from .web.html import make_page
from .web.module import write_module

FORMATS = ("safetensors", "onnx", "js", "html")


def export(
    source: Any,
    out: PathLike | None = None,
    format: str | None = None,
    *,
    chickenfoot: Any = None,
    overwrite: bool = False,
) -> Path:
    """Write a policy for use elsewhere, as `mexitrain export` does, and return where it went.

    source: a policy or its name, a policy file, a snapshot, or a run, whose newest snapshot is
        taken. Your own network exports only as ONNX. "js" also takes `master` or another search.
    out: the file to write, or the folder for "js".
    format: "safetensors", "onnx", "js" or "html"; by default, as `out` ends.
    chickenfoot: another policy, to play in the place of `source` under those rules.
    overwrite: whether `out` may be replaced.
    """
    ending = "" if out is None else user_path(out).suffix.lower().removeprefix(".")
    usual = ending if ending in FORMATS else FORMATS[0]
    form = usual if format is None else check_choice("format", tidy_name(str(format)), FORMATS)
    if out is not None and form != "js" and (form == "onnx") != (ending == "onnx"):
        raise InputError(f"{out} could not be loaded: a name ends in .onnx if the file is ONNX")
    overwrite, folder = check_bool("overwrite", overwrite), os.fspath(out or "opponent")
    if is_search(source):
        if form != "js" or chickenfoot is not None:
            raise InputError(f"{source} is a search, which exports only as js, and on its own")
        return write_module(load_agent(source), folder, overwrite)
    policy = load_policy(source, "what is exported")
    if chickenfoot is not None:
        policy = Policy(
            with_chickenfoot(_stock(policy), _stock(load_policy(chickenfoot, "chickenfoot")))
        )
    if form == "js":
        return write_module(Policy(_stock(policy)), folder, overwrite)
    out = f"policy.{form}" if out is None else out
    check_outputs([out], overwrite, *_files_of(source), *_files_of(chickenfoot))
    if form == "onnx":
        data = policy.data if isinstance(policy, OnnxPolicy) else stock_onnx(_stock(policy))
    elif form == "html":
        name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else "policy"
        data = make_page([(name, Policy(_stock(policy)))], Rules(), own_hints=True).html
    else:
        data = pack_policy(_stock(policy))
    return write_output(out, data, overwrite)


def _stock(policy: Policy | NetworkAgent) -> PolicyFile:
    if not isinstance(policy, Policy):
        raise InputError("your own network or an ONNX policy exports only as ONNX, and on its own")
    return file_of(policy)


def _files_of(source: Any) -> list[Path]:
    """Those that the policy may have come from, and that it must not replace."""
    if not isinstance(source, str | os.PathLike):
        return []
    path = user_path(source)
    return [path, *(snapshot_paths(path) or policy_paths(path)), *shipped_policies().values()]
