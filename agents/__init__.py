"""Players of Mexican Train, and the tools to train and measure them."""

from ._arena.evaluation import Evaluation, evaluate
from ._formats.records import MatchRecord, read_records, record_line
from ._loading import load_agent
from ._outside.process import BotError

__all__ = [
    "BotError",
    "Evaluation",
    "MatchRecord",
    "evaluate",
    "load_agent",
    "read_records",
    "record_line",
]
