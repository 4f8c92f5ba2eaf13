"""What compiled code can find wrong with a move, a view or a position, and the words for it.

A fault is its kind, three numbers for its message, and the history's move at fault (from 1) or 0.
Python and JavaScript both word it from `MESSAGES`. A number is shown as it is, or as a `tile`, a
`move`, a `train` or the `numbers` of a mask. `{refused}` is the move that was asked for.
"""

from ..compiler.jit import jit
from ..compiler.records import Array

FAULT_SIZE = 5
AT_MOVE = 4
NONE = 0
YOUR_TRAIN = -1

MESSAGES = [""]


def _kind(message: str) -> int:
    MESSAGES.append(message)
    return len(MESSAGES) - 1


def _refusal(reason: str) -> int:
    return _kind("cannot {refused}: " + reason)


NOT_LISTED = _refusal("it is not among the position's legal_moves")
NOT_A_MOVE = _refusal("a penalty is not a move")
OWES_NOTHING = _refusal("you owe no tile, so play on or pass")
MUST_PLAY = _refusal("you must play when a tile fits, as {0:move} does")
MUST_DRAW = _refusal("you must draw first")
EMPTY_BONEYARD = _refusal("the boneyard is empty")
DREW_FOR_TILE = _refusal("you have already drawn for this tile")
DREW_IN_TURN = _refusal("you have already drawn in this turn")
NOT_HELD = _refusal("the {0}-{1} is not in your hand")
NO_MEXICAN = _refusal("these rules have no Mexican train")
COVER_FIRST = _refusal("the {0}-{0} on {1:train} must be covered first")
TOES_FIRST = _refusal("the {0}-{0} on {1:train} needs three tiles first")
FITS_NOWHERE = _refusal("it fits no train that is open to you; you need {0:numbers}")
NOT_STARTED = _refusal("until your own train is started you may play only there")
FIRST_TURN = _refusal("on your first turn you may play only on your own train")
NO_MARKER = _refusal("{0:train} has no marker")
DOUBLE_NEEDS = _refusal("the {0}-{0} on {1:train} needs {2:numbers}")
TRAIN_NEEDS = _refusal("{0:train} needs {1:numbers}")

ENGINE_DRAWS = _kind("engine_draws must be a whole number from 0 to {0}, not {1}")
FIRST_SEAT = _kind("first_seat must be {0} after this opening, not {1}")
NO_ENGINE = _kind("the view lacks engine, which these rules leave to the deal")
WRONG_ENGINE = _kind("engine must be {0} in round {1}, not {2}")
BEATS_ENGINE = _kind("seat {0} began with the {1}-{1}, so the {2}-{2} is not the engine")
HELD_AND_LAID = _kind("the {0:tile} is in the hand, but also on the table")
DREW_ENGINE = _kind("seat {0} drew the engine, so tile {1} of drawn is the {2}-{2}")
NEVER_HELD = _kind("the {0:tile} was drawn, but is neither in the hand nor played from it")
FIRST_HAND = _kind("hand, drawn and history give seat {0} {1} tiles before the first move, not {2}")
NO_PENALTY = _kind("no penalty is due: seat {0} has not just played down to one tile")
DRAWN_TOO_FEW = _kind("drawn lacks the tile of this draw")
DRAWN_TOO_MANY = _kind("the {0:tile} is in drawn, but the history has no draw for it")
AFTER_THE_END = _kind("{0:move} comes after the end of the round")
OUT_OF_TURN = _kind("seat {0} is to move, not seat {1}")
ALREADY_LAID = _kind("the {0:tile} is already on the table")
SHOWN_LACKING = _kind("seat {0} cannot hold the {1:tile}: it would have had to play earlier")
NO_ROOM = _kind("by the draws and passes, nobody can hold the unseen {0}s")
NEXT_ROUND = _kind("the history ends its round, so give the view of the next round")

LAID_TWICE = _kind("the {0:tile} is on the table twice")
ENGINE_LAID = _kind("the {0:tile} is the engine, so it cannot also be on {1:train}")
HELD_TWICE = _kind("the {0:tile} is in the hand twice")
HAND_SIZE = _kind("hand_sizes gives seat {0} {1} tiles, but its hand has {2}")
TOO_MANY_TILES = _kind("the hands and the table have {0} tiles, but a double-{1} set has only {2}")
NO_JOIN = _kind("the {0:tile} does not join {1:train}")
NO_OPEN_DOUBLE = _kind("open_doubles names {0:train}, which has no uncovered double")
MOVE_NOT_HELD = _kind("legal_moves has {0:move}, but the {0:tile} is not in the hand")
MOVE_NO_JOIN = _kind("legal_moves has {0:move}, but the {0:tile} does not join {1:train}")
TOO_MANY_MOVES = _kind("legal_moves is limited to {0} moves")
NO_SUCH_END = _kind("open_ends gives {1:train} {0:numbers}, but its tiles leave no such end")

# Why a position's own moves cannot be played out.
NEEDS_MARKERS = _kind("legal_moves has {0:move}, but {1:train} is not among the markers")
NEEDS_OPEN_DOUBLES = _kind(
    "legal_moves has {0:move}, but the {1}-{1} on {2:train} is open; give open_doubles or rules"
)
NEEDS_OPEN_ENDS = _kind(
    "legal_moves lacks {0:move}; give open_ends if that branch is dead, "
    "or open_doubles if a double needs more tiles"
)
ONLY_OURS = _kind("legal_moves lacks {0:move}, which is legal here; give rules or open_doubles")
ONLY_THEIRS = _kind("legal_moves has {0:move}, which these rules forbid; give your game's rules")


@jit
def report(fault: Array, kind: int, first: int = 0, second: int = 0, third: int = 0) -> int:
    """Write a fault, and return its kind."""
    fault[0], fault[1], fault[2], fault[3] = kind, first, second, third
    fault[AT_MOVE] = 0
    return kind
