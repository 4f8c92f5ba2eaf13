"""That `judge` samples only deals that fit, is unbiased, and gives honest intervals.

An agent's margin against its own copies is exactly 0, which these tests take as the truth.
"""

import random

import numpy as np
import pytest
from helpers import EXTREME_SIZES, random_rules

import mexitrain_env as mt
from mexitrain_agents import evaluate, judge, load_agent
from mexitrain_agents.arena.judge import judging, pricing
from mexitrain_agents.arena.judge.fitting_deals import FittingDeals
from mexitrain_agents.arena.judge.opponents import Repeatable
from mexitrain_agents.arena.runner import Arena
from mexitrain_env.batch.players import CompiledAgent, choose_move
from mexitrain_env.game.deals import write_deal

SMALL = {"num_players": 3, "highest_double": 6, "rounds": 4}
HOUSES = {
    "standard": mt.Rules(**SMALL),
    "strict": mt.Rules.preset("strict", **SMALL, engine="highest", draws="each_turn"),
    "chickenfoot": mt.Rules.preset("chickenfoot", **SMALL, engine="drawn"),
    "whole train": mt.Rules(
        **SMALL, first_turn="whole_train", mexican_train="optional", finish_first_lap=True
    ),
}


class Moody(CompiledAgent):
    """Plans while it leads the match, and otherwise plays at random."""

    def __init__(self):
        self.moods = load_agent("random"), load_agent("planner")

    def _choose(self, games, rows, streams, moves):
        totals = games["sheet"]["totals"][rows, : SMALL["num_players"]]
        leads = totals.argmin(axis=1) == games["table"]["seat"][rows]
        for mood, agent in enumerate(self.moods):
            agent._choose(games, rows[leads == mood], streams, moves)


@pytest.mark.parametrize("name", ["planner", "greedy", "random", "champion"])
def test_a_sampled_deal_gives_the_same_view_and_the_same_replies(name):
    rng, opponent = random.Random(name), Repeatable(load_agent(name), name)
    streams, changed = np.zeros((1, 12), np.uint64), 0
    for seed in range(60):
        rules = random_rules(rng, rounds=1)
        real, moves = mt.Game(rules, seed), rng.randrange(6 * rules.num_players)
        while not real.over and (real.seat or len(real.histories[0]) < moves):
            real.play(choose_move(opponent, real._games, streams))
        if real.over:
            continue
        deals = FittingDeals(real._games, [seed], opponent)
        deals.revise(100)
        sample = deals.samples["game"]
        twin = mt.Game(rules, seed, deals=[write_deal(rules, sample["deck"][0].tolist())])
        for _, move in real.histories[0]:
            assert choose_move(opponent, twin._games, streams) == move
            twin.play(move)
        assert twin.view(0) == real.view(0)
        assert np.array_equal(twin._games["hands"], sample["hands"])
        changed += not np.array_equal(real._games["hands"], sample["hands"])
    assert changed > 25


@pytest.fixture
def few_samples(monkeypatch):
    """Fewer samples are as unbiased, and buy more rounds."""
    monkeypatch.setattr(pricing, "_SAMPLES", 6)
    monkeypatch.setattr(judging, "_SUSPECTS", 0)


@pytest.mark.parametrize(
    ("agent", "house"),
    [("planner", "chickenfoot"), pytest.param(Moody(), "standard", marks=pytest.mark.slow)],
)
def test_an_agent_is_even_with_its_copies(agent, house, few_samples):
    result = judge(agent, agent, HOUSES[house], 800, workers=1)
    assert abs(result.margin) < 1.5 * result.margin_ci < result.loss


@pytest.mark.slow
def test_the_margin_is_the_one_that_evaluate_finds(few_samples):
    judged = judge("random", Moody(), HOUSES["chickenfoot"], 1600, workers=1)
    played = evaluate("random", Moody(), HOUSES["chickenfoot"], 6000, workers=1)
    allowed = 1.5 * np.hypot(judged.margin_ci, played.margin_ci)
    assert abs(judged.margin - played.margin) < allowed < judged.loss / 2


def coverage(pool, count, swing):
    """How often the interval from `count` of the pool's samples holds the pool's mean."""
    draws = np.random.default_rng(0).choice(pool, (1000, count))
    means, widths = np.transpose([judging.estimate(draw, swing) for draw in draws])
    return np.mean(abs(means - pool.mean()) <= widths)


def test_intervals_allow_for_skew_and_for_what_is_too_rare_to_be_seen():
    rng = np.random.default_rng(0)
    assert 0.94 <= coverage(rng.normal(size=10_000), 30, swing=0) <= 0.975
    assert 0.94 <= coverage(rng.exponential(size=10_000), 30, swing=0) <= 0.975
    assert coverage(np.arange(100) < 3, 30, swing=1) >= 0.94


@pytest.mark.slow
@pytest.mark.parametrize("house", ["strict", "whole train"])
def test_intervals_cover_about_95_percent_of_the_time(house):
    with Arena(["planner"] * 2, HOUSES[house], 1, 1, "stop", 10, None, None) as arena:
        tally = judging.Tally(arena, load_agent("champion"))
        list(tally.play(range(200)))
    matches = np.array(tally.matches)
    margins = matches["champion"] - matches["loss"]
    margin, margin_ci = tally.margin()
    assert abs(margin) < 1.5 * margin_ci < matches["loss"].mean()
    for count in 10, 25, 100:
        assert 0.935 <= coverage(margins, count, tally.swing) <= 0.985
        parts = [coverage(matches[part], count, tally.swing) for part in matches.dtype.names]
        assert np.median(parts) >= 0.945 and min(parts) >= 0.88  # the least is of a rare kind


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [s for s in EXTREME_SIZES if s["hand_size"] < 20], ids=str)
def test_it_takes_the_smallest_and_largest_tables(sizes, few_samples):
    result = judge("random", "greedy", mt.Rules(**sizes, rounds=1), 3, workers=1)
    assert np.isfinite([result.margin, result.margin_ci]).all()
