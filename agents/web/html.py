"""Writes the table in the browser as one page: the JavaScript module, `page/` and the weights."""

import base64
import hashlib
import json
import os
import re
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mexitrain_env import Rules

from ..players.policy import Policy
from ..players.search.search import Master
from .module import LEVELS, pack_weights, shared_files

PAGE = Path(__file__).with_name("page")

_FIRST_LEVELS = ("easy", "medium", "champion")  # those that a page's `id` has always covered
_RELATIVE_IMPORT = re.compile(r'(?<=\bfrom ")\.\.?/[\w/.-]+(?=";)')


class Page(NamedTuple):
    id: str  # the same for the same options in every release, since it finds the saved match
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

    It offers the levels too. Hints show the champion's preferences, or with `own_hints` those of
    the first opponent.
    """
    files = shared_files()
    agents = {level: files[f"{level}.bin"] for level in _FIRST_LEVELS}
    opponents = [_enrol(agents, source, pack_weights(agent)) for source, agent in against]
    data: dict[str, Any] = {
        "against": opponents,
        "adviser": opponents[0] if own_hints else "champion",
        "rules": rules.to_dict(),
        "name": name,
        "seat": seat,
        "seed": None if seed is None else str(seed),  # too large for a number in JavaScript
    }
    # Master is left out, since it may improve.
    fixed = [(each, _base64(w)) for each, w in agents.items() if w != files["master.bin"]]
    data["id"] = hashlib.sha256(json.dumps({"policies": fixed} | data).encode()).hexdigest()[:16]

    for level in LEVELS:
        _enrol(agents, level, files[f"{level}.bin"])
    files |= {f"own/{each}": w for each, w in agents.items() if w not in files.values()}
    names = {weights: each for each, weights in agents.items()}
    data["opponents"] = [(names[w], file) for file, w in files.items() if w in names]
    data["files"] = {file: _base64(contents) for file, contents in files.items()}
    # A worker stops at its own module, before any that needs a document.
    data["modules"] = _modules(PAGE / "main.js", _modules(PAGE / "worker.js", {}))
    return Page(data["id"], _html(data))


def _html(data: dict[str, Any]) -> bytes:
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


def _modules(path: Path, found: dict[str, str]) -> dict[str, str]:
    """Add the text of all that this module needs to `found`, and then its own."""

    def include(relative: re.Match[str]) -> str:
        needed = (path.parent / relative[0]).resolve()
        if _specifier(needed) not in found:
            _modules(needed, found)
        return _specifier(needed)

    found[_specifier(path)] = _RELATIVE_IMPORT.sub(include, path.read_text("utf-8"))
    return found


def _specifier(path: Path) -> str:
    return f"{path.parent.name}/{path.name}"


def _hash(text: str) -> str:
    return f"'sha256-{_base64(hashlib.sha256(text.encode()).digest())}'"


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
