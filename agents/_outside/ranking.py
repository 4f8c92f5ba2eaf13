"""Any agent's moves in its order of preference, and what each costs."""

from typing import Any

from mexitrain_env import Agent, Move, View

from .._search.search import master
from .faults import legal_move


def rank(agent: Agent, view: View) -> list[tuple[Move, float]]:
    """The legal moves, best first. An agent that cannot rank them is sure of its own."""
    if hasattr(agent, "rank"):
        return [(legal_move(view, move), float(odds)) for move, odds in agent.rank(view)]
    chosen = legal_move(view, agent.act(view))
    return [(chosen, 1.0), *((move, 0.0) for move in view.legal_moves if move != chosen)]


def describe_moves(agent: Agent, view: View, pips: bool) -> list[dict[str, Any]]:
    """The ranking as the protocol writes it, with each move's cost if `pips` are asked for."""
    costs = master().costs(view) if pips else {}
    return [
        {"move": str(move), "probability": odds, **(costs[move]._asdict() if costs else {})}
        for move, odds in rank(agent, view)
    ]
