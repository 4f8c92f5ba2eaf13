"""Draws a deal at random from all those that a seat's constraints allow.

Any one such deal is found first, and then mixed by chains: a tile is lifted out and put in one of
its places at random, the tile that lay there moves on likewise, and so on until one fills the gap.
A chain is as likely as its reverse, and chains lead from any deal to any other, so the deals
become equally likely. Swaps of two tiles would not do: three hands may only be able to rotate.
"""

import numpy as np

from ..compiler.intrinsics import overwrite, scratch
from ..compiler.jit import jit
from ..compiler.records import Array, Record, record
from ..compiler.rng import child_seed, random_below
from ..engine.match import take_tile
from ..engine.state import MAX_TILES, NUMBERS
from .constraints import CONSTRAINTS, gather_constraints

# A sweep starts a chain at every place, and takes about size² steps. One mixes a large set; a
# small set has tiles that few chains reach, so it gets as many sweeps as these steps allow.
_SPARE_STEPS = 8000
_LONGEST_CHAIN = 10_000  # a longer one is undone, as its reverse would be
_EMPTY = 255
_ORDER = record(("tiles", "u1", MAX_TILES))  # [place]
_TRAIL = record(("tiles", "u1", MAX_TILES), ("left", "u1", MAX_TILES), ("takers", "u1", MAX_TILES))


@jit
def sample_game(known: Record, seat: int, seed: np.uint64, game: Record, owners: Array) -> bool:
    """Make `game` one that `seat` cannot tell from `known`. False if there is none.

    `owners[place]` becomes the seat that took each tile of the deck before `game.next_draw`.
    The seat's own tiles may come in another order than they did.
    """
    constraints, order = scratch(CONSTRAINTS), scratch(_ORDER)
    gather_constraints(known, seat, constraints)
    for place in range(constraints.size):
        order.tiles[place] = _EMPTY
    for tile in range(constraints.size):
        if not _make_room(constraints, order, tile):
            return False
    stream = child_seed(seed, 0)
    for _ in range(1 + _SPARE_STEPS // constraints.size**2):
        for place in range(constraints.size):
            if constraints.owners[place] != seat:
                stream = _run_chain(constraints, order, place, stream)

    overwrite(game, known)
    game.seed, game.next_draw = child_seed(seed, 1), 0
    for place in range(constraints.size):
        game.deck[place] = constraints.codes[order.tiles[place]]
    for place in range(constraints.taken):
        owners[place] = constraints.owners[place]
        take_tile(game, int(owners[place]))
    for other in range(game.table.rules.num_players):
        for number in range(NUMBERS):
            game.hands[other, number] &= ~game.table.played[number]
    return True


@jit
def _make_room(constraints: Record, order: Record, tile: int) -> bool:
    """Give `tile` a place, moving as few others as it takes: a search by breadth."""
    trail = scratch(_TRAIL)
    for place in range(constraints.size):
        trail.takers[place] = _EMPTY
    trail.tiles[0], trail.left[tile] = tile, _EMPTY
    tried, found = 0, 1
    while tried < found:
        mover = trail.tiles[tried]
        tried += 1
        for place in constraints.places[mover, : constraints.choices[mover]]:
            if trail.takers[place] != _EMPTY:
                continue
            trail.takers[place] = mover
            if order.tiles[place] == _EMPTY:
                while place != _EMPTY:
                    order.tiles[place] = trail.takers[place]
                    place = trail.left[order.tiles[place]]
                return True
            trail.tiles[found], trail.left[order.tiles[place]] = order.tiles[place], place
            found += 1
    return False


@jit
def _run_chain(constraints: Record, order: Record, gap: int, stream: np.uint64) -> np.uint64:
    before = scratch(_ORDER)
    overwrite(before, order)
    tile = order.tiles[gap]
    for _ in range(_LONGEST_CHAIN):
        stream, choice = random_below(stream, int(constraints.choices[tile]))
        place = constraints.places[tile, choice]
        tile, order.tiles[place] = order.tiles[place], tile
        if place == gap:
            return stream
    overwrite(order, before)
    return stream


@jit
def restore_draws(game: Record, seat: int, owners: Array, drawn: Array) -> None:
    """Reorder the seat's own tiles in the deck, so that it drew the tile codes `drawn`."""
    left = len(drawn)
    for place in range(game.next_draw - 1, -1, -1):
        if left and owners[place] == seat:
            left -= 1
            for other in range(place):
                if game.deck[other] == drawn[left]:
                    game.deck[other], game.deck[place] = game.deck[place], drawn[left]
