"""Mexican Train dominoes: the game and its reinforcement-learning environments."""

from ._envs.actions import decode, encode
from ._envs.aec import MexicanTrainAEC as _MexicanTrainAEC
from ._envs.observer import observe
from ._envs.registry import register as _register
from ._envs.self_play import BatchEnv
from ._errors import IllegalMoveError, InputError
from ._game import Game
from ._moves import Event, Move, Tile
from ._opponents import Agent
from ._rules import Rules
from ._view import View

__version__ = "0.1.0"

__all__ = [
    "Agent",
    "BatchEnv",
    "Event",
    "Game",
    "IllegalMoveError",
    "InputError",
    "Move",
    "Rules",
    "Tile",
    "View",
    "decode",
    "encode",
    "env",
    "observe",
    "raw_env",
]

# The environment makes its own checks, so `env` has no wrappers to add.
env = raw_env = _MexicanTrainAEC

_register()
