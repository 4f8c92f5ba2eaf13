"""Compiles what `serve` will run, so that no request has to wait for it."""

import contextlib
import itertools
import multiprocessing

from mexitrain_env import Agent, Game, InputError, Rules, View

from .server import rank

_SEEN = {"rules": {"num_players": 2, "hand_size": 2}, "seat": 0, "hand": ["12-1", "12-2"]}
_VIEW = {"format": "mexitrain-view", "version": 1, "round": 0, "history": []}
_POSITION = {"engine": 12, "trains": {}, "hand_sizes": [2, 2]}


def warm_up(stand_in: Agent | None) -> None:
    """Compile what `stand_in` plays with, by having it answer, and the readers of requests.

    Another process compiles the readers meanwhile, so that this one finds them in the cache.
    """
    beside = multiprocessing.Process(target=_read, daemon=True)
    beside.start()
    if stand_in:
        games = (Game(Rules(hand_size=4), seed) for seed in itertools.count())
        view = next(game.view(0) for game in games if len(game.legal_moves()) > 1)
        with contextlib.suppress(InputError):  # a network may be made for another table
            stand_in.act(view)
            rank(stand_in, view)
    beside.join()
    _read()


def _read() -> None:
    View.from_position(_SEEN | _POSITION)
    View.from_json(_SEEN | _VIEW)
