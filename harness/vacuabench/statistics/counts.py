"""Counts estimated from independent, unbiased replicas, kept as logarithms."""

import math
from dataclasses import dataclass, field

import numpy as np

from vacuabench.statistics.estimates import SIGNIFICANCE, compute_t_critical_value, exp_or_inf
from vacuabench.utils.arrays import Floats

_MIXTURE_FRACTIONS = np.array([0.2, 0.5, 0.8, 0.95])
"""The fractions f over which `estimate_lower_bound` averages."""
_BOUND_CANDIDATES = np.geomspace(1e-3, 1, 700)
"""Candidates for a lower bound, as fractions of the mean."""
_ROUNDING_TOLERANCE = 1e-13
"""The relative tolerance with which an integer is recovered from its logarithm."""


@dataclass(frozen=True)
class Count:
    """An estimated count with its 95% interval. A field that the data do not support is None.

    A lower bound has only `low`. A count beyond the range of a float is infinite, and its
    logarithm is still finite.

    Attributes:
        log_value: The natural logarithm of `value`.
        log_low: The natural logarithm of `low`.
        log_high: The natural logarithm of `high`.
        value: The estimate.
        low: The lower end of the interval, rounded down to an integer.
        high: The upper end of the interval, rounded up to an integer.
    """

    value: float | None = field(init=False, default=None)
    low: float | None = field(init=False, default=None)
    high: float | None = field(init=False, default=None)
    log_value: float | None = None
    log_low: float | None = None
    log_high: float | None = None

    def __post_init__(self) -> None:
        if self.log_low is not None:
            low = np.floor(exp_or_inf(self.log_low) * (1 + _ROUNDING_TOLERANCE))
            object.__setattr__(self, "low", float(low))
        if self.log_high is not None:
            high = np.ceil(exp_or_inf(self.log_high) * (1 - _ROUNDING_TOLERANCE))
            object.__setattr__(self, "high", float(high))
        if self.log_value is not None:
            value = np.clip(exp_or_inf(self.log_value), self.low, self.high)  # rounding error
            object.__setattr__(self, "value", float(value))

    def raise_to(self, log_minimum: float) -> Count:
        """Return this count given that the true one is at least `exp(log_minimum)`.

        An interval that lies wholly below the minimum is refuted, and leaves a lower bound.

        Args:
            log_minimum: The natural logarithm of the known minimum.
        """
        log_low = log_minimum if self.log_low is None else max(self.log_low, log_minimum)
        if self.log_value is None or self.log_high is None or self.log_high < log_minimum:
            return Count(log_low=log_low)
        # The upper end moves with the value, or a low estimate would leave a very narrow interval.
        shift = max(0, log_minimum - self.log_value)
        return Count(self.log_value + shift, log_low, self.log_high + shift)


def compute_variation(log_estimates: Floats) -> float:
    """Return the coefficient of variation of `exp(log_estimates)`, or infinity if all are 0."""
    if np.isneginf(log_estimates).all():
        return math.inf
    relative_estimates, _ = _normalize(log_estimates)
    return float(relative_estimates.std(ddof=1))


def estimate_count(log_estimates: Floats, min_variation: float = 0.0) -> Count:
    """Return the mean of the replicas, with Student's interval on the log scale.

    Args:
        log_estimates: The logarithm of each replica's estimate. At least one must be finite.
        min_variation: A known lower limit of the coefficient of variation, which replaces a
            smaller observed one.
    """
    _, log_mean = _normalize(log_estimates)
    replica_count = len(log_estimates)
    variation = max(compute_variation(log_estimates), min_variation)
    margin = compute_t_critical_value(replica_count - 1) * variation / math.sqrt(replica_count)
    # Replicas are skewed to the right, so a mean that is too low also has too small a scatter.
    return Count(log_mean, log_mean - margin, log_mean + margin * (1 + variation))


def estimate_lower_bound(log_estimates: Floats) -> Count:
    """Return a 97.5% lower bound that holds for any distribution of non-negative replicas.

    If the expectation is at most m, a product of factors 1 + f (x / m - 1) has an expectation of
    at most 1, so by Markov's inequality it reaches 40 with a probability of at most 2.5%. The
    bound is the largest m that is rejected in this way, averaging over several fractions f.

    Args:
        log_estimates: The logarithm of each replica's estimate. At least one must be finite.
    """
    relative_estimates, log_mean = _normalize(log_estimates)
    ratios = relative_estimates / _BOUND_CANDIDATES[:, None]
    log_products = np.log1p(_MIXTURE_FRACTIONS[:, None, None] * (ratios - 1)).sum(axis=2)
    log_evidence = np.logaddexp.reduce(log_products, axis=0) - math.log(len(_MIXTURE_FRACTIONS))
    rejected = _BOUND_CANDIDATES[log_evidence >= math.log(2 / SIGNIFICANCE)]
    if not len(rejected):
        return Count()
    return Count(log_low=log_mean + math.log(rejected[-1]))


def _normalize(log_estimates: Floats) -> tuple[Floats, float]:
    """Return the estimates divided by their mean, and the logarithm of that mean."""
    log_mean = float(np.logaddexp.reduce(log_estimates)) - math.log(len(log_estimates))
    return np.exp(log_estimates - log_mean), log_mean
