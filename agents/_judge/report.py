"""A judgement as tables, and as one HTML page."""

import math
from typing import Any

from .._arena.statistics import with_interval
from .._arena.summaries import Cells, describe_play
from .._formats.text import printable
from .judgement import Judgement


def describe_run(result: Judgement) -> str:
    agents = f"{printable(result.agent)} against {printable(result.against)}"
    return f"{agents}, {describe_play(result.rounds, result.rules, result.seed)}"


def tables(result: Judgement) -> list[Cells]:
    """The margin, the losses by kind and by stage, and the mistakes; those that have a row."""
    champions = with_interval(result.champion_margin, result.champion_margin_ci, "+.2f")
    margin = [
        ["", "Pips a round"],
        ["The champion's margin", champions],
        ["Lost by other moves", with_interval(result.loss, result.loss_ci, ".2f")],
        ["This agent's margin", with_interval(result.margin, result.margin_ci, "+.2f")],
    ]
    kinds, stages = ([[by, "Pips lost a round", "Moves"]] for by in ("Kind of choice", "Stage"))
    for rows, losses in (kinds, result.losses), (stages, result.losses_by_stage):
        for name, (pips, pips_ci, decisions) in losses.items():
            if decisions:
                rows.append([name, with_interval(pips, pips_ci, ".2f"), f"{decisions:,}"])
    mistakes = [["Mistake", "Round", "Move", "Seat", "Played", "Better", "Pips lost"]]
    for number, mistake in enumerate(result.mistakes, 1):
        *cells, pips, pips_ci = mistake.to_dict().values()
        mistakes.append([*map(str, (number, *cells)), with_interval(pips, pips_ci, ".1f")])
    return [rows for rows in (margin, kinds, stages, mistakes) if rows[1:]]


def judgement_html(result: Judgement, interrupted: bool) -> bytes:
    from .._arena.report import bars, chart, escaped, page, table  # matplotlib is slow to import

    def plot(figure: Any) -> None:
        parts = {"By kind of choice": result.losses, "By stage": result.losses_by_stage}
        for axes, title in zip(figure.subplots(1, 2, sharex=True), parts, strict=True):
            gains = [(-loss.pips, loss.pips_ci) for loss in parts[title].values()]
            bars(axes, gains, 0, (-math.inf, math.inf))
            axes.set_title(title, loc="left", fontsize=11)
            axes.set_yticks(range(len(gains)), list(parts[title]))
            axes.set(xlabel="Pips a round, beside the champion", ylim=(len(gains) - 0.5, -0.5))

    body = f"""<p>{"Interrupted: " * interrupted}{escaped(describe_run(result))}.</p>
{chart("Pips gained and lost", len(result.losses), plot)}
<p>Each move unlike the champion's is played out beside it, on hidden tiles that fit the opponents'
real play. The kinds add up to the whole loss, and so do the stages. The middle begins when some
hand is down to two thirds of its size, and the ending at one third. Each ± is a 95% interval.</p>
{"<br>".join(map(table, tables(result)))}"""
    hashes = {result.agent: result.agent_sha256, result.against: result.against_sha256}
    return page("Where the pips go", body, result.rules, hashes)
