"""The cost at each size of a size series, over seeds or over instances, with pooled variances."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
lazy from scipy import special

from vacuabench.statistics.costs import MIN_COST, Costs, estimate_expected_cost
from vacuabench.statistics.estimates import (
    SIGNIFICANCE,
    Estimate,
    compute_t_critical_value,
    exp_or_inf,
)
from vacuabench.utils.arrays import Bools, Floats, Ints

_RESAMPLE_COUNT = 2000
_MIN_INSTANCES_FOR_PERCENTILES = 10
"""With fewer instances the percentile interval undercovers, so Student's interval widens it."""
_MIN_SUCCESS_RATE = 0.8
"""Below this rate, the expected running time on one instance is mostly the cost of restarts."""
_MIN_VARIANCE = 0.01**2
_MAX_VARIANCE_RATIO = 2
"""A size keeps its own variance if that exceeds the pooled variance by this factor."""
_VARIANCE_BOUND_CONFIDENCE = 0.99
"""A size takes this upper confidence bound of its variance if that is below the pooled variance."""
_BOUND_SIGNIFICANCE = 0.002
"""The significance of the lower bound that represents an unsolved size in the trend tests."""


@dataclass(frozen=True)
class LogCosts:
    """The logarithm of the cost at each size.

    Attributes:
        sizes: The sizes, in increasing order.
        values: ln cost at each size.
        variances: The sampling variance of each value.
        degrees_of_freedom: The degrees of freedom of the pooled variance.
        is_bound: Whether each value is only a lower bound.
        is_fittable: Whether each value is reliable enough to enter a fit.
    """

    sizes: Floats
    values: Floats
    variances: Floats
    degrees_of_freedom: float
    is_bound: Bools
    is_fittable: Bools

    def select(self, mask: Bools) -> LogCosts:
        """Return the sizes where `mask` is true."""
        return LogCosts(
            self.sizes[mask],
            self.values[mask],
            self.variances[mask],
            self.degrees_of_freedom,
            self.is_bound[mask],
            self.is_fittable[mask],
        )

    def estimate_difference(self, first: int, second: int) -> Estimate:
        """Estimate the value at index `second` minus the value at index `first`."""
        difference = float(self.values[second] - self.values[first])
        if not self.degrees_of_freedom:
            return Estimate(difference)
        error = math.sqrt(self.variances[first] + self.variances[second])
        margin = compute_t_critical_value(self.degrees_of_freedom) * error
        return Estimate(difference, difference - margin, difference + margin)


@dataclass(frozen=True)
class _SizeSummary:
    estimate: Estimate
    log_value: float
    replicate_variance: float
    """The variance of `log_value`, times `replicate_count`."""
    replicate_count: int
    degrees_of_freedom: float
    is_fittable: bool


def estimate_size_costs(costs: Mapping[int, Costs]) -> tuple[list[Estimate], LogCosts]:
    """Estimate the cost at each size.

    On one instance the cost is the expected running time. On several it is the median of the
    instances' expected running times. If any size has several instances, the instance is the unit
    of replication at all sizes.

    Args:
        costs: The costs at each size, in increasing order of size.

    Returns:
        The estimate at each size, and the logarithms with their variances.
    """
    summaries = [
        _summarize_instances(sample) if sample.instance_count > 1 else _summarize_seeds(sample)
        for sample in costs.values()
    ]
    is_bound = np.array([math.isinf(summary.estimate.value) for summary in summaries], bool)
    is_fittable = np.array([summary.is_fittable for summary in summaries], bool)
    variances = np.array([summary.replicate_variance for summary in summaries])
    counts = np.array([summary.replicate_count for summary in summaries])
    weights = np.array([summary.degrees_of_freedom for summary in summaries], float)
    is_single_instance = np.array([sample.instance_count == 1 for sample in costs.values()], bool)
    if not is_single_instance.all():
        variances[is_single_instance] /= counts[is_single_instance]
        counts[is_single_instance] = 1
        weights[is_single_instance] = 0
    weights[~is_fittable if is_fittable.any() else is_bound] = 0
    degrees_of_freedom = float(weights.sum())
    pooled_variance = float(variances @ weights) / max(degrees_of_freedom, 1)
    variances = _moderate_variances(variances, weights, pooled_variance)
    if is_single_instance.all():
        # The delta method underestimates the variance for few skewed costs. This second-order
        # term removes the bias for exponential costs, and vanishes with the scatter.
        variances *= 1 + 2 * np.minimum(variances, 1) / counts
    log_costs = LogCosts(
        np.array(list(costs), float),
        np.array([summary.log_value for summary in summaries]),
        variances / counts,
        degrees_of_freedom,
        is_bound,
        is_fittable,
    )
    return [summary.estimate for summary in summaries], log_costs


def _moderate_variances(
    variances: Floats, degrees_of_freedom: Floats, pooled_variance: float
) -> Floats:
    """Replace each size's variance by the pooled one, unless it is clearly larger or smaller."""
    quantiles = special.chdtri(np.maximum(degrees_of_freedom, 1), _VARIANCE_BOUND_CONFIDENCE)
    upper_bounds = np.where(
        degrees_of_freedom > 1, variances * degrees_of_freedom / quantiles, np.inf
    )
    is_larger = variances > _MAX_VARIANCE_RATIO * pooled_variance
    moderated = np.where(is_larger, variances, np.minimum(upper_bounds, pooled_variance))
    return np.maximum(moderated, _MIN_VARIANCE)


def _summarize_seeds(costs: Costs) -> _SizeSummary:
    if costs.successes:
        value = costs.expected
    else:
        value = max(costs.compute_lower_bound(_BOUND_SIGNIFICANCE), MIN_COST)
    return _SizeSummary(
        estimate=estimate_expected_cost(costs),
        log_value=math.log(value),
        replicate_variance=len(costs) * costs.relative_error**2,
        replicate_count=len(costs),
        degrees_of_freedom=len(costs) - 1,
        is_fittable=costs.successes >= _MIN_SUCCESS_RATE * len(costs),
    )


def _summarize_instances(costs: Costs) -> _SizeSummary:
    instance_samples = costs.by_instance.values()
    count = len(instance_samples)
    instance_costs = np.array([sample.expected for sample in instance_samples])
    is_solved = np.isfinite(instance_costs)
    median = float(np.median(instance_costs))
    if math.isinf(median):
        bounds = [
            max(sample.compute_lower_bound(), float(sample.spent.mean()))
            for sample in instance_samples
        ]
        finite_costs = np.where(is_solved, instance_costs, bounds)
    else:
        finite_costs = np.where(is_solved, instance_costs, instance_costs[is_solved].max())
    finite_median = float(np.median(finite_costs))
    finite_medians = _resample_medians(finite_costs)
    variance = float(np.log(finite_medians).var()) * count / (count - 1)

    tail_probability = SIGNIFICANCE if math.isinf(median) else SIGNIFICANCE / 2
    low = float(np.quantile(finite_medians, tail_probability, method="lower"))
    high = float(
        np.sort(_resample_medians(instance_costs))[-round(tail_probability * _RESAMPLE_COUNT)]
    )
    if count < _MIN_INSTANCES_FOR_PERCENTILES:
        critical_value = compute_t_critical_value(count - 1, tail_probability)
        factor = exp_or_inf(critical_value * math.sqrt(variance))
        low = min(low, finite_median / factor)
        high = max(high, finite_median * factor)
    return _SizeSummary(
        estimate=Estimate(median, low if low > MIN_COST else 0.0, high),
        log_value=math.log(finite_median),
        replicate_variance=variance * count,
        replicate_count=count,
        # The resampled variance of a median depends on about sqrt(count) central instances.
        degrees_of_freedom=min(count - 1, 1.5 * math.sqrt(count)),
        is_fittable=math.isfinite(median),
    )


def _resample_medians(values: Floats) -> Floats:
    """Return the medians of bootstrap samples of `values`."""
    return np.sort(values)[_draw_median_indices(len(values))].mean(axis=1)


@functools.lru_cache(maxsize=64)
def _draw_median_indices(count: int) -> Ints:
    """Return the indices, among sorted values, of the two middle values of each bootstrap sample.

    They are two consecutive order statistics of `count` uniform variates, whose distributions are
    known, so no whole sample is drawn.
    """
    rng = np.random.default_rng(count)
    lower_rank = (count + 1) // 2
    lower = rng.beta(lower_rank, count + 1 - lower_rank, _RESAMPLE_COUNT)
    upper = lower
    if count % 2 == 0:
        upper = lower + (1 - lower) * rng.beta(1, count - lower_rank, _RESAMPLE_COUNT)
    return np.minimum(np.column_stack([lower, upper]) * count, count - 1).astype(np.int64)
