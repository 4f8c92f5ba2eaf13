"""What a temperature costs a policy, as the JavaScript module applies it.

python benchmarks/temperature.py [POLICY] [MATCHES]
"""

import sys

import numpy as np

from mexitrain_agents import evaluate, load_agent
from mexitrain_agents.players.policy import score_game
from mexitrain_env.batch.players import CompiledAgent
from mexitrain_env.compiler.records import Array

TEMPERATURES = (0.5, 1, 2, 4)


class Varied(CompiledAgent):
    """Draws its move from the softmax of the policy's logits over the temperature."""

    def __init__(self, policy: str, temperature: float) -> None:
        super().__init__(0)
        self.policy, self.temperature = load_agent(policy), temperature
        self.rng, self.changed = np.random.default_rng(0), []

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        for row in rows.tolist():
            codes, logits = score_game(self.policy, games[row : row + 1])
            drawn = np.argmax(logits / self.temperature + self.rng.gumbel(size=len(logits)))
            moves[row] = codes[drawn]
            self.changed.append(drawn != logits.argmax())


def main(policy: str = "champion", matches: str = "200") -> None:
    for temperature in TEMPERATURES:
        agent = Varied(policy, temperature)
        result = evaluate(agent, against=policy, matches=int(matches), seed=2200, workers=1)
        print(
            f"{temperature}: {result.margin:+.2f} ± {result.margin_ci:.2f} pips a round, over "
            f"{result.rounds:,} rounds; {np.mean(agent.changed):.0%} of its choices change"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
