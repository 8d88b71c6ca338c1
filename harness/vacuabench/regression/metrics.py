"""Selection of metrics among those that the installed measures offer."""

from collections.abc import Collection
from typing import NamedTuple

from vacuabench.analysis.measure import Measure, Metric
from vacuabench.analysis.pipeline import load_installed_measures
from vacuabench.analysis.run_summaries import format_measure_error
from vacuabench.utils.errors import InputError, unknown_choice


class MetricSelection(NamedTuple):
    """Metrics, and the measures that observe them."""

    metrics: list[Metric]
    measures: list[Measure]
    error_messages: list[str]
    """A message for each measure that is broken, and whose metrics are therefore unknown."""


def select_metrics(names: Collection[str] = ()) -> MetricSelection:
    """Select metrics by name.

    Args:
        names: Metric names, or their parts before a colon. Letter case matters only between two
            metrics that differ in nothing else. By default, all metrics are selected.

    Raises:
        InputError: If no installed measure offers one of `names`.
    """
    error_messages: list[str] = []
    measures_by_metric: dict[str, tuple[Metric, Measure]] = {}
    for measure in load_installed_measures(error_messages):
        try:
            measures_by_metric |= {metric.name: (metric, measure) for metric in measure.metrics()}
        except (Exception, SystemExit) as error:
            error_messages.append(format_measure_error(measure, error))
    selected_names = set(measures_by_metric)
    if names:
        try:
            selected_names = {
                match for name in names for match in _match_name(name, measures_by_metric)
            }
        except InputError as error:
            raise InputError(" ".join([str(error), *error_messages])) from None
        error_messages = []
    metric_measure_pairs = [
        pair for name, pair in measures_by_metric.items() if name in selected_names
    ]
    measures = {measure.name: measure for _, measure in metric_measure_pairs}
    return MetricSelection(
        [metric for metric, _ in metric_measure_pairs], list(measures.values()), error_messages
    )


def _match_name(name: str, metric_names: Collection[str]) -> list[str]:
    aliases = {metric: (metric, metric.partition(":")[0]) for metric in metric_names}
    matches = [metric for metric in metric_names if name in aliases[metric]] or [
        metric for metric in metric_names if name.casefold() in map(str.casefold, aliases[metric])
    ]
    if not matches:
        raise unknown_choice("metric", name, sorted(set().union(*aliases.values())))
    return matches
