"""The champion's opinions: a hint on one position, and a review of a seat's whole match."""

import functools
from typing import NamedTuple

from rich.text import Text

from mexitrain_env import Move, View

from .._loading import shipped_policies
from .._players.policy import Policy
from .board import laid_tile, move_label
from .screen import flow
from .timeline import Timeline

REVIEW_LENGTH = 10


class Disagreement(NamedTuple):
    round: int
    move_number: int
    played: tuple[Move, float]
    preferred: tuple[Move, float]


@functools.cache
def _champion() -> Policy:
    return Policy(shipped_policies()["champion"])


def hint_lines(view: View, width: int) -> list[Text]:
    ranking = [
        Text.assemble(f"{view.legal_moves.index(move) + 1}) ", _weighed(move, odds, view.seat))
        for move, odds in _champion().rank(view)
    ]
    train = [laid_tile(move) for move in view.best_train()]
    return [
        *flow(ranking, width, "Champion:   ", gap="   "),
        *flow(train or [Text("no tile fits your train")], width, "Best train: ", gap=""),
    ]


def disagreements(timeline: Timeline, seat: int) -> tuple[list[Disagreement], int]:
    """Where the champion would have moved otherwise, surest first; and the count of choices."""
    found, choices = [], 0
    for round_index, positions in timeline.rounds.items():
        for made, (mover, move) in enumerate(positions[-1].histories[-1]):
            view = positions[made].view(mover)
            if mover == seat and move.kind != "penalty" and len(view.legal_moves) > 1:
                choices += 1
                ranking = _champion().rank(view)
                if ranking[0][0] != move:
                    played = move, dict(ranking)[move]
                    found.append(Disagreement(round_index, made + 1, played, ranking[0]))
    return sorted(found, key=lambda each: each.played[1] - each.preferred[1]), choices


def review_lines(timeline: Timeline, seat: int, who: str) -> list[Text]:
    found, choices = disagreements(timeline, seat)
    lines = [
        Text(f"The champion agrees with {choices - len(found)} of {choices} choices by {who}.")
    ]
    if not found:
        return lines
    lines += [Text(), Text(f"round  move  {'played':24}champion's choice", "dim")]
    for each in found[:REVIEW_LENGTH]:
        played = _weighed(*each.played, seat)
        played.truncate(24, pad=True)
        place = f"{each.round:5}{each.move_number:6}  "
        lines.append(Text.assemble(place, played, _weighed(*each.preferred, seat)))
    where = f"--round {found[0].round} --move {found[0].move_number}"
    return [
        *lines,
        Text(),
        Text("A percentage is the champion's preference for a move, not a chance to win.", "dim"),
        Text(f"To see the first of these, replace --review with {where}.", "dim"),
    ]


def _weighed(move: Move, odds: float, seat: int) -> Text:
    return Text.assemble(move_label(move, seat), (f" {odds:.0%}", "bold"))
