"""Computes features "v1" from the public table and one hand; `layout` names them.

Saved policies depend on these exact values: never edit, add a v2.
"""

from ...compiler.intrinsics import add_scaled, clear, count_bits, lowest_bit, overwrite, scratch
from ...compiler.jit import jit
from ...compiler.records import Array, Record, record
from ...engine.round_rules import (
    advance,
    ends_of,
    on_first_turn,
    playable_trains,
    public_trains,
    seat_after,
)
from ...engine.state import (
    DRAW,
    MEXICAN,
    PASS,
    TABLE,
    Doubles,
    FirstTurn,
    MexicanTrain,
    Phase,
    unpack_play,
)
from ...engine.train_search import (
    RACK,
    TILE_WORTH,
    TRAIN,
    best_train,
    fill_rack,
    highest_score,
    replan,
    tile_bit,
    tiles_fitting,
    total_score,
)
from .counting import COUNTS, chance_to_lack, count_unseen
from .layout import PER_PIP, PER_TILE

_EARLY_TURNS = 3

# A move, and the table, the seat's tiles and their best train after it.
OUTCOME = record(
    ("code", "i8"), ("in_train", "i8"), ("table", TABLE), ("tiles", "i8"), ("train", TRAIN)
)


@jit
def describe(game: Record, seat: int, codes: Array, position: Record, moves: Array) -> None:
    """Describe the position to `seat`, and each of its legal moves `codes` in a row of `moves`."""
    table, hand = game.table, game.hands[seat]
    rack, train, counts = scratch(RACK), scratch(TRAIN), scratch(COUNTS)
    fill_rack(table, hand, rack)
    best_train(rack, rack.tiles, table.ends[seat], train)
    count_unseen(table, seat, hand, counts)
    describe_position(game, seat, rack, train, counts, position)
    outcome, best_worth = scratch(OUTCOME), 0.0
    for index in range(len(codes)):
        foresee(table, seat, rack, train, int(codes[index]), outcome)
        describe_move(table, seat, rack, counts, position, outcome, moves[index])
        best_worth = max(best_worth, -moves[index].regret)
    for index in range(len(codes)):
        moves[index].regret += best_worth


@jit
def describe_position(
    game: Record, seat: int, rack: Record, train: Record, counts: Record, position: Record
) -> None:
    table = game.table
    describe_plan(table, seat, rack, rack.tiles, train, position.plan)
    _describe_prospects(table, seat, rack, rack.tiles, train, counts, position.prospects)
    _describe_table(table, seat, counts, position)
    _describe_rules(table.rules, position.rules)
    _describe_match(game, seat, counts.rival, position.match)


@jit
def foresee(table: Record, seat: int, rack: Record, train: Record, code: int, out: Record) -> None:
    overwrite(out.table, table)
    advance(out.table, code)
    _, inner, outer = unpack_play(code)
    tile = tile_bit(rack, inner, outer) if code < DRAW else 0
    out.code, out.tiles, out.in_train = code, rack.tiles & ~tile, tile & train.tiles != 0
    replan(rack, tile, table.ends[seat], out.table.ends[seat], train, out.train)


@jit
def describe_move(
    table: Record,
    seat: int,
    rack: Record,
    counts: Record,
    position: Record,
    outcome: Record,
    move: Record,
) -> None:
    """Its `regret` still lacks the best move's worth."""
    code, after, left, train = outcome.code, outcome.table, outcome.tiles, outcome.train
    clear(move)
    describe_plan(after, seat, rack, left, train, move.plan)
    add_scaled(move.plan, position.plan, -1.0)
    _describe_prospects(after, seat, rack, left, train, counts, move.prospects)
    add_scaled(move.prospects, position.prospects, -1.0)
    _describe_sequel(after, seat, rack, left, train, counts, move)
    move.draw, move.stop = code == DRAW, code == PASS
    if code < DRAW:
        train_index, inner, outer = unpack_play(code)
        _describe_place(table, seat, train_index, outer, counts, move)
        _describe_number(after, rack, left, train, counts, seat, inner, move.inner)
        _describe_number(after, rack, left, train, counts, seat, outer, move.outer)
        move.double, move.in_train = inner == outer, outcome.in_train
    tile = rack.tiles & ~left
    worth = train.worth + (TILE_WORTH + total_score(rack, tile) if tile else 0)
    move.regret = -worth * PER_PIP / 2


@jit
def public_ends_for(table: Record, seat: int) -> int:
    return ends_of(table, public_trains(table) & ~(1 << seat))


@jit
def oldest_double(table: Record) -> int:
    return table.open_double[table.open_trains[0]] if table.open_count else 0


@jit
def early_pips(rack: Record, train: Record, turns: int) -> int:
    """What the train sheds in its first `turns` turns."""
    laid, number = 0, train.start
    for step in range(min(turns, train.steps)):
        slot = train.path[step]
        laid |= 1 << slot | rack.with_number[number] & rack.doubles & train.tiles
        number = rack.high[slot] + rack.low[slot] - number
    return total_score(rack, train.tiles if turns > train.steps else laid)


@jit
def numbers_on(rack: Record, tiles: int) -> int:
    numbers = 0
    while tiles:
        slot = lowest_bit(tiles)
        numbers |= 1 << rack.high[slot] | 1 << rack.low[slot]
        tiles &= tiles - 1
    return numbers


@jit
def describe_plan(
    table: Record, seat: int, rack: Record, tiles: int, train: Record, plan: Record
) -> None:
    spares = tiles & ~train.tiles
    train_pips = train.worth - TILE_WORTH * count_bits(train.tiles)
    spare_pips = total_score(rack, spares)
    plan.pips = (train_pips + spare_pips) * PER_PIP
    plan.turns = count_bits(tiles & ~rack.doubles) * PER_TILE
    plan.train_tiles = count_bits(train.tiles) * PER_TILE
    plan.train_pips = train_pips * PER_PIP
    plan.train_doubles = count_bits(train.tiles & rack.doubles) / 2
    last_double = rack.with_number[train.end] & rack.doubles & train.tiles
    passes_through = count_bits(rack.with_number[train.end] & train.tiles) > 2
    plan.train_ends_on_double = last_double != 0 and not passes_through
    plan.train_first_pips = early_pips(rack, train, 1) * PER_PIP
    plan.train_early_pips = early_pips(rack, train, _EARLY_TURNS) * PER_PIP
    plan.no_train = train.tiles == 0
    plan.spare_tiles = count_bits(spares) * PER_TILE
    plan.spare_pips = spare_pips * PER_PIP
    plan.spare_doubles = count_bits(spares & rack.doubles) / 2
    plan.no_spares = spares == 0
    plan.heaviest_spare = highest_score(rack, spares) * PER_PIP
    plan.spare_numbers = count_bits(numbers_on(rack, spares)) * PER_TILE

    public_ends = public_ends_for(table, seat)
    fit_own = tiles & tiles_fitting(rack, table.ends[seat])
    fit_public = tiles & tiles_fitting(rack, public_ends)
    plan.fit_own = count_bits(fit_own) * PER_TILE
    plan.fit_public = count_bits(fit_public) * PER_TILE
    plan.stuck = fit_own | fit_public == 0
    plan.spares_fit_public = count_bits(spares & fit_public) * PER_TILE
    plan.heaviest_spare_fit = highest_score(rack, spares & fit_public) * PER_PIP
    run = scratch(TRAIN)
    best_train(rack, spares, public_ends, run)
    plan.spare_run_tiles = count_bits(run.tiles) * PER_TILE
    plan.spare_run_pips = (run.worth - TILE_WORTH * count_bits(run.tiles)) * PER_PIP
    plan.marker = table.markers >> seat & 1
    plan.can_cover = tiles & tiles_fitting(rack, oldest_double(table)) != 0


@jit
def _describe_prospects(
    table: Record, seat: int, rack: Record, tiles: int, train: Record, counts: Record, out: Record
) -> None:
    spares = tiles & ~train.tiles
    out.own_end_unseen = counts.unseen[train.start] * PER_TILE
    out.train_end_unseen = counts.unseen[train.end] * PER_TILE
    late = total_score(rack, tiles) - early_pips(rack, train, table.hand_sizes[counts.rival])
    out.late_pips = late * PER_PIP

    public_ends = public_ends_for(table, seat)
    numbers, outlets, no_chance = numbers_on(rack, spares), 0.0, 1.0
    while numbers:
        number = lowest_bit(numbers)
        numbers &= numbers - 1
        outlets += counts.unseen[number]
        if public_ends >> number & 1:
            no_chance *= 1 - counts.all_lack[number]
    out.spare_outlets = outlets / counts.tiles
    out.spare_chance = 1 - no_chance

    stranded_tiles = stranded_pips = 0.0
    while spares:
        slot = lowest_bit(spares)
        spares &= spares - 1
        high, low = rack.high[slot], rack.low[slot]
        weight = 2 / (2 + counts.unseen[high] + (counts.unseen[low] if low != high else 0))
        stranded_tiles += weight
        stranded_pips += weight * rack.score[slot]
    out.stranded_tiles = stranded_tiles / 2
    out.stranded_pips = stranded_pips * PER_PIP
    out.public_trains = count_bits(public_trains(table) & ~(1 << seat)) / 2
    out.public_numbers = count_bits(public_ends) / 2
    _describe_threats(table, seat, counts, out)


@jit
def _describe_threats(table: Record, seat: int, counts: Record, out: Record) -> None:
    opponents = table.rules.num_players - 1
    open_to_all = ends_of(table, public_trains(table))
    double = oldest_double(table)
    misses_draw = 1.0
    if double and table.boneyard_size:
        misses_draw -= counts.unseen[lowest_bit(double)] / counts.tiles
    stuck_total, no_last_tile, failures, uncovered = 0.0, 1.0, 0.0, 1.0 if double else 0.0
    no_spare_total = 0.0
    for step in range(1, opponents + 1):
        other = seat_after(table, seat, step)
        no_spare = chance_to_lack(counts, other, open_to_all & ~table.passed_over[other])
        no_spare_total += no_spare
        stuck = chance_to_lack(counts, other, open_to_all | table.ends[other])
        stuck_total += stuck
        if table.hand_sizes[other] == 1:
            no_last_tile *= stuck
        uncovered *= chance_to_lack(counts, other, double) * misses_draw
        failures += uncovered
        if step == 1:
            out.next_stuck, out.next_no_spare, out.next_fails_cover = stuck, no_spare, uncovered
        if other == counts.rival:
            out.rival_stuck, out.rival_no_spare, out.rival_fails_cover = stuck, no_spare, uncovered
    out.mean_stuck = stuck_total / opponents
    out.mean_no_spare = no_spare_total / opponents
    out.last_tile_fits = 1 - no_last_tile
    out.open_doubles = table.open_count
    out.cover_failures = failures / opponents
    out.nobody_covers = uncovered


@jit
def _describe_place(
    table: Record, seat: int, train: int, outer: int, counts: Record, move: Record
) -> None:
    move.on_own, move.on_mexican = train == seat, train == MEXICAN
    move.on_next, move.on_rival = train == seat_after(table, seat, 1), train == counts.rival
    move.covers = table.open_double[train] != 0
    if train != seat and train != MEXICAN:
        move.owner_urgency = 1 / max(table.hand_sizes[train], 1)
        move.owner_lacks_outer = counts.lacks[outer, train]


@jit
def _describe_number(
    table: Record,
    rack: Record,
    tiles: int,
    train: Record,
    counts: Record,
    seat: int,
    number: int,
    out: Record,
) -> None:
    held = tiles & rack.with_number[number]
    out.value = number * PER_PIP * 4
    out.held = count_bits(held) / 2
    out.spares = count_bits(held & ~train.tiles) / 2
    out.double_held = held & rack.doubles != 0
    out.double_unseen = counts.doubles >> number & 1
    out.unseen = counts.unseen[number] * PER_TILE
    out.none_unseen = counts.unseen[number] == 0
    out.next_lacks = counts.lacks[number, seat_after(table, seat, 1)]
    out.rival_lacks = counts.lacks[number, counts.rival]
    out.all_lack = counts.all_lack[number]
    ends = table.ends[MEXICAN] >> number & 1
    passed_over = 0
    for other in range(table.rules.num_players):
        ends += table.ends[other] >> number & 1
        passed_over += other != seat and table.passed_over[other] >> number & 1
    out.next_passed_over = table.passed_over[seat_after(table, seat, 1)] >> number & 1
    out.rival_passed_over = table.passed_over[counts.rival] >> number & 1
    out.passed_over = passed_over / (table.rules.num_players - 1)
    out.other_ends = (ends - (table.ends[table.last_train] >> number & 1)) / 2
    out.rival_end = table.ends[counts.rival] >> number & 1


@jit
def _describe_sequel(
    after: Record, seat: int, rack: Record, tiles: int, train: Record, counts: Record, move: Record
) -> None:
    """What the move leads to at once: the end of the round, or another move by the same seat."""
    if after.phase == Phase.ROUND_OVER:
        move.goes_out = after.hand_sizes[seat] == 0
        move.blocks = after.hand_sizes[seat] > 0
        theirs = counts.pips / (after.rules.num_players - 1)
        move.blocked_margin = move.blocks * (theirs - total_score(rack, tiles)) * PER_PIP
    elif after.seat == seat:
        trains = playable_trains(after)
        follow_ups = tiles & tiles_fitting(rack, ends_of(after, trains))
        spares = tiles & ~train.tiles
        elsewhere = ends_of(after, trains & ~(1 << after.last_train | 1 << seat))
        move.moves_again = 1
        move.follow_ups = min(count_bits(follow_ups), 2) / 2
        move.spare_follow_ups = min(count_bits(follow_ups & spares), 2) / 2
        move.heaviest_follow_up = highest_score(rack, follow_ups) * PER_PIP
        move.spare_leaves_double = spares & tiles_fitting(rack, elsewhere) != 0


@jit
def _describe_opponent(table: Record, seat: int, counts: Record, out: Record) -> None:
    out.tiles = table.hand_sizes[seat] * PER_TILE
    out.urgency = 1 / max(table.hand_sizes[seat], 1)
    out.marker = table.markers >> seat & 1
    out.turns_since_draw = min(table.turns_since_draw[seat], 10) * PER_TILE
    out.plays_since_home = min(table.plays_since_home[seat], 10) * PER_TILE
    out.train_length = table.lengths[seat] * PER_TILE
    out.plays_away = table.plays_away[seat] * PER_TILE
    out.passed_over = count_bits(table.passed_over[seat]) * PER_TILE
    out.lacks_own_end = chance_to_lack(counts, seat, table.ends[seat])


@jit
def _describe_table(table: Record, seat: int, counts: Record, out: Record) -> None:
    opponents = table.rules.num_players - 1
    _describe_opponent(table, seat_after(table, seat, 1), counts, out.next)
    _describe_opponent(table, seat_after(table, seat, opponents), counts, out.previous)
    _describe_opponent(table, counts.rival, counts, out.rival)
    near_out = 0
    for step in range(1, opponents + 1):
        other = seat_after(table, seat, step)
        near_out += table.hand_sizes[other] <= 2
        if other == counts.rival:
            out.rival_distance = (step - 1) / opponents
    out.opponents = (opponents - 3) / 4
    out.one_over_opponents = 1 / opponents
    out.opponent_tiles = (counts.tiles - table.boneyard_size) / opponents * PER_TILE
    out.opponents_near_out = near_out / 2
    out.opponent_markers = count_bits(table.markers & ~(1 << seat)) / opponents
    out.tiles = table.hand_sizes[seat] * PER_TILE
    out.urgency = 1 / max(table.hand_sizes[seat], 1)
    out.boneyard = table.boneyard_size / 30
    out.boneyard_nearly_empty = 1 / (1 + table.boneyard_size)
    out.unseen_tiles = counts.tiles / 50
    out.unseen_pips = counts.pips / counts.tiles / 12
    out.unseen_doubles = count_bits(counts.doubles) * PER_TILE
    out.blank_unseen = (counts.doubles & 1) * table.rules.double_blank * PER_PIP
    out.first_turn = on_first_turn(table, seat)
    out.bound = table.phase == Phase.BOUND
    out.extra = table.phase == Phase.EXTRA
    out.building = table.phase == Phase.BUILDING
    out.has_drawn = table.has_drawn


@jit
def _describe_rules(rules: Record, out: Record) -> None:
    out.set_size = (rules.highest_double - 12) / 6
    out.own_train_first = rules.first_turn == FirstTurn.OWN_TRAIN
    out.whole_train_first = rules.first_turn == FirstTurn.WHOLE_TRAIN
    out.cover = rules.doubles == Doubles.COVER
    out.chickenfoot = rules.doubles == Doubles.CHICKENFOOT
    out.no_cover = rules.doubles == Doubles.NO_COVER
    out.no_going_out_on_double = not rules.go_out_on_double
    out.no_mark_on_failed_cover = not rules.mark_on_failed_cover
    out.optional_mexican = rules.mexican_train == MexicanTrain.OPTIONAL
    out.no_mexican = rules.mexican_train == MexicanTrain.NONE
    out.double_blank = rules.double_blank * PER_PIP


@jit
def _describe_match(game: Record, seat: int, rival: int, out: Record) -> None:
    table, totals = game.table, game.sheet.totals
    opponents = table.rules.num_players - 1
    lowest, others = totals[rival], 0
    for step in range(1, opponents + 1):
        total = totals[seat_after(table, seat, step)]
        lowest = min(lowest, total)
        others += total
    # A lead means more as the rounds left to lose it in run out.
    spread = 30 * (table.rounds_left + 1) ** 0.5
    out.rounds_left = table.rounds_left / 12
    out.in_match = table.rounds_left > 0 or others + totals[seat] > 0
    out.lead = _squash((lowest - totals[seat]) / spread)
    out.lead_over_mean = _squash((others / opponents - totals[seat]) / spread)
    out.lead_over_rival = _squash((totals[rival] - totals[seat]) / spread)


@jit
def _squash(value: float) -> float:
    return 2 * value / (2 + abs(value))
