"""The outcome of the gate, as a report section and as JSON data."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from vacuabench.analysis.measure import Metric
from vacuabench.analysis.run_summaries import MetricSample
from vacuabench.core.document import Row, Section, Table, Text, Tone
from vacuabench.formats import numbers
from vacuabench.regression.gate import IDENTICAL, MetricComparison, is_passing
from vacuabench.regression.samples import Cases
from vacuabench.utils.grouping import group_by

_SPARKLINE_BARS = "▁▂▃▄▅▆▇█"
_MIN_SPARKLINE_RANGE = 0.1
"""The minimum range as a fraction of the largest value, so that noise does not show as a trend."""
_MIN_P_VALUE = 1e-6
_MAX_LOG_PERCENTAGE = 2
"""An increase whose natural logarithm exceeds this value is shown as a factor."""
_MAX_LOG_FACTOR = 700
"""`math.exp` overflows slightly above this argument."""


def build_gate_section(comparisons: list[MetricComparison], history: Sequence[Cases]) -> Section:
    """Return the overall verdict, and a table for each case.

    Args:
        comparisons: The result of `compare_cases`.
        history: Earlier versions of the baseline, oldest first, which are drawn as sparklines.
    """
    section = Section("Benchmark comparison", [_format_verdict(comparisons)])
    columns = ["metric", "base", "new", "change", "p", "verdict"]
    if history:
        columns.insert(-1, "history")
    alignment = "lrrrr".ljust(len(columns), "l")
    for case_name, group in group_by(comparisons, lambda comparison: comparison.case).items():
        if group[0].metric and not group[0].is_mismatch:
            rows = [_build_row(comparison, history) for comparison in group]
            section.blocks.append(Table(columns, rows, alignment, case_name))
            continue
        for outcome in {cell.text: cell for cell in map(_format_outcome, group)}.values():
            section.blocks.append(Text(f"{case_name}: {outcome.text}", outcome.tone))
    return section


def build_comparison_data(comparison: MetricComparison) -> dict[str, Any]:
    """Return one row of `compare --json`."""
    return {
        "case": comparison.case,
        "metric": comparison.metric.name if comparison.metric else "",
        "outcome": comparison.outcome,
        "unit": comparison.base.unit if comparison.base else "",
        "base": comparison.base.median if comparison.base else None,
        "new": comparison.new.median if comparison.new else None,
        "worsening": comparison.change.worsening if comparison.change else 0.0,
        "p_value": comparison.p_value,
        "remark": comparison.remark,
    }


def _format_verdict(comparisons: list[MetricComparison]) -> Text:
    if failure_count := sum(comparison.is_failure for comparison in comparisons):
        return Text(f"Failed: {numbers.format_count(failure_count, 'regression')}.", "bad")
    if undecided_count := sum(comparison.is_undecided for comparison in comparisons):
        undecided = numbers.format_count(undecided_count, "undecided comparison")
        return Text(f"No verdict: {undecided}.", "bad")
    if not is_passing(comparisons):
        return Text("No verdict: nothing could be compared.", "bad")
    pass_count = sum(comparison.is_pass for comparison in comparisons)
    text = f"Passed: no regression in {numbers.format_count(pass_count, 'test')}."
    if skipped_count := sum(comparison.outcome == "not compared" for comparison in comparisons):
        text += f" Not compared: {numbers.format_count(skipped_count, 'metric')}."
    return Text(text, "good")


def _build_row(comparison: MetricComparison, history: Sequence[Cases]) -> Row:
    assert comparison.metric
    cells = [
        _format_metric_name(comparison.metric, comparison.base),
        _format_median(comparison.base),
        _format_median(comparison.new),
        _format_change(comparison),
        _format_p_value(comparison.p_value),
    ]
    if history:
        cells.append(_format_sparkline(_collect_history(comparison, history)))
    return [*cells, _format_outcome(comparison)]


def _format_metric_name(metric: Metric, sample: MetricSample | None) -> str:
    if sample is None or not sample.unit:
        return metric.name
    if sample.is_time:
        return f"{metric.name} {sample.unit.removeprefix('seconds ')}"
    if sample.unit.startswith(metric.name):
        return sample.unit
    return f"{metric.name}, {sample.unit}"


def _format_median(sample: MetricSample | None) -> str:
    if sample is None:
        return numbers.MISSING
    format_value = numbers.format_duration if sample.is_time else numbers.format_compact
    is_lower_bound = sample.reached is not None and sample.reached.mean() <= 0.5
    return f"over {format_value(sample.median)}" if is_lower_bound else format_value(sample.median)


def _format_change(comparison: MetricComparison) -> str:
    metric = comparison.metric
    if metric is None or comparison.change is None:
        return numbers.MISSING
    increase = comparison.change.worsening
    if metric.higher_is_better and metric.ideal is None:
        increase = -increase
    if not metric.relative or metric.ideal is not None:
        return f"{increase:+z.2f}"
    if increase > _MAX_LOG_PERCENTAGE:
        return f"{numbers.format_ratio(math.exp(min(increase, _MAX_LOG_FACTOR)))}×"
    return f"{math.expm1(increase):+z.0%}"


def _format_p_value(p_value: float | None) -> str:
    if p_value is not None and p_value < _MIN_P_VALUE:
        return f"< {numbers.format_float(_MIN_P_VALUE)}"
    return numbers.format_float(p_value, 2)


def _format_outcome(comparison: MetricComparison) -> Text:
    tone: Tone = "plain"
    if comparison.is_failure or comparison.is_undecided:
        tone = "bad"
    elif comparison.outcome == "better":
        tone = "good"
    if comparison.remark in ("", IDENTICAL):
        return Text(comparison.remark or comparison.outcome, tone)
    return Text(f"{comparison.outcome}: {comparison.remark}", tone)


def _collect_history(comparison: MetricComparison, history: Sequence[Cases]) -> list[float]:
    """Return the earlier medians that have the new sample's unit, followed by the new median."""
    new_sample = comparison.new
    if comparison.metric is None or new_sample is None:
        return []
    cases = [version[comparison.case] for version in history if comparison.case in version]
    samples = [case.get_sample(comparison.metric) for case in cases]
    return [
        sample.median / (sample.calibration_seconds or 1)
        for sample in (*samples, new_sample)
        if sample
        and sample.unit == new_sample.unit
        and bool(sample.calibration_seconds) == bool(new_sample.calibration_seconds)
    ]


def _format_sparkline(values: list[float]) -> str:
    if not values:
        return ""
    value_range = max(np.ptp(values), _MIN_SPARKLINE_RANGE * np.abs(values).max()) or 1
    levels = (np.array(values) - min(values)) / value_range * (len(_SPARKLINE_BARS) - 1)
    return "".join(_SPARKLINE_BARS[round(level)] for level in levels)
