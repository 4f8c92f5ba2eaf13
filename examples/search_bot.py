"""A bot that looks ahead. Its name for `mexitrain evaluate` is examples/search_bot.py:SearchBot"""

import random

import numpy as np

from mexitrain_agents import play_out
from mexitrain_env import Move, View


class SearchBot:
    """Tries each move on the same sampled games, and lets `agent` finish the round."""

    def __init__(self, agent: str = "greedy", samples: int = 24) -> None:
        self.agent, self.samples = agent, samples

    def act(self, view: View) -> Move:
        if len(view.legal_moves) == 1:
            return view.legal_moves[0]
        worlds = [view.sample_game(random.getrandbits(64)) for _ in range(self.samples)]
        games = []
        for move in view.legal_moves:
            for world in worlds:
                games.append(world.copy())
                games[-1].play(move)
        scores = play_out(games, self.agent)
        leads = scores.mean(axis=1) - scores[:, view.seat]
        return view.legal_moves[np.argmax(leads.reshape(-1, self.samples).mean(axis=1))]
