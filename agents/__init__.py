"""Players of Mexican Train, and the tools to train and measure them."""

from .arena.benchmark import Benchmark, benchmark
from .arena.collect import collect
from .arena.comparison import Comparison, compare
from .arena.evaluation import Evaluation, evaluate
from .arena.judge.judging import judge
from .arena.play_out import play_out
from .arena.standings import Standing, Tournament
from .arena.tournament import tournament
from .exporting import export
from .formats.records import MatchRecord, read_records, record_line
from .players.loading import load_agent
from .players.outside.faults import BotError
from .players.policy import Policy
from .players.search.search import Search
from .players.shipped import load_network
from .training.launch import train
from .training.results import Run, load_run

__all__ = [
    "Benchmark",
    "BotError",
    "Comparison",
    "Evaluation",
    "MatchRecord",
    "Policy",
    "Run",
    "Search",
    "Standing",
    "Tournament",
    "benchmark",
    "collect",
    "compare",
    "evaluate",
    "export",
    "judge",
    "load_agent",
    "load_network",
    "load_run",
    "play_out",
    "read_records",
    "record_line",
    "tournament",
    "train",
]
