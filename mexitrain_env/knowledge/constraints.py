"""What a seat can prove about the deal: for each tile, the places in the deck where it may lie.

A place's index is also a time, as tiles are taken in order. A seat that had to draw or pass held no
tile that fitted, so any such tile that it plays later, or holds now, lay at a later place.
"""

from ..compiler.intrinsics import clear, lowest_bit, overwrite, scratch
from ..compiler.jit import inlined, jit
from ..compiler.records import Record, record
from ..engine.match import following_move, rewind, show_move, show_penalty
from ..engine.options import MAX_SEATS
from ..engine.round_rules import forcing_numbers
from ..engine.state import DRAW, GAME, MAX_TILES, NUMBERS, PENALTY, Engine, pack_play, unpack_play

BONEYARD = MAX_SEATS  # as the owner of a place

CONSTRAINTS = record(
    ("size", "i8"),  # of the deck; tiles are numbered as they are noted
    ("taken", "i8"),  # the places before this one have left the boneyard
    ("owners", "i1", MAX_TILES),  # [place]: who took it
    ("codes", "i2", MAX_TILES),  # [tile]
    ("choices", "u1", MAX_TILES),  # [tile]: how many places it may have
    ("places", "u1", (MAX_TILES, MAX_TILES)),  # [tile, choice]
)
# The first place at which a seat can have taken a tile that it still holds.
_EARLIEST = record(("number", "i2", (MAX_SEATS + 1, NUMBERS)), ("double", "i2", NUMBERS))


@jit
def gather_constraints(known: Record, seat: int, constraints: Record) -> None:
    """Fill `constraints` from the game `known`: the hand of `seat`, and any other that it shows."""
    table, earliest = known.table, scratch(_EARLIEST)
    clear(earliest)
    constraints.size = constraints.taken = 0
    if known.history.partial:
        for other in range(table.rules.num_players):
            _note_taken(constraints, other, table.hand_sizes[other])
    else:
        _follow_opening(table, constraints, earliest)
        _follow_moves(known, constraints, earliest)
    end = constraints.taken + table.boneyard_size
    for place in range(constraints.taken, end):
        constraints.owners[place] = BONEYARD
    for high in range(table.rules.highest_double + 1):
        for low in range(high + 1):
            if not table.played[high] >> low & 1:
                owners = 0
                for other in range(table.rules.num_players):
                    owners |= (known.hands[other, high] >> low & 1) << other
                _note_tile(constraints, earliest, high, low, owners or ~(1 << seat), 0, end)


@jit
def _follow_opening(table: Record, constraints: Record, earliest: Record) -> None:
    rules, engine, draws = table.rules, int(table.engine), table.engine_draws
    for seat in range(rules.num_players):
        _note_taken(constraints, seat, rules.hand_size)
    for draw in range(draws):
        _note_taken(constraints, (table.starter + draw) % rules.num_players, 1)
    if rules.engine != Engine.SET_ASIDE:
        first = constraints.taken - 1 if draws else 0
        _note_tile(
            constraints, earliest, engine, engine, 1 << table.first_seat, first, constraints.taken
        )
    if rules.engine == Engine.HIGHEST:
        # Nobody had a higher double; if the seats had to draw for one, nobody had any.
        for number in range(0 if draws else engine + 1, NUMBERS):
            earliest.double[number] = constraints.taken


@jit
def _follow_moves(known: Record, constraints: Record, earliest: Record) -> None:
    game = scratch(GAME)
    overwrite(game, known)
    rewind(game)
    table, history = game.table, known.history
    while game.history.moves < history.moves:
        seat, move = following_move(history, game)
        boneyard_size = table.boneyard_size
        if move == PENALTY:
            show_penalty(game, seat)
        else:
            lacks = forcing_numbers(table) if move >= DRAW else 0
            while lacks:
                earliest.number[seat, lowest_bit(lacks)] = constraints.taken
                lacks &= lacks - 1
            if move < DRAW:
                _, inner, outer = unpack_play(move)
                high, low = max(inner, outer), min(inner, outer)
                _note_tile(constraints, earliest, high, low, 1 << seat, 0, constraints.taken)
            show_move(game, move)
        _note_taken(constraints, seat, boneyard_size - table.boneyard_size)


@inlined
def _note_taken(constraints: Record, seat: int, count: int) -> None:
    for _ in range(count):
        constraints.owners[constraints.taken] = seat
        constraints.taken += 1


@inlined
def _note_tile(
    constraints: Record, earliest: Record, high: int, low: int, owners: int, start: int, stop: int
) -> None:
    """Add a tile that one of `owners`, a bit for each, has at a place from `start` to `stop`."""
    tile, choices = constraints.size, 0
    for place in range(max(start, earliest.double[high] if high == low else 0), stop):
        owner = constraints.owners[place]
        in_time = place >= max(earliest.number[owner, high], earliest.number[owner, low])
        constraints.places[tile, choices] = place
        choices += in_time & owners >> owner
    constraints.codes[tile], constraints.choices[tile] = pack_play(0, high, low), choices
    constraints.size += 1
