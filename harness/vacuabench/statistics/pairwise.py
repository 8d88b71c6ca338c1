"""Simultaneous t-tests of all pairs of searchers, vectorised over one searcher's rivals.

The critical value is Bonferroni's, which at the levels used is within 4% of Tukey's.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import special

from vacuabench.statistics.estimates import (
    compute_t_critical_value,
    estimate_required_sample_sizes,
)
from vacuabench.utils.arrays import Bools, Floats, Ints

MIN_RUN_COUNT = 3
"""Two searchers are tested only if each has this many runs, or they share as many instances."""
_SUGGESTED_SAMPLE_SIZE = 5
_MIN_VARIANCE = 1e-12
_MAX_MARGIN = 600
"""Keeps the exponential of a margin finite."""
_PLANNING_DEGREES_OF_FREEDOM = 30


@dataclass(frozen=True)
class Differences:
    """The differences between one searcher and each searcher after it. NaN marks a missing value.

    Attributes:
        values: The estimated differences, positive where the first searcher is better.
        lows: The lower ends of their simultaneous intervals.
        highs: The upper ends.
        required_counts: The estimated number of seeds or instances that would separate each pair.
    """

    values: Floats
    lows: Floats
    highs: Floats
    required_counts: Floats

    @property
    def is_significant(self) -> Bools:
        """Whether the first searcher is shown to be better than each other one."""
        return self.lows > 0


@dataclass(frozen=True)
class SampleSummary:
    """The runs of one searcher, on a scale where less is better and the scatter is about normal.

    Attributes:
        center: The estimate on that scale.
        variance: The variance of one run.
        run_count: The number of runs.
        is_censored: Whether some run did not reach its target.
    """

    center: float
    variance: float
    run_count: int
    is_censored: bool = False


def compute_pair_significance(level: float, searcher_count: int) -> float:
    """Return the significance of each pair's test, for a family-wise error rate of `level`."""
    return level / max(1, math.comb(searcher_count, 2))


class IndependentTester:
    """Tests searchers whose runs are independent, as in Tukey's method.

    Args:
        samples: One summary for each searcher, best first.
        level: The family-wise error rate.
        pool_variances: Whether each variance is raised to at least the pooled variance.
    """

    def __init__(
        self, samples: Sequence[SampleSummary], level: float, pool_variances: bool = True
    ) -> None:
        if pool_variances:
            varying_samples = [sample for sample in samples if sample.variance > _MIN_VARIANCE]
            # A searcher that seldom succeeds has a huge variance, so it is excluded from the pool.
            uncensored_samples = [sample for sample in varying_samples if not sample.is_censored]
            pool = uncensored_samples or varying_samples
            sum_of_squares = sum(sample.variance * (sample.run_count - 1) for sample in pool)
            pooled_variance = sum_of_squares / _count_degrees_of_freedom(pool)
            self._degrees_of_freedom = _count_degrees_of_freedom(varying_samples or samples)
        else:
            pooled_variance = 0.0
            min_run_count = min((sample.run_count for sample in samples), default=1)
            self._degrees_of_freedom = max(1, min_run_count - 1)
        self._min_variance = max(pooled_variance, _MIN_VARIANCE)
        self._centers = np.array([sample.center for sample in samples])
        self.significance = compute_pair_significance(level, len(samples))
        self._critical_value = compute_t_critical_value(
            self._degrees_of_freedom, self.significance / 2
        )
        self.run_counts = np.array([sample.run_count for sample in samples])
        self.squared_errors = self.compute_squared_errors([sample.variance for sample in samples])

    def compute_squared_errors(self, variances: ArrayLike) -> Floats:
        """Return each searcher's squared standard error, given the variance of one run."""
        return np.maximum(variances, self._min_variance) / self.run_counts

    def compute_margins(self, squared_errors: ArrayLike) -> Floats:
        """Return the half-widths of the simultaneous intervals with these squared errors."""
        return np.minimum(self._critical_value * np.sqrt(squared_errors), _MAX_MARGIN)

    def compare(self, index: int) -> Differences:
        """Compare the searcher at `index` with each searcher after it."""
        rivals = slice(index + 1, None)
        squared_errors = self.squared_errors[index] + self.squared_errors[rivals]
        return _create_differences(
            self._centers[rivals] - self._centers[index],
            np.sqrt(squared_errors),
            self.compute_margins(squared_errors),
            np.minimum(self.run_counts[index], self.run_counts[rivals]),
            compute_t_critical_value(
                max(self._degrees_of_freedom, _PLANNING_DEGREES_OF_FREEDOM), self.significance / 2
            ),
        )


def compare_paired(differences: Floats, significance: float) -> Differences:
    """Apply a paired t-test to each row of `differences`.

    Args:
        differences: A row for each rival and a column for each instance. It is NaN where the two
            searchers do not share the instance.
        significance: The significance of each two-sided test.
    """
    counts = np.count_nonzero(~np.isnan(differences), axis=1)
    with np.errstate(invalid="ignore"):  # A pair without a shared instance has the mean NaN.
        means = np.nansum(differences, axis=1) / counts
    degrees_of_freedom = np.maximum(counts - 1, 1)
    variances = np.nansum((differences - means[:, None]) ** 2, axis=1) / degrees_of_freedom
    errors = np.sqrt(np.maximum(variances, _MIN_VARIANCE) / np.maximum(counts, 1))
    # The quantile is slow, and most pairs have the same degrees of freedom.
    distinct_degrees, inverse = np.unique(degrees_of_freedom, return_inverse=True)
    critical_values = -special.stdtrit(distinct_degrees, significance / 2)[inverse]
    return _create_differences(
        means,
        errors,
        np.minimum(critical_values * errors, _MAX_MARGIN),
        counts,
        compute_t_critical_value(_PLANNING_DEGREES_OF_FREEDOM, significance / 2),
    )


def align_instances(rows: Sequence[Mapping[str, float]]) -> Floats:
    """Return a matrix with a row for each mapping and a column for each instance, NaN if absent."""
    instances = sorted({instance for row in rows for instance in row})
    return np.array([[row.get(instance, np.nan) for instance in instances] for row in rows])


def _create_differences(
    values: Floats,
    standard_errors: Floats,
    margins: Floats,
    sample_sizes: Ints,
    planning_critical_value: float,
) -> Differences:
    is_testable = sample_sizes >= MIN_RUN_COUNT
    margins = np.where(is_testable, margins, np.nan)
    required_counts = estimate_required_sample_sizes(
        values, standard_errors, planning_critical_value, sample_sizes
    )
    required_counts = np.where(is_testable, required_counts, _SUGGESTED_SAMPLE_SIZE)
    return Differences(values, values - margins, values + margins, required_counts)


def _count_degrees_of_freedom(samples: Sequence[SampleSummary]) -> int:
    return max(1, sum(sample.run_count - 1 for sample in samples))
