"""Builds a table from a position, and finds any fault that real tiles could not give.

A reading that fits the stated rules always comes first, whichever way round tiles are written.
An app's own legal moves are kept in place of ours, if they differ: see `match.game_moves`.
"""

from typing import NamedTuple

from ..compiler.intrinsics import as_bool, as_int, clear, count_bits, lowest_bit, scratch
from ..compiler.jit import jit
from ..compiler.records import Array, Record, record
from ..engine import faults
from ..engine.faults import report
from ..engine.round_rules import is_dead, seat_after
from ..engine.state import (
    DRAW,
    MAX_GIVEN_MOVES,
    MAX_TILES,
    MEXICAN,
    NUMBERS,
    PASS,
    TRAINS,
    UNSTATED,
    Doubles,
    Engine,
    MexicanTrain,
    pack_play,
    unpack_play,
)
from .app_moves import put_needless_last
from .estimates import estimate_history, infer_turn
from .joining import JOINED, NO_NUMBER, begin_train, inner_number, join_tile, keep_only
from .tile_sets import TILE_SET, add_tile, has_tile

_PLAYS = record(("codes", "i2", MAX_TILES))


class _Stated(NamedTuple):
    """What a position says of its trains, beside what is in the table."""

    plays: Array
    mexican_start: int
    open_trains: Array
    moves: Array
    may_branch: bool  # an app that brings its own moves or ends may branch without saying so


@jit
def lay_out(
    games: Array,
    hand: Array,
    plays: Array,
    mexican_start: int,
    open_trains: Array,
    moves: Array,
    fault: Array,
) -> int:
    """Lay `plays` in a cleared game, and give `hand` to the seat to move.

    The game comes with its rules, engine, seat, markers, hand_sizes and totals; with its
    rounds_left, had_turn, phase and has_drawn or UNSTATED; and with each train's ends or 0.
    `open_trains` may be UNSTATED alone, and `moves` may be empty. Each play is turned as it lies.
    Returns the kind of fault.
    """
    game = games[0]
    table = game.table
    if _place_tiles(table, game.hands[table.seat], hand, plays, fault):
        return fault[0]
    may_branch = len(moves) > 0
    for ends in table.ends:
        may_branch |= ends != 0
    if table.ends[MEXICAN] and not table.lengths[MEXICAN]:  # several, if any tile may start it
        if not table.ends[MEXICAN] >> mexican_start & 1:
            mexican_start = lowest_bit(table.ends[MEXICAN])
        table.ends[MEXICAN] = 0
    if _read_trains(game, _Stated(plays, mexican_start, open_trains, moves, may_branch), fault):
        return fault[0]
    _order_open_doubles(table, open_trains)
    if _has_a_branch(table):
        table.rules.doubles = Doubles.CHICKENFOOT.value
    _place_in_match(game)
    game.history.partial = True
    infer_turn(game, UNSTATED in open_trains)
    put_needless_last(game)
    estimate_history(table, game.hands[table.seat])
    return faults.NONE


@jit
def _place_in_match(game: Record) -> None:
    """Settle the round and the rounds left. The engine tells both, unless the deal chose it."""
    table, rules = game.table, game.table.rules
    last_round = rules.rounds - 1
    engines_round = rules.highest_double - table.engine
    if table.rounds_left == UNSTATED:
        if rules.engine != Engine.HIGHEST and engines_round <= last_round:
            table.rounds_left = last_round - engines_round
        else:
            table.rounds_left = 0
            if last_round:  # with totals this would pass for the last round, so it is played alone
                clear(game.sheet)
    table.round = min(engines_round, last_round - table.rounds_left)


@jit
def _place_tiles(table: Record, held: Array, hand: Array, plays: Array, fault: Array) -> int:
    engine = pack_play(0, as_int(table.engine), as_int(table.engine))
    add_tile(table.played, engine)
    for play in plays:
        train, a, b = unpack_play(as_int(play))
        if pack_play(0, a, b) == engine:
            return report(fault, faults.ENGINE_LAID, engine, train)
        if has_tile(table.played, as_int(play)):
            return report(fault, faults.LAID_TWICE, play)
        add_tile(table.played, as_int(play))
        table.lengths[train] += 1
    for tile in hand:
        if has_tile(table.played, as_int(tile)):
            return report(fault, faults.HELD_AND_LAID, tile)
        if has_tile(held, as_int(tile)):
            return report(fault, faults.HELD_TWICE, tile)
        add_tile(held, as_int(tile))
    if len(hand) != table.hand_sizes[table.seat]:
        return report(fault, faults.HAND_SIZE, table.seat, table.hand_sizes[table.seat], len(hand))

    highest, placed = table.rules.highest_double, 1 + len(plays)
    for seat in range(table.rules.num_players):
        placed += table.hand_sizes[seat]
    tiles = (highest + 1) * (highest + 2) // 2
    if placed > tiles:
        return report(fault, faults.TOO_MANY_TILES, placed, highest, tiles)
    table.boneyard_size = tiles - placed
    return faults.NONE


@jit
def _read_trains(game: Record, stated: _Stated, fault: Array) -> int:
    """Find each train's ends, and list the given moves in the order of `legal_moves`."""
    table = game.table
    seats = table.rules.num_players
    for step in range(seats + 1):
        train = seat_after(table, as_int(table.seat), step) if step < seats else MEXICAN
        if _read_train(game, stated, train, fault):
            return fault[0]
    for word in (DRAW, PASS):
        if word in stated.moves:
            _give(game, word)
    if table.given_moves > MAX_GIVEN_MOVES:
        return report(fault, faults.TOO_MANY_MOVES, MAX_GIVEN_MOVES)
    return faults.NONE


@jit
def _read_train(game: Record, stated: _Stated, train: int, fault: Array) -> int:
    """Read it as one line if what is stated allows that, and otherwise as one that branches."""
    table = game.table
    ends, given_before = as_int(table.ends[train]), table.given_moves
    chickenfoot = table.rules.doubles == Doubles.CHICKENFOOT
    table.ends[train] = 0
    if ends or not chickenfoot:
        kind = _join_train(game, stated, train, ends, as_bool(False), fault)
        if not kind or not (chickenfoot or stated.may_branch):
            return kind
        table.given_moves = given_before
    return _join_train(game, stated, train, ends, as_bool(True), fault)


@jit
def _join_train(
    game: Record, stated: _Stated, train: int, ends: int, branches: bool, fault: Array
) -> int:
    """`ends` are those that the position gives the train, or 0."""
    table, plays, joined = game.table, stated.plays, scratch(JOINED)
    chickenfoot = table.rules.doubles == Doubles.CHICKENFOOT
    start = stated.mexican_start if train == MEXICAN else as_int(table.engine)
    begin_train(joined, start, branches)
    turned = scratch(_PLAYS).codes  # they replace `plays` only if this reading holds
    for index in range(len(plays)):
        turned[index] = plays[index]
        place, a, b = unpack_play(as_int(plays[index]))
        if place == train:
            inner = join_tile(joined, a, b)
            if inner == NO_NUMBER:
                return report(fault, faults.NO_JOIN, plays[index], train)
            turned[index] = pack_play(train, inner, a + b - inner)
    if ends:
        missing = keep_only(joined, ends)
        if missing:
            return report(fault, faults.NO_SUCH_END, missing & -missing, train)
        for number in range(0 if chickenfoot else NUMBERS):  # each counts once
            joined.free[number] = min(joined.free[number], 1)

    listed = train in stated.open_trains
    if listed and joined.double == NO_NUMBER:
        return report(fault, faults.NO_OPEN_DOUBLE, train)
    # One tile covers a double, however many it could take, unless the rules say chickenfoot.
    covered = joined.passed != 0 or (joined.toes > 0 and not chickenfoot)
    if not listed and (covered or UNSTATED not in stated.open_trains):
        joined.double = NO_NUMBER
    if _give_plays(game, joined, train, listed or chickenfoot, stated.moves, fault):
        return fault[0]
    if train != MEXICAN or table.rules.mexican_train != MexicanTrain.NONE:
        _set_ends(table, joined, train)
    for index in range(len(plays)):
        plays[index] = turned[index]
    return faults.NONE


@jit
def _order_open_doubles(table: Record, open_trains: Array) -> None:
    unstated = UNSTATED in open_trains
    for age in range(TRAINS if unstated else len(open_trains)):
        train = age if unstated else open_trains[age]
        if table.open_double[train] and train not in table.open_trains[: table.open_count]:
            table.open_trains[table.open_count] = train
            table.open_count += 1


@jit
def _has_a_branch(table: Record) -> bool:
    """Whether the table is one that only the chickenfoot rules can go on from."""
    for train in range(TRAINS):
        ends = count_bits(table.ends[train])
        for number in range(NUMBERS):
            ends += table.repeated_ends[train, number]
        if ends > 1 or table.toes[train]:
            return True
    return False


@jit
def _give_plays(
    game: Record, joined: Record, train: int, needs_toes: bool, moves: Array, fault: Array
) -> int:
    """Give the plays on one train. With `needs_toes`, its latest double is known to hold it up."""
    table, written, by_inner = game.table, scratch(TILE_SET), scratch(TILE_SET)
    clear(written)
    clear(by_inner)
    for move in moves:
        place, a, b = unpack_play(as_int(move))
        if move < DRAW and place == train:
            if not has_tile(game.hands[table.seat], as_int(move)):
                return report(fault, faults.MOVE_NOT_HELD, move)
            written.tiles[a] |= 1 << b
    unstarted = train == MEXICAN and not table.lengths[MEXICAN]
    any_start = unstarted and not _all_join(written.tiles, lowest_bit(joined.reached))
    double = joined.double
    on_double = needs_toes and double != NO_NUMBER and _all_join(written.tiles, double)
    for a in range(NUMBERS):
        for b in range(NUMBERS):
            if not written.tiles[a] >> b & 1:
                continue
            inner = a if any_start else double if on_double else inner_number(joined, a, b)
            # One tile is two moves on a train only if that branches, so it is joined again.
            twice = inner != a and written.tiles[b] >> a & 1 != 0
            could_branch = joined.toes_wanted == 1 and joined.doubles >> a & 1 != 0
            if inner == NO_NUMBER or (twice and could_branch):
                return report(fault, faults.MOVE_NO_JOIN, pack_play(train, a, b), train)
            by_inner.tiles[inner] |= 1 << a + b - inner
    for inner in range(NUMBERS):
        outers = by_inner.tiles[inner]
        if outers and inner != joined.double:
            joined.double = NO_NUMBER  # it does not hold up its train, so it is not open
        while outers:
            _give(game, pack_play(train, inner, lowest_bit(outers)))
            outers &= outers - 1
    return faults.NONE


@jit
def _all_join(written: Array, end: int) -> bool:
    """Whether each play, a bit `b` of `written[a]`, can be one of its own against `end`."""
    for a in range(NUMBERS):
        if a != end and written[a] and (written[a] != 1 << end or written[end] >> a & 1):
            return False
    return True


@jit
def _give(game: Record, move: int) -> None:
    game.history.entries[min(game.table.given_moves, MAX_GIVEN_MOVES - 1)] = move
    game.table.given_moves += 1


@jit
def _set_ends(table: Record, joined: Record, train: int) -> None:
    double = joined.double
    table.ends[train] = table.open_double[train] = table.toes[train] = 0
    covers = table.rules.doubles != Doubles.NO_COVER
    if double != NO_NUMBER and covers and not is_dead(table, double):
        table.open_double[train], table.toes[train] = 1 << double, joined.toes
        # The table counts an open double as one end, however many tiles it still wants.
        joined.free[double] = max(joined.free[double] - joined.toes_wanted + joined.toes + 1, 1)
    for number in range(NUMBERS):
        table.ends[train] |= (joined.free[number] > 0) << number
        table.repeated_ends[train, number] = max(joined.free[number] - 1, 0)
