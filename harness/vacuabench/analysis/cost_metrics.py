"""The metrics that are derived from run summaries alone: evaluations, time and recall."""

import sys
from collections.abc import Sequence

import numpy as np

from vacuabench.analysis.measure import Metric
from vacuabench.analysis.run_summaries import MetricSample
from vacuabench.core.budget import Status
from vacuabench.formats.numbers import format_cost
from vacuabench.statistics.checkpoints import compute_checkpoints
from vacuabench.storage.score_files import RunSummary

type _Runs = Sequence[RunSummary]

_MIN_TIMED_SECONDS = 0.005
_MIN_SECONDS = 1e-9
_DEFAULT_TIMED_EVALUATIONS = 1e6
"""Without a goal or a limit on evaluations, the time is scaled to this many evaluations."""


def _read_evaluations(runs: _Runs, other_runs: _Runs) -> MetricSample | None:
    if not runs[0].target:
        return None
    costs = [max(1, run.target_evaluations * _compute_full_budget_factor(run)) for run in runs]
    return MetricSample(
        values=np.array(costs),
        seeds=[run.seed for run in runs],
        unit=EVALUATIONS_METRIC.unit,
        reached=np.array([run.reached_target for run in runs]),
    )


def _read_time(runs: _Runs, other_runs: _Runs) -> MetricSample | None:
    # The slower median decides, so that a slowdown past `_MIN_TIMED_SECONDS` is detected.
    medians = [np.median([run.seconds for run in side]) for side in (runs, other_runs)]
    if max(medians) < _MIN_TIMED_SECONDS:
        return None
    first_run = runs[0]
    if first_run.target:
        unit = "seconds to the goal"
    elif first_run.budget.evals:
        unit = "seconds for the budget"
    else:
        unit = "seconds for 1M evaluations"
    calibrations = [run.calibration_seconds for run in runs if run.calibration_seconds]
    return MetricSample(
        values=np.maximum([_compute_scaled_seconds(run) for run in runs], _MIN_SECONDS),
        seeds=[run.seed for run in runs],
        unit=unit,
        reached=np.array([run.reached_target for run in runs]) if first_run.target else None,
        cpu=first_run.cpu if all(run.cpu == first_run.cpu for run in runs) else "",
        calibration_seconds=float(np.median(calibrations)) if calibrations else None,
    )


def _compute_scaled_seconds(run: RunSummary) -> float:
    if run.target:
        return run.target_seconds * _compute_full_budget_factor(run)
    evaluations = run.budget.evals or _DEFAULT_TIMED_EVALUATIONS
    return run.seconds * evaluations / max(run.evaluations, 1)


def _read_recall(runs: _Runs, other_runs: _Runs) -> MetricSample | None:
    seeds = [run.seed for run in runs]
    all_runs = [*runs, *other_runs]
    timed_out_runs = [run for run in all_runs if run.status is Status.SECONDS]
    if not timed_out_runs:
        class_counts = np.array([run.classes for run in runs], float)
        return MetricSample(class_counts, seeds, RECALL_METRIC.unit)
    # The count within a time limit depends on the machine, so compare at equal evaluations.
    checkpoint_count = min(len(run.counts or ()) for run in timed_out_runs)
    if checkpoint_count and all(run.counts is not None for run in all_runs):
        index = checkpoint_count - 1
        counts = [_get_count_at(run, index) for run in runs]
        evaluations = compute_checkpoints(sys.maxsize)[index]
        unit = f"classes in {format_cost(evaluations, 'evaluations')}"
        return MetricSample(np.array(counts, float), seeds, unit, ignores_time_limit=True)
    # Without checkpoints, a lower count may come from a slower machine, so compare only whether
    # each run found any class.
    if all(run.classes for run in all_runs):
        return None
    found_any = np.array([run.classes > 0 for run in runs], float)
    return MetricSample(found_any, seeds, "runs that found anything")


def _get_count_at(run: RunSummary, checkpoint_index: int) -> int:
    counts = run.counts or []
    return counts[checkpoint_index] if checkpoint_index < len(counts) else run.classes


def _compute_full_budget_factor(run: RunSummary) -> float:
    """Return the factor that charges a run that missed its target for its whole budget."""
    if run.reached_target:
        return 1.0
    factors = []
    if run.budget.evals:
        factors.append(run.budget.evals / max(run.evaluations, 1))
    if run.budget.seconds:
        factors.append(run.budget.seconds / max(run.seconds, _MIN_SECONDS))
    return max(1.0, min(factors, default=1.0))


EVALUATIONS_METRIC = Metric(
    "evaluations",
    "evaluations to the goal",
    least_change=0.1,
    tolerance=1.0,
    read=_read_evaluations,
)
# `least_change` is large, because the test cannot detect a drift in the machine's speed that
# affects all seeds equally.
TIME_METRIC = Metric("time", least_change=0.35, tolerance=1.0, read=_read_time)
RECALL_METRIC = Metric(
    "recall", "classes", higher_is_better=True, least_change=0.02, read=_read_recall
)
