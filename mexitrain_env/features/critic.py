"""What the stock critic sees and no policy does: summaries of the opponents' real hands."""

import math

from ..compiler.intrinsics import add_scaled, clear, overwrite, scratch
from ..compiler.jit import jit
from ..compiler.records import Array, Record, floats
from ..engine.round_rules import seat_after
from ..engine.train_search import RACK, TRAIN, best_train, fill_rack
from .v1.describe import describe_plan
from .v1.layout import PER_TILE, PLAN

SECRETS = floats(
    ("next", PLAN),
    ("previous", PLAN),
    ("closest", PLAN),  # the opponent closest to going out
    ("mean", PLAN),
    "closest_distance",
    "closest_needs",
    "closest_urgency",
    "own_needs",
    "own_urgency",
    "race",
    "race_pips",
)
_TURNS_PER_SPARE = 1.5  # a rough price for waiting until a spare fits


@jit
def describe_secrets(games: Array, rows: Array, positions: Array, secrets: Array) -> None:
    """Write `secrets[i]` for the mover of `rows[i]`, whose position is `positions[i]`."""
    for index in range(len(rows)):
        game = games[rows[index]]
        _describe_secrets(game, int(game.table.seat), positions[index].plan, secrets[index])


@jit
def _turns_needed(plan: Record) -> float:
    waiting = plan.spare_tiles - plan.spare_run_tiles / 2
    return (plan.turns + _TURNS_PER_SPARE * waiting) / PER_TILE


@jit
def _describe_secrets(game: Record, seat: int, own: Record, out: Record) -> None:
    table = game.table
    opponents = table.rules.num_players - 1
    rack, train, plan = scratch(RACK), scratch(TRAIN), out.previous
    clear(out.mean)
    fewest = math.inf
    for step in range(1, opponents + 1):
        other = seat_after(table, seat, step)
        fill_rack(table, game.hands[other], rack)
        best_train(rack, rack.tiles, table.ends[other], train)
        describe_plan(table, other, rack, rack.tiles, train, plan)
        add_scaled(out.mean, plan, 1 / opponents)
        if step == 1:
            overwrite(out.next, plan)
        if _turns_needed(plan) < fewest:
            fewest = _turns_needed(plan)
            overwrite(out.closest, plan)
            out.closest_distance = (step - 1) / opponents
    own_needs = _turns_needed(own)
    out.closest_needs, out.closest_urgency = fewest / 10, 2 / (1 + fewest)
    out.own_needs, out.own_urgency = own_needs / 10, 2 / (1 + own_needs)
    out.race = (fewest - own_needs + 0.5) / (
        1 + min(fewest, own_needs) / 2 + abs(fewest - own_needs)
    )
    out.race_pips = out.mean.spare_pips - own.spare_pips
