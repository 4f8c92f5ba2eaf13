"""One candidate against a table of copies of one opponent."""

import dataclasses
import math
from collections.abc import Callable, Iterator

import numpy as np

from mexitrain_env import InputError, Rules
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.files import PathLike
from mexitrain_env.inputs.values import check_float, check_int
from mexitrain_env.seating.interfaces import AgentLike

from .runner import MAX_MATCHES, Arena, rules_for, versions
from .schedule import WHOLE_WIN
from .statistics import Mean, Rate, for_json

DEFAULT_MATCHES = 500

_PILOT_MATCHES = 32


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """How the candidate fared. Each `_ci` is the half-width of a 95% interval.

    Runs with one seed share their deals, so their `margins` and `wins` pair up.

    Attributes:
        agent: The candidate's name.
        against: The opponent's name.
        margin: The opponents' mean score minus the candidate's, in pips a round.
        margin_ci: Its interval.
        mean_score: The candidate's pips a round.
        mean_score_ci: Its interval.
        opponent_mean_score: One opponent's pips a round.
        opponent_mean_score_ci: Its interval.
        gone_out_rate: The share of the rounds in which the candidate went out.
        gone_out_ci: Its interval.
        opponent_gone_out_rate: That share for one opponent.
        opponent_gone_out_ci: Its interval.
        match_win_rate: The share of the matches that the candidate won. A tie counts in part.
        match_win_ci: Its interval.
        even_share: The share that it would win if all were equal.
        matches: The number of deals, each played once with the candidate in every seat.
        rounds: The number of rounds in those.
        forfeits: How many matches the candidate forfeited.
        opponent_forfeits: How many the opponents did.
        faults: The first fault of each side that had one.
        seed: What fixed the deals and the bots' seeds.
        rules: The rules of every game.
        agent_sha256: The hash of the agent's file or weights, if it has any.
        against_sha256: Likewise the opponent's.
    """

    agent: str
    against: str
    margin: float
    margin_ci: float
    mean_score: float
    mean_score_ci: float
    opponent_mean_score: float
    opponent_mean_score_ci: float
    gone_out_rate: float
    gone_out_ci: float
    opponent_gone_out_rate: float
    opponent_gone_out_ci: float
    match_win_rate: float
    match_win_ci: float
    even_share: float
    matches: int
    rounds: int
    forfeits: int
    opponent_forfeits: int
    faults: tuple[str, ...]
    seed: int
    rules: Rules
    agent_sha256: str | None
    against_sha256: str | None

    # Not fields, so that `asdict`, `repr` and `==` deal only in the summary.
    margins = np.zeros(0)
    """Each deal's margin, in order, as a read-only array whose mean is `margin`."""
    wins = np.zeros(0)
    """Likewise the share of each deal's matches won, whose mean is `match_win_rate`."""

    @property
    def verdict(self) -> str:
        """`better` or `worse` if the margin's interval excludes 0; otherwise, what is known."""
        if abs(self.margin) > self.margin_ci:
            return "better" if self.margin > 0 else "worse"
        if self.margin_ci == 0 and self.matches >= _PILOT_MATCHES:
            return "even: the same score on every deal"
        if not 0 < self.margin_ci < math.inf:
            return "can't tell yet: too few deals"
        widest = math.ceil(100 * (abs(self.margin) + self.margin_ci)) / 100
        return f"can't tell yet: within {widest:.2f} pips a round of each other"

    def to_dict(self) -> dict[str, object]:
        """What `mexitrain evaluate --json` prints."""
        heading = {"format": "mexitrain-evaluation", "version": 1, "verdict": self.verdict}
        return for_json(heading | dataclasses.asdict(self) | {"versions": versions()})


def matches_for(precision: float | None, half_width: float, played: int) -> int:
    """How many matches to plan in all: in steps, since a small sample judges the spread poorly."""
    if precision is None or half_width <= precision:
        return played
    needed = math.ceil(played * (half_width / (0.99 * precision)) ** 2)
    return min(needed, 8 * played, MAX_MATCHES)


def evaluate(
    agent: AgentLike,
    against: AgentLike = "planner",
    rules: Rules | PathLike | None = None,
    matches: int | None = None,
    seed: int | None = 0,
    workers: int | None = None,
    *,
    players: int | None = None,
    precision: float | None = None,
    on_error: str = "stop",
    time_limit: float | None = None,
    record: PathLike | None = None,
    fault_folder: PathLike | None = None,
    progress: Callable[[Evaluation, int], None] | None = None,
) -> Evaluation:
    """Deal `matches` matches, and play each with `agent` in every seat and `against` in the rest.

    Args:
        agent: Whatever `load_agent` takes.
        against: The agent in every other seat.
        rules: A `Rules`, a preset's name or a rule file; by default, the standard rules.
        matches: How many deals to play, each from every seat; 500 by default.
        seed: Fixes the deals and the bots' seeds, and so the result.
        workers: How many blocks of deals are played at once; by default, one for each core.
        players: The number of seats, if not the rules' own.
        precision: Instead of `matches`, deal until `margin_ci` is this small.
        on_error: Whether a bot's fault should "stop" the run, or "forfeit" that match.
        time_limit: Seconds for each answer; by default 10 for a program, and none for Python.
        record: A new file, to which every match is written.
        fault_folder: Where to save the position of a bot's first fault.
        progress: Is given the result so far and the matches planned, after each block of deals.
    """
    if precision is None:
        matches = DEFAULT_MATCHES if matches is None else matches
        planned = check_int("matches", matches, 1, MAX_MATCHES)
    elif matches is None:
        precision, planned = check_float("precision", precision, 0.01), _PILOT_MATCHES
    else:
        raise InputError("give matches or precision, not both")
    rules = rules_for(rules, players)
    with Arena(
        [agent, against], rules, seed, workers, on_error, time_limit, record, fault_folder
    ) as arena:
        tally = Tally(arena)
        while deals := range(tally.margin.count, planned):
            for _ in tally.play(deals):
                if progress:
                    progress(tally.result(), planned)
            planned = matches_for(precision, tally.margin.half_width, planned)
    return tally.result()


class Tally:
    """Plays the arena's first entrant at a table of its second. A deal is one sample."""

    def __init__(self, arena: Arena) -> None:
        arena.entrants[0].tell_note()
        self._arena = arena
        seats = arena.rules.num_players
        self._others = seats - 1
        self._rounds = seats * arena.rules.rounds  # of each deal
        self.margin = Mean(self._rounds * self._others)
        self._score = Mean(self._rounds)
        self._their_score = Mean(self._rounds * self._others)
        self._gone_out = Rate(self._rounds)
        self._their_gone_out = Rate(self._rounds * self._others)
        self._wins = Rate(seats * WHOLE_WIN)
        self._forfeits = 0
        self._their_forfeits = 0
        # Each deal's margin and wins, with room to spare, so that every result can share it.
        self._deals = np.zeros((0, 2))

    def play(self, deals: range) -> Iterator[Array]:
        """Play and count these deals. Yield the candidate's leads, in the margin's unit."""
        lineup = [0] + [1] * self._others
        for outcomes in self._arena.play(deals, lambda block: np.tile(lineup, (len(block), 1))):
            yield self._add(outcomes[:, 0], outcomes[:, 1:])

    def leads_in(self, deals: range) -> Array:
        return np.concatenate(list(self.play(deals)))

    def _add(self, ours: Array, theirs: Array) -> Array:
        their_scores = theirs["score"].sum(axis=1)
        leads = their_scores - self._others * ours["score"]
        new = slice(self.margin.count, self.margin.count + len(leads))
        if new.stop > len(self._deals):
            self._deals = np.resize(self._deals, (2 * new.stop, 2))
        self._deals[new, 0] = leads / self.margin.unit
        self._deals[new, 1] = ours["win"] / self._wins.unit
        self.margin.add(leads)
        self._score.add(ours["score"])
        self._their_score.add(their_scores)
        self._gone_out.add(ours["gone_out"])
        self._their_gone_out.add(theirs["gone_out"].sum(axis=1))
        self._wins.add(ours["win"])
        self._forfeits += int(ours["forfeits"].sum())
        self._their_forfeits += int(theirs["forfeits"].sum())
        return leads

    def result(self) -> Evaluation:
        arena = self._arena
        candidate, opponent = arena.entrants
        result = Evaluation(
            agent=candidate.name,
            against=opponent.name,
            margin=self.margin.value,
            margin_ci=self.margin.half_width,
            mean_score=self._score.value,
            mean_score_ci=self._score.half_width,
            opponent_mean_score=self._their_score.value,
            opponent_mean_score_ci=self._their_score.half_width,
            gone_out_rate=self._gone_out.value,
            gone_out_ci=self._gone_out.half_width,
            opponent_gone_out_rate=self._their_gone_out.value,
            opponent_gone_out_ci=self._their_gone_out.half_width,
            match_win_rate=self._wins.value,
            match_win_ci=self._wins.half_width,
            even_share=1 / arena.rules.num_players,
            matches=self.margin.count,
            rounds=self.margin.count * self._rounds,
            forfeits=self._forfeits,
            opponent_forfeits=self._their_forfeits,
            faults=tuple(arena.first_faults.values()),
            seed=arena.seed,
            rules=arena.rules,
            agent_sha256=candidate.sha256,
            against_sha256=opponent.sha256,
        )
        deals = self._deals[: result.matches]
        deals.flags.writeable = False
        object.__setattr__(result, "margins", deals[:, 0])
        object.__setattr__(result, "wins", deals[:, 1])
        return result
