"""Two agents on the same deals against the same opponents, until it is clear which is stronger."""

import dataclasses
import math
from collections.abc import Callable

from mexitrain_env import InputError, Rules
from mexitrain_env.inputs.files import PathLike
from mexitrain_env.inputs.values import check_float, check_int
from mexitrain_env.seating.interfaces import AgentLike

from .evaluation import Tally
from .runner import MAX_MATCHES, Arena, rules_for, versions
from .statistics import Mean, for_json

DEFAULT_PRECISION = 0.5

_FIRST_LOOK = 16  # deals
_PRIOR_DEALS = 10  # the sequence is at its tightest after about ten times as many
_RISK = 0.05


@dataclasses.dataclass(frozen=True)
class Comparison:
    """How agent `a` fared beside agent `b`.

    Attributes:
        a: The first agent's name.
        b: The second's.
        against: The opponent's.
        difference: `a`'s margin less `b`'s, in pips a round.
        difference_ci: Half the width of its 95% interval, which allows for stopping early.
        precision: The smallest difference that was worth finding; None if `matches` was given.
        matches: The number of deals. Each agent played each of them from every seat.
        rounds: How many rounds each agent played.
        a_forfeits: How many matches `a` forfeited.
        b_forfeits: How many `b` did.
        faults: The first fault of each agent that had one.
        seed: What fixed the deals and the bots' seeds.
        rules: The rules of every game.
        a_sha256: The hash of `a`'s file or weights, if it has any.
        b_sha256: Likewise `b`'s.
        against_sha256: Likewise the opponent's.
    """

    a: str
    b: str
    against: str
    difference: float
    difference_ci: float
    precision: float | None
    matches: int
    rounds: int
    a_forfeits: int
    b_forfeits: int
    faults: tuple[str, ...]
    seed: int
    rules: Rules
    a_sha256: str | None
    b_sha256: str | None
    against_sha256: str | None

    @property
    def verdict(self) -> str:
        """`better` or `worse` if the interval excludes 0; otherwise, what is known."""
        if abs(self.difference) > self.difference_ci:
            return "better" if self.difference > 0 else "worse"
        if self.difference_ci == math.inf:
            return "can't tell yet: too few deals"
        widest = math.ceil(100 * (abs(self.difference) + self.difference_ci)) / 100
        opening = "even" if self.is_settled else "can't tell yet"
        return f"{opening}: within {widest:.2f} pips a round of each other"

    @property
    def is_settled(self) -> bool:
        """Whether one is known to be stronger, or the difference to be less than `precision`."""
        return is_settled(self.difference, self.difference_ci, self.precision or 0)

    def to_dict(self) -> dict[str, object]:
        """What `mexitrain compare --json` prints."""
        heading = {"format": "mexitrain-comparison", "version": 1, "verdict": self.verdict}
        return for_json(heading | dataclasses.asdict(self) | {"versions": versions()})


def compare(
    a: AgentLike,
    b: AgentLike,
    against: AgentLike = "planner",
    rules: Rules | PathLike | None = None,
    matches: int | None = None,
    precision: float | None = None,
    seed: int | None = 0,
    workers: int | None = None,
    *,
    players: int | None = None,
    on_error: str = "stop",
    time_limit: float | None = None,
    fault_folder: PathLike | None = None,
    progress: Callable[[Comparison], None] | None = None,
) -> Comparison:
    """Find which of two agents is stronger, by evaluating both on the same deals.

    It stops as soon as the answer is clear, or the difference is known to be less than
    `precision`. The interval is a confidence sequence, so it holds whenever that is.

    Args:
        a: Whatever `load_agent` takes, such as your changed bot.
        b: The agent to compare it with.
        against: The agent in every other seat.
        rules: A `Rules`, a preset's name or a rule file; by default, the standard rules.
        matches: Instead of stopping early, play exactly this many deals.
        precision: The smallest difference worth finding, in pips a round; 0.5 by default.
        seed: Fixes the deals and the bots' seeds. They are those of `evaluate`.
        workers: How many blocks of deals are played at once; by default, one for each core.
        players: The number of seats, if not the rules' own.
        on_error: Whether a bot's fault should "stop" the run, or "forfeit" that match.
        time_limit: Seconds for each answer of a user's bot.
        fault_folder: Where to save the position of a bot's first fault.
        progress: Is given the result so far, after each block of deals.
    """
    if matches is None:
        precision = DEFAULT_PRECISION if precision is None else precision
        precision = check_float("precision", precision, 0.01)
        most = MAX_MATCHES
    elif precision is None:
        most = check_int("matches", matches, 1, MAX_MATCHES)
    else:
        raise InputError("give matches or precision, not both")
    rules = rules_for(rules, players)

    # Each has an arena of its own, so that no opponent's process meets a deal in both.
    def arena_for(agent: AgentLike, seed: int | None) -> Arena:
        return Arena(
            [agent, against], rules, seed, workers, on_error, time_limit, None, fault_folder
        )

    with arena_for(a, seed) as first, arena_for(b, first.seed) as second:
        tallies = Tally(first), Tally(second)
        differences = Mean(tallies[0].margin.unit)
        while True:
            deals = range(differences.count, min(next_look(differences.count), most))
            a_leads, b_leads = (tally.leads_in(deals) for tally in tallies)
            differences.add(a_leads - b_leads)
            result = _result(*tallies, differences, precision)
            if progress:
                progress(result)
            if differences.count == most or (precision and result.is_settled):
                return result


def next_look(deals: int) -> int:
    """After how many deals the result is next checked. Neither workers nor the clock affect it."""
    return max(_FIRST_LOOK, deals + 4, deals * 9 // 8)


def is_settled(difference: float, half_width: float, precision: float) -> bool:
    return abs(difference) > half_width or abs(difference) + half_width < precision


def sequence_half_width(samples: Mean, swing: float) -> float:
    """The half-width of a confidence sequence: 95% of runs are covered at every look at once.

    It is the normal mixture of Student's t (Lai, 1976), which needs no known variance. Two agents
    that seldom differ may show no spread at first, so one more sample is taken to lie `swing` away.
    """
    count = samples.count
    variance = (samples.squared_deviations + swing**2) / count
    weight = count + _PRIOR_DEALS
    threshold = (_RISK**2 * _PRIOR_DEALS / weight) ** (1 / count)
    room = threshold * weight - _PRIOR_DEALS
    return math.sqrt(variance * (1 - threshold) * weight / room) if room > 0 else math.inf


def _result(first: Tally, second: Tally, differences: Mean, precision: float | None) -> Comparison:
    a, b = first.result(), second.result()
    swing = 2 * a.rules.highest_double / a.rules.rounds  # the heaviest tile, in one round
    width = sequence_half_width(differences, swing) if precision else differences.half_width
    return Comparison(
        a=a.agent,
        b=b.agent,
        against=a.against,
        difference=differences.value,
        difference_ci=width,
        precision=precision,
        matches=a.matches,
        rounds=a.rounds,
        a_forfeits=a.forfeits,
        b_forfeits=b.forfeits,
        faults=a.faults + b.faults,
        seed=a.seed,
        rules=a.rules,
        a_sha256=a.agent_sha256,
        b_sha256=b.agent_sha256,
        against_sha256=a.against_sha256,
    )
