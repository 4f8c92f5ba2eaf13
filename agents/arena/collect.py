"""Turns any agent's play into arrays, for imitation and offline learning."""

import contextlib
import math
import mmap
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mexitrain_env import InputError, Rules
from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.loop import CODES, COUNT, SEAT
from mexitrain_env.batch.players import Player, SlowPlayer
from mexitrain_env.batch.threads import in_shares
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array
from mexitrain_env.engine.options import MAX_SEATS
from mexitrain_env.engine.rewards import REWARDS
from mexitrain_env.features.registry import DEFAULT_FEATURES
from mexitrain_env.inputs.files import PathLike
from mexitrain_env.inputs.values import check_bool, check_choice, check_int, check_seed
from mexitrain_env.observations.actions import flat_action
from mexitrain_env.observations.observer import Observer
from mexitrain_env.seating.interfaces import AgentLike
from mexitrain_env.seating.seat import player_for, prepare

from ..formats.progress import progress_bar
from ..players.loading import command_of
from ..players.outside.client import Program
from ..system.cores import usable_cores

MAX_DECISIONS = 10**9

_BLOCK_ROUNDS = 512  # played at once; as many as stay in a core's cache
_FIRST_ROUNDS = 8  # from which to learn how many decisions an episode has
_AGENT, _OPPONENT = range(2)


def collect(
    agent: AgentLike,
    decisions: int = 100_000,
    against: AgentLike | None = None,
    observation: str | Sequence[str] = "tiles",
    rules: Rules | PathLike | None = None,
    seed: int | None = 0,
    *,
    features: str = DEFAULT_FEATURES,
    episode: str = "round",
    reward: str = "margin",
    trim: bool = False,
) -> dict[str, Array]:
    """Let an agent play, and return arrays with a row for each of its decisions.

    A forced move is no decision. The rows are in the order of play, one episode after another.

    Args:
        agent: Whatever `load_agent` takes.
        decisions: The number of rows. The last episode is played out, but its rows may be cut off.
        against: The agent in the other seats, while `agent` takes each seat in turn. With None,
            `agent` plays every seat, and every seat's decisions are kept.
        observation: What to keep of each decision: "flat", or any of "moves", "tiles" and
            "history". It need not be what the agent reads.
        rules: A `Rules`, a preset's name or a rule file.
        seed: Fixes the deals and the agents' random choices.
        features: The version of the features in "moves".
        episode: "round" or "match", as in the environments.
        reward: As in the environments; by default the margin over 30.
        trim: Whether to cut the arrays that have a row for each move to the widest decision.

    Returns:
        The observation's arrays with "action_mask" and "seat", as `BatchEnv` gives them; "action";
        "return", the sum of the mover's own rewards from there on; and "episode", from 0.
    """
    decisions = check_int("decisions", decisions, 1, MAX_DECISIONS)
    rules = Rules.load(rules)
    check_choice("episode", episode, ("round", "match"))
    check_choice("reward", reward, REWARDS)
    rng = np.random.default_rng(check_seed(seed))
    observer = Observer(rules, observation, features)
    data = _Dataset(observer, decisions, check_bool("trim", trim))

    sources = [agent] if against is None else [agent, against]
    agents = [prepare(each) for each in sources]
    rounds = rules.rounds if episode == "match" else 1
    # A program needs a process for each seat of each game that is under way.
    has_program = any(isinstance(each, Program) or command_of(each) for each in sources)
    at_once = 1 if has_program else _BLOCK_ROUNDS // rounds
    batch = Batch([rules], at_once, episode=episode, reward=reward)
    with progress_bar(brief=True) as show, contextlib.closing(batch):

        def report(in_block: int) -> None:
            done = min(decisions, data.count + in_block)
            show(done / decisions, f"{done:,} of {decisions:,} decisions")

        player, *opponents = (player_for(each, batch) for each in agents)
        recorder = _Recorder(player, batch, observer, report)
        batch.players = [recorder, *opponents]
        episodes = 0
        wanted = math.ceil(_FIRST_ROUNDS / rounds)
        while data.count < decisions:
            rows = batch.rows[:wanted]
            _deal(batch, rows, episodes, rng)
            batch.play(rows)
            data.add(recorder.take(), batch.rewards, episodes)
            episodes += len(rows)
            wanted = math.ceil((decisions - data.count) * episodes / max(1, data.count))
    return data.finish()


def _deal(batch: Batch, rows: Array, first_episode: int, rng: np.random.Generator) -> None:
    seeds = rng.integers(2**63, size=(len(rows), 1 + MAX_SEATS), dtype=np.uint64)
    batch.begin(rows, seeds[:, 0])
    batch.streams[rows] = seeds[:, 1:]
    batch.seating[rows] = _OPPONENT if len(batch.players) > 1 else _AGENT
    batch.seating[rows, (first_episode + rows) % batch.seating.shape[1]] = _AGENT


class _Decisions(NamedTuple):
    """Some decisions, with the rows for their moves packed end to end."""

    rows: Array  # of the batch
    seats: Array
    counts: Array  # of legal moves
    actions: Array
    earned: Array  # by the mover, earlier in the episode
    seen: dict[str, Array]


class _Recorder(SlowPlayer):
    """Plays as `player` does, and notes what the mover saw and chose."""

    def __init__(
        self, player: Player, batch: Batch, observer: Observer, report: Callable[[int], None]
    ) -> None:
        self._player = player
        self._batch = batch
        self._observer = observer
        self._report = report
        self._threads = 1 if isinstance(player, SlowPlayer) else usable_cores()
        self._noted: list[_Decisions] = []
        self._count = 0

    def take_seats(self, index: int) -> None:
        if isinstance(self._player, SlowPlayer):
            self._player.take_seats(index)

    def close(self) -> None:
        if isinstance(self._player, SlowPlayer):
            self._player.close()

    def take(self) -> list[_Decisions]:
        """All that it has noted since the last call, in the order of play."""
        noted, self._noted = self._noted, []
        self._count = 0
        return noted

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        def choose(share: slice) -> None:
            self._player._choose(games, rows[share], streams, moves)  # noqa: SLF001

        in_shares(choose, len(rows), self._threads)

        observer = self._observer
        turns = self._batch.turns
        seats = turns[rows, SEAT] = games["table"]["seat"][rows]
        counts = turns[rows, COUNT].astype(np.int64)
        seen = {
            name: np.zeros((counts.sum() if part.per_move else len(rows), *part.shape), part.dtype)
            for name, part in observer.parts.items()
        }
        observer.fill(games, turns, rows, counts.cumsum() - counts, seen)
        actions = np.empty(len(rows), np.int64)
        _find_actions(games, turns, rows, moves, observer.indexed, actions)
        earned = self._batch.rewards[rows, seats]
        self._noted.append(_Decisions(rows.copy(), seats, counts, actions, earned, seen))
        self._count += len(rows)
        self._report(self._count)


@jit
def _find_actions(
    games: Array, turns: Array, rows: Array, moves: Array, indexed: bool, actions: Array
) -> None:
    for index, row in enumerate(rows):
        if indexed:
            place = 0
            while place + 1 < turns[row, COUNT] and turns[row, CODES + place] != moves[row]:
                place += 1
            actions[index] = place
        else:
            actions[index] = flat_action(games[row].table.rules, int(turns[row, SEAT]), moves[row])


class _MoveRows(NamedTuple):
    """Packed rows for moves, and their places in the padded arrays."""

    decisions: Array
    columns: Array
    arrays: dict[str, Array]


class _Dataset:
    """The arrays that `collect` returns. Each is made once, at its full size."""

    def __init__(self, observer: Observer, size: int, trim: bool) -> None:
        self.count = 0
        self._size = size
        self._observer = observer
        self._move_parts = {name: part for name, part in observer.parts.items() if part.per_move}
        self._arrays = {
            name: _zeros((size, *part.shape), part.dtype)
            for name, part in observer.parts.items()
            if not part.per_move
        }
        for name in ("seat", "action", "episode"):
            self._arrays[name] = _zeros((size,), np.int64)
        self._arrays["return"] = _zeros((size,), np.float32)
        self._counts = _zeros((size,), np.int16)
        # With `trim`, the moves stay packed until the widest decision is known.
        self._trim = trim
        self._packed: list[_MoveRows] = []
        if not trim:
            self._make_room_for_moves(observer.actions)

    def add(self, noted: list[_Decisions], rewards: Array, first_episode: int) -> None:
        """Add a block of finished episodes, as far as there is room."""
        if not noted:
            return
        block = _joined(noted)
        order = np.argsort(block.rows, kind="stable")[: self._size - self.count]
        places = slice(self.count, self.count + len(order))
        self.count += len(order)
        rows = block.rows[order]
        seats = block.seats[order]
        counts = block.counts[order]
        self._counts[places] = counts
        self._arrays["seat"][places] = seats
        self._arrays["action"][places] = block.actions[order]
        self._arrays["episode"][places] = first_episode + rows
        self._arrays["return"][places] = rewards[rows, seats] - block.earned[order]
        for name in block.seen.keys() - self._move_parts.keys():
            self._arrays[name][places] = block.seen[name][order]

        owners = np.repeat(np.arange(len(order)), counts)
        columns = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        sources = (block.counts.cumsum() - block.counts)[order][owners] + columns
        moves = {name: block.seen[name][sources] for name in self._move_parts}
        self._packed.append(_MoveRows(places.start + owners, columns, moves))
        if not self._trim:
            self._unpack_moves()

    def finish(self) -> dict[str, Array]:
        width = int(self._counts.max()) if self._trim else self._observer.actions
        if self._trim:
            self._make_room_for_moves(width)
            self._unpack_moves()
        if self._observer.indexed:
            self._arrays["action_mask"] = (np.arange(width) < self._counts[:, None]).view(np.int8)
        return self._arrays

    def _make_room_for_moves(self, width: int) -> None:
        for name, part in self._move_parts.items():
            self._arrays[name] = _zeros((self._size, width, *part.shape), part.dtype)

    def _unpack_moves(self) -> None:
        while self._packed:
            packed = self._packed.pop()
            for name, rows in packed.arrays.items():
                self._arrays[name][packed.decisions, packed.columns] = rows


def _joined(noted: list[_Decisions]) -> _Decisions:
    return _Decisions(
        rows=np.concatenate([each.rows for each in noted]),
        seats=np.concatenate([each.seats for each in noted]),
        counts=np.concatenate([each.counts for each in noted]),
        actions=np.concatenate([each.actions for each in noted]),
        earned=np.concatenate([each.earned for each in noted]),
        seen={name: np.concatenate([each.seen[name] for each in noted]) for name in noted[0].seen},
    )


def _zeros(shape: tuple[int, ...], dtype: type[np.generic]) -> Array:
    """Zeros that take no memory until they are written, as padding never is.

    `np.zeros` asks for pages so large that every one would be written.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    try:
        memory = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    except OSError:
        raise InputError(
            f"an array of shape {[*shape]} needs {size / 2**30:,.1f} GiB, which this machine "
            "lacks; ask for fewer decisions, or for trim=True"
        ) from None
    return np.frombuffer(memory, dtype).reshape(shape)
