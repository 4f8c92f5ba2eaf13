"""Mexican Train dominoes: the game and its reinforcement-learning environments."""

from ._batch.players import Agent, BatchAgent
from ._envs.actions import decode, encode
from ._envs.aec import MexicanTrainAEC as _MexicanTrainAEC
from ._envs.batch_env import BatchEnv
from ._envs.observations.observer import observe
from ._envs.registry import register as _register
from ._game.game import Game
from ._game.moves import Event, Move, Tile
from ._game.view import View
from ._input.errors import IllegalMoveError, InputError
from ._rules import Rules

__version__ = "1.0.0"

__all__ = [
    "Agent",
    "BatchAgent",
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
