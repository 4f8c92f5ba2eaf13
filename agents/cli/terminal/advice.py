"""A hint on one position, and a review of a seat's whole match. `master` prices the moves."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from mexitrain_env import Move, View

from ...formats.progress import progress_bar
from ...players.search.search import MASTER_BUDGET, Cost, Master, master
from ...players.shipped import champion
from .board import laid_tile, move_label
from .screen import flow
from .timeline import Timeline

REVIEW_LENGTH = 10
_GLANCE = MASTER_BUDGET // 20  # the budget for a first look at each choice
_SUSPECTS = 2 * REVIEW_LENGTH  # the choices that then get the full budget


class Choice(NamedTuple):
    view: View
    played: Move


class Mistake(NamedTuple):
    view: View
    played: Move
    better: Move
    cost: Cost


def hint_lines(view: View, width: int) -> list[Text]:
    def item(move: Move, verdict: str) -> Text:
        number = view.legal_moves.index(move) + 1
        return Text.assemble(f"{number}) ", move_label(move, view.seat), (f" {verdict}", "bold"))

    ranking = [item(move, f"{odds:.0%}") for move, odds in champion().rank(view)]
    costs = [item(move, str(cost)) for move, cost in master().costs(view).items()]
    train = [laid_tile(move) for move in view.best_train()]
    return [
        *flow(ranking, width, "Champion:   ", gap="   "),
        *flow(costs, width, "Pips lost:  ", gap="   "),
        *flow(train or [Text("no tile fits your train")], width, "Best train: ", gap=""),
    ]


def choices_of(timeline: Timeline, seat: int) -> Iterator[Choice]:
    for positions in timeline.rounds.values():
        for made, (mover, move) in enumerate(positions[-1].histories[-1]):
            view = positions[made].view(mover)
            if mover == seat and move.kind != "penalty" and len(view.legal_moves) > 1:
                yield Choice(view, move)


def find_mistakes(choices: list[Choice]) -> list[Mistake]:
    """The costliest choices first, without those whose interval includes 0."""
    total = len(choices) * _GLANCE + min(len(choices), _SUSPECTS) * MASTER_BUDGET
    spent = 0

    def price(choices: list[Choice], budget: int, seed: int) -> list[Mistake]:
        nonlocal spent
        search = Master(budget, seed)
        priced = []
        for view, played in choices:
            costs = search.costs(view)
            priced.append(Mistake(view, played, better=next(iter(costs)), cost=costs[played]))
            spent += budget
            show(spent / total, "playing the choices out")
        return sorted(priced, key=lambda mistake: mistake.cost, reverse=True)

    with progress_bar(brief=True) as show:
        worst = price(choices, _GLANCE, seed=1)[:_SUSPECTS]
        suspects = [Choice(each.view, each.played) for each in worst if each.cost.pips]
        # The second look has its own seed, so that the luck that made a suspect does not count.
        found = price(suspects, MASTER_BUDGET, seed=2)
    return [mistake for mistake in found if mistake.cost.pips > mistake.cost.pips_ci]


def review_lines(timeline: Timeline, seat: int, who: str) -> list[Text]:
    choices = list(choices_of(timeline, seat))
    agreed = sum(champion().act(view) == played for view, played in choices)
    lines = [Text(f"The champion agrees with {agreed} of {len(choices)} choices by {who}.")]
    if not (mistakes := find_mistakes(choices)[:REVIEW_LENGTH]):
        return [*lines, Text("No choice was found to lose pips, beyond the noise of play-outs.")]
    lines += [Text(), Text(f"round  move  {'played':18}{'better':18}pips lost", "dim")]
    for view, played, better, cost in mistakes:
        labels = [move_label(move, seat) for move in (played, better)]
        for label in labels:
            label.truncate(18, pad=True)
        place = f"{view.round:5}{len(view.history) + 1:6}  "
        lines.append(Text.assemble(place, *labels, (str(cost), "bold")))
    where = f"--round {mistakes[0].view.round} --move {len(mistakes[0].view.history) + 1}"
    return [
        *lines,
        Text(),
        Text("Pips lost are averages over likely hidden hands, with 95% intervals.", "dim"),
        Text(f"To see the first of these, replace --review with {where}.", "dim"),
    ]
