"""Mexican Train dominoes: the game and its reinforcement-learning environments."""

from ._errors import IllegalMoveError, InputError
from ._game import Game
from ._moves import Event, Move, Tile
from ._opponents import Agent
from ._rules import Rules
from ._view import View

__version__ = "0.1.0"

__all__ = [
    "Agent",
    "Event",
    "Game",
    "IllegalMoveError",
    "InputError",
    "Move",
    "Rules",
    "Tile",
    "View",
]
