"""Writes the table in the browser as one page: the JavaScript module, `page/` and the weights."""

import base64
import hashlib
import json
import os
import re
import string
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mexitrain_env import Rules

from ..players.policy import Policy
from ..players.search.search import Master
from .module import LEVELS, pack_weights, shared_files

PAGE = Path(__file__).with_name("page")

_FIRST_LEVELS = ("easy", "medium", "champion")  # those that a page's `id` has always covered
_RELATIVE_IMPORT = re.compile(r'(?<=\bfrom ")\.\.?/[\w/.-]+(?=";)')


class Page(NamedTuple):
    id: str  # the same for the same options in every release, since it finds the saved matches
    html: bytes


def make_page(
    against: Sequence[tuple[str, Policy | Master]],
    rules: Rules,
    *,
    own_hints: bool = False,
    name: str = "you",
    seat: int = 0,
    seed: int | None = None,
) -> Page:
    """A page whose first match is against these agents, each given with its file's name.

    It offers the levels too.

    Args:
        against: The opponents that fill the other seats clockwise, over and over.
        rules: The rules that the form for a new match starts from.
        own_hints: Whether hints show the first opponent's preferences, and not the champion's.
        name: The person's name.
        seat: The person's seat.
        seed: Fixes the deals of the first match.
    """
    files = shared_files()
    agents = {level: files[f"{level}.bin"] for level in _FIRST_LEVELS}
    opponents = [_enrol(agents, source, pack_weights(agent)) for source, agent in against]
    table: dict[str, object] = {
        "against": opponents,
        "adviser": opponents[0] if own_hints else "champion",
        "rules": rules.to_dict(),
        "name": name,
        "seat": seat,
        "seed": None if seed is None else str(seed),  # too large for a number in JavaScript
    }
    page_id = _page_id(table, agents, files["master.bin"])

    for level in LEVELS:
        _enrol(agents, level, files[f"{level}.bin"])
    for agent_name, weights in agents.items():
        if weights not in files.values():
            files[f"own/{agent_name}"] = weights
    name_of = {weights: agent_name for agent_name, weights in agents.items()}

    modules: dict[str, str] = {}
    _add_module(modules, PAGE / "worker.js")  # first: a worker stops here, having no document
    _add_module(modules, PAGE / "main.js")

    data = table | {  # `PageData` in data.js describes each field
        "id": page_id,
        "opponents": [(name_of[held], file) for file, held in files.items() if held in name_of],
        "files": {file: _base64(held) for file, held in files.items()},
        "modules": modules,
    }
    return Page(page_id, _html(data))


def _page_id(table: dict[str, object], agents: dict[str, bytes], master: bytes) -> str:
    """A hash of the table and of its opponents. Master is left out, since it may improve."""
    policies = [(name, _base64(weights)) for name, weights in agents.items() if weights != master]
    text = json.dumps({"policies": policies} | table)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _html(data: dict[str, object]) -> bytes:
    style = "".join(sheet.read_text("utf-8") for sheet in sorted(PAGE.glob("*.css")))
    boot = (PAGE / "boot.js").read_text("utf-8")
    safe_data = json.dumps(data).replace("<", r"\u003c")  # so that no name can end the script
    security = (
        f"default-src 'none'; img-src data:; style-src {_hash(style)}; form-action 'none'; "
        f"script-src {_hash(boot)} data: 'wasm-unsafe-eval'; worker-src blob: data:"
    )
    page = string.Template((PAGE / "index.html").read_text("utf-8"))
    return page.substitute(security=security, style=style, data=safe_data, boot=boot).encode()


def _enrol(agents: dict[str, bytes], source: str, weights: bytes) -> str:
    """Add an agent unless it is there, and return its name in the page, which has no folders."""
    for name, known in agents.items():
        if known == weights:
            return name
    path = Path(os.path.abspath(source))
    name = (path.parent if path.name == "policy.safetensors" else path).name
    name = name.removesuffix(".safetensors")
    while name in agents:
        name += "+"
    agents[name] = weights
    return name


def _add_module(modules: dict[str, str], path: Path) -> None:
    """Add the text of all that this module imports, and then its own."""

    def include(relative: re.Match[str]) -> str:
        needed = (path.parent / relative[0]).resolve()
        if _specifier(needed) not in modules:
            _add_module(modules, needed)
        return _specifier(needed)

    text = _RELATIVE_IMPORT.sub(include, path.read_text("utf-8"))
    modules[_specifier(path)] = text


def _specifier(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def _hash(text: str) -> str:
    return f"'sha256-{_base64(hashlib.sha256(text.encode()).digest())}'"


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
