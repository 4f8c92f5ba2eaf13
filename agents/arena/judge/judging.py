"""Lets a bot play, and adds up what its moves lose beside the champion's.

If the champion takes over after each move priced, a round's losses add up, on average, to the
difference between the two agents' margins (the performance difference lemma).
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from mexitrain_env import InputError, Rules
from mexitrain_env.batch.players import Player
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.files import PathLike
from mexitrain_env.inputs.values import check_float, check_int
from mexitrain_env.seating.interfaces import AgentLike

from ...players.shipped import champion
from ..evaluation import matches_for
from ..runner import MAX_MATCHES, Arena, rules_for
from ..statistics import t_quantile
from .choices import KINDS, STAGES, kind_of, stage_of
from .judgement import Judgement, Loss, Mistake
from .opponents import repeatable
from .pricing import Decision, Pricer

DEFAULT_ROUNDS = 1000

_PILOT_ROUNDS = 200
_MEANS = ("champion", "loss", *KINDS, *STAGES)  # of each match, in pips a round
_SUSPECTS = 10
_GROUPS, _GROUP_SIZE, _SWAPS = 9, 50, 30  # of the samples that confirm a suspect


def judge(
    agent: AgentLike,
    against: AgentLike = "planner",
    rules: Rules | PathLike | None = None,
    rounds: int | None = None,
    seed: int | None = 0,
    workers: int | None = None,
    *,
    players: int | None = None,
    precision: float | None = None,
    time_limit: float | None = None,
    fault_folder: PathLike | None = None,
    progress: Callable[[Callable[[], Judgement], int, int], None] | None = None,
) -> Judgement:
    """Let `agent` play, and price each move where it differs from the champion.

    The result has its `margin`, its `losses` by kind of choice, and its costliest `mistakes`.

    Args:
        agent: Whatever `load_agent` takes.
        against: The agent in every other seat. It must be quick to ask again: a built-in bot, a
            policy, or an agent with `act_batch` and no memory or luck.
        rules: A `Rules`, a preset's name or a rule file; by default, the standard rules.
        rounds: How many to play, rounded up to whole matches; 1,000 by default.
        seed: Fixes the deals and the bots' seeds.
        workers: How many matches are judged at once; by default, one for each core.
        players: The number of seats, if not the rules' own.
        precision: Instead of `rounds`, play until `margin_ci` is this small.
        time_limit: Seconds for each of `agent`'s answers.
        fault_folder: Where to save the position of a bot's fault.
        progress: Is given a function for the result so far, and the matches done and planned.
    """
    if precision is None:
        rounds = check_int("rounds", DEFAULT_ROUNDS if rounds is None else rounds, 1, MAX_MATCHES)
    elif rounds is None:
        precision, rounds = check_float("precision", precision, 0.01), _PILOT_ROUNDS
    else:
        raise InputError("give rounds or precision, not both")
    rules = rules_for(rules, players)
    with Arena(
        [agent, against], rules, seed, workers, "stop", time_limit, None, fault_folder, untimed=[1]
    ) as arena:
        arena.entrants[0].tell_note()
        tally = Tally(arena, champion())
        planned = math.ceil(rounds / arena.rules.rounds)
        while deals := range(len(tally.matches), planned):
            for _ in tally.play(deals):
                if progress:
                    progress(tally.result, len(tally.matches), planned)
            planned = matches_for(precision, tally.margin()[1], planned)
    return tally.result()


def estimate(samples: Array, swing: float) -> tuple[float, float]:
    """The mean of heavy-tailed samples, and the half-width of its 95% interval.

    Student's interval is widened as if one more sample lay `swing` away, and to the longer side of
    its correction for skew (Johnson, 1978).
    """
    count, mean = len(samples), float(samples.mean())
    if count < 2:
        return mean, math.inf
    squares, t = float(np.square(samples - mean).sum()) + swing**2, t_quantile(count - 1)
    skew = abs(float(np.power(samples - mean, 3).sum())) / squares**1.5
    return mean, (t + skew * (2 * t**2 + 1) / 6) * math.sqrt(squares / count / (count - 1))


class Tally:
    """Judges the arena's first entrant at a table of its second. Each match is one sample."""

    def __init__(self, arena: Arena, champion: Player) -> None:
        self._arena = arena
        opponent = repeatable(arena.entrants[1], arena.rules)
        self._pricer = Pricer(arena.rules, champion, opponent, arena.stop)
        self.swing = 2 * arena.rules.highest_double / arena.rules.rounds  # the heaviest tile
        self.matches: list[Array] = []
        self._counts = dict.fromkeys(_MEANS, 0)
        self._suspects: list[tuple[float, Decision]] = []

    def play(self, deals: range) -> Iterator[None]:
        """Play and price these deals, yielding after every few."""
        rules = self._arena.rules
        lineup = [0] + [1] * (rules.num_players - 1)
        for priced in self._arena.play_once(deals, lineup, self._pricer.price):
            for champion_margin, losses in priced:
                match = np.zeros((), [(name, "f8") for name in _MEANS])
                match["champion"] = champion_margin
                for pips, decision in losses:
                    for part in "loss", kind_of(decision), stage_of(decision):
                        match[part] += pips / rules.rounds
                        self._counts[part] += 1
                self.matches.append(match)
                costliest = sorted(self._suspects + losses, key=lambda loss: -loss[0])
                self._suspects = costliest[:_SUSPECTS]
            yield

    def margin(self) -> tuple[float, float]:
        matches = np.array(self.matches)
        return estimate(matches["champion"] - matches["loss"], self.swing)

    def result(self) -> Judgement:
        arena, matches = self._arena, np.array(self.matches)
        bot, opponent = arena.entrants
        means = {name: estimate(matches[name], self.swing) for name in _MEANS}
        return Judgement(
            bot.name,
            opponent.name,
            *self.margin(),
            *means["champion"],
            *means["loss"],
            losses={kind: Loss(*means[kind], self._counts[kind]) for kind in KINDS},
            losses_by_stage={stage: Loss(*means[stage], self._counts[stage]) for stage in STAGES},
            mistakes=self._confirmed([decision for _, decision in self._suspects]),
            matches=len(matches),
            rounds=len(matches) * arena.rules.rounds,
            seed=arena.seed,
            rules=arena.rules,
            agent_sha256=bot.sha256,
            against_sha256=opponent.sha256,
        )

    def _confirmed(self, suspects: list[Decision]) -> tuple[Mistake, ...]:
        """Price them again, so that the luck that made them suspects does not count."""
        pricer, mistakes = self._pricer._replace(stop=None), []  # it may follow a Ctrl-C
        losses = pricer.losses(suspects, range(len(suspects)), _GROUPS * _GROUP_SIZE, _SWAPS)
        for (game, played, usual), samples in zip(suspects, losses, strict=True):
            # Samples resemble their neighbours, and the first group resembles the real deal.
            groups = samples.reshape(-1, _GROUP_SIZE)[1:].mean(axis=1)
            pips, pips_ci = estimate(groups, 1.0)
            if pips > pips_ci:
                mistakes.append(Mistake(game.view(game.seat), played, usual, pips, pips_ci, game))
        return tuple(sorted(mistakes, key=lambda mistake: -mistake.pips))
