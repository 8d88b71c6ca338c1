"""The direction and the magnitude of a cost's change with size, without assuming a growth law."""

import math
from typing import Literal

import numpy as np

from vacuabench.statistics.estimates import Estimate, compute_t_critical_value, exp_or_inf
from vacuabench.statistics.size_costs import LogCosts

type Trend = Literal["rises", "falls", "flat", "not monotonic", "unknown"]

FLAT_FACTOR = 1.5
"""A cost is flat if a change by this factor is ruled out."""
# The two tests together give a flat cost a false trend less than 5% of the time.
_SLOPE_LEVEL = 0.02
_PAIRS_LEVEL = 0.01


def classify_trend(costs: LogCosts) -> Trend:
    """Classify a series by a test of its overall slope and by tests of all pairs of sizes."""
    if len(costs.sizes) < 2 or not costs.degrees_of_freedom:
        return "unknown"
    if _is_flat(costs):
        return "flat"
    directions = _test_pairs(costs) | _test_slope(costs.select(~costs.is_bound))
    if len(directions) > 1:
        return "not monotonic"
    return directions.pop() if directions else "unknown"


def estimate_cost_ratio(costs: LogCosts) -> Estimate | None:
    """Estimate the cost at the largest size divided by the cost at the smallest.

    Returns:
        The ratio. It is infinite with a lower bound if the largest size is unsolved, and 0 with an
        upper bound if the smallest is. None if both are unsolved, or if there is only one size.
    """
    if len(costs.sizes) < 2 or (costs.is_bound[0] and costs.is_bound[-1]):
        return None
    ratio = costs.estimate_difference(0, -1).transform(exp_or_inf)
    if costs.is_bound[-1]:
        return Estimate(math.inf, ratio.low, math.inf)
    if costs.is_bound[0]:
        return Estimate(0.0, 0.0, ratio.high)
    return ratio


def _is_flat(costs: LogCosts) -> bool:
    """Return whether `FLAT_FACTOR` is ruled out between the ends and around the mean."""
    max_change = math.log(FLAT_FACTOR)
    if costs.is_bound.any() or np.ptp(costs.values) >= max_change:
        return False
    critical_value = compute_t_critical_value(costs.degrees_of_freedom)
    end_error = math.sqrt(costs.variances[0] + costs.variances[-1])
    end_change = abs(costs.values[-1] - costs.values[0]) + critical_value * end_error
    deviations = np.abs(costs.values - np.average(costs.values, weights=1 / costs.variances))
    max_deviation = (deviations + critical_value * np.sqrt(costs.variances)).max()
    return bool(max(end_change, max_deviation) < max_change)


def _test_pairs(costs: LogCosts) -> set[Trend]:
    smaller, larger = np.triu_indices(len(costs.sizes), 1)
    tail_probability = _PAIRS_LEVEL / (2 * len(smaller))
    critical_value = compute_t_critical_value(costs.degrees_of_freedom, tail_probability)
    differences = costs.values[larger] - costs.values[smaller]
    margins = critical_value * np.sqrt(costs.variances[smaller] + costs.variances[larger])
    directions: set[Trend] = set()
    # A lower bound can show that a size is the more expensive of a pair, but never the cheaper.
    if np.any((differences > margins) & ~costs.is_bound[smaller]):
        directions.add("rises")
    if np.any((differences < -margins) & ~costs.is_bound[larger]):
        directions.add("falls")
    return directions


def _test_slope(costs: LogCosts) -> set[Trend]:
    """Regress ln cost on the index of the size, to detect a change that no single pair shows."""
    if len(costs.sizes) < 2:
        return set()
    weights = 1 / costs.variances
    indices = np.arange(len(weights))
    centered = indices - np.average(indices, weights=weights)
    statistic = (weights * centered) @ costs.values / math.sqrt(weights @ centered**2)
    if abs(statistic) <= compute_t_critical_value(costs.degrees_of_freedom, _SLOPE_LEVEL / 2):
        return set()
    return {"rises" if statistic > 0 else "falls"}
