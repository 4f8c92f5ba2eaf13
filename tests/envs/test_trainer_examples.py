"""The examples for other people's trainers."""

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.utils import BaseWrapper
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback

import mexitrain_env as mt
from mexitrain_agents import evaluate, load_agent
from mexitrain_env import mexican_train_v0
from mexitrain_env.sb3 import MexicanTrainVecEnv


def test_the_aec_loop(example):
    returns, totals = example("aec_loop").play_match()
    assert [-30 * earned for earned in returns.values()] == pytest.approx(totals)
    assert totals[0] == min(totals)


@pytest.mark.slow
def test_flat_maskable_ppo_learns_and_takes_a_seat(example):
    flat, table = example("maskable_ppo"), {"highest_double": 6, "num_players": 2}
    model = flat.train(32_000, **table)
    result = evaluate(model, "random", mt.Rules(**table), matches=150)
    assert result.margin > 4  # random play scores 0, give or take 0.6

    # A seated model plays as it does when it is the learner.
    learner = gym.make("MexicanTrain-v0", opponents="planner", seat=0, **table).unwrapped
    (observation, _), terminated = learner.reset(seed=0), False
    while not terminated:
        action, _ = model.predict(observation, None, None, True, learner.action_masks())
        observation, _, terminated, _, _ = learner.step(action)
    rival = gym.make("MexicanTrain-v0", opponents=model, seat=1, **table).unwrapped
    rival.reset(seed=0)
    planner = load_agent("planner")
    while not rival.game.over:
        view = rival.game.view(1)
        rival.step(mt.encode(view, planner.act(view)))
    assert rival.game.histories == learner.game.histories


def test_move_scoring_maskable_ppo_beats_greedy_within_seconds(example):
    moves = example("maskable_ppo_moves")
    assert evaluate(moves.train(14_000), "greedy", matches=20).margin > 10


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
def test_torchrl_keeps_rewards_only_if_every_step_is_kept(example):
    torchrl = example("torchrl_rollout")
    steps, game = torchrl.roll_out()
    whole, on_own = zip(*(torchrl.returns(steps, f"player_{n}") for n in range(4)), strict=True)
    margins = [(sum(game.totals) - 4 * total) / 3 / 30 for total in game.totals]
    assert game.over and whole == pytest.approx(margins, abs=1e-6)
    assert np.count_nonzero(on_own) == 1


@pytest.mark.slow
def test_self_play_stores_the_learners_true_returns(example):
    class Ledger(BaseCallback):
        """Compares the rollout buffer with the scores at the table."""

        scores, stored = {}, []

        def _on_step(self):
            for row in np.flatnonzero(self.locals["dones"]):
                self.scores[self.model.rollout_buffer.pos, row] = self.locals["infos"][row]["score"]
            return True

        def _on_rollout_end(self):
            true = np.zeros_like(self.model.rollout_buffer.rewards)
            while self.scores:
                place, score = self.scores.popitem()
                true[place] = -score / 30
            assert np.allclose(self.model.rollout_buffer.rewards, true)
            self.stored.append(np.count_nonzero(true))

    self_play = example("maskable_ppo_self_play")
    model = self_play.train(2, Ledger(), reward="score", highest_double=9)
    assert sum(Ledger.stored) > 500
    first, second, third = model.env.get_attr("opponents")[:3]
    assert first.sha256 != second.sha256 and third == "random"


def test_only_the_maskable_eval_callback_keeps_the_mask():
    model = MaskablePPO("MultiInputPolicy", MexicanTrainVecEnv(2), n_steps=2, batch_size=4, seed=0)
    plain, masked = (
        kind(MexicanTrainVecEnv(5), eval_freq=2, verbose=0)
        for kind in (EvalCallback, MaskableEvalCallback)
    )
    model.learn(4, [plain, masked])
    assert plain.last_mean_reward == pytest.approx(-36.4) and masked.last_mean_reward > -10


def test_pettingzoos_sb3_wrapper_takes_one_array_and_own_rewards():
    class OneStream(BaseWrapper, gym.Env):
        """As in PettingZoo's tutorial: each step gives the reward of whoever made it."""

        def reset(self, seed=None, options=None):
            self.env.reset(seed, options)
            self.observation_space = self.env.observation_space("player_0")["observation"]
            self.action_space = self.env.action_space("player_0")
            return self.env.last()[0]["observation"], {}

        def step(self, action):
            movers.append(mover := self.agent_selection)
            self.env.step(action)
            seen, _, over, _, _ = self.env.last()
            if over:
                scores.append(self.env.game.totals)
            return seen["observation"], self._cumulative_rewards[mover], over, False, {}

        def action_masks(self):
            return self.env.last()[0]["action_mask"]

    movers, scores = [], []
    options = {"observation": "moves", "highest_double": 6, "skip_forced": True, "reward": "score"}
    env = OneStream(mexican_train_v0.env(one_array=True, own_rewards=True, **options))
    env.reset(seed=0)
    model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(64)
    rewards = model.rollout_buffer.rewards.ravel()
    finished = np.flatnonzero(model.rollout_buffer.episode_starts)[len(scores) :].tolist() or [64]
    whole = np.arange(64) < finished[0]
    stored = [rewards[whole & (np.array(movers) == agent)].sum() for agent in env.possible_agents]
    assert len(scores) > 2 and stored == pytest.approx(-np.sum(scores, 0) / 30)
