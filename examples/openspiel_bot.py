"""OpenSpiel's information-set MCTS as an agent, measured in this project's arena."""

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

import mexitrain_env as mt
import mexitrain_env.openspiel  # registers the game
from mexitrain_agents import evaluate


class IsmctsBot:
    def __init__(self, simulations: int = 30) -> None:
        self.simulations = simulations
        self.reset(0)

    def reset(self, seed: int) -> None:
        self.rng = np.random.RandomState(seed % 2**32)

    def act(self, view: mt.View) -> mt.Move:
        game = pyspiel.load_game("python_mexican_train", view.rules.to_dict())
        evaluator = mcts.RandomRolloutEvaluator(random_state=self.rng)
        # Returns are in pips, so the constant for exploring is too.
        bot = ismcts.ISMCTSBot(game, evaluator, 30.0, self.simulations, random_state=self.rng)
        # The bot's own sampler takes no seed.
        bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, self.rng.rand))
        return mt.decode(view, bot.step(game.sample_state(view, self.rng.randint(2**31))))


if __name__ == "__main__":
    rules = mt.Rules(num_players=2, highest_double=6, rounds=1)
    result = evaluate(IsmctsBot(), against="random", rules=rules, matches=200)
    print(f"margin against random: {result.margin:+.1f} ± {result.margin_ci:.1f}")
