"""Mexican Train dominoes: the game and its reinforcement-learning environments."""

from .batch.players import Agent, BatchAgent
from .engine.options import Rules
from .envs.aec import MexicanTrainAEC as _MexicanTrainAEC
from .envs.batch_env import BatchEnv
from .envs.registry import register as _register
from .game.game import Game, View
from .game.moves import Event, Move, Tile
from .inputs.errors import IllegalMoveError, InputError
from .observations.actions import decode, encode
from .observations.observer import observe

__version__ = "2.0.0"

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
