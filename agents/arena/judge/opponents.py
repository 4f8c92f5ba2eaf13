"""The opponents as the judge needs them: able to say what they would play with other tiles."""

from typing import cast

from mexitrain_env import BatchAgent, InputError, Rules
from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.players import Player
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array
from mexitrain_env.compiler.rng import child_seed
from mexitrain_env.seating.by_observations import BatchPlayer
from mexitrain_env.seating.interfaces import reset
from mexitrain_env.seating.seat import UserAgent, player_for

from ...players.outside.faults import BotError, describe_fault
from ...players.search.search import Search
from ..entrants import Entrant


def refusal(opponent: str, reason: str) -> InputError:
    return InputError(
        f"judge asks the opponents what they would have played with other tiles, and cannot ask "
        f"{opponent}: {reason}. Use evaluate, or judge against a built-in bot or a policy"
    )


class Repeatable:
    """A player whose luck at each move comes from the game's seed, so it can be asked again."""

    def __init__(self, player: Player, name: str) -> None:
        self._player = player
        self.name = name

    def _as_player(self, batch: Batch) -> Player:
        return self

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        _set_streams(games, rows, streams)
        self._player._choose(games, rows, streams, moves)  # noqa: SLF001


class _Understudy(Repeatable):
    """A copy of a user's agent that plays no real match, so what it remembers cannot count."""

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        try:
            super()._choose(games, rows, streams, moves)
        except (Exception, SystemExit) as error:
            fault = describe_fault(error)
            raise BotError(f"{self.name} {fault} (while moves were priced)") from None


def repeatable(opponent: Entrant, rules: Rules) -> Repeatable:
    """The player to ask again. One of our own also takes the entrant's place in the matches."""
    if opponent.is_outside:
        raise refusal(opponent.name, "it may have a memory, or use luck")
    if isinstance(opponent.agent, Search):
        raise refusal(opponent.name, "it is too slow")
    if isinstance(opponent.agent, UserAgent):
        agent = cast(BatchAgent, opponent.agent.make())
        reset(agent, 0)
        return _Understudy(BatchPlayer(agent, [rules], opponent.agent.guard), opponent.name)
    opponent.agent = Repeatable(player_for(opponent.agent, Batch([rules], 1)), opponent.name)
    return opponent.agent


@jit
def _set_streams(games: Array, rows: Array, streams: Array) -> None:
    for row in rows:
        game = games[row]
        seed = child_seed(game.seed, game.table.round)
        streams[row, game.table.seat] = child_seed(seed, game.history.moves)
