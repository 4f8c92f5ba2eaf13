"""A tournament as a web page and as a spreadsheet, fit to be published."""

import base64
import dataclasses
import hashlib
import math
from collections.abc import Sequence
from pathlib import Path

from ..formats.spreadsheet import csv_bytes
from ..formats.text import LONGEST_MESSAGE, printable
from ..formats.writing import write_atomically
from .publishing import without_folders
from .report import AHEAD, BEHIND, INK, MUTED, escaped, marked_up_table, page
from .standings import Incident, Standing, Tournament
from .statistics import with_interval
from .summaries import ROOM_FOR_INTERVALS, describe_run, ranked_names, standings_rows

PAGE, SHEET = PUBLISHED = "leaderboard.html", "leaderboard.csv"
FAULTS = "faults"

_STYLE = """
body { max-width: 76rem } p { max-width: 56rem } h3 { margin: 1.25rem 0 0; font-size: 1rem }
.standings th, .standings td { padding: .25rem .6rem }
.standings td:nth-child(3) { width: 22%; min-width: 9rem } svg { display: block }
tbody tr:hover { background: #f5f7fa }
.margins td { padding: 0 } .margins span { display: block; padding: .4rem .7rem }
.crowded { font-size: 12px } .crowded th { padding: .15rem .1rem }
.crowded span { padding: .15rem .1rem; min-width: 1.6rem }
.crowded td, .crowded th + th { text-align: center }
.margins th:first-child { position: sticky; left: 0; background: #fff }
.clear { font-weight: 700 } li { margin-top: .3rem } code { color: #52606d }
"""


def publish(folder: Path, result: Tournament, is_whole: bool) -> None:
    for incidents in result.incidents.values():
        for record in (incident.record for incident in incidents if incident.record):
            if not (path := folder / FAULTS / _file_name(record)).exists():
                path.parent.mkdir(exist_ok=True)
                write_atomically(path, record.encode())
    write_atomically(folder / PAGE, tournament_html(result, interrupted=not is_whole))
    write_atomically(folder / SHEET, tournament_csv(result))


def tournament_csv(result: Tournament) -> bytes:
    """An entrant in each row: its standing, its margins, its time and its first fault."""
    names = [_public(standing.name) for standing in result.standings]
    heading = [field.name for field in dataclasses.fields(Standing)]
    heading += [f"over {name}" for name in names] + [f"ci over {name}" for name in names]
    heading += ["seconds_a_move", "fault", "fault_record"]
    rows: list[Sequence[object]] = [heading]
    for rank, standing in enumerate(result.standings):
        figures = [
            *dataclasses.astuple(standing)[1:],
            *result.head_to_head[rank],
            *result.head_to_head_ci[rank],
        ]
        seconds = result.seconds_a_move.get(standing.name, math.nan)
        fault, *_ = result.incidents.get(standing.name, [Incident("")])
        record = f"{FAULTS}/{_file_name(fault.record)}" if fault.record else ""
        rows.append([names[rank], *map(_cell, figures), _cell(seconds, 9), fault.message, record])
    for name, cause in result.not_loaded.items():
        rows.append([_public(name), *[""] * (len(heading) - 3), f"cannot be loaded: {cause}", ""])
    return csv_bytes(rows)


def _cell(value: object, digits: int = 6) -> object:
    if isinstance(value, float):
        return round(value, digits) if math.isfinite(value) else ""
    return value


def tournament_html(result: Tournament, interrupted: bool = False) -> bytes:
    body = f"""<p>{"Unfinished. So far, " * interrupted}{escaped(describe_run(result))}.</p>
<h2>Standings</h2>
<p>A rating is how many pips a round an entrant scores below the average one. Each ± is a 95%
interval, so two entrants whose intervals overlap may really be in either order. An even share of
the matches is {result.even_share:.1%}.</p>
{_standings(result)}
<h2>Head to head</h2>
<p>In pips a round, at the tables where both sat. A margin is bold if its interval excludes 0, and
blank if the two have not met. Point at one to see it in full.</p>
{_margins(result)}
{_faults(result)}"""
    hashes = {_public(standing.name): standing.sha256 for standing in result.standings}
    return page("Mexican Train tournament", body, result.rules, hashes, _STYLE)


def _standings(result: Tournament) -> str:
    rows = [[escaped(_public(cell)) for cell in row] for row in standings_rows(result)]
    reach = _reach(result)
    rows[0].insert(2, "")
    for row, standing in zip(rows[1:], result.standings, strict=True):
        row.insert(2, _bar(standing, reach))
    return marked_up_table(rows, "standings")


def _reach(result: Tournament) -> float:
    """The pips that the bars and the colours span. A forfeit costs too many to share the scale."""
    ends = [
        abs(standing.rating) + (standing.rating_ci if math.isfinite(standing.rating_ci) else 0)
        for standing in result.standings
        if not standing.forfeits and math.isfinite(standing.rating)
    ]
    return max([1.0, *ends])


def _bar(standing: Standing, reach: float) -> str:
    if math.isnan(standing.rating):
        return ""

    def line(start: float, end: float, colour: str, width: int) -> str:
        left, right = (50 + 50 * max(-1, min(1, pips / reach)) for pips in (start, end))
        place = f'x1="{left:.1f}%" x2="{right:.1f}%" y1="9" y2="9"'
        return f'<line {place} stroke="{colour}" stroke-width="{width}"/>'

    rating, half_width = standing.rating, standing.rating_ci
    return (
        '<svg width="100%" height="18" aria-hidden="true">'
        f"{line(0, rating, (AHEAD if rating > 0 else BEHIND) + '99', 12)}"
        f"{line(rating - half_width, rating + half_width, INK, 2)}"
        f'<line x1="50%" x2="50%" y2="18" stroke="{MUTED}"/></svg>'
    )


def _margins(result: Tournament) -> str:
    names = [escaped(_public(name)) for name in ranked_names(result)]
    is_crowded = len(names) > ROOM_FOR_INTERVALS
    reach = 2 * _reach(result)

    def cell(row: int, column: int) -> str:
        margin, half_width = result.head_to_head[row][column], result.head_to_head_ci[row][column]
        if math.isnan(margin):
            return ""
        in_full = with_interval(margin, half_width, "+.1f")
        in_brief = str(round(margin)) if abs(margin) < 100 else "≫" if margin > 0 else "≪"
        opacity = int(130 * math.sqrt(min(1, abs(margin) / reach)))
        return (
            f'<span class="{"clear" * (abs(margin) > half_width)}" '
            f'style="background: {AHEAD if margin > 0 else BEHIND}{opacity:02x}" '
            f'title="{names[row]} over {names[column]}: {in_full}">'
            f"{in_brief if is_crowded else in_full}</span>"
        )

    ranks = range(len(names))
    rows = [["Row over column", *(f"{rank + 1}." for rank in ranks)]]
    rows += [[names[row], *(cell(row, column) for column in ranks)] for row in ranks]
    return marked_up_table(rows, "margins" + " crowded" * is_crowded)


def _faults(result: Tournament) -> str:
    sections = [
        f"<h3>{escaped(_public(name))}</h3><ul><li>Cannot be loaded: {escaped(cause)}</li></ul>"
        for name, cause in result.not_loaded.items()
    ]
    for standing in result.standings:
        if incidents := result.incidents.get(standing.name):
            notices = [each for each in incidents[1:] if not each.record]
            first = "".join(map(_incident, [incidents[0], *notices]))
            others = [_incident(each) for each in incidents[1:] if each.record]
            forfeits = f"forfeited {standing.forfeits:,} of the matches that count"
            more = f"<details><summary>{len(others)} more</summary><ul>{''.join(others)}</ul>"
            sections.append(
                f"<h3>{escaped(_public(standing.name))}{f': {forfeits}' * bool(standing.forfeits)}"
                f"</h3><ul>{first}</ul>{f'{more}</details>' * bool(others)}"
            )
    if not sections:
        return ""
    return f"""<h2>Faults</h2>
<p>A forfeited match counts as every pip of the set in every round. The entrants that never
forfeited are rated by their games with each other alone. To see a fault again, download its record,
which ends just before the move, and run the command beside it.</p>
{"".join(sections)}"""


def _incident(incident: Incident) -> str:
    if not incident.record:
        return f"<li>{escaped(incident.message)}</li>"
    name = _file_name(incident.record)
    source = f"data:application/jsonl;base64,{base64.b64encode(incident.record.encode()).decode()}"
    return (
        f'<li>{escaped(incident.message)}<br><a download="{name}" href="{source}">Record</a> '
        f"<code>mexitrain replay {name}</code></li>\n"
    )


def _file_name(record: str) -> str:
    return f"fault-{hashlib.sha256(record.encode()).hexdigest()[:10]}.jsonl"


def _public(text: str) -> str:
    return without_folders(printable(text, LONGEST_MESSAGE))
