"""Entries for github-action-benchmark's tool `customSmallerIsBetter`.

That tool keeps a series for each name, and alerts when the ratio of the new value to the previous
one is high. So a name always has one unit, and its values are never negative and grow with the
loss.
"""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from vacuabench.analysis.measure import Metric
from vacuabench.analysis.run_summaries import MetricSample
from vacuabench.regression.comparability import describe_contention, list_contended_seeds
from vacuabench.regression.samples import DEFAULT_TIMER, BenchmarkSamples, Cases

_MIN_INVERTED_VALUE = 1e-9
_CALIBRATED_UNIT = "calibrated"


def build_action_entries(cases: Cases, metrics: Sequence[Metric]) -> list[dict[str, Any]]:
    """Return an entry with `name`, `unit` and `value` for each metric of each case."""
    entries = []
    for case in cases.values():
        for metric in metrics:
            if sample := _get_uncontended_sample(case, metric):
                unit, value = _convert_to_loss(metric, sample)
                name = _format_name(case, metric, sample)
                entries.append({"name": name, "unit": unit, "value": value})
    return entries


def _get_uncontended_sample(case: BenchmarkSamples, metric: Metric) -> MetricSample | None:
    with contextlib.suppress(Exception, SystemExit):  # The gate reports a failing `Metric.read`.
        sample = case.get_sample(metric)
        if sample and not describe_contention(sample, case):
            if sample.is_time:
                return case.drop_seeds(list_contended_seeds(case)).get_sample(metric)
            return sample
    return None


def _format_name(case: BenchmarkSamples, metric: Metric, sample: MetricSample) -> str:
    """Return the series name, with every qualifier that can change the meaning of its value."""
    case_name = f"{case.label}, {case.runs[0].budget}" if case.runs else case.label
    qualifiers = []
    if any(run.white_box for run in case.runs):
        qualifiers.append("white-box")
    if case.timer != DEFAULT_TIMER:
        qualifiers.append(case.timer)
    # By default runs are calibrated and plain benchmarks are not, so name only the exceptions.
    if sample.is_time and bool(sample.calibration_seconds) != bool(case.runs):
        qualifiers.append(_CALIBRATED_UNIT if sample.calibration_seconds else sample.unit)
    if not sample.is_time and sample.unit != metric.unit:
        qualifiers.append(sample.unit)
    suffix = f" ({', '.join(qualifiers)})" if qualifiers else ""
    return f"{case_name}: {metric.name}{suffix}"


def _convert_to_loss(metric: Metric, sample: MetricSample) -> tuple[str, float]:
    unit = sample.unit or "score"
    value = sample.median
    if sample.calibration_seconds:
        return _CALIBRATED_UNIT, value / sample.calibration_seconds
    if metric.ideal is not None:
        return f"distance from {metric.ideal:g}", abs(value - metric.ideal)
    if metric.relative:
        if metric.higher_is_better:
            return f"1 / {unit}", 1 / max(value, _MIN_INVERTED_VALUE)
        return unit, value
    # An absolute metric can have either sign. exp(asinh(x)) is positive and increasing, and tends
    # to 2x for large x and to 1 / (2|x|) for large -x, so ratios are preserved away from 0.
    sign = "-" if metric.higher_is_better else ""
    scale = metric.least_change or 1
    loss = -value if metric.higher_is_better else value
    return f"exp(asinh({sign}{unit} / {scale:g}))", math.exp(math.asinh(loss / scale))
