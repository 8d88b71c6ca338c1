"""Right-censored costs of reaching a target, and their expected running time."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy from scipy import special

from vacuabench.statistics.estimates import (
    SIGNIFICANCE,
    Estimate,
    compute_sample_variance,
    compute_t_critical_value,
    exp_or_inf,
)
from vacuabench.utils.arrays import Bools, Floats
from vacuabench.utils.grouping import group_by

type Unit = Literal["evaluations", "seconds"]
UNITS: tuple[Unit, ...] = ("evaluations", "seconds")

MIN_COST = 1e-9
"""Costs are raised to this value, so that their logarithms are finite."""
_MAX_INTERVAL_FACTOR = 50
_MIN_RUNS_FOR_WIDE_INTERVAL = 5
"""With fewer runs, an interval wider than `_MAX_INTERVAL_FACTOR` is omitted as uninformative."""


@dataclass(frozen=True)
class Costs:
    """The costs of some runs. A run that did not reach the target is censored at its total cost.

    Attributes:
        spent: The cost of each run, `shared_cost` included.
        reached: Whether each run reached the target.
        instances: The name of each run's problem instance. Empty if instances are not tracked.
        shared_cost: A cost that restarts do not repeat, such as a pre-training that all runs share.
    """

    spent: Floats
    reached: Bools
    instances: Sequence[str] = ()
    shared_cost: float = 0.0

    @classmethod
    def from_pairs(
        cls,
        pairs: Iterable[tuple[float, bool]],
        instances: Sequence[str] = (),
        shared_cost: float = 0.0,
    ) -> Costs:
        """Create costs from one pair `(spent, reached)` for each run."""
        table = np.array(list(pairs), float).reshape(-1, 2)
        return cls(np.maximum(table[:, 0], MIN_COST), table[:, 1] > 0, instances, shared_cost)

    def __len__(self) -> int:
        return len(self.spent)

    @functools.cached_property
    def successes(self) -> int:
        """The number of runs that reached the target."""
        return int(np.count_nonzero(self.reached))

    @functools.cached_property
    def by_instance(self) -> dict[str, Costs]:
        """The costs on each instance."""
        if len(set(self.instances)) < 2:
            return {self.instances[0] if self.instances else "": self}
        indices = group_by(range(len(self)), self.instances.__getitem__)
        return {
            instance: Costs(self.spent[rows], self.reached[rows], (), self.shared_cost)
            for instance, rows in indices.items()
        }

    @property
    def instance_count(self) -> int:
        """The number of instances, which is 1 if instances are not tracked."""
        return len(self.by_instance)

    @functools.cached_property
    def replicates(self) -> tuple[Floats, Floats]:
        """The search cost and the success rate of each independent replicate.

        A replicate is a run, or with several instances the mean over an instance's runs.
        """
        if self.instance_count == 1:
            return self.spent - self.shared_cost, self.reached.astype(float)
        instance_samples = self.by_instance.values()
        mean_costs = np.array([sample.spent.sum() / len(sample) for sample in instance_samples])
        success_rates = np.array([sample.successes / len(sample) for sample in instance_samples])
        return np.maximum(mean_costs - self.shared_cost, MIN_COST), success_rates

    @functools.cached_property
    def expected(self) -> float:
        """The expected running time: the mean cost divided by the success rate."""
        if not self.successes:
            return math.inf
        search_costs, success_rates = self.replicates
        return self.shared_cost + float(search_costs.sum() / success_rates.sum())

    @functools.cached_property
    def relative_error(self) -> float:
        """The standard error of ln `expected`, by the delta method."""
        search_costs, success_rates = self.replicates
        count = len(search_costs)
        if count < 2 or not self.successes:
            return 0.0
        residuals = search_costs - (self.expected - self.shared_cost) * success_rates
        error = math.sqrt(count / (count - 1) * float(residuals @ residuals))
        return error / float(success_rates.sum()) / self.expected

    def compute_lower_bound(self, significance: float = SIGNIFICANCE) -> float:
        """Return a lower confidence bound of the expected running time, if no run succeeded.

        With memoryless costs and a mean at this bound, all runs fail with probability
        `significance`.
        """
        search_costs = self.spent[self.spent > MIN_COST] - self.shared_cost
        return self.shared_cost + float(search_costs.sum()) / -math.log(significance)


def estimate_expected_cost(costs: Costs) -> Estimate:
    """Estimate the expected running time, with Student's interval for its logarithm.

    Returns:
        The estimate. If no run reached the target, it is infinite and has a lower bound.
    """
    if not costs.successes:
        return Estimate(math.inf, costs.compute_lower_bound(), math.inf)
    if len(costs) == 1:
        return Estimate(costs.expected)
    if costs.instance_count > 1:
        return _estimate_over_instances(costs)
    factor = _compute_delta_factor(costs)
    if factor > _MAX_INTERVAL_FACTOR and len(costs) < _MIN_RUNS_FOR_WIDE_INTERVAL:
        return Estimate(costs.expected)
    low = max(costs.expected / factor, costs.shared_cost)
    return Estimate(costs.expected, low, costs.expected * factor)


def _compute_delta_factor(costs: Costs) -> float:
    """Return the upper end of the delta method's interval, divided by the estimate."""
    degrees_of_freedom = len(costs.replicates[0]) - 1
    return exp_or_inf(compute_t_critical_value(degrees_of_freedom) * costs.relative_error)


def _estimate_over_instances(costs: Costs) -> Estimate:
    """Return the union of the delta method's interval and the interval of a log-normal mean.

    The delta method alone undercovers, since the costs of instances are heavy-tailed.
    """
    search_costs, success_rates = costs.replicates
    log_costs = np.log(search_costs / success_rates.mean() + costs.shared_cost)
    log_low, log_high = _compute_log_normal_interval(log_costs)
    factor = _compute_delta_factor(costs)
    low = min(costs.expected / factor, exp_or_inf(log_low))
    high = max(costs.expected * factor, exp_or_inf(log_high))
    return Estimate(costs.expected, max(low, costs.shared_cost), high)


def _compute_log_normal_interval(log_values: Floats) -> tuple[float, float]:
    """Return the interval of μ + σ²/2, by adding the two terms' margins in quadrature (MOVER)."""
    count = len(log_values)
    variance = compute_sample_variance(log_values)
    center = float(log_values.mean()) + variance / 2
    mean_margin = compute_t_critical_value(count - 1) * math.sqrt(variance / count)
    quantiles = special.chdtri(count - 1, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2])
    variance_margins = variance / 2 * ((count - 1) / quantiles - 1)
    low_margin, high_margin = np.hypot(mean_margin, variance_margins).tolist()
    return center - low_margin, center + high_margin
