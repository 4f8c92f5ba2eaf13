"""The race between a decision's moves: what each gains over another, and which need more play-outs.

A move is named by its rank in the policy's order, and a set of moves is a bit for each rank.
"""

import math

from mexitrain_env.compiler.intrinsics import clear
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record, record
from mexitrain_env.engine.state import MAX_MOVES

MOST_TRIED = 48  # the costs of any further moves rest on the policy's logits alone
_Z = 1.96

# What the champion's logits say of a gain before any play-out, as fitted to its games.
_PIPS_A_LOGIT = 0.4
_PRIOR_VARIANCE = 5.0  # and 1 more for each logit between the moves
_UNSEEN_SWING = 20.0  # in pips; a few play-outs that agree do not prove that all would
_CORRELATION = 1.2  # samples resemble their neighbours, which multiplies a mean's variance by this

# A move is a rival to the best while, at this many standard errors, it could gain this many pips.
# So an unlikely move gets a first look, and two that are known to be close are soon let be.
_RIVAL_ERRORS, _RIVAL_PIPS = 2.25, 1.25
# A cost is known well enough to within this many pips, or this share of itself.
_CLOSE_PIPS, _CLOSE_SHARE = 0.5, 0.2

# Of the differences between two moves' values, on the samples where both were played out.
_SUMS = record(("count", "f8"), ("total", "f8"), ("squares", "f8"))
RACE = record(
    ("count", "i8"),  # of legal moves
    ("tried", "i8"),  # how many of them take part
    ("indices", "i2", MAX_MOVES),  # [move]: its place among the legal moves
    ("logits", "f4", MAX_MOVES),
    ("values", "f8", MOST_TRIED),  # on the latest sample
    ("sums", _SUMS, (MOST_TRIED, MOST_TRIED)),
    ("play_outs", "f8"),
    ("pip_values", "f8"),  # the sum of what one pip was worth in each play-out
)


@jit
def start_race(race: Record, logits: Array, candidates: int) -> None:
    race.count, race.tried = len(logits), min(len(logits), candidates)
    race.play_outs = race.pip_values = 0
    for index in range(len(logits)):
        move = index
        while move and race.logits[move - 1] < logits[index]:
            race.indices[move], race.logits[move] = race.indices[move - 1], race.logits[move - 1]
            move -= 1
        race.indices[move], race.logits[move] = index, logits[index]
    for move in range(race.tried):
        for other in range(race.tried):
            clear(race.sums[move, other])


@jit
def enter_result(race: Record, moves: int, move: int, value: float, pip_value: float) -> None:
    """Note a play-out of `move`. Those of `moves` before it have had theirs on the same sample."""
    race.values[move] = value
    race.play_outs += 1
    race.pip_values += pip_value
    for other in range(move):
        if moves >> other & 1:
            sums, difference = race.sums[move, other], value - race.values[other]
            sums.count += 1
            sums.total += difference
            sums.squares += difference * difference


@jit
def gain(race: Record, move: int, over: int) -> tuple[float, float]:
    """In pips, with its standard error: the logits and the play-outs, each by its precision."""
    if move == over:
        return 0.0, 0.0
    gap = float(race.logits[move]) - float(race.logits[over])
    precision = 1 / (_PRIOR_VARIANCE + abs(gap))
    total, later, earlier = precision * _PIPS_A_LOGIT * gap, max(move, over), min(move, over)
    if later < race.tried and race.sums[later, earlier].count:
        sums, pips = race.sums[later, earlier], race.play_outs / race.pip_values
        mean = sums.total / sums.count
        scatter = (sums.squares - mean * sums.total) * pips * pips
        weight = sums.count * sums.count / (_CORRELATION * scatter + _UNSEEN_SWING * _UNSEEN_SWING)
        precision += weight
        total += weight * pips * (mean if move == later else -mean)
    return total / precision, 1 / math.sqrt(precision)


@jit
def leader(race: Record) -> int:
    """The move that gains most over the policy's choice; the first if tied."""
    best, most = 0, 0.0
    for move in range(1, race.tried):
        mean = gain(race, move, 0)[0]
        if mean > most:
            best, most = move, mean
    return best


@jit
def cost(race: Record, move: int, best: int) -> tuple[float, float]:
    """The pips that `move` loses, and half the width of their 95% interval."""
    mean, error = gain(race, best, move)
    return max(mean, 0.0), _Z * error


@jit
def unsettled(race: Record, for_costs: bool) -> int:
    """The moves to play out next, with the two that they are set against; none if all is clear."""
    best, moves = leader(race), 0
    for move in range(race.tried):
        if for_costs:
            pips, pips_ci = cost(race, move, best)
            moves |= (pips_ci > max(_CLOSE_PIPS, _CLOSE_SHARE * pips)) << move
        else:
            mean, error = gain(race, move, best)
            moves |= (mean + _RIVAL_ERRORS * error > _RIVAL_PIPS) << move
    return moves | 1 << best | 1 if moves else 0
