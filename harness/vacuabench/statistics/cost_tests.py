"""Pairwise tests of right-censored costs, over seeds and over instances."""

import math
from collections.abc import Sequence

import numpy as np

from vacuabench.statistics.costs import MIN_COST, Costs
from vacuabench.statistics.estimates import compute_sample_variance
from vacuabench.statistics.pairwise import (
    MIN_RUN_COUNT,
    Differences,
    IndependentTester,
    SampleSummary,
    align_instances,
    compare_paired,
    compute_pair_significance,
)
from vacuabench.utils.arrays import Floats

_LONG_RUN_QUANTILE = 0.9
_CENSORING_TOLERANCE = 0.95
_MIN_BOUND_RATIO = 1e-4


class SeedCostTester:
    """Tests the logarithms of expected running times on one instance.

    Args:
        samples: The costs of each searcher, cheapest first.
        level: The family-wise error rate.
    """

    def __init__(self, samples: Sequence[Costs], level: float) -> None:
        self._tester = IndependentTester(list(map(_summarize_costs, samples)), level)
        self._expected = np.array([costs.expected for costs in samples])
        self._long_run_costs = [np.quantile(costs.spent, _LONG_RUN_QUANTILE) for costs in samples]
        self._censoring_costs = np.array(list(map(_get_median_censoring_cost, samples)))
        uncensored_summaries = [
            _summarize_costs(Costs(costs.spent, np.ones(len(costs), bool))) for costs in samples
        ]
        self._log_mean_spent = np.array([summary.center for summary in uncensored_summaries])
        self._spent_squared_errors = self._tester.compute_squared_errors(
            [summary.variance for summary in uncensored_summaries]
        )
        lower_bounds = [costs.compute_lower_bound(self._tester.significance) for costs in samples]
        self._log_lower_bounds = np.log(np.maximum(lower_bounds, MIN_COST))

    def compare(self, index: int) -> Differences:
        """Compare the searcher at `index` with each searcher after it."""
        rivals = slice(index + 1, None)
        if math.isinf(self._expected[index]):
            return Differences(*np.full((4, len(self._expected[rivals])), np.nan))
        differences = self._tester.compare(index)
        has_success = np.isfinite(self._expected[rivals])
        run_counts = np.minimum(self._tester.run_counts[index], self._tester.run_counts[rivals])
        bounds = self._compute_log_ratio_bounds(index)
        is_bound_decisive = (
            np.isfinite(self._censoring_costs[rivals])
            & (bounds > 0)
            & (run_counts >= MIN_RUN_COUNT)
            & ~(has_success & differences.is_significant)
        )
        has_value = has_success | is_bound_decisive
        lows = np.where(has_success, differences.lows, np.nan)
        bound_ratios = np.exp(np.clip(bounds, math.log(_MIN_BOUND_RATIO), 0))
        required_for_bound = np.maximum(np.ceil(run_counts / np.sqrt(bound_ratios)), run_counts + 1)
        columns = np.array(
            [
                np.where(has_value, differences.values, np.nan),
                np.where(is_bound_decisive, bounds, lows),
                differences.highs,
                np.where(
                    has_success,
                    differences.required_counts,
                    np.maximum(required_for_bound, MIN_RUN_COUNT),
                ),
            ]
        )
        # A rival cannot lose for runs that were censored before this searcher's runs had ended.
        min_censoring_cost = _CENSORING_TOLERANCE * self._long_run_costs[index]
        columns[:, self._censoring_costs[rivals] < min_censoring_cost] = np.nan
        return Differences(*columns)

    def _compute_log_ratio_bounds(self, index: int) -> Floats:
        """Return lower bounds of ln(rival's cost / own cost) that need no success of the rival."""
        rivals = slice(index + 1, None)
        squared_error = self._tester.squared_errors[index]
        # Few successes leave an expected cost very uncertain, but it is at least the mean spent.
        margins = self._tester.compute_margins(squared_error + self._spent_squared_errors[rivals])
        bounds = self._log_mean_spent[rivals] - margins
        failure_bounds = self._log_lower_bounds[rivals] - self._tester.compute_margins(
            squared_error
        )
        never_succeeds = np.isinf(self._expected[rivals])
        bounds[never_succeeds] = np.maximum(bounds, failure_bounds)[never_succeeds]
        return bounds - math.log(self._expected[index])


class InstanceCostTester:
    """Tests costs with a paired t-test over the instances that two searchers share.

    The statistic of an instance is the mean ln cost of its runs, with both searchers' costs
    truncated at the smaller censoring cost. Its expectation depends neither on the numbers of
    seeds nor on the budgets.

    Args:
        samples: The costs of each searcher, cheapest first.
        level: The family-wise error rate.
    """

    def __init__(self, samples: Sequence[Costs], level: float) -> None:
        self._significance = compute_pair_significance(level, len(samples))
        self._has_success = np.array([costs.successes > 0 for costs in samples])
        costs_by_searcher = [costs.by_instance for costs in samples]
        self._log_cutoffs = align_instances(
            [
                {name: _get_log_cutoff(costs) for name, costs in costs_by_instance.items()}
                for costs_by_instance in costs_by_searcher
            ]
        )
        self._run_counts = align_instances(
            [
                {name: len(costs) for name, costs in costs_by_instance.items()}
                for costs_by_instance in costs_by_searcher
            ]
        )
        instance_names = sorted(set().union(*costs_by_searcher))
        columns = {name: column for column, name in enumerate(instance_names)}
        max_run_count = int(np.nanmax(self._run_counts))
        # Indexed by searcher, instance and run. A censored run is infinite, and padding is NaN.
        self._log_costs = np.full((len(samples), len(columns), max_run_count), np.nan)
        for row, costs_by_instance in enumerate(costs_by_searcher):
            for name, costs in costs_by_instance.items():
                log_costs = np.where(costs.reached, np.log(costs.spent), np.inf)
                self._log_costs[row, columns[name], : len(costs)] = log_costs

    def compare(self, index: int) -> Differences:
        """Compare the searcher at `index` with each searcher after it."""
        rivals = slice(index + 1, None)
        cutoffs = np.minimum(self._log_cutoffs[index], self._log_cutoffs[rivals])

        def compute_truncated_means(rows: int | slice) -> Floats:
            truncated = np.minimum(self._log_costs[rows], cutoffs[:, :, None])
            return np.nansum(truncated, axis=2) / self._run_counts[rows]

        paired = compute_truncated_means(rivals) - compute_truncated_means(index)
        differences = compare_paired(paired, self._significance)
        is_bound = ~self._has_success[rivals]
        values = np.where(is_bound, np.nan, differences.values)
        values[is_bound & differences.is_significant] = np.inf
        highs = np.where(is_bound, np.inf, differences.highs)
        # Where every run is censored, only a larger budget can help.
        is_all_censored = np.isclose(differences.values, 0) & np.isfinite(cutoffs).any(axis=1)
        required_counts = np.where(is_all_censored, np.nan, differences.required_counts)
        return Differences(values, differences.lows, highs, required_counts)


def _summarize_costs(costs: Costs) -> SampleSummary:
    variance = len(costs) * costs.relative_error**2
    is_censored = costs.successes < len(costs)
    if not is_censored:
        # A slow run inflates the delta method's variance, and a fast run inflates the log variance.
        variance = min(variance, compute_sample_variance(np.log(costs.spent)))
    return SampleSummary(math.log(costs.expected), variance, len(costs), is_censored)


def _get_median_censoring_cost(costs: Costs) -> float:
    censored = costs.spent[~costs.reached]
    return float(np.median(censored)) if len(censored) else math.inf


def _get_log_cutoff(costs: Costs) -> float:
    censored = costs.spent[~costs.reached]
    return math.log(censored.max()) if len(censored) else math.inf
