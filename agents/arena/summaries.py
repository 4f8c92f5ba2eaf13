"""Results as rows of text, for the terminal and the HTML report."""

import math

from mexitrain_env import Rules

from ..formats.text import printable
from .evaluation import Evaluation
from .standings import Standing, Tournament
from .statistics import interval_name, with_interval

Cells = list[list[str]]  # the first is the heading

ROOM_FOR_INTERVALS = 8  # the most entrants whose margins fit across a page with their intervals


def describe_run(result: Evaluation | Tournament) -> str:
    deals = f"{result.matches:,} deal{'s' * (result.matches != 1)} played from every seat"
    return f"{deals}, {describe_play(result.rounds, result.rules, result.seed)}"


def describe_play(rounds: int, rules: Rules, seed: int) -> str:
    usual = Rules().to_dict() | {"rounds": rules.highest_double + 1}
    options = [
        f"{name} {str(value).lower()}"
        for name, value in rules.to_dict().items()
        if value != usual[name] and name != "num_players"
    ]
    return (
        f"{rounds:,} rounds, {rules.num_players} players, "
        f"{', '.join(options) or 'standard rules'}, seed {seed}"
    )


def _figures(result: Evaluation | Standing, style: str, *names: str) -> list[str]:
    pairs = ((getattr(result, name), getattr(result, interval_name(name))) for name in names)
    return [with_interval(*pair, style) for pair in pairs]


def evaluation_rows(result: Evaluation) -> Cells:
    others = result.rules.num_players - 1
    their_wins = (1 - result.match_win_rate) / others, result.match_win_ci / others
    even_out = (result.gone_out_rate + others * result.opponent_gone_out_rate) / (others + 1)
    gone_out = _figures(result, ".1%", "gone_out_rate", "opponent_gone_out_rate")
    wins = [*_figures(result, ".1%", "match_win_rate"), with_interval(*their_wins, ".1%")]
    rows = [
        ["", printable(result.agent), f"each {printable(result.against)}", "even"],
        ["Margin, pips a round", *_figures(result, "+.2f", "margin"), "", "0"],
        ["Score a round", *_figures(result, ".2f", "mean_score", "opponent_mean_score"), ""],
        ["Rounds gone out", *gone_out, f"{even_out:.1%}"],
        ["Matches won", *wins, f"{result.even_share:.1%}"],
        ["Forfeits", f"{result.forfeits:,}", f"{result.opponent_forfeits:,} in all", ""],
    ]
    return rows if result.faults else rows[:-1]


def standings_rows(result: Tournament) -> Cells:
    rows = [
        ["Agent", "Rating", "Score a round", "Gone out", "Matches won", "Time a move", "Forfeits"]
    ]
    for label, standing in zip(ranked_names(result), result.standings, strict=True):
        pips = _figures(standing, "+.2f", "rating") + _figures(standing, ".2f", "mean_score")
        rates = _figures(standing, ".1%", "gone_out_rate", "match_win_rate")
        seconds = result.seconds_a_move.get(standing.name, math.nan)
        rows.append([label, *pips, *rates, _duration(seconds), f"{standing.forfeits:,}"])
    return rows if result.faults else [row[:-1] for row in rows]


def _duration(seconds: float) -> str:
    if math.isnan(seconds):
        return ""
    rounded = float(f"{seconds:.2g}")
    for unit, size in ("s", 1), ("ms", 1e-3):
        if rounded >= size:
            return f"{rounded / size:g} {unit}"
    return f"{rounded * 1e6:g} µs"


def head_to_head_rows(result: Tournament) -> Cells:
    labels = ranked_names(result)
    rows = [["Margin of row over column", *(f"{rank + 1}." for rank in range(len(labels)))]]
    for label, leads, widths in zip(
        labels, result.head_to_head, result.head_to_head_ci, strict=True
    ):
        cells = (with_interval(*cell, "+.1f") for cell in zip(leads, widths, strict=True))
        rows.append([label, *cells])
    return rows


def ranked_names(result: Tournament) -> list[str]:
    return [f"{rank}. {printable(s.name)}" for rank, s in enumerate(result.standings, 1)]
