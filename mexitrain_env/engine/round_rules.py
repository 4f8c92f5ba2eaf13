"""The rules of a round: `legal_moves` lists a seat's moves, and `advance` makes one.

They need only the public table and the mover's hand. A seat that owes a tile must lay one that
fits. If none does it draws once, and if none does then, it passes and its marker goes on.

    phase      the seat                                   and may play on
    TURN       owes a tile                                its own train, the Mexican, a marked one
    BOUND      owes a tile, and a double is open          the oldest open double alone
    EXTRA      owes another, having just laid a double    as in TURN, or that double: see `doubles`
    BUILDING   is laying a whole first train, may stop    its own train
"""

from ..compiler.intrinsics import lowest_bit
from ..compiler.jit import inlined, jit
from ..compiler.records import Array, Record
from .state import (
    DRAW,
    MEXICAN,
    NO_TRAIN,
    NUMBERS,
    PASS,
    Doubles,
    Draws,
    Engine,
    FirstTurn,
    MarkerOff,
    MexicanTrain,
    Phase,
    pack_play,
    unpack_play,
)

CHICKENFOOT_TOES = 3


# --- What a seat may do ---


@inlined
def legal_moves(table: Record, hand: Array, moves: Array) -> int:
    """Write the moves of the seat to move, which holds `hand`, and return how many there are.

    They come by train (its own, the others clockwise, the Mexican), then by inner and outer
    number; a draw or pass is last. The order is part of the environments and of tie-breaks.
    """
    if table.phase == Phase.ROUND_OVER:
        return 0
    trains = playable_trains(table)
    from_own = trains & ~(1 << MEXICAN) & -(1 << table.seat)
    before_own = trains & (1 << table.seat) - 1
    count = _list_plays(table, hand, from_own, moves, 0)
    on_seats = _list_plays(table, hand, before_own, moves, count)
    count = _list_plays(table, hand, trains & 1 << MEXICAN, moves, on_seats)
    if table.phase == Phase.BUILDING:
        moves[count] = PASS
    elif count == 0 or (on_seats == 0 and may_decline_mexican(table)):
        moves[count] = DRAW if may_draw(table) else PASS
    else:
        return count
    return count + 1


@jit
def _list_plays(table: Record, hand: Array, trains: int, moves: Array, count: int) -> int:
    while trains:
        train = lowest_bit(trains)
        trains &= trains - 1
        ends = playable_ends(table, train)
        while ends:
            inner = lowest_bit(ends)
            ends &= ends - 1
            outers = hand[inner]
            while outers:
                moves[count] = pack_play(train, inner, lowest_bit(outers))
                outers &= outers - 1
                count += 1
    return count


@inlined
def playable_trains(table: Record) -> int:
    """A bit for each train on which the seat to move may play now."""
    required = required_train(table)
    if required != NO_TRAIN:
        return 1 << required
    trains = eligible_trains(table, table.seat)
    if not lays_whole_train(table, table.seat):
        for younger in range(1, table.open_count):
            trains &= ~(1 << table.open_trains[younger])
    return trains


@jit
def required_train(table: Record) -> int:
    """The train whose open double is the only place to play now, or NO_TRAIN."""
    if table.phase == Phase.BOUND:
        return table.open_trains[0]
    must_cover = table.phase == Phase.EXTRA and table.rules.doubles != Doubles.PLAY_AGAIN
    if must_cover and table.open_double[table.last_train]:
        return table.last_train
    return NO_TRAIN


@jit
def eligible_trains(table: Record, seat: int) -> int:
    return 1 << seat if kept_to_own_train(table, seat) else 1 << seat | public_trains(table)


@jit
def kept_to_own_train(table: Record, seat: int) -> bool:
    if table.rules.first_turn == FirstTurn.UNTIL_STARTED:
        return table.lengths[seat] == 0 and table.boneyard_size > 0
    return table.rules.first_turn != FirstTurn.FREE and on_first_turn(table, seat)


@jit
def public_trains(table: Record) -> int:
    """A bit for the Mexican train and for each train with a marker."""
    return table.markers | (table.rules.mexican_train != MexicanTrain.NONE) << MEXICAN


@jit
def playable_ends(table: Record, train: int) -> int:
    return table.open_double[train] or table.ends[train]


@jit
def may_draw(table: Record) -> bool:
    return table.boneyard_size > 0 and not (table.has_drawn and table.hand_sizes[table.seat])


@jit
def may_decline_mexican(table: Record) -> bool:
    return (
        table.rules.mexican_train == MexicanTrain.OPTIONAL
        and not table.open_double[MEXICAN]
        and (table.boneyard_size > 0 or table.has_drawn != 0)
    )


# --- What a move does ---


@jit
def set_table(table: Record, engine: int, first_seat: int, engine_draws: int) -> None:
    """Lay the engine on a cleared table that has its rules, round and starter."""
    rules = table.rules
    table.engine = engine
    table.played[table.engine] = 1 << table.engine
    table.seat = table.first_seat = first_seat
    table.engine_draws = engine_draws
    for seat in range(rules.num_players):
        table.ends[seat] = 1 << table.engine
        table.hand_sizes[seat] = rules.hand_size
    if rules.mexican_train != MexicanTrain.NONE:
        table.ends[MEXICAN] = 1 << table.engine
    for draw in range(engine_draws):
        table.hand_sizes[(table.starter + draw) % rules.num_players] += 1
    if rules.engine != Engine.SET_ASIDE:
        table.hand_sizes[first_seat] -= 1
    table.boneyard_size = (rules.highest_double + 1) * (rules.highest_double + 2) // 2 - 1
    for seat in range(rules.num_players):
        table.boneyard_size -= table.hand_sizes[seat]
        for number in range(NUMBERS):
            table.may_hold[seat, number] = table.hand_sizes[seat]


@inlined
def advance(table: Record, move: int) -> None:
    """Apply what everyone sees of a legal move."""
    if move == DRAW:
        _note_lacks(table)
        add_drawn_tile(table, table.seat)
        table.has_drawn = True
    elif move == PASS:
        _pass(table)
    else:
        _lay_tile(table, move)
    table.just_drew = move == DRAW
    table.given_moves = 0
    end_if_blocked(table)


@inlined
def _lay_tile(table: Record, move: int) -> None:
    train, inner, outer = unpack_play(move)
    seat = table.seat
    table.hand_sizes[seat] -= 1
    _note_play(table, train, inner, outer)
    table.played[inner] |= 1 << outer
    table.played[outer] |= 1 << inner
    table.lengths[train] += 1
    table.last_train = train
    if table.rules.draws == Draws.EACH_TILE:
        table.has_drawn = False
    if train == seat or table.rules.marker_off == MarkerOff.ANY_PLAY:
        table.markers &= ~(1 << seat)
    if inner == outer:
        _open_double(table, train, inner)
    else:
        _extend_train(table, train, inner, outer)
    _close_dead_doubles(table)

    plays_on = inner == outer and not table.rules.go_out_on_double and table.boneyard_size > 0
    if table.hand_sizes[seat] == 0 and not plays_on:
        if table.rules.finish_first_lap and on_first_turn(table, seat):
            _end_turn(table)
        else:
            table.phase = Phase.ROUND_OVER
    elif inner == outer:
        table.phase = Phase.EXTRA
    elif lays_whole_train(table, seat):
        table.phase = Phase.BUILDING
    else:
        _end_turn(table)


@inlined
def _extend_train(table: Record, train: int, inner: int, outer: int) -> None:
    uses_up_end = True
    if table.open_double[train]:
        table.toes[train] += 1
        if table.rules.doubles == Doubles.CHICKENFOOT and table.toes[train] < CHICKENFOOT_TOES:
            uses_up_end = False
        else:
            _close_double(table, train)
    if uses_up_end:
        if table.repeated_ends[train, inner]:
            table.repeated_ends[train, inner] -= 1
        else:
            table.ends[train] &= ~(1 << inner)
    if table.ends[train] >> outer & 1:
        table.repeated_ends[train, outer] += 1
    table.ends[train] |= 1 << outer


@jit
def _open_double(table: Record, train: int, number: int) -> None:
    if table.rules.doubles != Doubles.NO_COVER:
        table.open_trains[table.open_count] = train
        table.open_count += 1
        table.open_double[train] = 1 << number


@jit
def _close_double(table: Record, train: int) -> None:
    table.open_double[train] = table.toes[train] = 0
    kept = 0
    for age in range(table.open_count):
        if table.open_trains[age] != train:
            table.open_trains[kept] = table.open_trains[age]
            kept += 1
    table.open_count = kept


@jit
def _close_dead_doubles(table: Record) -> None:
    for age in range(table.open_count - 1, -1, -1):
        train = table.open_trains[age]
        if is_dead(table, lowest_bit(table.open_double[train])):
            _close_double(table, train)


@jit
def add_drawn_tile(table: Record, seat: int) -> None:
    table.boneyard_size -= 1
    table.hand_sizes[seat] += 1
    table.turns_since_draw[seat] = 0
    for number in range(NUMBERS):
        table.may_hold[seat, number] += 1


@inlined
def _pass(table: Record) -> None:
    if table.phase != Phase.BUILDING:
        _note_lacks(table)
        if table.phase != Phase.BOUND or table.rules.mark_on_failed_cover:
            table.markers |= 1 << table.seat
    _end_turn(table)


@jit
def _end_turn(table: Record) -> None:
    table.had_turn |= 1 << table.seat
    table.turns_since_draw[table.seat] += 1
    table.seat = seat_after(table, table.seat, 1)
    table.has_drawn = False
    bound = table.open_count > 0 and not lays_whole_train(table, table.seat)
    table.phase = Phase.BOUND if bound else Phase.TURN
    if table.rules.finish_first_lap and not on_first_turn(table, table.seat):
        for seat in range(table.rules.num_players):
            if table.hand_sizes[seat] == 0:
                table.phase = Phase.ROUND_OVER


@jit
def end_if_blocked(table: Record) -> None:
    if table.boneyard_size:
        return
    # With the boneyard empty every unplayed tile is in a hand, so only dead ends fit nothing.
    ends = ends_of(table, (1 << table.rules.num_players) - 1 | 1 << MEXICAN)
    while ends:
        if not is_dead(table, lowest_bit(ends)):
            return
        ends &= ends - 1
    table.phase = Phase.ROUND_OVER


# --- Small facts about a table ---


@jit
def tile_score(table: Record, a: int, b: int) -> int:
    return a + b if a + b else table.rules.double_blank


@jit
def is_dead(table: Record, number: int) -> bool:
    return table.played[number] == all_numbers(table)


@jit
def on_first_turn(table: Record, seat: int) -> bool:
    return not table.had_turn >> seat & 1


@jit
def lays_whole_train(table: Record, seat: int) -> bool:
    return table.rules.first_turn == FirstTurn.WHOLE_TRAIN and on_first_turn(table, seat)


@jit
def ends_of(table: Record, trains: int) -> int:
    """A bit for each number that fits one of `trains`."""
    numbers = 0
    while trains:
        numbers |= playable_ends(table, lowest_bit(trains))
        trains &= trains - 1
    return numbers


@jit
def all_numbers(table: Record) -> int:
    return (2 << table.rules.highest_double) - 1


@jit
def seat_after(table: Record, seat: int, steps: int) -> int:
    """The seat `steps` clockwise of `seat`, for at most one lap."""
    seat += steps
    return seat - table.rules.num_players if seat >= table.rules.num_players else seat


# --- What moves show of a hand. Observations and features read this, and no rule does ---


@inlined
def forcing_numbers(table: Record) -> int:
    """A bit for each number that would oblige the seat to move to play, and not draw or pass."""
    if table.phase == Phase.BUILDING or table.given_moves:  # another app may let it draw at will
        return 0
    trains = playable_trains(table)
    if may_decline_mexican(table):
        trains &= ~(1 << MEXICAN)
    return ends_of(table, trains)


@jit
def _note_lacks(table: Record) -> None:
    numbers = forcing_numbers(table)
    while numbers:
        table.may_hold[table.seat, lowest_bit(numbers)] = 0
        numbers &= numbers - 1


@inlined
def _note_play(table: Record, train: int, inner: int, outer: int) -> None:
    seat = table.seat
    table.plays_since_home[seat] = 0 if train == seat else table.plays_since_home[seat] + 1
    table.plays_away[seat] += train != seat
    if train != seat:
        table.passed_over[seat] &= ~(1 << inner | 1 << outer)
    elif not (table.markers >> seat & 1 or table.open_double[seat] or inner == outer):
        table.passed_over[seat] |= ends_of(table, playable_trains(table) & ~(1 << seat))
    may_hold = table.may_hold[seat]
    if table.just_drew and may_hold[inner] == 1:
        # This can only be the tile just drawn, so what the seat lacked before, it lacks again.
        for number in range(NUMBERS):
            may_hold[number] -= 1
        return
    may_hold[inner] -= 1
    may_hold[outer] -= inner != outer
    hand_size = table.hand_sizes[seat]
    for number in range(NUMBERS):
        may_hold[number] = min(may_hold[number], hand_size)
