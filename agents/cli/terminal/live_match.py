"""A person's match against agents: who sits where, and all that is needed to go on later."""

import contextlib
import dataclasses
import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from typing import Self

from mexitrain_env import Agent, Game, IllegalMoveError, InputError, Move, Rules
from mexitrain_env.game.game import setup_of, until_round_ends
from mexitrain_env.inputs.errors import blame, quote
from mexitrain_env.inputs.files import user_path
from mexitrain_env.inputs.values import check_bool, check_int, check_seed, tidy_fields

from ...formats.records import MatchRecord, repeat_move
from ...players.loading import is_code, load_agent
from ...players.network_agent import NetworkAgent
from ...players.outside.faults import BotError, describe_fault, legal_move

_MAX_AGENT_SEED = 2**31 - 1  # with a seat added, it still suits any random number generator


@dataclasses.dataclass(frozen=True)
class PlayNotes:
    """What a saved match holds beside the game, as `notes["play"]`."""

    seat: int
    announce: bool
    agent_seed: int


class LiveMatch:
    """`game` is replaced whole at each move, so Ctrl-C can never catch it half changed."""

    def __init__(self, record: MatchRecord, notes: PlayNotes, named: Collection[str]) -> None:
        """Only the players that the user has `named` may be code; the rest must be data."""
        self.game = record.game
        self.players = record.players
        self.notes = notes
        self._all_notes = record.notes | {"play": dataclasses.asdict(notes)}
        self._agents: dict[int, Agent] = {}
        for seat, name in enumerate(self.players):
            if seat != notes.seat:
                with self._blaming(seat):
                    self._agents[seat] = _load(
                        name, notes.agent_seed + seat, named, self.game.rules
                    )
        self._remind_agents()

    @classmethod
    def begin(
        cls,
        rules: Rules,
        against: Sequence[str],
        name: str,
        seat: int,
        announce: bool,
        seed: int | None,
    ) -> Self:
        """A new match. The agents of `against` fill the other seats clockwise, over and over."""
        seats = rules.num_players
        seed = check_seed(seed)
        players = [against[((other - seat) % seats - 1) % len(against)] for other in range(seats)]
        players[seat] = name
        # A hash, so that an agent's seed says nothing of the deals.
        digest = int.from_bytes(hashlib.sha256(f"agents {seed}".encode()).digest())
        record = MatchRecord(Game(rules, seed), tuple(players))
        return cls(record, PlayNotes(seat, announce, digest & _MAX_AGENT_SEED), against)

    @classmethod
    def resume(cls, record: MatchRecord, named: Sequence[str]) -> Self:
        notes = read_play_notes(record)
        if notes is None:
            raise InputError("this match was not saved by `mexitrain play`; see it with `replay`")
        if record.game.over:
            raise InputError("this match is over; see it with `mexitrain replay`")
        for name in named:
            if name not in record.players:
                raise InputError(f"{quote(name)} is not among its players, {quote(record.players)}")
        return cls(record, notes, named)

    @property
    def record(self) -> MatchRecord:
        return MatchRecord(self.game, self.players, self._all_notes)

    @property
    def programs(self) -> list[str]:
        """The opponents that must be named again to resume."""
        return sorted(filter(is_code, {self.players[seat] for seat in self._agents}))

    def play(self, move: Move, called: bool = True) -> Game:
        """Make a move. Return the position after it, which is `over` if the round has ended."""
        game = self.game.copy()
        this_round = until_round_ends(self.game)
        for each in (game, this_round):
            each.play(move)
            if self.notes.announce and not called:
                with contextlib.suppress(IllegalMoveError):  # the game knows when one is due
                    each.penalize()
        self.game = game
        return this_round

    def agent_move(self, game: Game) -> Move:
        """The choice of the agent whose turn it is."""
        view = game.view(game.seat)
        with self._blaming(game.seat):
            return legal_move(view, self._agents[game.seat].act(view))

    @contextlib.contextmanager
    def _blaming(self, seat: int) -> Iterator[None]:
        """Turn the fault of a user's bot into one line that names it."""
        try:
            yield
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            culprit = f"{quote(self.players[seat])} in seat {seat}"
            raise BotError(f"{culprit} {describe_fault(error)}") from None

    def _remind_agents(self) -> None:
        """Put their past turns to the agents again, to restore their random state and memory."""
        game = Game(self.game.rules, **setup_of(self.game))
        for history in self.game.histories:
            for seat, move in history:
                if seat in self._agents and move.kind != "penalty":
                    self.agent_move(game)
                repeat_move(game, move)


def read_play_notes(record: MatchRecord) -> PlayNotes | None:
    """The notes of a match saved by `play`; None for any other record."""
    if not isinstance(record.notes.get("play"), dict):
        return None
    with blame("notes.play"):
        given = tidy_fields(record.notes["play"], PlayNotes.__annotations__, "field")
        return PlayNotes(
            check_int("seat", given.get("seat"), 0, record.game.rules.num_players - 1),
            check_bool("announce", given.get("announce")),
            check_int("agent_seed", given.get("agent_seed"), 0, _MAX_AGENT_SEED),
        )


def _load(name: str, seed: int, named: Collection[str], rules: Rules) -> Agent:
    if is_code(name) and name not in named:
        raise InputError(
            f"the player {quote(name)} is a program, and a saved match starts no program by "
            "itself; if you trust it, name it again with --against"
        )
    path = user_path(name)
    if name not in named and os.path.exists(path) and not (path.is_file() or path.is_dir()):
        raise InputError(f"the player {quote(name)} is not a file, so reading it may never end")
    agent = load_agent(name, seed)
    if isinstance(agent, NetworkAgent):
        with blame(name):
            agent.check_table(rules)
    return agent
