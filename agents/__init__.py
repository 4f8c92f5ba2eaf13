"""Players of Mexican Train, and the tools to train and measure them."""

from ._arena.evaluation import Evaluation, evaluate
from ._loading import load_agent
from ._process import BotError
from ._records import MatchRecord, read_records, record_line

__all__ = [
    "BotError",
    "Evaluation",
    "MatchRecord",
    "evaluate",
    "load_agent",
    "read_records",
    "record_line",
]
