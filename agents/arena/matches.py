"""Plays matches: many as one batch, or one move by move, for outside bots and for records."""

import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import numpy as np

from mexitrain_env import Game, IllegalMoveError, Move, Rules
from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.players import Player, choose_move
from mexitrain_env.compiler.records import Array
from mexitrain_env.engine.options import most_pips
from mexitrain_env.game.game import state_of

from ..players.outside.faults import BotError, illegal_move
from .entrants import Entrant
from .pool import OutsideBot, Outsider, Pool
from .schedule import OUTCOME, WHOLE_WIN, Matches


class Fault(NamedTuple):
    seat: int
    reason: str
    seed: int  # that the bot's `reset` got


def play_matches(
    rules: Rules, players: Sequence[Player], matches: Matches, stop: threading.Event
) -> Array:
    """The outcomes, as [match, seat]."""
    count, seats = matches.agents.shape
    batch = Batch([rules], count, players, episode="match", reward="win")
    batch.seating[:], batch.streams[:, :seats] = matches.agents, matches.agent_seeds
    batch.begin(batch.rows, matches.seeds)
    batch.play(batch.rows, stop)
    outcomes = np.zeros((count, seats), OUTCOME)
    outcomes["win"] = np.rint((batch.rewards + 1 / seats) * WHOLE_WIN)
    outcomes["score"] = batch.games["sheet"]["totals"][:, :seats]
    outcomes["gone_out"] = batch.episodes["gone_out"][:, :seats]
    return outcomes


def play_match(
    game: Game,
    deal: int,
    seated: Sequence[Entrant],
    seeds: Array,
    pool: Pool,
    stop: threading.Event,
) -> tuple[Array, Fault | None]:
    """Each seat's outcome, and the fault that ended the match, if one did."""
    outcomes = np.zeros(len(seated), OUTCOME)
    streams = np.array([seeds], np.uint64)
    hand_sizes = state_of(game)["table"]["hand_sizes"][0]
    with contextlib.ExitStack() as loans:
        players: list[Any] = [
            loans.enter_context(pool.lend(player, deal, seat))
            if isinstance(player, OutsideBot)
            else player
            for seat, player in enumerate(entrant.player for entrant in seated)
        ]
        try:
            for seat, player in enumerate(players):
                if isinstance(player, Outsider):
                    player.reset(int(seeds[seat]))
            while not game.over:
                if stop.is_set():
                    raise CancelledError
                seat, rounds = game.seat, game.round
                player, tiles = players[seat], hand_sizes[seat]
                if isinstance(player, Outsider):
                    move = player.act(game.view(seat))
                else:
                    move = decide(player, game, streams)
                try:
                    game.play(move)
                except IllegalMoveError as error:
                    raise illegal_move(error) from None
                if tiles == 1 and (game.over or game.round > rounds or game.seat != seat):
                    outcomes["gone_out"][seat] += game.histories[rounds][-1].move.kind == "play"
        except BotError as error:
            return _forfeit(game.rules, seat), Fault(seat, str(error), int(seeds[seat]))
    outcomes["score"] = game.totals
    outcomes["win"][game.winners] = WHOLE_WIN // len(game.winners)
    return outcomes, None


def decide(player: Player, game: Game, streams: Array) -> Move:
    """As in a batch, a player is not asked for a forced move."""
    legal = game.legal_moves()
    return legal[0] if len(legal) == 1 else choose_move(player, state_of(game), streams)


def _forfeit(rules: Rules, seat: int) -> Array:
    """No better than any match played out: the most pips in every round, and 0 for the rest."""
    outcomes = np.zeros(rules.num_players, OUTCOME)
    outcomes["win"] = WHOLE_WIN // (rules.num_players - 1)
    outcomes[seat] = rules.rounds * most_pips(rules), 0, 0, 1
    return outcomes
