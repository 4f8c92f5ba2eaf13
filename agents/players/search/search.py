"""`Search`: a policy that checks its best few moves by playing the round out on likely hands."""

import copy
import functools
import hashlib
import os
from typing import NamedTuple

import numpy as np

import mexitrain_env
from mexitrain_env import Game, Move, Tile, View
from mexitrain_env.batch.batch import Batch
from mexitrain_env.batch.players import CompiledAgent, Player, SlowPlayer
from mexitrain_env.compiler.records import Array
from mexitrain_env.engine.state import MAX_MOVES
from mexitrain_env.game.fault_text import explain, new_fault
from mexitrain_env.game.game import state_of
from mexitrain_env.game.view import require_turn
from mexitrain_env.inputs.values import check_int
from mexitrain_env.knowledge.app_moves import why_not_ours

from ..network_agent import NetworkAgent
from ..policy import Policy, feature_room, file_of, for_every_move, score_game, weights_of
from ..shipped import champion, load_policy
from .belief import shipped_belief
from .entry_points import Searcher, choose_move, price_moves
from .samples import chances_of, sample_games

DEFAULT_BUDGET = 15_000
MAX_BUDGET = 10**8
COST_BUDGETS = 5  # costs get this many budgets, since every move is played out
MASTER_POLICY = "champion-v2"
MASTER_BUDGET = 40_000


class Cost(NamedTuple):
    """What a move loses beside the best one, as `Search.costs` gives it.

    Attributes:
        pips: The margin that it loses in this round.
        pips_ci: Half the width of that figure's 95% interval.
    """

    pips: float
    pips_ci: float

    def __str__(self) -> str:
        return f"{self.pips:.1f} ± {self.pips_ci:.1f}" if self.pips_ci else "best"


class Search(CompiledAgent):
    """An agent that improves on `policy` by playing its best few moves out on likely hidden hands.

    Every answer depends only on the view, the budget and the seed.

    Args:
        policy: A policy, or the name, file or run of one. A stock policy plays its own seat in
            the play-outs; for any other, the champion does.
        budget: The most work for one decision. One unit is the cost of scoring one move with
            the policy.
        seed: Fixes the samples.

    Attributes:
        sha256: A hash of the policy, the budget and this release.
    """

    _for_match = False

    def __init__(
        self, policy: object = "champion", budget: int = DEFAULT_BUDGET, seed: int | None = 0
    ) -> None:
        super().__init__(seed)
        self._budget = check_int("the budget of search", budget, 1, MAX_BUDGET)
        self._policy: Policy | NetworkAgent = load_policy(policy, "what search runs over")
        self._stand_in = self._play_out_policy()
        digest = getattr(self._policy, "sha256", "")
        self._name = os.fsdecode(policy) if isinstance(policy, str | os.PathLike) else digest[:8]
        settings = repr((digest, self._budget, self._for_match, mexitrain_env.__version__))
        weights = weights_of(self._stand_in).tobytes()
        self.sha256 = hashlib.sha256(settings.encode() + weights).hexdigest()

    def __repr__(self) -> str:
        return f"search:{self._budget}" + f":{self._name}" * (self._name != "champion")

    def act(self, view: View) -> Move:
        """The move that this agent makes for the view's seat.

        Args:
            view: That of the seat to move.
        """
        logits = self._logits(view)
        searcher = self._searcher(self._streams[0, 0], self._budget)
        return view.legal_moves[choose_move(state_of(view), logits, searcher, self._for_match)]

    def costs(self, view: View) -> dict[Move, Cost]:
        """What each legal move loses beside the best, in pips of this round, cheapest first.

        A cost has `pips`, and `pips_ci`, half the width of its 95% interval. This takes up to five
        times the budget. It is empty for a position that cannot be played out: see `why_no_costs`.

        Args:
            view: That of the seat to move.
        """
        logits = self._logits(view)
        searcher = self._searcher(self._streams[0, 0], COST_BUDGETS * self._budget)
        figures = np.empty((MAX_MOVES, 2))
        count = price_moves(state_of(view), logits, searcher, figures.ravel())
        costs = dict(zip(view.legal_moves, map(Cost._make, figures[:count].tolist()), strict=False))
        return {move: costs[move] for move in sorted(costs, key=costs.__getitem__)}

    def why_no_costs(self, view: View) -> str | None:
        """The fact that a position lacks, if it is too thin to search; otherwise None.

        Without it, our rules do not give the position's `legal_moves`, and cannot play on from
        them. `act` then makes the policy's move, and `costs` is empty.

        Args:
            view: That of the seat to move.
        """
        require_turn(view)
        fault = new_fault()
        return explain(fault) if why_not_ours(state_of(view), fault) else None

    def sample_games(self, view: View, count: int = 100) -> list[Game]:
        """Games that the view's seat cannot tell from the real one.

        Unlike those of `view.sample_game`, they favour hands that explain how the others have
        played. Each comes as often as it is likely, so they need no weights.

        Args:
            view: Any seat's view.
            count: How many games, up to 100,000.
        """
        return sample_games(view, count, self._streams[0, 0])

    def beliefs(self, view: View) -> dict[Tile, tuple[float, ...]]:
        """For each unseen tile, the chance that each seat holds it, and then the boneyard.

        Args:
            view: Any seat's view.
        """
        return chances_of(view, self._streams[0, 0])

    def _play_out_policy(self) -> Policy:
        return self._policy if isinstance(self._policy, Policy) else champion()

    def _logits(self, view: View) -> Array:
        require_turn(view)
        return for_every_move(view, self._policy.logits(view)).astype(np.float32)

    def _as_player(self, batch: Batch) -> Player:  # type: ignore[override]
        return self if isinstance(self._policy, Policy) else _ByView(self, batch)

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        assert isinstance(self._policy, Policy)
        for row in rows.tolist():
            game = games[row : row + 1]
            seed = streams[row, games["table"]["seat"][row]]
            codes, logits = score_game(self._policy, game)
            searcher = self._searcher(seed, self._budget)
            moves[row] = codes[choose_move(game, logits, searcher, self._for_match)]

    def _searcher(self, seed: np.uint64, budget: int) -> Searcher:
        room = feature_room(file_of(self._stand_in).features)
        return Searcher(weights_of(self._stand_in), shipped_belief(), seed, budget, room)


class _ByView(SlowPlayer):
    """The player of a search over a network that compiled code cannot run."""

    def __init__(self, search: Search, batch: Batch) -> None:
        self._search = copy.copy(search)  # to be given each seat's seed
        self._batch = batch

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        for row in rows.tolist():
            game = self._batch.game(row)
            self._search.reset(int(streams[row, game.seat]))
            moves[row] = self._search.act(game.view(game.seat))._code  # noqa: SLF001


class Master(Search):
    """The strongest player that we have. Once a match has standings, it plays to win that."""

    _for_match = True

    def __init__(self, budget: int = MASTER_BUDGET, seed: int | None = 0) -> None:
        super().__init__(MASTER_POLICY, budget, seed)

    def __repr__(self) -> str:
        return "master"

    def _play_out_policy(self) -> Policy:
        return champion()  # nearly as strong, and three times as many play-outs in the time


@functools.cache
def master() -> Master:
    """The one that prices moves for people."""
    return Master()
