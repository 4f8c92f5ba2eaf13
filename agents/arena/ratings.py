"""A tournament's figures. The deals of one table share its lineup, so they count as one sample."""

from typing import NamedTuple

import numpy as np

from mexitrain_env.compiler.records import Array

from .statistics import t_quantile


class Estimates(NamedTuple):
    value: Array
    half_width: Array  # of the 95% interval


class Sample(NamedTuple):
    """What happened at some tables."""

    matches: Array  # [table]
    seats: Array  # [table, entrant]: how many it had
    scores: Array  # [table, entrant]: its pips a round, added up over its seats and the matches

    @property
    def sittings(self) -> Array:
        return self.matches[:, None] * self.seats

    def select(self, tables: Array) -> "Sample":
        return Sample(self.matches[tables], self.seats[tables], self.scores[tables])


class Ratings(NamedTuple):
    estimates: Estimates  # [entrant]
    errors: Array  # [table, entrant]: each table's part in the error of each rating


def means(totals: Array, counts: Array) -> Estimates:
    """The mean of each column, where each table gives the total of so many values."""
    with np.errstate(invalid="ignore", divide="ignore"):
        count = counts.sum(axis=0)
        value = totals.sum(axis=0) / count
        tables = _effective_tables(counts)
        variance = np.sum((totals - value * counts) ** 2, axis=0) / count**2
        return Estimates(value, _half_widths(variance * tables / (tables - 1), tables - 1))


def head_to_head(sample: Sample, entrant: int) -> Estimates:
    """The entrant's margin over each other, at the tables where both sat."""
    met = sample.select(sample.seats[:, entrant] > 0)
    leads = met.seats[:, [entrant]] * met.scores - met.seats * met.scores[:, [entrant]]
    meetings = met.seats[:, [entrant]] * met.sittings
    meetings[:, entrant] = 0
    return means(leads, meetings)


def fit_ratings(sample: Sample) -> Ratings:
    """The ratings, of mean 0, whose differences best fit the margins at each table.

    This is least squares with the sandwich estimate of its errors. An entrant that has not played
    has no rating, and nobody has one until a chain of meetings links those who have.
    """
    sittings = sample.sittings
    has_played = sittings.any(axis=0)
    unknowns = has_played.sum() - 1
    shares = sample.seats / sample.seats.sum(axis=1, keepdims=True)
    meetings = np.diag(sittings.sum(axis=0)) - sittings.T @ shares
    if unknowns < 1 or np.linalg.matrix_rank(meetings, hermitian=True) < unknowns:
        unknown = np.full(len(meetings), np.nan)
        return Ratings(Estimates(unknown, np.full_like(unknown, np.inf)), np.zeros_like(shares))

    inverse = np.linalg.pinv(meetings, 1e-12, hermitian=True)
    leads = shares * sample.scores.sum(axis=1, keepdims=True) - sample.scores
    ratings = inverse @ leads.sum(axis=0)
    expected_leads = sittings * (ratings - (shares @ ratings)[:, None])
    errors = (leads - expected_leads) @ inverse

    # The fit has used up some of the evidence, so what is left of the errors looks too small.
    evidence = _effective_tables(sample.matches) * (np.count_nonzero(shares[0]) - 1)
    spare = evidence - unknowns
    variance = np.sum(errors**2, axis=0) * evidence / max(spare, 1e-9)
    half_widths = _half_widths(variance, np.minimum(_effective_tables(sittings) - 1, spare))
    return Ratings(Estimates(np.where(has_played, ratings, np.nan), half_widths), errors)


def rate_beside(sample: Sample, entrant: int, others: Ratings) -> tuple[float, float]:
    """The rating of an entrant that had one seat at each of these tables, and its half-width."""
    rivals = np.arange(sample.seats.shape[1]) != entrant
    rivals &= sample.seats.any(axis=0)
    sittings = sample.sittings[:, rivals]
    rivals_a_table = sample.seats[:, rivals].sum(axis=1)
    leads = sample.scores[:, rivals].sum(axis=1) - rivals_a_table * sample.scores[:, entrant]
    rating = means(leads + sittings @ others.estimates.value[rivals], sittings.sum(axis=1))
    their_errors = others.errors[:, rivals] @ (sittings.sum(axis=0) / sittings.sum())
    their_width = t_quantile(max(len(their_errors) - 1, 1)) * np.linalg.norm(their_errors)
    return float(rating.value), float(np.hypot(rating.half_width, their_width))


def _effective_tables(weights: Array) -> Array:
    """How many tables of one size would tell as much as these of several sizes (Kish)."""
    return weights.sum(axis=0) ** 2 / np.maximum(np.sum(weights**2, axis=0), 1)


def _half_widths(variance: Array, degrees: Array) -> Array:
    whole_degrees = np.rint(degrees).astype(int)
    factors = [t_quantile(max(each, 1)) for each in whole_degrees.ravel().tolist()]
    half_widths = np.reshape(factors, whole_degrees.shape) * np.sqrt(abs(variance))
    return np.where(whole_degrees > 0, half_widths, np.inf)
