"""Computes features "v2": those of "v1" with beliefs for counted chances, and the race.

Saved policies depend on these exact values: never edit, add a v3.
"""

from ...compiler.intrinsics import add_scaled, clear, copy_columns, lowest_bit, scratch
from ...compiler.jit import jit
from ...compiler.records import Array, Record, record
from ...engine.round_rules import seat_after
from ...engine.state import DRAW, MEXICAN, Draws, FirstTurn, MarkerOff, unpack_play
from ...engine.train_search import RACK, TRAIN, best_train, fill_rack
from ..v1 import describe as v1
from ..v1 import layout as v1_layout
from ..v1.counting import COUNTS, chance_for_all, chance_to_lack, count_unseen
from ..v1.layout import PER_PIP, PER_TILE
from .belief_network import BELIEFS, predict_hands
from .layout import RACE
from .race import ODDS, describe_race, find_odds

_OTHERS = record(("counts", COUNTS), ("beliefs", BELIEFS), ("odds", ODDS))
_V1 = record(("position", v1_layout.POSITION), ("move", v1_layout.MOVE))
_RACE_GAIN = 5.0  # moves differ by little, beside what a hand holds


@jit
def describe(game: Record, seat: int, codes: Array, position: Record, moves: Array) -> None:
    """Describe the position to `seat`, and each of its legal moves `codes` in a row of `moves`."""
    table, rack, train, old = game.table, scratch(RACK), scratch(TRAIN), scratch(_V1)
    others, outcome, race = scratch(_OTHERS), scratch(v1.OUTCOME), scratch(RACE)
    fill_rack(table, game.hands[seat], rack)
    best_train(rack, rack.tiles, table.ends[seat], train)
    _assess_others(game, seat, others)
    v1.describe_position(game, seat, rack, train, others.counts, old.position)
    clear(position)
    copy_columns(position, old.position)
    _describe_hands(game, seat, others, position)
    _describe_openings(table, seat, rack, rack.tiles & ~train.tiles, others, position.openings)

    best_worth = 0.0
    for index in range(len(codes)):
        move = moves[index]
        v1.foresee(table, seat, rack, train, int(codes[index]), outcome)
        v1.describe_move(table, seat, rack, others.counts, old.position, outcome, old.move)
        clear(move)
        copy_columns(move, old.move)
        best_worth = max(best_worth, -move.regret)
        clear(race)
        describe_race(seat, rack, outcome, others.odds, race)
        add_scaled(move.race, race, _RACE_GAIN)
        add_scaled(position.race, race, 1 / len(codes))
        spares = outcome.tiles & ~outcome.train.tiles
        _describe_openings(outcome.table, seat, rack, spares, others, move.openings)
        add_scaled(move.openings, position.openings, -1.0)
        if outcome.code < DRAW:
            _describe_play(table, seat, outcome.code, others, move)
    for index in range(len(codes)):
        moves[index].regret += best_worth
        add_scaled(moves[index].race, position.race, -_RACE_GAIN)


@jit
def _assess_others(game: Record, seat: int, others: Record) -> None:
    table, counts, odds = game.table, others.counts, others.odds
    count_unseen(table, seat, game.hands[seat], counts)
    predict_hands(game, seat, counts, others.beliefs)
    find_odds(table, seat, others.beliefs, odds)
    for step in range(1, table.rules.num_players):
        other = seat_after(table, seat, step)
        if odds.first_out[other] > odds.first_out[counts.rival]:
            counts.rival = other


@jit
def _describe_hands(game: Record, seat: int, others: Record, out: Record) -> None:
    table, rules, lasts = game.table, game.table.rules, others.odds.lasts
    opponents, fewest = rules.num_players - 1, table.hand_sizes[others.counts.rival]
    for step in range(1, opponents + 1):
        other = seat_after(table, seat, step)
        _describe_hand(table, other, others, out.previous_hand)
        out.opponent_pips += out.previous_hand.pips / opponents
        fewest = min(fewest, table.hand_sizes[other])
    _describe_hand(table, seat_after(table, seat, 1), others, out.next_hand)
    _describe_hand(table, others.counts.rival, others, out.rival_hand)
    out.lasts.one, out.lasts.two, out.lasts.three = lasts[1], lasts[2], lasts[3]
    out.lasts.five, out.lasts.eight = lasts[5], lasts[8]
    out.fewest_tiles, out.no_history = fewest * PER_TILE, game.history.partial
    out.rules_v2.each_turn = rules.draws == Draws.EACH_TURN
    out.rules_v2.any_play = rules.marker_off == MarkerOff.ANY_PLAY
    out.rules_v2.until_started = rules.first_turn == FirstTurn.UNTIL_STARTED
    out.rules_v2.finish_first_lap = rules.finish_first_lap


@jit
def _describe_hand(table: Record, seat: int, others: Record, out: Record) -> None:
    read, size = others.beliefs.seats[seat], table.hand_sizes[seat]
    out.out_next_turn, out.first_out = read.goes_out[0], others.odds.first_out[seat]
    out.no_spares, out.few_spares = read.hand.no_spares, read.hand.few_spares
    out.spares, out.has_double = read.hand.spare_share * size * PER_TILE, read.hand.has_double
    out.pips = read.hand.weight * size * 2 * table.rules.highest_double * PER_PIP


@jit
def _describe_openings(
    table: Record, seat: int, rack: Record, spares: int, others: Record, out: Record
) -> None:
    counts, beliefs, odds = others.counts, others.beliefs, others.odds
    opponents, double = table.rules.num_players - 1, v1.oldest_double(table)
    uncovered = 1.0 if double else 0.0  # the chance that the double is still open for each seat
    for step in range(1, opponents + 1):
        other = seat_after(table, seat, step)
        public, danger = v1.public_ends_for(table, other), odds.first_out[other]
        sheds = (1 - uncovered) * (1 - chance_for_all(beliefs.no_spare, other, public))
        stuck = (1 - uncovered) * chance_to_lack(counts, other, public | table.ends[other])
        lacks = chance_to_lack(counts, other, double)
        breaks = uncovered * (chance_for_all(beliefs.no_spare, other, double) - lacks)
        uncovered *= lacks
        out.mean_sheds += sheds / opponents
        out.mean_breaks += breaks / opponents
        out.danger_sheds += danger * sheds
        out.danger_stuck += danger * stuck
        out.danger_fails_cover += danger * uncovered
        out.danger_breaks += danger * breaks
        if step == 1:
            out.next_sheds, out.next_breaks = sheds, breaks
        if other == counts.rival:
            out.rival_sheds, out.rival_breaks = sheds, breaks

    numbers, all_taken = v1.numbers_on(rack, spares) & v1.public_ends_for(table, seat), 1.0
    while numbers:
        all_taken *= 1 - odds.survives[lowest_bit(numbers)]
        numbers &= numbers - 1
    out.spare_survives = 1 - all_taken
    is_public = table.markers >> seat & 1 or table.open_double[seat]
    out.home_survives = odds.survives[lowest_bit(table.ends[seat])] if is_public else 1


@jit
def _describe_play(table: Record, seat: int, code: int, others: Record, move: Record) -> None:
    train, inner, outer = unpack_play(code)
    _describe_number(table, seat, inner, others, move.inner_hands)
    _describe_number(table, seat, outer, others, move.outer_hands)
    if train != seat and train != MEXICAN:
        lacks, move.owner_danger = others.counts.lacks, others.odds.first_out[train]
        move.owner_hindered = move.owner_danger * (lacks[outer, train] - lacks[inner, train])


@jit
def _describe_number(table: Record, seat: int, number: int, others: Record, out: Record) -> None:
    out.next_no_spare = others.beliefs.no_spare[number, seat_after(table, seat, 1)]
    out.rival_no_spare = others.beliefs.no_spare[number, others.counts.rival]
    out.survives = others.odds.survives[number]
    for step in range(1, table.rules.num_players):
        other = seat_after(table, seat, step)
        out.danger_lacks += others.odds.first_out[other] * others.counts.lacks[number, other]
