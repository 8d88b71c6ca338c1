"""The growth of a cost with size: its trend, its fits, and the rule that names a growth law.

The rule is strict, since a false "exponential" is the most misleading error.
"""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy from scipy import special

from vacuabench.statistics.costs import Costs, Unit
from vacuabench.statistics.estimates import Estimate, compute_t_critical_value
from vacuabench.statistics.growth_fits import (
    PARAMETER_COUNT,
    GrowthFit,
    fit_growth_law,
    is_adequate_fit,
)
from vacuabench.statistics.size_costs import LogCosts, estimate_size_costs
from vacuabench.statistics.trends import Trend, classify_trend, estimate_cost_ratio

type Law = Literal["constant", "power", "exponential", "undecided"]

_MIN_LOG_LIKELIHOOD_RATIO = 3.0
_MIN_DEGREES_OF_FREEDOM = 3
_MIN_EXPONENTIAL_SIZE_COUNT = 4
_MIN_EXPONENTIAL_GROWTH = 30
_MIN_EXPONENT_INCREASE = 2.6
"""The increase of the local exponent that an exponential requires, in standard errors."""
_MAX_EXCESS_FACTOR = 2
"""A law is rejected if the runs at an unfitted size spent this many times its prediction."""


@dataclass(frozen=True)
class SizeCost:
    """The cost at one size.

    Attributes:
        size: The size of the problem.
        cost: The expected running time, or its median over several instances.
        successes: The number of runs that reached the target.
        runs: The number of runs.
        instance_costs: The expected running time on each instance, infinite where no run succeeded.
        local_exponent: The slope of ln cost against ln size, from the previous solved size.
    """

    size: int
    cost: Estimate
    successes: int
    runs: int
    instance_costs: dict[str, float]
    local_exponent: Estimate | None = None


@dataclass(frozen=True)
class Growth:
    """How one cost depends on the size.

    Attributes:
        unit: The unit of the cost.
        points: The cost at each size, in increasing order of size.
        law: The growth law, if the data single one out.
        trend: The direction of the change.
        ratio: The cost ratio of the largest size to the smallest. See `estimate_cost_ratio`.
        power: The fit of a + b·N^p, or None with too few sizes or replicates.
        exponential: The fit of a + b·exp(cN), or None with too few sizes or replicates.
        fit: The fit of `law`, if that is a power or an exponential.
        reason: Why `law` is undecided, and what would decide it.
    """

    unit: Unit
    points: list[SizeCost]
    law: Law
    trend: Trend
    ratio: Estimate | None
    power: GrowthFit | None = None
    exponential: GrowthFit | None = None
    fit: GrowthFit | None = None
    reason: str = ""

    @property
    def has_instances(self) -> bool:
        """Whether some size has several instances."""
        return any(len(point.instance_costs) > 1 for point in self.points)


def fit_growth(costs: Mapping[int, Costs], unit: Unit = "evaluations") -> Growth:
    """Estimate the trend of a cost, fit both laws, and name one if the data single it out.

    Args:
        costs: The costs of the runs at each size.
        unit: The unit of those costs.
    """
    samples = {size: costs[size] for size in sorted(costs) if len(costs[size])}
    estimates, log_costs = estimate_size_costs(samples)
    local_exponents = _estimate_local_exponents(log_costs)
    points = [
        SizeCost(
            size,
            estimate,
            sample.successes,
            len(sample),
            {instance: part.expected for instance, part in sample.by_instance.items()},
            local_exponents.get(size),
        )
        for (size, sample), estimate in zip(samples.items(), estimates, strict=True)
    ]
    trend = classify_trend(log_costs)
    ratio = estimate_cost_ratio(log_costs)
    has_instances = any(sample.instance_count > 1 for sample in samples.values())
    replicate_noun = "instances" if has_instances else "seeds"
    fitted = log_costs.select(log_costs.is_fittable & (log_costs.sizes > 0))
    if reason := _find_missing_data(fitted, len(samples), replicate_noun):
        return Growth(unit, points, "undecided", trend, ratio, reason=reason)
    power = fit_growth_law(fitted, is_power=True)
    exponential = fit_growth_law(fitted, is_power=False)
    law, reason = _select_law(fitted, trend, power, exponential, replicate_noun)
    if law == "power" and (size := _find_underpredicted_size(samples, fitted, power)):
        law = "undecided"
        reason = f"the cost at {size:,} exceeds what the other sizes predict; run longer there"
    fit = {"power": power, "exponential": exponential}.get(law)
    return Growth(unit, points, law, trend, ratio, power, exponential, fit, reason)


def _estimate_local_exponents(costs: LogCosts) -> dict[int, Estimate]:
    solved_indices = np.flatnonzero(~costs.is_bound & (costs.sizes > 0)).tolist()

    def estimate_slope(first: int, second: int) -> Estimate:
        log_size_ratio = math.log(costs.sizes[second] / costs.sizes[first])
        difference = costs.estimate_difference(first, second)
        return difference.transform(lambda value: value / log_size_ratio)

    return {
        int(costs.sizes[second]): estimate_slope(first, second)
        for first, second in itertools.pairwise(solved_indices)
    }


def _find_missing_data(fitted: LogCosts, size_count: int, replicate_noun: str) -> str:
    """Return why no law can be fitted, or "" if one can."""
    if len(fitted.sizes) < PARAMETER_COUNT:
        advice = "add sizes" if size_count < PARAMETER_COUNT else "raise the budget"
        return f"a fit needs three sizes at which most runs succeed; {advice}"
    if fitted.degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
        return f"a fit needs several {replicate_noun} at each size; add {replicate_noun}"
    return ""


def _select_law(
    costs: LogCosts, trend: Trend, power: GrowthFit, exponential: GrowthFit, replicate_noun: str
) -> tuple[Law, str]:
    """Return the law, and the reason if it is undecided."""
    if trend == "flat":
        return "constant", ""
    if trend == "unknown":
        return "undecided", f"the scatter hides any trend; add {replicate_noun}"
    if trend == "not monotonic":
        return "undecided", "both laws are monotonic; report each range of sizes separately"
    log_likelihood_ratio = (power.chi_squared - exponential.chi_squared) / 2
    is_power_adequate = is_adequate_fit(power, costs)
    is_exponential_adequate = is_adequate_fit(exponential, costs)
    if log_likelihood_ratio <= -_MIN_LOG_LIKELIHOOD_RATIO and is_power_adequate:
        return "power", ""
    if not (is_power_adequate or is_exponential_adequate):
        return "undecided", "neither law fits the whole range; quote the local exponents"
    if trend == "falls":
        return "undecided", "the decrease is not shown to be a power; quote the ratio"
    if log_likelihood_ratio >= _MIN_LOG_LIKELIHOOD_RATIO and is_exponential_adequate:
        reason = _check_exponential(costs)
        return ("undecided", reason) if reason else ("exponential", "")
    return "undecided", f"a power and an exponential both fit; add {replicate_noun} or sizes"


def _check_exponential(costs: LogCosts) -> str:
    """Return which further condition for an exponential fails, or "" if all hold."""
    if len(costs.sizes) < _MIN_EXPONENTIAL_SIZE_COUNT:
        return "the cost steepens, but an exponential needs four sizes; add one"
    if costs.values[-1] - costs.values[0] < math.log(_MIN_EXPONENTIAL_GROWTH):
        return (
            f"the cost steepens, but an exponential needs a {_MIN_EXPONENTIAL_GROWTH}-fold "
            "increase; add larger sizes"
        )
    # The local exponent just before the largest size, minus the mean exponent before that.
    log_sizes = np.log(costs.sizes)
    late_weight = 1 / (log_sizes[-2] - log_sizes[-3])
    early_weight = 1 / (log_sizes[-3] - log_sizes[0])
    contrast = np.zeros(len(log_sizes))
    contrast[-2] = late_weight
    contrast[-3] = -late_weight - early_weight
    contrast[0] = early_weight
    error = math.sqrt(contrast**2 @ costs.variances)
    tail_probability = float(special.ndtr(-_MIN_EXPONENT_INCREASE))
    critical_value = compute_t_critical_value(costs.degrees_of_freedom, tail_probability)
    if contrast @ costs.values < critical_value * error:
        return "the cost steepens only at the largest size; add a larger one"
    return ""


def _find_underpredicted_size(
    samples: Mapping[int, Costs], fitted: LogCosts, fit: GrowthFit
) -> int | None:
    """Return an unfitted size at which the runs spent far more than `fit` predicts, if any."""
    for size, sample in samples.items():
        if size > 0 and size not in fitted.sizes:
            prediction = fit.predict(np.array(float(size)))
            if np.median(sample.spent) > _MAX_EXCESS_FACTOR * prediction:
                return size
    return None
