"""Players of Mexican Train, and the tools to train and measure them."""

from ._arena.evaluation import Evaluation, evaluate
from ._loading import load_agent

__all__ = ["Evaluation", "evaluate", "load_agent"]
