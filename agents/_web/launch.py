"""`mexitrain play --web`: writes the page for one table, and opens it."""

import hashlib
import webbrowser
from collections.abc import Sequence
from pathlib import Path

from mexitrain_env import InputError, Rules
from mexitrain_env._internal import check_int, check_seed, quote

from .._formats.text import warn
from .._formats.writing import write_atomically
from .._loading import is_code, load_agent
from .._players.policy import Policy
from .html import STRENGTHS, page_html


def play_in_browser(
    folder: Path, rules: Rules, against: Sequence[str], name: str, seat: int, seed: int | None
) -> None:
    seats = rules.num_players
    if len(against) >= seats:
        raise InputError(f"{len(against)} opponents and you do not fit {seats} seats")
    page = page_html(
        [(agent, _policy(agent)) for agent in against],
        rules,
        name=name,
        seat=check_int("--seat", seat, 0, seats - 1),
        seed=None if seed is None else check_seed(seed),
    )
    # Named by its contents, so that it never replaces the page of another match.
    path = folder / f"table-{hashlib.sha256(page).hexdigest()[:8]}.html"
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(path, page)
    print(path, flush=True)
    if not webbrowser.open(path.resolve().as_uri()):
        warn("found no browser to start; open that file in one")


def _policy(agent: str) -> Policy:
    """Users' code is refused before it is run."""
    policy = None if is_code(agent) else load_agent(agent)
    if not isinstance(policy, Policy):
        raise InputError(
            f"{quote(agent)} cannot play in a page, which holds only the stock network: "
            f"name {', '.join(STRENGTHS)} or such a policy or run, or leave out --web"
        )
    return policy
