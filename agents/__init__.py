"""Players of Mexican Train, and the tools to train and measure them."""

from ._arena.evaluation import Evaluation, evaluate
from ._arena.play_out import play_out
from ._arena.tournament import Standing, Tournament, tournament
from ._export import export
from ._formats.records import MatchRecord, read_records, record_line
from ._judge.judging import judge
from ._loading import load_agent
from ._outside.faults import BotError
from ._players.policy import Policy
from ._search.search import Search
from ._training.launch import Run, train

__all__ = [
    "BotError",
    "Evaluation",
    "MatchRecord",
    "Policy",
    "Run",
    "Search",
    "Standing",
    "Tournament",
    "evaluate",
    "export",
    "judge",
    "load_agent",
    "play_out",
    "read_records",
    "record_line",
    "tournament",
    "train",
]
