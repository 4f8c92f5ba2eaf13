"""Compiles what `serve` will run, so that no request has to wait for it."""

from mexitrain_env import Agent, View

from .protocol import rank

_SEEN = {"rules": {"num_players": 2, "hand_size": 2}, "seat": 0, "hand": ["12-1", "12-2"]}
_VIEW = {"format": "mexitrain-view", "version": 1, "round": 0, "history": []}
_POSITION = {"engine": 12, "trains": {}, "hand_sizes": [2, 2]}


def warm_up(stand_in: Agent | None) -> None:
    """Read a position and a view, and have `stand_in` answer."""
    View.from_position(_SEEN | _POSITION)
    view = View.from_json(_SEEN | _VIEW)
    if stand_in:
        stand_in.act(view)
        rank(stand_in, view)
