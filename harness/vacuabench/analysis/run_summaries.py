"""Reduction of a run to a `RunSummary`, and the samples of a metric that the gate compares."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vacuabench.analysis.measure import Measure
from vacuabench.analysis.progress import load_progress
from vacuabench.analysis.traces import Counting
from vacuabench.registry.versions import VALUES_KEY
from vacuabench.statistics.checkpoints import compute_checkpoints
from vacuabench.storage.result import Result
from vacuabench.storage.score_files import RunSummary
from vacuabench.utils.arrays import Bools, Floats
from vacuabench.utils.errors import format_error
from vacuabench.utils.tracebacks import format_error_location

_METRIC_SIGNIFICANT_FIGURES = 6


@dataclass(frozen=True)
class MetricSample:
    """One metric's value for each run of a case."""

    values: Floats
    seeds: list[int] | None
    """Runs with the same seed are compared in pairs. None for the rounds of a plain benchmark."""
    unit: str
    reached: Bools | None = None
    """For a cost: False where the run missed its target, so that the value is its whole budget."""
    cpu: str | None = None
    """For a time: the processor, or "" if it is unknown. None for any other metric."""
    calibration_seconds: float | None = None
    """For a time: the time of the calibration kernel on the same machine."""
    ignores_time_limit: bool = False
    """Whether the values are independent of how far a run got within its time limit."""

    @property
    def median(self) -> float:
        """The median of the values."""
        return float(np.median(self.values))

    @property
    def is_time(self) -> bool:
        """Whether the values are wall-clock times."""
        return self.cpu is not None


def summarize_run(
    result: Result,
    measures: Sequence[Measure] = (),
    target: int | None = None,
    counting: Counting = "classes",
) -> RunSummary:
    """Reduce a run to its line in a score file.

    Args:
        result: The run.
        measures: The measures whose metrics are observed. The summary records any that fails.
        target: The count whose cost is recorded. By default, the run's goal.
        counting: What `target` counts.
    """
    record = result.record
    target = target or record.budget.goal or 0
    evaluation_progress = load_progress(result, "evaluations", counting, target)
    time_progress = load_progress(result, "seconds", counting, target)
    class_progress = evaluation_progress
    if counting != "classes":
        class_progress = load_progress(result, "evaluations")
    metric_values, metric_errors = _observe_all_metrics(result, measures)
    has_fixed_searcher = record.problem.is_user_code and not record.searcher.is_user_code
    calibration_seconds = record.calibration_seconds
    return RunSummary(
        problem=record.problem.spec,
        searcher=record.searcher.spec,
        seed=record.seed,
        budget=record.budget,
        status=record.status,
        reason=record.reason,
        white_box=record.searcher.white_box,
        moves=record.moves,
        evaluations=record.evaluations,
        seconds=round_significant(record.seconds),
        contended=record.is_contended,
        classes=record.classes,
        target=target,
        progress=min(evaluation_progress.find_count, target),
        target_evaluations=evaluation_progress.get_cost(target)[0] if target else 0,
        target_seconds=round_significant(time_progress.get_cost(target)[0]) if target else 0,
        counts=class_progress.count_finds(compute_checkpoints(class_progress.total)).tolist(),
        measured=metric_values,
        metric_errors=metric_errors,
        values=record.problem.observed.get(VALUES_KEY, ""),
        definition=record.problem.definition,
        searcher_version=record.searcher.version if has_fixed_searcher else "",
        digest=_compute_solutions_digest(result),
        cpu=record.hardware.cpu,
        calibration_seconds=calibration_seconds and round_significant(calibration_seconds),
    )


def round_significant(number: float, significant_figures: int = 4) -> float:
    """Round a number to `significant_figures`, which keeps a score file short."""
    return float(f"{number:.{significant_figures}g}")


def observe_metrics(measure: Measure, result: Result) -> dict[str, float]:
    """Return the finite values that a measure observes in a run, as a score file stores them."""
    return {
        str(name): round_significant(float(value), _METRIC_SIGNIFICANT_FIGURES)
        for name, value in measure.observe(result).items()
        if math.isfinite(value)
    }


def _observe_all_metrics(
    result: Result, measures: Sequence[Measure]
) -> tuple[dict[str, float], dict[str, str]]:
    """Return the finite value of each metric, and an error message for each failed metric."""
    values: dict[str, float] = {}
    error_messages = {}
    for measure in measures:
        try:
            values |= observe_metrics(measure, result)
        except (Exception, SystemExit) as error:
            for metric in measure.metrics():
                error_messages[metric.name] = format_measure_error(measure, error)
    return values, error_messages


def format_measure_error(measure: Measure, error: BaseException) -> str:
    """Return a message that names a measure, its exception, and the line that raised it."""
    cause = format_error(error) + format_error_location(error)
    return f"the measure '{measure.name}' failed: {cause}"


def _compute_solutions_digest(result: Result) -> str:
    solutions = result.found
    digest = hashlib.sha256(solutions.keys.tobytes())
    digest.update(solutions.stamps["evaluations"].tobytes())
    return digest.hexdigest()[:12]
