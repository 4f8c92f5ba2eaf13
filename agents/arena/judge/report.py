"""A judgement as tables, and as one HTML page."""

import math
from typing import Any

from ...formats.text import printable
from ..report import escaped, page, table
from ..statistics import with_interval
from ..summaries import Cells, describe_play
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
        ["Lost by differing from it", with_interval(result.loss, result.loss_ci, ".2f")],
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
    from ..charts import bars, chart  # matplotlib is slow to import

    def plot(figure: Any) -> None:
        parts = {"By kind of choice": result.losses, "By stage": result.losses_by_stage}
        plots = figure.subplots(2, sharex=True, height_ratios=[*map(len, parts.values())])
        for axes, (title, losses) in zip(plots, parts.items(), strict=True):
            estimates = [(loss.pips, loss.pips_ci) for loss in losses.values()]
            bars(axes, estimates, 0, (-math.inf, math.inf), better=-1)
            axes.set_title(title, loc="left", fontsize=11)
            axes.set_yticks(range(len(losses)), list(losses))
            axes.invert_yaxis()
        axes.set_xlabel("Pips lost a round, beside the champion")

    margin, *details = map(table, tables(result))
    body = f"""<p>{"Interrupted: " * interrupted}{escaped(describe_run(result))}.</p>
{margin}
{chart("Pips lost", len(result.losses) + len(result.losses_by_stage), plot)}
<p>Each move unlike the champion's is played out beside it, on hidden tiles that fit the opponents'
real play. The kinds add up to the whole loss, and so do the stages. The middle begins when some
hand is down to two thirds of its size, and the ending at one third. Each ± is a 95% interval.</p>
{"<br>".join(details)}"""
    hashes = {result.agent: result.agent_sha256, result.against: result.against_sha256}
    return page("Where the pips go", body, result.rules, hashes)
