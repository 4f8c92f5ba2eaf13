"""Plays a sample's round to its end: the policy in the searching seat, and habits elsewhere."""

from mexitrain_env.compiler.intrinsics import as_bool, overwrite, scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record, record
from mexitrain_env.engine.match import game_moves, play
from mexitrain_env.engine.state import DRAW, MAX_TILES, MOVE_LIST

from ..packing import Weights, Workspace
from ..policy import best_move
from .habits import habitual_move

_HABIT_WORK = 0.4  # beside the policy's scoring of one move
_DRAWN = -1
_BONEYARD = record(("tiles", "i2", MAX_TILES))


@jit
def play_out(network: Weights, space: Workspace, start: Record, move: int, game: Record) -> float:
    """Make `game` the end of the round in which `move` is made at `start`. Return the work."""
    overwrite(game, start)
    table, codes = game.table, scratch(MOVE_LIST).codes
    work = 1.0
    boneyard = scratch(_BONEYARD).tiles[: table.boneyard_size]
    for place in range(len(boneyard)):
        boneyard[place] = start.deck[start.next_draw + place]
    while True:
        if move == DRAW:
            _bring_to_top(game, boneyard)
        play(game, move)
        count = game_moves(game, codes)
        if count == 0:
            return work
        if count == 1:
            move = codes[0]
        elif table.seat == start.table.seat:
            move = best_move(network, game, space)
            work += count * effort(table.hand_sizes[table.seat])
        else:
            move = habitual_move(game, codes[:count], as_bool(False))
            work += _HABIT_WORK * effort(table.hand_sizes[table.seat])


@jit
def effort(tiles: int) -> int:
    """The work of scoring one move of a hand. A large hand's best train is slow to find."""
    return 1 + min(tiles * tiles // 100, 12)


@jit
def _bring_to_top(game: Record, boneyard: Array) -> None:
    """Each seat draws from its own part of the boneyard, so its luck is alike after every move."""
    place = game.table.seat * len(boneyard) // game.table.rules.num_players
    while boneyard[place] == _DRAWN:
        place = (place + 1) % len(boneyard)
    game.deck[game.next_draw], boneyard[place] = boneyard[place], _DRAWN
