"""The rows of a batch as Python sees them: seeds, deals, threads, and each row as a `Game`."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from .._deals import read_decks, write_deal
from .._engine.match import random_opening
from .._engine.state import MAX_TILES, PASS, Array, Record, new_games
from .._errors import IllegalMoveError, quote
from .._game import Game
from .._moves import move_from_code
from .._reading import check_int
from .._rules import Rules
from .actions import NO_MOVE, flat_action, most_moves, read_actions
from .episodes import EPISODE, Batch, find_moves
from .observer import CODES, COUNT, SEAT, Observation, Observer, new_offers
from .rewards import REWARDS
from .settings import Settings

MAX_ENVS = 2**22
MAX_THREADS = 1024


def new_game(settings: Settings, seed: int, deals: Any) -> Game:
    """The episode that `seed` or `deals` gives, exactly as a row of a batch would play it."""
    rules = settings.rules
    if settings.episode == "match":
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


class Tables:
    """Many games under one set of settings. With `keep_log`, any row can be had as a `Game`."""

    def __init__(self, settings: Settings, count: int, threads: int, keep_log: bool) -> None:
        self.count = check_int("num_envs", count, 1, MAX_ENVS)
        self._threads = check_int("num_threads", threads, 1, MAX_THREADS)
        self._settings = settings
        self._observer = Observer(settings.rules, settings.indexed)
        rules = settings.rules
        episodes = np.zeros(self.count, EPISODE)
        episodes["next_seed"] = fresh_seeds(self.count)
        episodes["whole_match"] = settings.episode == "match"
        episodes["reward"] = REWARDS.index(settings.reward)
        episodes["skip_forced"] = settings.skip_forced
        # A tile is drawn at most once and played at most once.
        log_size = 2 * rules.num_tiles * settings.rounds if keep_log else 0
        self.batch = Batch(
            games=new_games(rules, self.count),
            episodes=episodes,
            offers=new_offers(self.count, most_moves(rules)),
            rewards=np.zeros((self.count, rules.num_players)),
            log=np.zeros((self.count, log_size, 2), np.int32),
            decks=np.zeros((self.count, 0, MAX_TILES), np.int16),
        )
        self.rows = np.arange(self.count, dtype=np.int64)
        self._replays: dict[int, tuple[int, int, Game]] = {}  # episode number, moves made, game

    def give_deals(self, rows: Array, deals: Any) -> bool:
        """Check and keep `deals` for the episodes that `rows` begin next. False if it is None."""
        if deals is None:
            return False
        rounds = self._settings.rounds
        decks = np.array(read_decks(self._settings.rules, deals, range(rounds)))
        if not self.batch.decks.size:
            room = np.zeros((self.count, rounds, MAX_TILES), np.int16)
            self.batch = self.batch._replace(decks=room)
        self.batch.decks[rows, :, : decks.shape[1]] = decks
        return True

    def find_moves(self, actions: Any, must_be_legal: Array | bool) -> Array:
        """Each row's move, or NO_MOVE. It is an error where that `must_be_legal`."""
        moves = np.empty(self.count, np.int64)
        if find_moves(self.batch, read_actions(actions, self.count), self._settings.indexed, moves):
            for row in np.flatnonzero((moves == NO_MOVE) & must_be_legal):
                raise self._refusal(int(row), int(np.asarray(actions)[row]))
        return moves

    def _refusal(self, row: int, action: int) -> IllegalMoveError:
        offer, rules = self.batch.offers[row].tolist(), self.batch.games[row]["table"]["rules"]
        seat, codes = offer[SEAT], offer[CODES : CODES + offer[COUNT]]
        legal = {
            index if self._settings.indexed else flat_action(rules, seat, code): code
            for index, code in enumerate(codes)
        }
        allowed = ", ".join(f"{key} ({move_from_code(legal[key])})" for key in sorted(legal))
        return IllegalMoveError(
            f"row {row}: action {quote(action)} is not legal for seat {seat}; allowed: {allowed}"
        )

    def observe(self, rows: Array) -> Observation:
        out, batch = self._observer.allocate(len(rows)), self.batch

        def observe_share(share: slice) -> None:
            self._observer.fill(batch.games, batch.offers, rows[share], out, share.start)

        self.share(observe_share, len(rows))
        return out

    def share(self, work: Callable[[slice], None], count: int) -> None:
        """Call `work` on slices that cover `range(count)`, one in each thread."""
        shares = max(min(self._threads, count), 1)
        if shares == 1:
            return work(slice(0, count))
        edges = [count * share // shares for share in range(shares + 1)]
        pool = _pool(self._threads - 1, os.getpid())
        first, *rest = map(slice, edges, edges[1:])
        others = [pool.submit(work, share) for share in rest]
        try:
            work(first)
        finally:
            wait(others)
        for other in others:
            other.result()

    def game(self, row: int) -> Game:
        """The row's episode so far, replayed from its log. It catches up on each call."""
        episode = self.batch.episodes[row]
        number, made = int(episode["number"]), int(episode["moves"])
        known_number, replayed, game = self._replays.get(row, (None, 0, None))
        if game is None or known_number != number:
            rules, deals = self._settings.rules, None
            if episode["given"]:
                deals = [write_deal(rules, deck) for deck in self.batch.decks[row].tolist()]
            seed = int(self.batch.games["seed"][row])
            replayed, game = 0, new_game(self._settings, seed, deals)
        log = self.batch.log[row, : episode["logged"]]
        codes = dict(log[np.searchsorted(log[:, 0], replayed) :].tolist())
        for index in range(replayed, made):
            game.play(move_from_code(codes.get(index, PASS)))
        self._replays[row] = number, made, game
        return game


@functools.cache
def _pool(workers: int, process: int) -> ThreadPoolExecutor:
    """Threads shared by all environments. A forked `process` inherits none, so it gets its own."""
    return ThreadPoolExecutor(workers, "mexitrain")
