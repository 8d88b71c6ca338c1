"""Intervals for mean counts, and a test of whether the highest one has the highest true mean.

The leader must beat every rival in a two-sided t-test. No further correction for the number of
rivals is needed, because a false claim requires the leader to beat the true best in particular.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

lazy from scipy import special

from vacuabench.statistics.estimates import (
    SIGNIFICANCE,
    Estimate,
    compute_sample_variance,
    compute_t_critical_value,
    estimate_mean,
    estimate_required_seed_count,
)
from vacuabench.utils.arrays import Floats

BEST_MEAN_LEVEL = 0.015
"""The significance level. With the levels of a report's other rankings, it adds up to about 5%."""
MIN_SAMPLE_SIZE = 3
_MIN_COUNT_VARIANCE = 0.25
"""The variance of a count that takes two adjacent values equally often. A few equal counts do
not show that the variance is smaller."""
_LARGE_DEGREES_OF_FREEDOM = 30


@dataclass(frozen=True)
class BestMean:
    """The outcome of `find_best_mean`.

    Attributes:
        leader: The name of the sample with the highest mean.
        rival: The rival that the leader beats least clearly.
        is_shown: Whether the leader beats every rival.
        required_size: The estimated sample size that would separate `leader` from `rival`.
    """

    leader: str
    rival: str
    is_shown: bool
    required_size: int


class _Difference(NamedTuple):
    mean: float
    standard_error: float
    degrees_of_freedom: float
    sample_size: int

    @property
    def evidence(self) -> float:
        """The t statistic over its critical value, or 0 if the samples are too small."""
        if self.sample_size < MIN_SAMPLE_SIZE:
            return 0.0
        critical_value = compute_t_critical_value(self.degrees_of_freedom, BEST_MEAN_LEVEL / 2)
        return self.mean / self.standard_error / critical_value


def estimate_mean_count(counts: Floats, max_count: float = math.inf) -> Estimate:
    """Estimate the mean of counts that are at most `max_count`, with Student's interval.

    If a count is 0, the sample is skewed and its variance is often too small, or 0. The upper end
    is then at least the upper end of the exact Poisson interval.
    """
    estimate = estimate_mean(counts, 0.0, max_count)
    if estimate.high is None or counts.min() > 0:
        return estimate
    poisson_high = float(special.gammaincinv(counts.sum() + 1, 1 - SIGNIFICANCE / 2)) / len(counts)
    return replace(estimate, high=min(max(estimate.high, poisson_high), max_count))


def find_best_mean(samples: Mapping[str, Floats], runs_per_pair: int | None = None) -> BestMean:
    """Test the sample with the highest mean against each of the others, in linear time.

    Args:
        samples: At least two samples of counts, by name.
        runs_per_pair: None for independent samples, which get Welch's test. Otherwise the samples
            are paired by index, and each value is the mean of at least this many counts.
    """
    leader, *rivals = sorted(samples, key=lambda name: -samples[name].mean())
    differences = {
        rival: _compare_independent(samples[leader], samples[rival])
        if runs_per_pair is None
        else _compare_paired(samples[leader], samples[rival], runs_per_pair)
        for rival in rivals
    }
    rival = min(rivals, key=lambda name: differences[name].evidence)
    difference = differences[rival]
    critical_value = compute_t_critical_value(_LARGE_DEGREES_OF_FREEDOM, BEST_MEAN_LEVEL / 2)
    required_size = estimate_required_seed_count(
        difference.mean, difference.standard_error, critical_value, difference.sample_size
    )
    return BestMean(leader, rival, difference.evidence > 1, max(required_size, MIN_SAMPLE_SIZE))


def _compare_independent(first: Floats, second: Floats) -> _Difference:
    squared_errors = [
        max(compute_sample_variance(sample), _MIN_COUNT_VARIANCE) / len(sample)
        for sample in (first, second)
    ]
    degrees_of_freedom = sum(squared_errors) ** 2 / sum(
        squared_error**2 / max(len(sample) - 1, 1)
        for squared_error, sample in zip(squared_errors, (first, second), strict=True)
    )
    return _Difference(
        float(first.mean() - second.mean()),
        math.sqrt(sum(squared_errors)),
        degrees_of_freedom,
        min(len(first), len(second)),
    )


def _compare_paired(first: Floats, second: Floats, runs_per_pair: int) -> _Difference:
    differences = first - second
    variance = max(compute_sample_variance(differences), 2 * _MIN_COUNT_VARIANCE / runs_per_pair)
    pair_count = len(differences)
    return _Difference(
        float(differences.mean()), math.sqrt(variance / pair_count), pair_count - 1, pair_count
    )
