"""Several agents at mixed tables."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mexitrain_env import InputError, Rules
from mexitrain_env.compiler.records import Array
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.files import PathLike
from mexitrain_env.inputs.values import check_int, is_list

from .evaluation import DEFAULT_MATCHES
from .ratings import Sample
from .runner import Arena, versions
from .schedule import derive
from .statistics import for_json, interval_name, rate_width

MAX_AGENTS = 64
MAX_MATCHES = 1_000_000  # the bootstrap keeps every deal's outcome


@dataclasses.dataclass(frozen=True)
class Standing:
    """One agent's results in a tournament. Each `_ci` is the half-width of a 95% interval.

    `rating` is how many pips a round it scores below the average entrant at the same table.
    """

    name: str
    rating: float
    rating_ci: float
    mean_score: float
    mean_score_ci: float
    gone_out_rate: float
    gone_out_ci: float
    match_win_rate: float
    match_win_ci: float
    rounds: int
    forfeits: int
    sha256: str | None


@dataclasses.dataclass(frozen=True)
class Tournament:
    """The results of `tournament`. Each `_ci` is the half-width of a 95% interval.

    `standings` has a `Standing` for each agent, best first. `head_to_head` is in that order too,
    and not in the order that the agents were given: `[i][j]` is the margin of `standings[i]` over
    `standings[j]`, in pips a round, at the tables where both sat. A figure that too few deals leave
    unknown is NaN, and its interval infinite.
    """

    standings: tuple[Standing, ...]
    head_to_head: list[list[float]]
    head_to_head_ci: list[list[float]]
    even_share: float
    matches: int
    rounds: int
    faults: tuple[str, ...]
    seed: int
    rules: Rules

    def to_dict(self) -> dict[str, Any]:
        """What `mexitrain tournament --json` prints."""
        heading = {"format": "mexitrain-tournament", "version": 1}
        return for_json(heading | dataclasses.asdict(self) | {"versions": versions()})


def tournament(
    agents: Sequence[Any],
    rules: Rules | PathLike | None = None,
    matches: int = DEFAULT_MATCHES,
    seed: int | None = 0,
    workers: int | None = None,
    *,
    on_error: str = "stop",
    time_limit: float | None = None,
    record: PathLike | None = None,
    fault_folder: PathLike | None = None,
    progress: Callable[[Callable[[], Tournament], int, int], None] | None = None,
) -> Tournament:
    """Rate from 2 to 64 `agents` at mixed tables, with each deal played from every seat.

    An agent is whatever `load_agent` takes, and the options are `evaluate`'s. `matches` is the
    number of deals, rounded up so that all sit equally often. `progress` gets a function that gives
    the result so far, and the deals done and planned.

        for standing in tournament(["champion", "planner", MyBot], matches=60).standings:
            print(standing.name, standing.rating, standing.rating_ci)
    """
    if not is_list(agents) or not 2 <= len(agents) <= MAX_AGENTS:
        raise InputError(f"a tournament needs from 2 to {MAX_AGENTS} agents, not {quote(agents)}")
    planned = -(-check_int("matches", matches, 1, MAX_MATCHES) // len(agents)) * len(agents)
    arena = Arena(agents, rules, seed, workers, on_error, time_limit, record, fault_folder)
    _tell_apart(arena)
    blocks: list[Array] = []
    done = 0
    with arena:
        for outcomes in arena.play(range(planned), functools.partial(_lineups, arena)):
            blocks.append(outcomes)
            done += len(outcomes)
            if progress:
                progress(lambda: _summarize(arena, blocks), done, planned)
    return _summarize(arena, blocks)


def _tell_apart(arena: Arena) -> None:
    taken = set()
    for entrant in arena.entrants:
        name, copy = entrant.name, 1
        while entrant.name in taken:
            copy += 1
            entrant.name = f"{name} ({copy})"
        taken.add(entrant.name)


def _shuffled(purpose: str, seed: int, index: int, count: int) -> Array:
    return np.argsort(np.frombuffer(derive(purpose, seed, index, 8 * count), "<u8"))


def _lineups(arena: Arena, deals: range) -> Array:
    """Who sits at each deal, as [deal, member].

    A cycle has one deal for each agent. The agents stand in a shuffled ring, and each deal takes
    a table's worth from the next place in it, so every agent sits equally often in a cycle.
    """
    agents, seats = len(arena.entrants), arena.rules.num_players
    lineups = []
    for deal in deals:
        ring = _shuffled("ring", arena.seed, deal // agents, agents)
        lineups.append(ring[(deal + _shuffled("seats", arena.seed, deal, seats)) % agents])
    return np.array(lineups)


def _summarize(arena: Arena, blocks: list[Array]) -> Tournament:
    outcomes, rules = np.concatenate(blocks), arena.rules
    lineups = _lineups(arena, range(len(outcomes)))
    rng = np.random.default_rng(list(derive("bootstrap", arena.seed, 0, 16)))
    value, width = Sample(len(arena.entrants), rules.rounds, lineups, outcomes).estimate(rng)

    def standing(agent: int) -> Standing:
        sat, figures = lineups == agent, dict[str, Any]()
        for name in ("rating", "mean_score", "gone_out_rate", "match_win_rate"):
            figure, half_width = (float(getattr(each, name)[agent]) for each in (value, width))
            if name.endswith("_rate"):
                half_width = rate_width(figure, half_width, int(sat.any(axis=1).sum()))
            figures |= {name: figure, interval_name(name): half_width}
        return Standing(
            arena.entrants[agent].name,
            **figures,
            rounds=int(sat.sum()) * rules.num_players * rules.rounds,
            forfeits=int(outcomes["forfeits"][sat].sum()),
            sha256=arena.entrants[agent].sha256,
        )

    order = np.argsort(-value.rating, kind="stable")
    return Tournament(
        standings=tuple(map(standing, order)),
        head_to_head=value.head_to_head[np.ix_(order, order)].tolist(),
        head_to_head_ci=width.head_to_head[np.ix_(order, order)].tolist(),
        even_share=1 / rules.num_players,
        matches=len(outcomes),
        rounds=len(outcomes) * rules.num_players * rules.rounds,
        faults=tuple(arena.first_faults.values()),
        seed=arena.seed,
        rules=rules,
    )
