"""Plays one match move by move, for outside bots and for records."""

import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any, NamedTuple

import numpy as np

from mexitrain_env import Game, IllegalMoveError, Rules
from mexitrain_env._engine.state import MAX_SEATS, Array
from mexitrain_env._envs.rewards import most_pips
from mexitrain_env._moves import move_from_code
from mexitrain_env._view import ONLY_ROW

from .._process import BotError
from .._protocol import illegal_move
from .batch import share_wins
from .entrants import Entrant, Outsider, Pool
from .schedule import OUTCOME, WHOLE_WIN


class Fault(NamedTuple):
    seat: int
    reason: str
    seed: int  # that the bot's `reset` got


class Played(NamedTuple):
    game: Game
    outcomes: Array  # [seat]
    fault: Fault | None


def play_match(
    game: Game, deal: int, seated: Sequence[Entrant], seeds: Array, stop: threading.Event
) -> Played:
    outcomes = np.zeros(len(seated), OUTCOME)
    luck, choice = np.zeros((1, MAX_SEATS), np.uint64), np.empty(1, np.int64)
    luck[0, : len(seated)] = seeds
    hand_sizes = game._games["table"]["hand_sizes"][0]
    with contextlib.ExitStack() as loans:
        players: list[Any] = [
            loans.enter_context(player.lend(deal, seat)) if isinstance(player, Pool) else player
            for seat, player in enumerate(entrant.player for entrant in seated)
        ]
        try:
            for seat, player in enumerate(players):
                if isinstance(player, Outsider):
                    player.reset(int(seeds[seat]))
            while not game.over:
                if stop.is_set():
                    raise CancelledError
                seat, rounds = game.seat, len(game._round_scores)
                player, tiles = players[seat], hand_sizes[seat]
                if isinstance(player, Outsider):
                    move = player.act(game.view(seat))
                else:
                    player._choose(game._games, ONLY_ROW, luck, choice)
                    move = move_from_code(int(choice[0]))
                try:
                    game.play(move)
                except IllegalMoveError as error:
                    raise illegal_move(error) from None
                if len(game._round_scores) > rounds and tiles == 1:
                    outcomes["gone_out"][seat] += game.histories[rounds][-1].move.kind == "play"
        except BotError as error:
            fault = Fault(seat, str(error), int(seeds[seat]))
            return Played(game, _forfeit(game.rules, seat), fault)
    outcomes["score"] = game.totals
    outcomes["win"] = share_wins(game._games, len(seated))[0]
    return Played(game, outcomes, None)


def _forfeit(rules: Rules, seat: int) -> Array:
    """No better than any match played out: the most pips in every round, and 0 for the rest."""
    outcomes = np.zeros(rules.num_players, OUTCOME)
    outcomes["win"] = WHOLE_WIN // (rules.num_players - 1)
    outcomes[seat] = rules.rounds * most_pips(rules), 0, 0, 1
    return outcomes
