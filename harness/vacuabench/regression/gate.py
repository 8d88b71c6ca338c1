"""The regression gate, which gives each metric of each case an outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from vacuabench.analysis.measure import Metric
from vacuabench.analysis.run_summaries import MetricSample
from vacuabench.regression.comparability import (
    describe_contention,
    describe_mismatch,
    list_contended_seeds,
)
from vacuabench.regression.hypothesis_tests import (
    Change,
    adjust_p_values,
    convert_to_loss_change,
    estimate_change,
)
from vacuabench.regression.metrics import MetricSelection, select_metrics
from vacuabench.regression.samples import BenchmarkSamples, Cases
from vacuabench.statistics.estimates import (
    compute_t_critical_value,
    estimate_required_seed_count,
    format_seed_count,
)
from vacuabench.utils.errors import format_error

FALSE_ALARM_RATE = 0.01
IDENTICAL = "identical"
"""The remark on a metric that is equal on every shared seed."""
_MIN_SEEDS_FOR_TOTAL_FAILURE = 5
"""If this many runs all reached the goal before and none does now, p < 0.01 by Fisher's test."""
_MIN_SUCCESS_RATE = 0.75
"""Below this rate, too many costs are only lower bounds for a worsening to be ruled out."""
_DEFAULT_TOLERANCE_FACTOR = 5
_PLANNED_DEGREES_OF_FREEDOM = 30
_PLANNED_TAIL_COUNT = 20
"""The estimate of the required seeds assumes this many one-sided tests in the comparison."""

type Outcome = Literal[
    "same", "better", "worse", "inconclusive", "not compared", "vanished", "failed", "new"
]


@dataclass(frozen=True)
class MetricComparison:
    """The outcome for one metric of one case, or for a whole case if `metric` is None."""

    case: str
    metric: Metric | None
    outcome: Outcome
    base: MetricSample | None = None
    new: MetricSample | None = None
    change: Change | None = None
    p_value: float | None = None
    """The p-value after the Holm-Šidák correction."""
    remark: str = ""
    is_mismatch: bool = False
    """Whether the metric is skipped because the two sides of the case measure different things."""

    @property
    def is_failure(self) -> bool:
        """Whether the outcome is a regression, or a case that vanished or failed."""
        return self.outcome in ("worse", "vanished", "failed")

    @property
    def is_pass(self) -> bool:
        """Whether a regression is ruled out."""
        return self.outcome in ("same", "better")

    @property
    def is_undecided(self) -> bool:
        """Whether the outcome prevents the gate from passing, without being a failure."""
        is_skipped_case = self.outcome == "not compared" and self.metric is None
        return self.outcome == "inconclusive" or self.is_mismatch or is_skipped_case


def compare_cases(
    base: Cases, new: Cases, selection: MetricSelection | None = None
) -> list[MetricComparison]:
    """Compare each metric of each case. Unchanged code fails about one call in a hundred.

    Args:
        base: The baseline.
        new: The results under test.
        selection: The metrics to compare. By default, all.
    """
    selection = selection or select_metrics()
    comparisons = [
        MetricComparison("measures", None, "not compared", remark=message)
        for message in selection.error_messages
    ]
    for name, base_case, new_case in _pair_cases(base, new):
        comparisons += _compare_case(name, base_case, new_case, selection.metrics)
    changes_by_index = {
        index: comparison.change
        for index, comparison in enumerate(comparisons)
        if comparison.change and comparison.outcome == "inconclusive"
    }
    p_values = adjust_p_values(np.array([change.p_value for change in changes_by_index.values()]))
    for index, p_value in zip(changes_by_index, p_values.tolist(), strict=True):
        comparisons[index] = _decide_outcome(replace(comparisons[index], p_value=p_value))
    return comparisons


def is_passing(comparisons: Sequence[MetricComparison]) -> bool:
    """Return whether something was compared, and nothing failed or is undecided."""
    if any(comparison.is_failure or comparison.is_undecided for comparison in comparisons):
        return False
    return any(comparison.is_pass for comparison in comparisons)


def _pair_cases(
    base: Cases, new: Cases
) -> Iterator[tuple[str, BenchmarkSamples | None, BenchmarkSamples | None]]:
    """Pair cases by name. A case whose budget has changed is paired with its successor."""
    unpaired_cases = {name: case for name, case in new.items() if name not in base}
    for name, base_case in base.items():
        if name in new:
            yield name, base_case, new[name]
            continue
        successors = (key for key, case in unpaired_cases.items() if case.label == base_case.label)
        yield name, base_case, unpaired_cases.pop(next(successors, name), None)
    for name, new_case in unpaired_cases.items():
        yield name, None, new_case


def _compare_case(
    name: str,
    base: BenchmarkSamples | None,
    new: BenchmarkSamples | None,
    metrics: Sequence[Metric],
) -> list[MetricComparison]:
    if new is None:
        return [MetricComparison(name, None, "vanished")]
    if new.error_message:
        return [MetricComparison(name, None, "failed", remark=new.error_message)]
    if base is None:
        return [MetricComparison(name, None, "new")]
    if base.runs and not new.runs and not new.round_times:
        return [MetricComparison(name, None, "vanished")]
    if base.error_message and not base.runs:
        return [MetricComparison(name, None, "not compared", remark="the baseline's runs failed")]
    if not base.runs and not base.round_times:  # The searcher skipped every seed.
        return [MetricComparison(name, None, "new")] if new.runs else []
    optional_comparisons = (_compare_metric(name, metric, base, new) for metric in metrics)
    comparisons = list(filter(None, optional_comparisons))
    if mismatch := describe_mismatch(base, new):
        # Each metric keeps the values of both sides, for --json.
        skipped_case = MetricComparison(
            name, None, "not compared", remark=mismatch, is_mismatch=True
        )
        skipped_metrics = [
            replace(
                skipped_case, metric=comparison.metric, base=comparison.base, new=comparison.new
            )
            for comparison in comparisons
        ]
        return skipped_metrics or [skipped_case]
    return comparisons


def _compare_metric(
    name: str, metric: Metric, base: BenchmarkSamples, new: BenchmarkSamples
) -> MetricComparison | None:
    """Return the outcome if it needs no test, or else an inconclusive one with its `change`."""
    comparison = MetricComparison(name, metric, "inconclusive")
    for run in (*new.runs, *base.runs):
        if error_message := run.metric_errors.get(metric.name):
            return replace(comparison, remark=error_message)
    try:
        base_sample = base.get_sample(metric, new)
        new_sample = new.get_sample(metric, base)
    except (Exception, SystemExit) as error:  # Raised by a plugin's `Metric.read`.
        return replace(comparison, remark=f"reading the metric failed: {format_error(error)}")
    if base_sample is None:
        return None
    comparison = replace(comparison, base=base_sample, new=new_sample)
    if new_sample is None:
        return replace(comparison, remark="the new runs have no value of this metric")
    if contention := describe_contention(base_sample, new, base):
        return replace(comparison, remark=contention)
    if base_sample.is_time and (contended_seeds := list_contended_seeds(base, new)):
        base = base.drop_seeds(contended_seeds)
        new = new.drop_seeds(contended_seeds)
        if not base.runs or not new.runs:
            return replace(comparison, remark="no seed is left whose runs did not wait for a CPU")
        return _compare_metric(name, metric, base, new)
    if reason := _describe_incomparable_samples(metric, base_sample, new_sample):
        return replace(comparison, outcome="not compared", remark=reason)
    change = estimate_change(metric, base_sample, new_sample)
    comparison = replace(comparison, change=change)
    if _is_total_failure(base_sample, new_sample):
        return replace(comparison, outcome="worse", remark="no run reaches the goal any more")
    if change.is_identical:
        return replace(comparison, outcome="same", remark=IDENTICAL)
    return comparison


def _describe_incomparable_samples(metric: Metric, base: MetricSample, new: MetricSample) -> str:
    is_calibrated = base.calibration_seconds and new.calibration_seconds
    has_same_cpu = base.cpu and base.cpu == new.cpu
    if base.is_time and not is_calibrated and not has_same_cpu:
        return "uncalibrated, and not known to be from one processor"
    if base.unit != new.unit:
        return f"{base.unit} against {new.unit}"
    if all(side.reached is not None and not side.reached.any() for side in (base, new)):
        return "neither side reaches the goal"
    if metric.higher_is_better and metric.relative and not (base.values.any() or new.values.any()):
        return "neither side finds anything"
    return ""


def _is_total_failure(base: MetricSample, new: MetricSample) -> bool:
    """Return whether enough runs all reached the goal before, and none does now."""
    if base.reached is None or new.reached is None:
        return False
    has_enough_seeds = min(len(base.reached), len(new.reached)) >= _MIN_SEEDS_FOR_TOTAL_FAILURE
    return bool(has_enough_seeds and base.reached.all() and not new.reached.any())


def _decide_outcome(comparison: MetricComparison) -> MetricComparison:
    """Give a tested comparison its outcome. If it stays inconclusive, say what would decide it."""
    metric = comparison.metric
    change = comparison.change
    assert metric
    assert change
    assert comparison.base
    assert comparison.new
    assert comparison.p_value is not None
    is_large = abs(change.worsening) >= convert_to_loss_change(metric, metric.least_change)
    if comparison.p_value < FALSE_ALARM_RATE and is_large:
        return replace(comparison, outcome="worse" if change.worsening > 0 else "better")
    reached = comparison.new.reached
    if reached is not None and reached.mean() < _MIN_SUCCESS_RATE:
        return replace(comparison, remark="too few runs reach the goal; a larger budget is needed")
    tolerance = metric.tolerance or _DEFAULT_TOLERANCE_FACTOR * metric.least_change
    margin = convert_to_loss_change(metric, tolerance) - change.worsening
    if compute_t_critical_value(change.degrees_of_freedom) * change.standard_error < margin:
        return replace(comparison, outcome="same")
    seed_count = min(len(comparison.base.values), len(comparison.new.values))
    if seed_count < 2:
        return replace(comparison, remark="one seed has no variance; start with 10 seeds")
    required_count = _estimate_deciding_seed_count(change, margin, seed_count)
    return replace(comparison, remark=f"{format_seed_count(required_count)} are needed")


def _estimate_deciding_seed_count(change: Change, margin: float, seed_count: int) -> int:
    """Return the seed count to either show the worsening, or rule out one that exceeds `margin`."""
    same_critical_value = compute_t_critical_value(_PLANNED_DEGREES_OF_FREEDOM)
    worse_critical_value = compute_t_critical_value(
        _PLANNED_DEGREES_OF_FREEDOM, FALSE_ALARM_RATE / _PLANNED_TAIL_COUNT
    )
    error = change.standard_error
    return min(
        estimate_required_seed_count(margin, error, same_critical_value, seed_count),
        estimate_required_seed_count(change.worsening, error, worse_critical_value, seed_count),
    )
