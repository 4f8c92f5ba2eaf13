"""What `judge` finds."""

import dataclasses
from typing import Any, NamedTuple

from mexitrain_env import Game, Move, Rules, View

from ...formats.records import MatchRecord, record_line
from ..runner import versions
from ..statistics import for_json


class Loss(NamedTuple):
    """What some `decisions` lose beside the champion's, in pips a round. A gain is negative."""

    pips: float
    pips_ci: float
    decisions: int


@dataclasses.dataclass(frozen=True)
class Mistake:
    """In `view` the bot chose `played`, which loses `pips` beside the champion's move, `better`."""

    view: View
    played: Move
    better: Move
    pips: float
    pips_ci: float
    game: Game = dataclasses.field(compare=False, repr=False)
    """The match as it stood, with every hand."""

    def to_dict(self) -> dict[str, Any]:
        view, moves = self.view, {"played": str(self.played), "better": str(self.better)}
        place = {"round": view.round, "move": len(view.history) + 1, "seat": view.seat}
        return place | moves | {"pips": self.pips, "pips_ci": self.pips_ci}


@dataclasses.dataclass(frozen=True)
class Judgement:
    """A bot's margin, and where it loses pips. Each `_ci` is the half-width of a 95% interval.

    `margin` is what `evaluate` measures, in pips a round. It is `champion_margin` less `loss`.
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
    """By kind of choice. They add up to `loss`."""
    losses_by_stage: dict[str, Loss]
    """By stage of the round. These too add up to `loss`."""
    mistakes: tuple[Mistake, ...]
    """The costliest decisions that fresh samples confirmed, the worst first."""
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
