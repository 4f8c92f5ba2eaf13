"""Finds the decisions where a bot differs from the champion, and plays both moves out."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mexitrain_env import Game, Move, Rules
from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.players import Player, choose_move
from mexitrain_env.compiler.records import Array
from mexitrain_env.engine.options import MAX_SEATS
from mexitrain_env.game.game import state_of

from ..matches import Played
from .fitting_deals import FittingDeals, deal_again, lay_out
from .opponents import Repeatable, refusal

_SAMPLES = 100  # deals for each decision, and for the champion's margin in each round
_SWAPS = 10  # proposed between one sample and the next
_BATCH_ROWS = 1024


class Decision(NamedTuple):
    game: Game  # as it stood
    played: Move
    usual: Move  # the champion's

    @property
    def choices(self) -> tuple[int, int]:
        """The places of the two among the legal moves."""
        legal = self.game.legal_moves()
        return legal.index(self.played), legal.index(self.usual)


class PricedMatch(NamedTuple):
    champion_margin: float  # in pips a round
    losses: list[tuple[float, Decision]]


class Pricer(NamedTuple):
    """Plays rounds out, with `champion` in the bot's seat."""

    rules: Rules
    champion: Player
    opponent: Repeatable
    stop: threading.Event | None = None

    def price(self, played: Played) -> list[PricedMatch]:
        """A match's prices depend on its seed, and not on the others priced with it."""
        studies, seeds = [], []
        matches = zip(played.matches.seeds.tolist(), played.matches.replays.tolist(), strict=True)
        for match, (seed, seat) in enumerate(matches):
            luck = np.random.default_rng(seed)
            openings, found = self._follow(played.batch.game(match), seed, seat)
            studies.append((self._champion_margin(openings, seat, luck), found))
            seeds += luck.integers(2**63, size=len(found)).tolist()
        decisions = [decision for _, found in studies for decision in found]
        pips = iter(self.losses(decisions, seeds, _SAMPLES, _SWAPS).mean(axis=1).tolist())
        return [PricedMatch(usual, [(next(pips), d) for d in found]) for usual, found in studies]

    def losses(
        self, decisions: list[Decision], seeds: Sequence[int], samples: int, swaps: int
    ) -> Array:
        """The margin that each move played loses beside the usual one, as [decision, sample]."""
        if not decisions:
            return np.zeros((0, samples))
        games = np.concatenate([state_of(decision.game) for decision in decisions])
        choices = np.array([decision.choices for decision in decisions])
        deals = FittingDeals(games, seeds, self.opponent)
        seats = games["table"]["seat"].repeat(2)
        at_once = max(_BATCH_ROWS // len(seats), 1)
        margins = []
        for done in range(0, samples, at_once):
            count = min(at_once, samples - done)
            batch = self._batch(np.tile(seats, count))
            for rows in batch.games.reshape(count, -1):
                deals.revise(swaps)
                lay_out(deals.samples, choices, rows)
            margins.append(self._finish(batch))
        played, usual = np.concatenate(margins).reshape(samples, -1, 2).T
        return np.ascontiguousarray(usual - played)

    def _follow(self, match: Game, seed: int, bots_seat: int) -> tuple[Array, list[Decision]]:
        """Each round of a match as it was dealt, and where the bot differed from the champion."""
        game = Game(self.rules, seed)
        streams = np.zeros((1, MAX_SEATS), np.uint64)
        openings, found = [], []
        for history in match.histories:
            openings.append(state_of(game).copy())
            for seat, move in history:
                player = self.champion if seat == bots_seat else self.opponent
                is_forced = len(game.legal_moves()) == 1
                usual = move if is_forced else choose_move(player, state_of(game), streams)
                if move != usual and seat != bots_seat:
                    raise refusal(self.opponent.name, "asked again, it changed its move")
                if move != usual:
                    found.append(Decision(game.copy(), move, usual))
                game.play(move)
        return np.concatenate(openings), found

    def _champion_margin(self, openings: Array, seat: int, luck: np.random.Generator) -> float:
        """On fresh deals of these rounds, from the same standings, which a player may heed."""
        batch = self._batch(np.full(len(openings) * _SAMPLES, seat))
        batch.games[:] = openings.repeat(_SAMPLES)
        decks = batch.games["deck"][:, : self.rules.num_tiles - (self.rules.engine == "set_aside")]
        decks[:] = luck.permuted(decks, axis=1)
        batch.games["seed"] = luck.integers(2**63, size=batch.count)
        deal_again(batch.games)
        return float(self._finish(batch).mean())

    def _batch(self, seats: Array) -> Batch:
        batch = Batch([self.rules], len(seats), [self.champion, self.opponent])
        batch.seating[:] = np.arange(self.rules.num_players) != seats[:, None]
        batch.begin(batch.rows)
        return batch

    def _finish(self, batch: Batch) -> Array:
        """The margin of the champion's seat in each row."""
        batch.play(batch.rows, self.stop)
        seats = self.rules.num_players
        scores = batch.games["sheet"]["scores"][:, :seats].astype(float)
        return (scores.sum(axis=1) - seats * scores[batch.seating == 0]) / (seats - 1)
