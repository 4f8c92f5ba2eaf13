"""`mexitrain play --web`: writes the page for one table, and opens it."""

import webbrowser
from collections.abc import Sequence
from pathlib import Path

from mexitrain_env import InputError, Rules
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.values import check_seed

from ..formats.text import warn
from ..formats.writing import write_atomically
from ..players.loading import is_code, load_agent
from ..players.policy import Policy
from ..players.search.search import Master
from .html import make_page
from .module import LEVELS


def play_in_browser(
    folder: Path, rules: Rules, against: Sequence[str], name: str, seat: int, seed: int | None
) -> None:
    """Write the page into `folder` and open it. The other arguments are those of `make_page`."""
    agents = [(agent, _opponent(agent)) for agent in against]
    seed = None if seed is None else check_seed(seed)
    page = make_page(agents, rules, name=name, seat=seat, seed=seed)
    # Firefox has a store for each file, so the same options must give the same name.
    path = folder / f"table-{page.id[:8]}.html"
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(path, page.html)
    print(path, flush=True)
    if not webbrowser.open(path.resolve().as_uri()):
        warn("found no browser to start; open that file in one")


def _opponent(name: str) -> Policy | Master:
    """Users' code is refused before it is run."""
    agent = None if is_code(name) else load_agent(name)
    if not isinstance(agent, Policy | Master):
        raise InputError(
            f"{quote(name)} cannot play in a page: name {', '.join(LEVELS)}, "
            "or a policy or run with the stock network; or leave out --web"
        )
    return agent
