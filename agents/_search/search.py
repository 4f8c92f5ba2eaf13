"""`search`: the champion, checking its best few moves by playing the round out on likely hands."""

import numpy as np

from mexitrain_env._internal import Array, CompiledAgent, check_int

from .._players.policy import Policy
from .lookahead import Lookahead

DEFAULT_BUDGET = 15_000  # see `Lookahead.work`
MAX_BUDGET = 10**8

_NEAR_THE_END = 8  # tiles in the smallest hand; before that, play-outs are long and tell little
_CANDIDATES = 4
_DOUBT = 1.5  # a move is tried until it trails the best by this many standard errors
_TRIFLE = 0.1  # in pips; or until it could gain no more than this


class Search(CompiledAgent):
    """Its choice depends only on the view, the seed and the budget."""

    def __init__(self, policy: Policy, budget: int, seed: int | None = None) -> None:
        super().__init__(seed)
        self._policy = policy
        self._budget = check_int("the budget of search", budget, 1, MAX_BUDGET)
        self.sha256 = policy.sha256

    def __repr__(self) -> str:
        return f"search:{self._budget}"

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        self._policy._choose(games, rows, streams, moves)  # noqa: SLF001
        for row in rows:
            table = games["table"][row]
            near_the_end = (
                table["hand_sizes"][: table["rules"]["num_players"]].min() <= _NEAR_THE_END
            )
            # The moves that an app gave may break our rules, so they cannot be played out.
            if near_the_end and not table["given_moves"]:
                look = Lookahead(self._policy, games, row, streams[row, table["seat"]])
                moves[row] = look.codes[self._race(look)]

    def _race(self, look: Lookahead) -> int:
        candidates = np.argsort(-look.logits, kind="stable")[:_CANDIDATES].tolist()
        has_budget = True
        while True:
            best = look.best(candidates)
            gains = {move: look.gain(move, best) for move in candidates}
            rivals = [m for m, gain in gains.items() if gain.mean + _DOUBT * gain.error > _TRIFLE]
            if not (rivals and has_budget):
                return best
            has_budget = look.play_out([best, *rivals], self._budget)
