"""The rows of a batch as Python sees them: who plays where, and each row as a `Game`."""

import functools
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any, Self

import numpy as np

from ..compiler.records import Array, Record
from ..engine.match import random_opening
from ..engine.options import MAX_SEATS, Rules, most_moves
from ..engine.rewards import REWARDS
from ..engine.state import HISTORY, MAX_TILES, NO_MOVE, PASS, new_games, unpack_entry
from ..game.deals import read_decks, write_deal
from ..game.game import Game
from ..game.moves import move_from_code
from ..inputs.errors import InputError, quote
from ..inputs.values import check_int
from .loop import CALLER, CODES, COUNT, EPISODE, SEAT, Rows, begin_episodes, play_wave
from .players import Player

MAX_ROWS = 2**22
# A game from a position may exceed `most_moves`: its Mexican train may start from a number that no
# laid tile bears, and a seat that is said to be building may pass.
_SPARE_MOVES = 2


class Batch:
    """`count` episodes. Each seat belongs to the caller, or to one of `players`: see `seating`.

    Every row has the first of `rule_sets` until `choose_rules` says otherwise. `game` works
    only with `keep_rounds`.
    """

    def __init__(
        self,
        rule_sets: Sequence[Rules],
        count: int,
        players: Sequence[Player] = (),
        *,
        episode: str = "round",
        reward: str = "margin",
        skip_forced: bool = True,
        keep_rounds: bool = False,
    ) -> None:
        self.count = count = check_int("num_envs", count, 1, MAX_ROWS)
        self.players, self.rule_sets, self._episode = players, rule_sets, episode
        self.rows = np.arange(count, dtype=np.int64)
        self.games = new_games(rule_sets[0], count)
        self._choices = np.zeros(count, np.int64)  # of `rule_sets`
        self.episodes = np.zeros(count, EPISODE)
        self.episodes["next_seed"] = fresh_seeds(count)
        self.episodes["whole_match"] = episode == "match"
        self.episodes["reward"] = REWARDS[reward]
        self.episodes["skip_forced"] = skip_forced
        seats = max(rules.num_players for rules in rule_sets)
        self.turns = new_turns(count, max(map(most_moves, rule_sets)))
        self.seating = np.full((count, seats), CALLER, np.int8)
        self.rewards = np.zeros((count, seats))
        self.streams = np.zeros((count, MAX_SEATS), np.uint64)  # see `Player`
        self.moves = np.empty(count, np.int64)  # the next in each row
        self._rounds = max(rules.rounds for rules in rule_sets) if episode == "match" else 1
        self._keeps_rounds = keep_rounds
        histories = np.zeros((count, (self._rounds - 1) * keep_rounds), HISTORY)
        decks = np.zeros((count, 0, MAX_TILES), np.int16)
        self.arrays = Rows(
            self.games, self.episodes, self.turns, self.seating, self.rewards, histories, decks
        )
        self._replays: dict[int, tuple[int, Game]] = {}  # each with its episode's number

    @classmethod
    def of(cls, games: Sequence[Game]) -> Self:
        """A batch that goes on with the round of each game. It has no players yet."""
        rule_sets = list({id(game.rules): game.rules for game in check_games(games)}.values())
        batch = cls(rule_sets, len(games))
        batch.resume(games)
        return batch

    def choose_rules(self, choices: Array) -> None:
        """Give row `i` the rules `rule_sets[choices[i]]`, before its next episode."""
        rules = np.concatenate([new_games(rules, 1)["table"]["rules"] for rules in self.rule_sets])
        self._choices[:] = choices
        self.games["table"]["rules"] = rules[choices]

    def begin(self, rows: Array, seeds: Any = None, deals: Any = None) -> None:
        """Deal an episode in each of `rows`: from its seed, or else the one that comes next."""
        if deals is not None:
            decks = np.array(read_decks(self.rule_sets[0], deals, range(self._rounds)))
            self._decks()[rows, :, : decks.shape[1]] = decks
        if seeds is not None:
            self.episodes["next_seed"][rows] = seeds
        begin_episodes(self.arrays, rows, deals is not None)
        self.moves[rows] = NO_MOVE

    def resume(self, games: Sequence[Game]) -> None:
        """Begin each row's episode from a copy of its game, as it stands."""
        # As bytes, because NumPy joins and copies records field by field.
        states = b"".join([game._games.tobytes() for game in games])
        self.games.view(np.uint8)[:] = np.frombuffer(states, np.uint8)
        self.episodes["number"] += 1
        self.episodes["given"] = self.episodes["gone_out"] = 0
        self.rewards[:], self.moves[:] = 0, NO_MOVE
        for row, game in enumerate(games if self._keeps_rounds else ()):
            whole = self._episode == "match"
            twin = game.copy() if whole else game._until_round_ends()
            self._replays[row] = int(self.episodes["number"][row]), twin
            later = (game._given_decks or ())[len(game.histories) :] if whole else ()
            for round_index, deck in enumerate(later, game.round + 1):
                self._decks()[row, round_index, : len(deck)] = deck
                self.episodes["given"][row] = True

    def _decks(self) -> Array:
        if not self.arrays.decks.size:
            room = np.zeros((self.count, self._rounds, MAX_TILES), np.int16)
            self.arrays = self.arrays._replace(decks=room)
        return self.arrays.decks

    def play(self, rows: Array, stop: threading.Event | None = None) -> None:
        """Make `moves`, and let the players play until each row ends or awaits the caller."""
        rows, movers = rows.copy(), np.empty(len(rows), np.int64)
        while waiting := play_wave(self.arrays, rows, self.moves, movers):
            if stop and stop.is_set():
                raise CancelledError
            rows = rows[:waiting]
            for index, player in enumerate(self.players):
                own = rows if len(self.players) == 1 else rows[movers[:waiting] == index]
                if len(own):
                    player._choose(self.games, own, self.streams, self.moves)

    def waiting(self) -> tuple[Array, Array, Array]:
        """The rows that await the caller, the seat to move in each, and how many moves it has."""
        rows = np.flatnonzero(self.turns[:, COUNT])
        return rows, self.turns[rows, SEAT], self.turns[rows, COUNT].astype(np.int64)

    def choose(self, rows: Array, choices: Array) -> None:
        """Make the legal move of this index in each of `rows`, unchecked, and `play` on."""
        self.moves[rows] = self.turns[rows, CODES + choices]
        self.play(rows)

    def rounds_played(self) -> int:
        """How many rounds the rows' episodes have had, once all have ended."""
        return int(self.games["table"]["round"].sum()) * (self._episode == "match") + self.count

    def game(self, row: int) -> Game:
        """The row's episode so far, replayed from its history. It catches up on each call."""
        state, number = self.games[row], int(self.episodes["number"][row])
        replayed, game = self._replays.get(row, (None, None))
        if game is None or replayed != number:
            rules, deals = self.rule_sets[self._choices[row]], None
            if self.episodes["given"][row]:
                deals = [write_deal(rules, deck) for deck in self.arrays.decks[row].tolist()]
            game = new_game(rules, self._episode, int(state["seed"]), deals)
            self._replays[row] = number, game
        while game.round < state["table"]["round"]:
            _catch_up(game, self.arrays.histories[row, game.round])
        if not game.over:
            _catch_up(game, state["history"])
        return game


def _catch_up(game: Game, history: Record) -> None:
    indices, _, codes = unpack_entry(history["entries"][: history["count"]])
    listed = dict(zip(indices.tolist(), codes.tolist(), strict=True))
    for index in range(len(game._history), history["moves"]):
        game.play(move_from_code(listed.get(index, PASS)))


def new_game(rules: Rules, episode: str, seed: int, deals: Any) -> Game:
    """The episode that `seed` or `deals` gives, exactly as a row of a batch would play it."""
    if episode == "match":
        return Game(rules, seed, deals=deals)
    if deals is not None:
        return Game(rules, seed, deals=deals, only_round=0)
    round_index, starter = random_opening(_blank_game(rules), np.uint64(seed))
    return Game(rules, seed, only_round=round_index, starter=starter)


@functools.lru_cache(maxsize=64)
def _blank_game(rules: Rules) -> Record:
    return new_games(rules, 1)[0]


def fresh_seeds(count: int, seed: int | None = None) -> Array:
    """Unrelated seeds, from `seed` or else from the operating system."""
    return np.random.SeedSequence(seed).generate_state(count, np.uint64)


def new_turns(count: int, most_moves: int) -> Array:
    return np.zeros((count, CODES + most_moves + _SPARE_MOVES), np.int16)


def check_games(games: Any) -> Sequence[Game]:
    if not (isinstance(games, Sequence) and games and all(isinstance(g, Game) for g in games)):
        raise InputError(f"games must be a list of one Game or more, not {quote(games)}")
    return games
