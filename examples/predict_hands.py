"""Trains a network with a second head, which predicts who holds each tile that it cannot see.

python examples/predict_hands.py [DECISIONS [POSITIONS]]

The head learns from `extra_loss`, beside PPO, and is then compared with `Search.beliefs`.
"""

import random
import sys

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, one_hot

import mexitrain_env as mt
from mexitrain_agents import Search, train

NUMBERS, SEATS, RECENT, WIDTH = 13, 4, 24, 32
HIGH, LOW = torch.tril_indices(NUMBERS, NUMBERS)  # the tiles, in the order of "state"
OTHER_HANDS = mt.env().unwrapped.state_slices["other_hands"]


class HandReader(nn.Module):
    """Sums up what is known of each number. Both the policy and the head read those summaries."""

    observation = ("moves", "tiles", "history")

    def __init__(self) -> None:
        super().__init__()
        self.number = nn.Sequential(nn.LazyLinear(WIDTH), nn.ReLU())
        self.position, self.move = nn.LazyLinear(WIDTH), nn.LazyLinear(WIDTH)
        self.score = nn.Sequential(
            nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)
        )
        self.holder = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, SEATS))

    def numbers(self, obs):
        """[batch, number, WIDTH]"""
        kind, train, inner, outer, mover = obs["history"][:, :RECENT].long().unbind(2)
        # How often each seat has lately matched each number and left it open: at home, and away.
        plays = one_hot(2 * mover + (train != mover), 2 * SEATS) * (kind == 1)[..., None]
        lately = [one_hot(end, NUMBERS).float().mT @ plays.float() for end in (inner, outer)]
        pips = torch.ones_like(obs["lacks"][:, :1]).cumsum(2).mT / NUMBERS
        seen = [(obs["tiles"] == place).float().mean(2, keepdim=True) for place in (1, 2)]
        facts = *lately, pips, *seen, obs["ends"].mT, obs["lacks"].mT
        return self.number(torch.cat([fact.float() for fact in facts], 2))

    def forward(self, obs):
        new_end = one_hot(obs["legal_moves"][..., 3].long(), NUMBERS).float()
        move = self.move(obs["moves"]) + new_end @ self.numbers(obs)
        return self.score(move + self.position(obs["position"])[:, None])[..., 0]

    def holders(self, obs):
        """Logits [batch, tile, place]: the opponents clockwise, and then the boneyard."""
        learned = self.holder(self.numbers(obs))
        return counted(obs) + learned[:, HIGH] + learned[:, LOW]

    def extra_loss(self, obs):
        """Only this method is shown "state", which has every hand."""
        held = obs["state"][:, OTHER_HANDS].reshape(-1, SEATS - 1, len(HIGH))
        truth = torch.where(held.any(1) > 0, held.argmax(1), SEATS - 1)
        unseen = obs["tiles"][:, HIGH, LOW] == 0
        return {"hands": cross_entropy(self.holders(obs)[unseen], truth[unseen])}


def counted(obs):
    """Logits by counting alone: a place's size, unless its seat is known to lack the tile."""
    sizes = torch.cat([obs["trains"][:, 1:SEATS, 0], obs["turn"][:, 3:4]], 1)
    lacks = nn.functional.pad(obs["lacks"][:, 1:].mT, (0, 1))
    may_hold = (lacks[:, HIGH] + lacks[:, LOW]) == 0
    return (sizes[:, None] * may_hold + 1e-3).log()


def log_losses(network, agent, search, seed):
    """Of counting, the head and the search, at a random decision of a round that `agent` plays."""
    game, moments = mt.Game(mt.Rules(rounds=1), seed=seed), []
    while not game.over:
        if len(game.legal_moves()) > 1:
            moments.append(game.copy())
        game.play(agent.act(game.view(game.seat)))
    game = random.Random(seed).choice(moments)
    view = game.view(game.seat)
    places = [(view.seat + step) % SEATS for step in range(1, SEATS)] + [SEATS]
    holder = {tile: seat for seat in range(SEATS) for tile in game.view(seat).hand}
    truth = torch.tensor([places.index(holder.get(tile, SEATS)) for tile in view.unseen])

    obs = {k: torch.tensor(v)[None] for k, v in mt.observe(view, network.observation).items()}
    tiles = [max(tile) * (max(tile) + 1) // 2 + min(tile) for tile in view.unseen]
    beliefs = search.beliefs(view)
    searched = (torch.tensor([beliefs[tile] for tile in view.unseen])[:, places] + 1e-4).log()
    guesses = counted(obs)[0, tiles], network.holders(obs)[0, tiles], searched
    return [cross_entropy(logits, truth).item() for logits in guesses]


def main(steps: int = 2_000_000, positions: int = 400) -> None:
    run = train(network=HandReader, steps=steps, batch_rounds=256, seed=0)
    first, last = (run.metrics[index]["losses/hands"] for index in (0, -1))
    print(f"{run.policy}: the head's loss in training went from {first:.3f} to {last:.3f}")

    search = Search("champion", seed=0)
    losses = np.array([log_losses(run.network, run.agent, search, s) for s in range(positions)])
    print(f"Log-loss for each unseen tile, in nats, at {positions} positions of new rounds")
    print(f"counting alone: {losses[:, 0].mean():.3f}")
    for name, column in ("the head", 1), ("Search.beliefs", 2):
        saved = losses[:, 0] - losses[:, column]
        interval = 1.96 * saved.std(ddof=1) / positions**0.5
        print(f"{name} saves {saved.mean():.3f} ± {interval:.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
