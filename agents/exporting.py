"""Writes a policy, a run or a torch module in another form."""

import os
from pathlib import Path

from mexitrain_env import InputError, Rules
from mexitrain_env.inputs.files import PathLike, user_path
from mexitrain_env.inputs.values import check_bool, check_choice, tidy_name

from .formats.onnx_file import stock_onnx
from .formats.policy_file import pack_policy, with_chickenfoot
from .formats.runs import policy_paths, snapshot_paths
from .formats.writing import check_outputs, write_output
from .players.loading import is_search, load_agent
from .players.network_agent import NetworkAgent, OnnxPolicy
from .players.policy import Policy, file_of
from .players.shipped import load_policy, shipped_policies
from .web.html import make_page
from .web.module import write_module

FORMATS = ("safetensors", "onnx", "js", "html")


def export(
    source: object,
    out: PathLike | None = None,
    format: str | None = None,
    *,
    chickenfoot: object = None,
    overwrite: bool = False,
) -> Path:
    """Write a policy for use elsewhere, as `mexitrain export` does, and return where it went.

    Args:
        source: A policy or its name, a policy file, a run, a snapshot, a torch module or a model
            of Stable-Baselines3. The format "js" also takes `master` or another search.
        out: The file to write, or the folder for "js".
        format: "safetensors", "onnx", "js" or "html"; by default, as `out` ends. A network of
            your own exports as "onnx" or "js", which need mexitrain's extra [onnx].
        chickenfoot: Another stock policy, to play in the place of `source` under those rules.
        overwrite: Whether `out` may be replaced.
    """
    form = _format_of(out, format)
    overwrite = check_bool("overwrite", overwrite)
    if is_search(source):
        if form != "js" or chickenfoot is not None:
            raise InputError(f"{source} is a search, which exports only as js, and on its own")
        return write_module(load_agent(source), out or "opponent", overwrite)

    policy = load_policy(source, "what is exported")
    if chickenfoot is not None:
        special = load_policy(chickenfoot, "chickenfoot")
        policy = Policy(with_chickenfoot(file_of(_stock(policy)), file_of(_stock(special))))
    if form == "js":
        playable = policy if isinstance(policy, Policy) else OnnxPolicy(policy.to_onnx())
        return write_module(playable, out or "opponent", overwrite)

    out = f"policy.{form}" if out is None else out
    check_outputs([out], overwrite, *_files_of(source), *_files_of(chickenfoot))
    if form == "onnx":
        data = stock_onnx(file_of(policy)) if isinstance(policy, Policy) else policy.to_onnx()
    elif form == "html":
        name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else "policy"
        data = make_page([(name, _stock(policy))], Rules(), own_hints=True).html
    else:
        own_file = policy.to_policy_file() if isinstance(policy, NetworkAgent) else None
        data = pack_policy(own_file or file_of(_stock(policy)))
    return write_output(out, data, overwrite)


def _format_of(out: PathLike | None, named: str | None) -> str:
    ending = "" if out is None else user_path(out).suffix.lower().removeprefix(".")
    if named is None:
        return ending if ending in FORMATS else FORMATS[0]
    form = check_choice("format", tidy_name(str(named)), FORMATS)
    if out is not None and form != "js" and (form == "onnx") != (ending == "onnx"):
        raise InputError(f"{out} could not be loaded: a name ends in .onnx if the file is ONNX")
    return form


def _stock(policy: Policy | NetworkAgent) -> Policy:
    if not isinstance(policy, Policy):
        raise InputError(
            "this network does not fit that format; export it as onnx or js, on its own"
        )
    return policy


def _files_of(source: object) -> list[Path]:
    """Those that the policy may have come from, and that it must not replace."""
    if not isinstance(source, str | os.PathLike):
        return []
    path = user_path(source)
    return [path, *(snapshot_paths(path) or policy_paths(path)), *shipped_policies().values()]
