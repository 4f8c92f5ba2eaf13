"""The contest of a decision's moves: what each gains over another, and which to play out next.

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
_NEEDLESS_GAP = 25.0  # a needless draw or pass has no logit, and starts this far behind
_UNSEEN_SWING = 20.0  # in pips; a few play-outs that agree do not prove that all would
_CORRELATION = 1.2  # samples resemble their neighbours, which multiplies a mean's variance by this

# A move is a rival to the best while, at this many standard errors, it could gain this many pips.
# So an unlikely move gets a first look, and two that are known to be close are soon let be.
_RIVAL_ERRORS, _RIVAL_PIPS = 2.25, 1.25
# A cost is known well enough to within this many pips, or this share of itself.
_CLOSE_PIPS, _CLOSE_SHARE = 0.5, 0.2

# Of the differences between two moves' values, on the samples where both were played out.
_SUMS = record(("count", "f8"), ("total", "f8"), ("squares", "f8"))
CONTEST = record(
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
def start_contest(contest: Record, logits: Array, candidates: int) -> None:
    contest.count = len(logits)
    contest.tried = min(len(logits), candidates)
    contest.play_outs = contest.pip_values = 0
    for index in range(len(logits)):
        logit = logits[index] if logits[index] > -math.inf else logits[0] - _NEEDLESS_GAP
        move = index
        while move and contest.logits[move - 1] < logit:
            contest.indices[move] = contest.indices[move - 1]
            contest.logits[move] = contest.logits[move - 1]
            move -= 1
        contest.indices[move] = index
        contest.logits[move] = logit
    for move in range(contest.tried):
        for other in range(contest.tried):
            clear(contest.sums[move, other])


@jit
def enter_result(contest: Record, moves: int, move: int, value: float, pip_value: float) -> None:
    """Note a play-out of `move`. Those of `moves` before it have had theirs on the same sample."""
    contest.values[move] = value
    contest.play_outs += 1
    contest.pip_values += pip_value
    for other in range(move):
        if moves >> other & 1:
            sums = contest.sums[move, other]
            difference = value - contest.values[other]
            sums.count += 1
            sums.total += difference
            sums.squares += difference * difference


@jit
def gain(contest: Record, move: int, over: int) -> tuple[float, float]:
    """In pips, with its standard error: the logits and the play-outs, each by its precision."""
    if move == over:
        return 0.0, 0.0
    gap = float(contest.logits[move]) - float(contest.logits[over])
    precision = 1 / (_PRIOR_VARIANCE + abs(gap))
    total = precision * _PIPS_A_LOGIT * gap
    later, earlier = max(move, over), min(move, over)
    if later < contest.tried and contest.sums[later, earlier].count:
        sums = contest.sums[later, earlier]
        pips = contest.play_outs / contest.pip_values
        mean = sums.total / sums.count
        scatter = (sums.squares - mean * sums.total) * pips * pips
        weight = sums.count * sums.count / (_CORRELATION * scatter + _UNSEEN_SWING * _UNSEEN_SWING)
        precision += weight
        total += weight * pips * (mean if move == later else -mean)
    return total / precision, 1 / math.sqrt(precision)


@jit
def leader(contest: Record) -> int:
    """The move that gains most over the policy's choice; the first if tied."""
    best, most = 0, 0.0
    for move in range(1, contest.tried):
        mean = gain(contest, move, 0)[0]
        if mean > most:
            best, most = move, mean
    return best


@jit
def cost(contest: Record, move: int, best: int) -> tuple[float, float]:
    """The pips that `move` loses, and half the width of their 95% interval."""
    mean, error = gain(contest, best, move)
    return max(mean, 0.0), _Z * error


@jit
def unsettled(contest: Record, for_costs: bool) -> int:
    """The moves to play out next, with the two that they are set against; none if all is clear."""
    best, moves = leader(contest), 0
    for move in range(contest.tried):
        if for_costs:
            pips, pips_ci = cost(contest, move, best)
            moves |= (pips_ci > max(_CLOSE_PIPS, _CLOSE_SHARE * pips)) << move
        else:
            mean, error = gain(contest, move, best)
            moves |= (mean + _RIVAL_ERRORS * error > _RIVAL_PIPS) << move
    return moves | 1 << best | 1 if moves else 0
