"""What both ends of the JSON-lines protocol for bots agree on. See docs/bots.md."""

from mexitrain_env import Agent

PROTOCOL = 1
MAX_LINE_BYTES = 2**20
TIME_LIMIT = 10.0


def reset(agent: Agent, seed: int) -> None:
    if hasattr(agent, "reset"):
        agent.reset(seed)
