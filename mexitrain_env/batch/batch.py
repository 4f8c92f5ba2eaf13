"""A batch of games, and the one loop that plays them."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..compiler.records import Array
from ..engine.options import MAX_SEATS, Rules, most_moves
from ..engine.rewards import REWARDS
from ..engine.state import HISTORY, MAX_TILES, NO_MOVE, new_games
from ..game.deals import read_decks, write_deal
from ..game.game import Game
from ..inputs.errors import InputError, quote
from ..inputs.values import check_int
from .loop import CALLER, CODES, COUNT, EPISODE, SEAT, Rows, begin_episodes, play_wave
from .players import Player, SlowPlayer
from .replays import catch_up, new_game

MAX_ROWS = 2**22
# A game from a position may exceed `most_moves`: its Mexican train may start from a number that no
# laid tile bears, and a seat that is said to be building may pass.
_SPARE_MOVES = 2

FaultHandler: TypeAlias = Callable[[Array, Array, BaseException], None]  # rows, seats, error


class _Replay(NamedTuple):
    episode: int  # its number in the row
    game: Game
    is_ours: bool  # or else the caller's, to be copied before it is moved


class Batch:
    """`count` episodes. `seating[row, seat]` is CALLER, or the index of one of `players`.

    Every row has the first of `rule_sets` until `choose_rules` says otherwise. In a match, `game`
    needs `keep_rounds` or a slow player. A player is never asked for a forced move, unless it is a
    user's bot with `act` and `bots_see_forced` is set.
    """

    on_fault: FaultHandler | None = None
    """If set, it gets a bot's error in place of the caller, and those rows are given up."""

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
        bots_see_forced: bool = False,
    ) -> None:
        self.count = count = check_int("num_envs", count, 1, MAX_ROWS)
        self.rule_sets = rule_sets
        self._bots_see_forced = bots_see_forced
        self.rows = np.arange(count, dtype=np.int64)
        self.games = new_games(rule_sets[0], count)
        self.episodes = np.zeros(count, EPISODE)
        self.episodes["next_seed"] = fresh_seeds(count)
        self.episodes["whole_match"] = episode == "match"
        self.episodes["reward"] = REWARDS[reward]
        self.episodes["skip_forced"] = skip_forced
        seats = max(rules.num_players for rules in rule_sets)
        self.turns = new_turns(count, max(map(most_moves, rule_sets)))
        self.seating = np.full((count, seats), CALLER, np.int32)
        self.rewards = np.zeros((count, seats))
        self.streams = np.zeros((count, MAX_SEATS), np.uint64)  # see `Player`
        self.moves = np.empty(count, np.int64)  # the next in each row
        self.given_up = np.zeros(count, np.bool_)

        self._episode = episode
        self._rule_choices = np.zeros(count, np.int64)
        self._rounds = max(rules.rounds for rules in rule_sets) if episode == "match" else 1
        self._replays: dict[int, _Replay] = {}
        histories = np.zeros((count, 0), HISTORY)
        decks = np.zeros((count, 0, MAX_TILES), np.int16)
        self.arrays = Rows(
            self.games, self.episodes, self.turns, self.seating, self.rewards, histories, decks
        )
        self.players = players
        if keep_rounds:
            self._keep_rounds()

    @classmethod
    def of(cls, games: Sequence[Game]) -> Self:
        """A batch that goes on with the round of each game. It has no players yet."""
        rule_sets = list({id(game.rules): game.rules for game in games}.values())
        batch = cls(rule_sets, len(games), bots_see_forced=True)
        batch.resume(games)
        return batch

    @property
    def players(self) -> Sequence[Player]:
        return self._players

    @players.setter
    def players(self, players: Sequence[Player]) -> None:
        self._players = tuple(players)
        self.slow_players = {
            index: player for index, player in enumerate(players) if isinstance(player, SlowPlayer)
        }
        self._is_quick = np.ones(len(players), np.bool_)
        self._is_quick[list(self.slow_players)] = False
        if self.slow_players:
            self._keep_rounds()

    def _keep_rounds(self) -> None:
        if not self.arrays.histories.size:
            room = np.zeros((self.count, self._rounds - 1), HISTORY)
            self.arrays = self.arrays._replace(histories=room)

    def choose_rules(self, choices: Array) -> None:
        """Give row `i` the rules `rule_sets[choices[i]]`, before its next episode."""
        rules = np.concatenate([new_games(rules, 1)["table"]["rules"] for rules in self.rule_sets])
        self._rule_choices[:] = choices
        self.games["table"]["rules"] = rules[choices]

    def begin(
        self,
        rows: Array,
        seeds: ArrayLike | None = None,
        deals: object = None,
    ) -> None:
        """Deal an episode in each of `rows`: from its seed, or else the one that comes next."""
        if deals is not None:
            decks = np.array(read_decks(self.rule_sets[0], deals, range(self._rounds)))
            self._decks()[rows, :, : decks.shape[1]] = decks
        if seeds is not None:
            self.episodes["next_seed"][rows] = seeds
        begin_episodes(self.arrays, rows, deals is not None)
        self.moves[rows] = NO_MOVE

    def resume(self, games: Sequence[Game]) -> None:
        """Begin each row's episode from its game, which is only read and must not move on."""
        # As bytes, because NumPy joins and copies records field by field.
        states = b"".join([game._games.tobytes() for game in games])
        self.games.view(np.uint8)[:] = np.frombuffer(states, np.uint8)
        self.episodes["number"] += 1
        self.episodes["given"] = self.episodes["gone_out"] = 0
        self.rewards[:] = 0
        self.moves[:] = NO_MOVE
        numbers = self.episodes["number"].tolist()
        self._replays = {row: _Replay(numbers[row], game, False) for row, game in enumerate(games)}
        for row, game in enumerate(games if self._episode == "match" else ()):
            later = (game._given_decks or ())[len(game.histories) :]
            for round_index, deck in enumerate(later, game.round + 1):
                self._decks()[row, round_index, : len(deck)] = deck
                self.episodes["given"][row] = True

    def _decks(self) -> Array:
        if not self.arrays.decks.size:
            room = np.zeros((self.count, self._rounds, MAX_TILES), np.int16)
            self.arrays = self.arrays._replace(decks=room)
        return self.arrays.decks

    def ask_for_forced_moves(self, rows: Array, seats: Array) -> None:
        """Bots with `act` have taken these seats for the episode."""
        if self._bots_see_forced:
            self.episodes["always_asked"][rows] |= 1 << seats

    def play(self, rows: Array, stop: threading.Event | None = None) -> None:
        """Make `moves`, and let the players play until each row ends or awaits the caller."""
        if not self.slow_players:
            return self._play_quickly(rows, stop)
        for index, player in self.slow_players.items():
            player.take_seats(index)
        while len(rows := rows[~self.given_up[rows]]):
            self._play_quickly(rows, stop)
            movers = self.seating[rows, self.games["table"]["seat"][rows]]
            waits = (self.turns[rows, COUNT] > 0) & (movers != CALLER)
            rows = rows[waits]
            self._ask(rows, movers[waits], stop)

    def _play_quickly(self, rows: Array, stop: threading.Event | None) -> None:
        """Play until each row ends, or awaits the caller or a slow player."""
        rows = rows.copy()
        movers = np.empty(len(rows), np.int64)
        while waiting := play_wave(self.arrays, rows, self.moves, self._is_quick, movers):
            rows = rows[:waiting]
            self._ask(rows, movers[:waiting], stop)

    def _ask(self, rows: Array, movers: Array, stop: threading.Event | None) -> None:
        """Have each player write its `moves`, for all its rows at once."""
        if stop and stop.is_set():
            raise CancelledError
        for index, player in enumerate(self._players):
            own = rows if len(self._players) == 1 else rows[movers == index]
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
        later_rounds = int(self.games["table"]["round"].sum()) if self._episode == "match" else 0
        return self.count + later_rounds

    def game(self, row: int) -> Game:
        """The row's episode so far, replayed from its history. It catches up on each call."""
        number = int(self.episodes["number"][row])
        replay = self._replays.get(row)
        if replay is None or replay.episode != number:
            replay = self._replays[row] = _Replay(number, self._opening(row), True)
        elif not replay.is_ours:
            whole = self._episode == "match"
            twin = replay.game.copy() if whole else replay.game._until_round_ends()
            replay = self._replays[row] = _Replay(number, twin, True)
        catch_up(replay.game, self.games, self.arrays.histories, row)
        return replay.game

    def _opening(self, row: int) -> Game:
        rules = self.rule_sets[self._rule_choices[row]]
        deals = None
        if self.episodes["given"][row]:
            deals = [write_deal(rules, deck) for deck in self.arrays.decks[row].tolist()]
        return new_game(rules, self._episode, int(self.games["seed"][row]), deals)

    def close(self) -> None:
        """End the agents and processes that the players made."""
        for player in self.slow_players.values():
            player.close()


def fresh_seeds(count: int, seed: int | None = None) -> Array:
    """Unrelated seeds, from `seed` or else from the operating system."""
    return np.random.SeedSequence(seed).generate_state(count, np.uint64)


def new_turns(count: int, most_moves: int) -> Array:
    return np.zeros((count, CODES + most_moves + _SPARE_MOVES), np.int16)


def check_games(games: object) -> Sequence[Game]:
    if not (isinstance(games, Sequence) and games and all(isinstance(g, Game) for g in games)):
        raise InputError(f"games must be a list of one Game or more, not {quote(games)}")
    return games
