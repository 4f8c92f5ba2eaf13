"""What `judge` finds."""

import dataclasses
from typing import Any, NamedTuple

from mexitrain_env import Game, Move, Rules, View

from ...formats.records import MatchRecord, record_line
from ..runner import versions
from ..statistics import for_json


class Loss(NamedTuple):
    """What some of a bot's decisions lose beside the champion's.

    Attributes:
        pips: The loss, in pips a round. A gain is negative.
        pips_ci: Half the width of its 95% interval.
        decisions: How many decisions it comes from.
    """

    pips: float
    pips_ci: float
    decisions: int


@dataclasses.dataclass(frozen=True)
class Mistake:
    """One costly decision of a bot.

    Attributes:
        view: What the bot saw.
        played: The move that it chose.
        better: The champion's move.
        pips: The margin that `played` loses beside `better`.
        pips_ci: Half the width of that figure's 95% interval.
        game: The match as it stood, with every hand.
    """

    view: View
    played: Move
    better: Move
    pips: float
    pips_ci: float
    game: Game = dataclasses.field(compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Its place, its moves and its cost, for JSON."""
        view, moves = self.view, {"played": str(self.played), "better": str(self.better)}
        place = {"round": view.round, "move": len(view.history) + 1, "seat": view.seat}
        return place | moves | {"pips": self.pips, "pips_ci": self.pips_ci}


@dataclasses.dataclass(frozen=True)
class Judgement:
    """A bot's margin, and where it loses pips. Each `_ci` is the half-width of a 95% interval.

    Attributes:
        agent: The bot's name.
        against: The opponent's name.
        margin: What `evaluate` measures, in pips a round. It is `champion_margin` less `loss`.
        margin_ci: Its interval.
        champion_margin: The champion's margin at the same table.
        champion_margin_ci: Its interval.
        loss: The pips a round that the bot's moves lose beside the champion's.
        loss_ci: Its interval.
        losses: That loss by kind of choice. They add up to `loss`.
        losses_by_stage: That loss by stage of the round. These too add up to `loss`.
        mistakes: The costliest decisions that fresh samples confirmed, the worst first.
        matches: The number of matches that the bot played.
        rounds: The number of rounds in those.
        seed: What fixed the deals and the bots' seeds.
        rules: The rules of every game.
        agent_sha256: The hash of the agent's file or weights, if it has any.
        against_sha256: Likewise the opponent's.
    """

    agent: str
    against: str
    margin: float
    margin_ci: float
    champion_margin: float
    champion_margin_ci: float
    loss: float
    loss_ci: float
    losses: dict[str, Loss]
    losses_by_stage: dict[str, Loss]
    mistakes: tuple[Mistake, ...]
    matches: int
    rounds: int
    seed: int
    rules: Rules
    agent_sha256: str | None
    against_sha256: str | None

    def to_dict(self) -> dict[str, Any]:
        """What `mexitrain judge --json` prints."""
        fields = {"format": "mexitrain-judgement", "version": 1} | vars(self)
        for name in ("losses", "losses_by_stage"):
            fields[name] = {part: loss._asdict() for part, loss in vars(self)[name].items()}
        fields["mistakes"] = [mistake.to_dict() for mistake in self.mistakes]
        return for_json(fields | {"rules": self.rules.to_dict(), "versions": versions()})


def mistake_records(result: Judgement) -> bytes:
    """A record of each mistake's match, which stops just before the move."""
    lines = []
    for mistake in result.mistakes:
        seats, ours = range(result.rules.num_players), mistake.view.seat
        players = tuple(result.agent if seat == ours else result.against for seat in seats)
        record = MatchRecord(mistake.game, players, {"mistake": mistake.to_dict()})
        lines.append(record_line(record))
    return "".join(lines).encode()
