"""Writes the table in the browser as one page: the JavaScript module, `page/` and the weights."""

import base64
import hashlib
import json
import os
import re
import string
from collections.abc import Sequence
from pathlib import Path

from mexitrain_env import Rules

from .._players.policy import Policy
from .._players.shipped import shipped_policies
from .module import SOURCES, pack_weights

PAGE = Path(__file__).with_name("page")
STRENGTHS = ("easy", "medium", "champion")

_RELATIVE_IMPORT = re.compile(r'(?<=\bfrom ")\.\.?/[\w/.-]+(?=")')


def page_html(
    against: Sequence[tuple[str, Policy]],
    rules: Rules,
    *,
    own_hints: bool = False,
    name: str = "you",
    seat: int = 0,
    seed: int | None = None,
) -> bytes:
    """A page whose first match is against these policies, each given with its file's name.

    It offers the shipped strengths too. The champion gives the hints, or with `own_hints` the
    first opponent does.
    """
    policies = {each: pack_weights(Policy(shipped_policies()[each])) for each in STRENGTHS}
    opponents = [_enrol(policies, source, pack_weights(policy)) for source, policy in against]
    data = {
        "policies": [(each, _base64(weights)) for each, weights in policies.items()],
        "against": opponents,
        "adviser": opponents[0] if own_hints else "champion",
        "rules": rules.to_dict(),
        "name": name,
        "seat": seat,
        "seed": None if seed is None else str(seed),  # too large for a number in JavaScript
    }
    data["id"] = hashlib.sha256(json.dumps(data).encode()).hexdigest()[:16]
    data["engine"] = _base64((SOURCES / "engine.wasm").read_bytes())
    data["modules"] = _modules(PAGE / "worker.js", _modules(PAGE / "main.js", {}))

    style = "".join(sheet.read_text("utf-8") for sheet in sorted(PAGE.glob("*.css")))
    boot = (PAGE / "boot.js").read_text("utf-8")
    safe_data = json.dumps(data).replace("<", r"\u003c")  # so that no name can end the script
    security = (
        f"default-src 'none'; img-src data:; style-src {_hash(style)}; form-action 'none'; "
        f"script-src {_hash(boot)} blob: 'wasm-unsafe-eval'"
    )
    page = string.Template((PAGE / "index.html").read_text("utf-8"))
    return page.substitute(security=security, style=style, data=safe_data, boot=boot).encode()


def _enrol(policies: dict[str, bytes], source: str, weights: bytes) -> str:
    """Add a policy unless it is there, and return its name in the page, which has no folders."""
    for name, known in policies.items():
        if known == weights:
            return name
    path = Path(os.path.abspath(source))
    name = (path.parent if path.name == "policy.safetensors" else path).name
    name = name.removesuffix(".safetensors")
    while name in policies:
        name += "+"
    policies[name] = weights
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
