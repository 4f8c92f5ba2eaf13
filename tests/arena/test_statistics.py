"""The interval for a rate covers the truth, however rare the event."""

import numpy as np
import pytest

from mexitrain_agents.arena.statistics import Mean, Rate

SEATS = 4


def tally(kind, wins):
    mean = kind(SEATS)
    mean.add(wins)
    return mean


def coverage(rate, deals, luck, trials=1000):
    """A deal is played from each seat. With `luck`, a quarter of the deals have all the wins."""
    rng = np.random.default_rng(0)
    chances = rate * 4 * (rng.random((trials, deals)) < 0.25) if luck else rate
    results = [tally(Rate, wins) for wins in rng.binomial(SEATS, chances, (trials, deals))]
    return np.mean([abs(result.value - rate) <= result.half_width for result in results])


@pytest.mark.parametrize("luck", [False, True])
@pytest.mark.parametrize(("rate", "deals"), [(0.005, 200), (0.01, 100), (0.02, 100), (0.1, 20)])
def test_a_rare_rate_is_covered(rate, deals, luck):
    assert coverage(rate, deals, luck) >= 0.95


def test_a_common_rate_is_covered_by_little_more_than_students_interval():
    assert 0.94 <= coverage(0.25, 100, luck=False) <= 0.97
    wins = np.random.default_rng(0).binomial(SEATS, 0.25, 500)
    assert 1 <= tally(Rate, wins).half_width / tally(Mean, wins).half_width < 1.03


def test_wins_and_losses_have_the_same_interval():
    wins = np.array([1, 0, 0, 0, 2] + [0] * 95)
    assert tally(Rate, wins).half_width == pytest.approx(tally(Rate, SEATS - wins).half_width)
